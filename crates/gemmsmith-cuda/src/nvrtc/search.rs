//! Where NVRTC may be. Most users of CUDA have it only as a pip package, which the system's loader knows nothing of.

use std::{env, path::PathBuf};

const OLDEST_MAJOR: i32 = 12;

/// The files to try, in order: beside the loaded cuBLAS, in a Python environment, and then the system's.
pub(super) fn candidates(newest_major: i32) -> impl Iterator<Item = PathBuf> {
    let majors = move || (OLDEST_MAJOR..=newest_major).rev();
    // CUDA 12's packages have a folder each, and later ones share one.
    let beside_cublas = majors().filter_map(folder_of_cublas);
    let beside_cublas = beside_cublas.flat_map(|folder| [folder.clone(), folder.join("../../cuda_nvrtc/lib")]);
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).chain(["/usr/local/cuda".into()]);
    let loaders_own = PathBuf::new();
    let system = [loaders_own].into_iter().chain(toolkits.map(|root| PathBuf::from(root).join("lib64")));
    let folders = beside_cublas.chain(pip_folders()).chain(system);
    folders.flat_map(move |folder| majors().map(move |major| folder.join(file_name(major))))
}

fn file_name(major: i32) -> String {
    if cfg!(windows) { format!("nvrtc64_{major}0_0.dll") } else { format!("libnvrtc.so.{major}") }
}

/// Those of each environment that has its programs on the path.
fn pip_folders() -> impl Iterator<Item = PathBuf> {
    let programs: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let within = |programs: PathBuf| {
        let root = glob::Pattern::escape(programs.parent().filter(|root| root.is_absolute())?.to_str()?);
        glob::glob(&format!("{root}/lib/python3*/*-packages/nvidia/cu*/lib")).ok()
    };
    programs.into_iter().filter_map(within).flatten().flatten()
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn folder_of_cublas(major: i32) -> Option<PathBuf> {
    use std::{
        ffi::{CStr, CString, OsStr},
        os::unix::ffi::OsStrExt,
    };
    let name = CString::new(format!("libcublasLt.so.{major}")).ok()?;
    let mut folder = [0u8; libc::PATH_MAX as usize];
    // SAFETY: this loads nothing, and no path is longer than the array.
    let is_known = unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        !library.is_null() && libc::dlinfo(library, libc::RTLD_DI_ORIGIN, folder.as_mut_ptr().cast()) == 0
    };
    let folder = CStr::from_bytes_until_nul(&folder).ok().filter(|_| is_known)?;
    Some(OsStr::from_bytes(folder.to_bytes()).into())
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn folder_of_cublas(_major: i32) -> Option<PathBuf> {
    None
}
