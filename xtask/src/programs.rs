//! The compiled CUDA programs that the wheel and the tarball carry, so that a first run neither compiles nor needs NVRTC.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};

use crate::{
    setup,
    shell::{COMMAND_AND_STAND_INS, cargo, run, target},
};

/// What the library calls their folder, which it looks for beside its own file.
pub const FOLDER: &str = "gemmsmith-programs";
const ARCHITECTURES: [&str; 6] = ["sm_90", "sm_80", "sm_86", "sm_89", "sm_100", "sm_120"];
const MOST_BYTES: u64 = 40_000_000;

/// Compiles them, with no GPU, and returns their folder.
pub fn compile(yes: bool) -> Result<PathBuf> {
    let nvrtc = setup::nvrtc_for_packages(yes)?;
    run(cargo().args(["build", "--release"]).args(COMMAND_AND_STAND_INS))?;
    // The programs of other sources would be shipped too.
    let folder = target().join(FOLDER);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    for architecture in ARCHITECTURES {
        let mut command = Command::new(target().join("release/gemmsmith"));
        command.args(["warm", "--profile", architecture, "--out"]).arg(&folder).env("GEMMSMITH_NVRTC", &nvrtc);
        // Standard output is for the package's path.
        run(command.env_remove("GEMMSMITH_ACCURACY").env_remove("GEMMSMITH_DEVICE").stdout(std::io::stderr()))?;
    }
    let bytes = bytes_in(&folder)?;
    ensure!(
        bytes <= MOST_BYTES,
        "the programs take {bytes} bytes, and may take {MOST_BYTES}: leave an architecture out"
    );
    Ok(folder)
}

fn bytes_in(folder: &Path) -> Result<u64> {
    fs::read_dir(folder)?.map(|file| Ok(file?.metadata()?.len())).sum()
}
