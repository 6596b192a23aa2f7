//! The Python package: its wheel, and its tests.

use std::{ffi::OsString, fs, path::PathBuf, process::Command};

use anyhow::{Context, Result};

use crate::{
    setup,
    shell::{root, run, target},
};

/// Builds the wheel as `pip install` would, and returns its path.
pub fn wheel(debug: bool, yes: bool) -> Result<PathBuf> {
    let python = setup::for_wheels(yes)?;
    let directory = target().join("wheel");
    if directory.exists() {
        fs::remove_dir_all(&directory)?;
    }
    let profile = if debug { "--profile=dev" } else { "--profile=release" };
    let mut command = Command::new(python);
    command.args(["-m", "pip", "wheel", "--no-deps", "--wheel-dir"]).arg(&directory).arg(root());
    // Standard output is for the path.
    run(command.env("MATURIN_PEP517_ARGS", profile).env("CARGO_TARGET_DIR", target()).stdout(std::io::stderr()))?;
    Ok(fs::read_dir(&directory)?.next().context("pip made no wheel")??.path())
}

/// Installs the wheel beside the tests' other packages, and runs pytest on it.
pub fn test(arguments: &[OsString], yes: bool) -> Result<()> {
    let wheel = wheel(true, yes)?;
    let module = |name: &str| {
        let mut command = Command::new(setup::python());
        command.current_dir(root()).envs(setup::test_environment()).args(["-m", name]);
        command
    };
    run(module("pip").args(["install", "--quiet", "--force-reinstall", "--no-deps"]).arg(wheel))?;
    run(module("pytest").args(arguments))
}
