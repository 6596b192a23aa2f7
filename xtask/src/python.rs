//! The Python package: its wheel, and its tests.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::{
    setup,
    shell::{root, run, target},
};

/// The oldest glibc that a release's wheel runs on.
const MANYLINUX: &str = "manylinux_2_28";

/// Builds the wheel, with the compiled programs in a folder if one is given, and returns its path.
///
/// A debug one is for this machine alone, as `pip install .` would make it.
pub fn wheel(debug: bool, programs: Option<&Path>, yes: bool) -> Result<PathBuf> {
    let is_manylinux = !debug && cfg!(target_os = "linux");
    let python = if is_manylinux { setup::for_manylinux(yes) } else { setup::for_wheels(yes) }?;
    let directory = target().join("wheel");
    if directory.exists() {
        fs::remove_dir_all(&directory)?;
    }
    let mut command = Command::new(&python);
    command.args(["-m", "pip", "wheel", "--no-deps", "--wheel-dir"]).arg(&directory).arg(root());
    let mut arguments = format!("--profile={}", if debug { "dev" } else { "release" });
    if is_manylinux {
        arguments += &format!(" --zig --compatibility={MANYLINUX}");
        let others = env::var_os("PATH").unwrap_or_default();
        let folders = [python.with_file_name("")].into_iter().chain(env::split_paths(&others));
        command.arg("--no-build-isolation").env("PATH", env::join_paths(folders)?);
    }
    command.env("MATURIN_PEP517_ARGS", arguments).env("CARGO_TARGET_DIR", target());
    command.env("GEMMSMITH_BUILD_PROGRAMS", programs.unwrap_or(Path::new("")));
    // Standard output is for the path.
    run(command.stdout(std::io::stderr()))?;

    let wheel = fs::read_dir(&directory)?.next().context("pip made no wheel")??.path();
    if is_manylinux {
        audit(&python, &wheel)?;
    }
    Ok(wheel)
}

/// Maturin checks only the extension module, and `auditwheel` also the command and the stand-ins.
fn audit(python: &Path, wheel: &Path) -> Result<()> {
    let output = Command::new(python).args(["-m", "auditwheel", "show"]).arg(wheel).output()?;
    let verdict = String::from_utf8_lossy(&output.stdout);
    eprintln!("{verdict}{}", String::from_utf8_lossy(&output.stderr));
    let minor = |tag: &str| tag.strip_prefix("manylinux_2_")?.split('_').next()?.parse::<u32>().ok();
    // The first thing that it quotes is the tag which the wheel is consistent with.
    let found = verdict.split('"').nth(1).and_then(minor);
    ensure!(found.is_some() && found <= minor(MANYLINUX), "auditwheel does not find the wheel to be {MANYLINUX}");
    Ok(())
}

/// Installs the wheel beside the tests' other packages, and runs pytest on it.
pub fn test(arguments: &[OsString], yes: bool) -> Result<()> {
    let wheel = wheel(true, None, yes)?;
    let module = |name: &str| {
        let mut command = Command::new(setup::python());
        command.current_dir(root()).envs(setup::test_environment()).args(["-m", name]);
        command
    };
    run(module("pip").args(["install", "--quiet", "--force-reinstall", "--no-deps"]).arg(wheel))?;
    run(module("pytest").args(arguments))
}
