//! Putting the stand-ins in front of a program.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs::{self, DirBuilder},
    hash::{DefaultHasher, Hash, Hasher},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, MetadataExt, symlink},
    },
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

const LIBRARIES: [&str; 2] = ["libgemmsmith_cublas.so", "libgemmsmith_clblast.so"];

/// The environment variables that preload the stand-ins. What the user has in them stays, and stays first.
pub fn variables() -> Result<Vec<(&'static str, OsString)>> {
    let executable = env::current_exe()?;
    let folders = [executable.with_file_name(""), executable.with_file_name("../lib")];
    let folder = folders.into_iter().find(|folder| LIBRARIES.iter().all(|library| folder.join(library).is_file()));
    let folder = folder.with_context(|| {
        let names = LIBRARIES.join(" and ");
        let executable = executable.display();
        format!("{names} are neither beside {executable} nor in ../lib from there: `cargo xtask dist` packs all three")
    })?;
    let folder = if can_be_preloaded(&folder) { folder } else { link_to(&folder)? };
    Ok(vec![
        extended("LD_PRELOAD", LIBRARIES.map(|library| folder.join(library))),
        // The stand-in says so too, but a program's own default options would take the place of those.
        extended("ASAN_OPTIONS", ["verify_asan_link_order=0"]),
    ])
}

/// The loader splits `LD_PRELOAD` at spaces and colons, replaces names after `$`, and has no way to quote any of them.
fn can_be_preloaded(folder: &Path) -> bool {
    folder.is_absolute() && !folder.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte))
}

/// A link to the folder that can be preloaded. It stays, since the program's processes may outlive ours.
fn link_to(folder: &Path) -> Result<PathBuf> {
    let places = [env::temp_dir(), "/tmp".into(), "/dev/shm".into()];
    let link = places.iter().filter(|place| can_be_preloaded(place)).find_map(|place| link_in(place, folder).ok());
    link.with_context(|| {
        format!("the loader cannot take the path {}, and no temporary folder takes a link to it", folder.display())
    })
}

fn link_in(place: &Path, folder: &Path) -> io::Result<PathBuf> {
    // SAFETY: it has no preconditions.
    let user = unsafe { libc::geteuid() };
    let own = place.join(format!("gemmsmith-{user}"));
    DirBuilder::new().mode(0o755).create(&own).ok();
    // Whoever can write there chooses what the program runs.
    let about = fs::symlink_metadata(&own)?;
    if !about.is_dir() || about.uid() != user || about.mode() & 0o022 != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut name = DefaultHasher::new();
    folder.hash(&mut name);
    let link = own.join(format!("{:016x}", name.finish()));
    symlink(folder, &link).ok();
    if fs::read_link(&link)? == folder { Ok(link) } else { Err(io::ErrorKind::AlreadyExists.into()) }
}

fn extended<const N: usize>(variable: &'static str, entries: [impl AsRef<OsStr>; N]) -> (&'static str, OsString) {
    let earlier = env::var_os(variable).filter(|list| !list.is_empty());
    let all: Vec<_> = earlier.as_deref().into_iter().chain(entries.iter().map(AsRef::as_ref)).collect();
    (variable, all.join(OsStr::new(":")))
}
