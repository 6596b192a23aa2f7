//! A machine with an NVIDIA GPU, as far as mocks can make one.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use crate::{compile, gemmsmith, source};

/// A directory with mocks of CUDA's driver, NVRTC and cuBLAS.
pub struct MockNvidia(TempDir);

impl MockNvidia {
    /// Builds the mocks, with this major version of cuBLAS.
    pub fn with_cublas(major: u32) -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        let flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"];
        compile(&source("tests/mocks/cuda.c"), &machine.path().join("libcuda.so.1"), &flags);
        let name = format!("libcublas.so.{major}");
        machine.add_cublas(&name, major);
        fs::hard_link(machine.path().join(name), machine.path().join("libcublas.so")).unwrap();
        machine
    }

    /// The mocks with cuBLAS 13, and `./cublas`: the program that plays the scenes of `tests/programs/cublas.c`.
    pub fn with_scenes() -> Self {
        let machine = Self::with_cublas(13);
        machine.compile("cublas.c", &["-lcublas", "-lm", "-pthread"]);
        machine
    }

    /// Builds a copy of cuBLAS under this name. Its symbols have a version, as those of the real one do.
    pub fn add_cublas(&self, name: &str, major: u32) {
        let script = self.path().join("versions");
        fs::write(&script, format!("libcublas.so.{major} {{ global: *; }};")).unwrap();
        let linking = format!("-Wl,-soname,{name},--version-script={}", script.display());
        compile(&source("tests/mocks/cublas.c"), &self.path().join(name), &["-shared", "-fPIC", &linking]);
    }

    /// The directory.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Compiles one of `tests/programs` against the mocks.
    pub fn compile(&self, file: &str, flags: &[&str]) -> PathBuf {
        let program = self.path().join(file).with_extension("");
        let folder = format!("-L{}", self.path().display());
        compile(&source("tests/programs").join(file), &program, &[&[&folder, "-l:libcuda.so.1"], flags].concat());
        program
    }

    /// Makes a command find the mocks, and keep its files beside them.
    pub fn hosts<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.current_dir(self.path()).env("LD_LIBRARY_PATH", self.path());
        command.env("GEMMSMITH_NVRTC", self.path().join("libcuda.so.1"));
        command.env("GEMMSMITH_CACHE", self.path().join("tunings.ron")).env("GEMMSMITH_BINARY_CACHE", "none")
    }

    /// The command line, with the words of `arguments`.
    pub fn gemmsmith(&self, arguments: &str) -> Command {
        let mut command = gemmsmith(self.path(), arguments);
        self.hosts(&mut command);
        command
    }
}

/// The outcomes that any call had, in a report of `run --json`.
pub fn counts_in(report: &serde_json::Value) -> std::collections::BTreeMap<String, u64> {
    let counts = report.as_object().unwrap().iter().filter_map(|(name, value)| Some((name.clone(), value.as_u64()?)));
    counts.filter(|(_, calls)| *calls > 0).collect()
}
