//! The tarball.

use std::{
    env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX, OS},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use crate::{
    programs,
    shell::{COMMAND_AND_STAND_INS, cargo, root, run, target},
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Windows looks for a shared library beside the program.
const SHARED_FOLDER: &str = if cfg!(windows) { "bin" } else { "lib" };
/// The static library, and what a linker needs to import the shared one.
const LINKED_LIBRARIES: &[&str] = match (cfg!(windows), cfg!(target_env = "msvc")) {
    (true, true) => &["gemmsmith.lib", "gemmsmith.dll.lib"],
    (true, false) => &["libgemmsmith.a", "libgemmsmith.dll.a"],
    (false, _) => &["libgemmsmith.a"],
};

/// Makes it, with the compiled programs in a folder if one is given, and returns its path.
pub fn make(debug: bool, programs: Option<&Path>) -> Result<PathBuf> {
    run(cargo()
        .args(["build", "--profile", if debug { "dev" } else { "release" }, "--package=gemmsmith-capi"])
        .args(COMMAND_AND_STAND_INS))?;

    let name = format!("gemmsmith-{VERSION}-{ARCH}-{OS}");
    let directory = target().join("dist");
    let built = target().join(if debug { "debug" } else { "release" });
    let capi = root().join("crates/gemmsmith-capi");
    let tree = directory.join(&name);
    if tree.exists() {
        fs::remove_dir_all(&tree)?;
    }
    let place = |from: &Path, folder: &str| {
        let to = tree.join(folder).join(from.file_name().context("a file has a name")?);
        fs::create_dir_all(tree.join(folder))
            .and_then(|()| fs::copy(from, &to))
            .with_context(|| from.display().to_string())?;
        anyhow::Ok(to)
    };
    place(&built.join(format!("gemmsmith{EXE_SUFFIX}")), "bin")?;
    for library in ["gemmsmith", "gemmsmith_clblast", "gemmsmith_cublas"] {
        place(&built.join(format!("{DLL_PREFIX}{library}{DLL_SUFFIX}")), SHARED_FOLDER)?;
    }
    if cfg!(windows) {
        // Nothing can be preloaded there, and programs load CLBlast by this name.
        let copy = place(&built.join("gemmsmith_clblast.dll"), "drop-in")?;
        fs::rename(&copy, copy.with_file_name("clblast.dll"))?;
    }
    for program in programs.map(fs::read_dir).transpose()?.into_iter().flatten() {
        place(&program?.path(), &format!("{SHARED_FOLDER}/{}", programs::FOLDER))?;
    }
    for library in LINKED_LIBRARIES {
        place(&built.join(library), "lib")?;
    }
    place(&capi.join("include/gemmsmith.h"), "include")?;
    for (file, folder) in [("gemmsmith.pc", "lib/pkgconfig"), ("gemmsmithConfig.cmake", "lib/cmake/gemmsmith")] {
        let copy = place(&capi.join("packaging").join(file), folder)?;
        fs::write(&copy, fs::read_to_string(&copy)?.replace("@VERSION@", VERSION))?;
    }
    for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
        place(&root().join(file), "")?;
    }
    for page in fs::read_dir(root().join("docs"))? {
        place(&page?.path(), "docs")?;
    }

    let tarball = directory.join(format!("{name}.tar.gz"));
    run(Command::new("tar").arg("-czf").arg(&tarball).arg("-C").arg(&directory).arg(&name))?;
    Ok(tarball)
}
