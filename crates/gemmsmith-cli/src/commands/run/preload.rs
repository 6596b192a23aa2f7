//! Putting the stand-ins in front of a program.

use std::{
    env,
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
};

use anyhow::{Context, Result, ensure};

const LIBRARIES: [&str; 2] = ["libgemmsmith_cublas.so", "libgemmsmith_clblast.so"];

/// The loader's variables. What the user preloads stays, and stays first, as sanitizers need.
pub fn variables() -> Result<Vec<(&'static str, OsString)>> {
    let executable = env::current_exe()?;
    let folders = [executable.with_file_name(""), executable.with_file_name("../lib")];
    let folder = folders.iter().find(|folder| LIBRARIES.iter().all(|library| folder.join(library).is_file()));
    let folder = folder.with_context(|| {
        let (names, executable) = (LIBRARIES.join(" and "), executable.display());
        format!("{names} are neither beside {executable} nor in ../lib from there: `cargo xtask dist` packs all three")
    })?;
    let has = |byte| folder.as_os_str().as_bytes().contains(&byte);
    ensure!(!has(b':'), "nothing can be preloaded from {}, because of its colon", folder.display());
    // A space would split an entry of LD_PRELOAD, but not one of the path.
    Ok(if has(b' ') {
        vec![extended("LD_PRELOAD", LIBRARIES), extended("LD_LIBRARY_PATH", [folder])]
    } else {
        vec![extended("LD_PRELOAD", LIBRARIES.map(|library| folder.join(library)))]
    })
}

fn extended<const N: usize>(variable: &'static str, entries: [impl AsRef<OsStr>; N]) -> (&'static str, OsString) {
    let earlier = env::var_os(variable).filter(|list| !list.is_empty());
    let all: Vec<_> = earlier.as_deref().into_iter().chain(entries.iter().map(AsRef::as_ref)).collect();
    (variable, all.join(OsStr::new(":")))
}
