//! What only the system's loader knows.

pub(crate) use system::{folder_of_cublas, own_file};

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod system {
    use std::{
        ffi::{CStr, CString, OsStr},
        os::unix::ffi::OsStrExt,
        path::PathBuf,
    };

    pub fn folder_of_cublas(major: i32) -> Option<PathBuf> {
        let name = CString::new(format!("libcublasLt.so.{major}")).ok()?;
        let mut folder = [0u8; libc::PATH_MAX as usize];
        // SAFETY: this loads nothing, and no path is longer than the array.
        let is_known = unsafe {
            let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            !library.is_null() && libc::dlinfo(library, libc::RTLD_DI_ORIGIN, folder.as_mut_ptr().cast()) == 0
        };
        CStr::from_bytes_until_nul(&folder).ok().filter(|_| is_known).map(path)
    }

    /// The program or the library that this code is part of.
    pub fn own_file() -> Option<PathBuf> {
        // SAFETY: zeros are a valid `Dl_info`, and the name lives as long as this code does.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(own_file as *const _, &raw mut found);
            (!found.dli_fname.is_null()).then(|| path(CStr::from_ptr(found.dli_fname)))
        }
    }

    fn path(name: &CStr) -> PathBuf {
        OsStr::from_bytes(name.to_bytes()).into()
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod system {
    use std::path::PathBuf;

    pub fn folder_of_cublas(_major: i32) -> Option<PathBuf> {
        None
    }

    pub fn own_file() -> Option<PathBuf> {
        None
    }
}
