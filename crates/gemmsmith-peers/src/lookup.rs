//! Finds a library's own function. Under `gemmsmith run`, `dlsym` would give the stand-in's, and we would be timed against
//! ourselves.

use std::{ffi::c_void, ptr::NonNull};

use libloading::Library;

/// Where the stand-in for cuBLAS can be in the way: a library's handle, and the C library's own `dlsym`.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) struct Loaded {
    handle: gemmsmith_runtime::driver::RawHandle,
    dlsym: Option<unsafe extern "C" fn(*mut c_void, *const std::ffi::c_char) -> *mut c_void>,
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
impl Loaded {
    pub fn new(library: Library) -> Self {
        // A lookup in one library is not affected by preloads.
        // SAFETY: this is the type of `dlsym`, and the C library stays loaded.
        let dlsym = unsafe { Library::new("libdl.so.2").and_then(|libdl| libdl.get("dlsym").map(|symbol| *symbol)) };
        let handle = libloading::os::unix::Library::from(library).into_raw();
        Self { handle: gemmsmith_runtime::driver::RawHandle(handle), dlsym: dlsym.ok() }
    }

    pub fn address_of(&self, name: &str) -> Option<NonNull<c_void>> {
        let name = std::ffi::CString::new(name).ok()?;
        // SAFETY: the handle is never closed, and the name is a C string.
        NonNull::new(unsafe { self.dlsym?(self.handle.0, name.as_ptr()) })
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) struct Loaded(Library);

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
impl Loaded {
    pub fn new(library: Library) -> Self {
        Self(library)
    }

    pub fn address_of(&self, name: &str) -> Option<NonNull<c_void>> {
        // SAFETY: any symbol has an address.
        NonNull::new(*unsafe { self.0.get::<*mut c_void>(name) }.ok()?)
    }
}
