//! Where a package keeps its compiled programs.

use std::path::PathBuf;

use crate::loader;

/// The folder's path from the binary that holds this code. The first suits the stand-ins, and a wheel's command. The second
/// suits a wheel's extension module, and the third a tarball's command.
const PLACES: [&str; 3] = ["gemmsmith-programs", "bin/gemmsmith-programs", "../lib/gemmsmith-programs"];

/// The folder of the package that this code is part of, if that has one.
pub(crate) fn directory() -> Option<PathBuf> {
    // The loader knows a program only by the name under which it was started.
    let binaries = loader::own_file().into_iter().chain(std::env::current_exe());
    let files = binaries.filter_map(|file| file.canonicalize().ok());
    files.flat_map(|file| PLACES.map(|place| file.with_file_name(place))).find(|folder| folder.is_dir())
}
