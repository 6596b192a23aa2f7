//! Where NVRTC may be. Most users of CUDA have it only as a pip package, which the system's loader knows nothing of.

use std::{
    env,
    path::{Path, PathBuf},
};

use crate::loader;

const OLDEST_MAJOR: i32 = 12;

/// The files to try, in order: beside the loaded cuBLAS, in a Python environment, and then the system's.
pub(super) fn candidates(newest_major: i32) -> impl Iterator<Item = PathBuf> {
    let majors = move || (OLDEST_MAJOR..=newest_major).rev();
    // CUDA 12's packages have a folder each, and later ones share one.
    let beside_cublas = majors().filter_map(loader::folder_of_cublas);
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

/// Those of the environment that pip has put us in, and of each that has its programs on the path.
fn pip_folders() -> impl Iterator<Item = PathBuf> {
    let escaped = |folder: &Path| folder.to_str().filter(|_| folder.is_absolute()).map(glob::Pattern::escape);
    // Our files are in the package's own folder, or one below that.
    let ours = loader::own_file().unwrap_or_default();
    let mut packages: Vec<_> = ours.ancestors().skip(2).take(2).filter_map(escaped).collect();
    let path = env::var_os("PATH").unwrap_or_default();
    let roots = env::split_paths(&path).filter_map(|programs| escaped(programs.parent()?));
    packages.extend(roots.map(|root| format!("{root}/lib/python3*/*-packages")));
    packages.into_iter().filter_map(|folder| glob::glob(&format!("{folder}/nvidia/cu*/lib")).ok()).flatten().flatten()
}
