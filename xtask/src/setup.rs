//! Installs what is missing, on Debian and Ubuntu; elsewhere, says what to install.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};

use crate::shell::{run, succeeds, target};

const DEVICE: &[&str] = &["ocl-icd-libopencl1", "pocl-opencl-icd"];
const TESTS: &[&str] = &[
    "oclgrind",
    "ocl-icd-opencl-dev",
    "libclblast-dev",
    "clblast-tests",
    "libopenblas-dev",
    "g++",
    "make",
    "cmake",
    "pkg-config",
    "parallel",
    "python3-dev",
    "python3-venv",
];
const PYTHON: &[&str] =
    &["pyclblast", "pyopencl", "numpy", "ml_dtypes", "gguf", "pytest", "hypothesis", "nvidia-cuda-nvrtc==13.0.*"];

/// Makes sure that there is an OpenCL device.
pub fn device(gemmsmith: &Path, yes: bool) -> Result<()> {
    if succeeds(Command::new(gemmsmith).args(["devices", "--device", "0"])) {
        return Ok(());
    }
    eprintln!("There is no OpenCL device. For a GPU, install its vendor's driver; PoCL makes a device of the CPU.");
    install(DEVICE, yes)
}

pub fn for_tests(yes: bool) -> Result<()> {
    let needed = [DEVICE, TESTS].concat();
    if !has_apt() {
        eprintln!("The tests need what Debian calls {}; and a Python with {}.", needed.join(", "), PYTHON.join(", "));
        return Ok(());
    }
    install_missing(&needed, yes)?;
    let imports = "import pyclblast, ml_dtypes, gguf, pytest, hypothesis, nvidia.cu13";
    if !succeeds(Command::new(python()).args(["-c", imports])) {
        confirm(&format!("Install {} into {}", PYTHON.join(", "), target().join("python").display()), yes)?;
        run(Command::new(for_wheels(yes)?).args(["-m", "pip", "install", "--quiet"]).args(PYTHON))?;
    }
    Ok(())
}

/// Makes sure that Intel's OpenCL runtime for CPUs is there, and returns its library.
pub fn intel_cpu_runtime(yes: bool) -> Result<PathBuf> {
    // The first needs the libraries of the second, but does not say so.
    const PACKAGES: [&str; 2] = ["intel-opencl-rt==2026.*", "intel-cmplr-lib-rt==2026.*"];
    let library = target().join("python/lib/libintelocl.so");
    if !library.exists() {
        confirm(&format!("Install {} into {}", PACKAGES.join(", "), target().join("python").display()), yes)?;
        run(Command::new(for_wheels(yes)?).args(["-m", "pip", "install", "--quiet"]).args(PACKAGES))?;
    }
    Ok(library)
}

/// Makes sure that there is an NVRTC for the programs that packages carry, and returns its library. It is the last of CUDA 12,
/// whose programs the drivers of both 12 and 13 can load.
pub fn nvrtc_for_packages(yes: bool) -> Result<PathBuf> {
    const PACKAGE: &str = "nvidia-cuda-nvrtc-cu12==12.9.*";
    // Among the tests' packages, the library's search would find it.
    let folder = target().join("nvrtc-12");
    let library = folder.join("nvidia/cuda_nvrtc/lib/libnvrtc.so.12");
    if !library.exists() {
        confirm(&format!("Install {PACKAGE} into {}", folder.display()), yes)?;
        run(Command::new(for_wheels(yes)?).args(["-m", "pip", "install", "--quiet", PACKAGE, "--target"]).arg(folder))?;
    }
    Ok(library)
}

/// Makes sure that the project's Python has what builds and checks a manylinux wheel, and returns it.
pub fn for_manylinux(yes: bool) -> Result<PathBuf> {
    const PACKAGES: [&str; 4] = ["maturin>=1.9,<2", "ziglang==0.15.*", "cargo-zigbuild", "auditwheel"];
    let python = for_wheels(yes)?;
    let has_modules = succeeds(Command::new(&python).args(["-c", "import maturin, ziglang, auditwheel"]));
    if !has_modules || !python.with_file_name("cargo-zigbuild").exists() {
        confirm(&format!("Install {} into {}", PACKAGES.join(", "), target().join("python").display()), yes)?;
        run(Command::new(&python).args(["-m", "pip", "install", "--quiet"]).args(PACKAGES))?;
    }
    Ok(python)
}

/// Makes sure that there is a Python with pip, and returns it.
pub fn for_wheels(yes: bool) -> Result<PathBuf> {
    if !succeeds(Command::new(python()).args(["-m", "pip", "--version"])) {
        if !succeeds(Command::new("python3").args(["-c", "import ensurepip"])) {
            install(&["python3-venv"], yes)?;
        }
        run(Command::new("python3").args(["-m", "venv"]).arg(target().join("python")))?;
    }
    Ok(python())
}

pub fn install_missing(packages: &[&str], yes: bool) -> Result<()> {
    let is_installed = |package: &&str| {
        let status = Command::new("dpkg-query").args(["--show", "--showformat=${db:Status-Status}", package]).output();
        status.is_ok_and(|output| output.stdout.starts_with(b"installed"))
    };
    let missing: Vec<_> = packages.iter().copied().filter(|package| !is_installed(package)).collect();
    if missing.is_empty() { Ok(()) } else { install(&missing, yes) }
}

/// Keeps the tests on the CPU, and away from the user's files.
pub fn test_environment() -> Vec<(&'static str, OsString)> {
    let mut variables = vec![("GEMMSMITH_CACHE", "none".into()), ("GEMMSMITH_BINARY_CACHE", "none".into())];
    variables.push(("POCL_CACHE_DIR", target().join("pocl-cache").into()));
    variables.extend(python().exists().then(|| ("PYTHON", python().into())));
    let pocl = Path::new("/etc/OpenCL/vendors/pocl.icd");
    variables.extend(pocl.exists().then(|| ("OCL_ICD_VENDORS", pocl.into())));
    variables
}

/// That of the project's own environment.
pub fn python() -> PathBuf {
    target().join("python/bin/python")
}

fn has_apt() -> bool {
    succeeds(Command::new("apt-get").arg("--version"))
}

fn confirm(question: &str, yes: bool) -> Result<()> {
    let mut answer = String::new();
    if !yes {
        eprint!("{question}? [y/N] ");
        io::stdin().read_line(&mut answer)?;
    }
    ensure!(
        yes || matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
        "nothing was installed; --yes agrees in advance"
    );
    Ok(())
}

fn install(packages: &[&str], yes: bool) -> Result<()> {
    ensure!(has_apt(), "install your system's equivalents of these Debian packages: {}", packages.join(", "));
    confirm(&format!("Install {} with apt-get", packages.join(", ")), yes)?;
    let is_root = Command::new("id").arg("-u").output()?.stdout.trim_ascii() == b"0";
    let apt = |arguments: &[&str]| {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        // Standard output is for results.
        run(command
            .args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "--yes"])
            .args(arguments)
            .stdout(io::stderr()))
    };
    apt(&["update"])?;
    apt(&[&["install", "--no-install-recommends"], packages].concat())
}
