use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::{AtomicI64, Ordering::SeqCst},
};

use crate::run;

const VARIABLE: &str = "OPENCL_DYLIB_PATH";

/// The controls of `driver.c`, which counts `buffers`, `fills`, `builds`, `limits`, `spills` and `launches`, and
/// fails them on request.
pub struct Driver(libloading::Library);

impl Driver {
    /// Builds it in a directory, and returns the variable that puts it in front of the loader.
    pub fn build(directory: &Path) -> Vec<(&'static str, PathBuf)> {
        let file = directory.join("driver.c");
        let library = directory.join("driver.so");
        std::fs::write(&file, include_str!("driver.c")).unwrap();
        let flags = ["-Wall", "-Werror", "-O2", "-shared", "-fPIC", "-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-o"];
        run(Command::new("cc").arg(file).args(flags).arg(&library), 0);
        vec![(VARIABLE, library)]
    }

    /// The controls, in a process that has that variable.
    pub fn open() -> Self {
        // SAFETY: the library has no initialisers of its own.
        Self(unsafe { libloading::Library::new(std::env::var_os(VARIABLE).unwrap()) }.unwrap())
    }

    fn words<const N: usize>(&self, name: &str) -> &[AtomicI64; N] {
        // SAFETY: the callers below name variables of N longs, which live as long as the library.
        unsafe { &**self.0.get::<*const [AtomicI64; N]>(name).unwrap() }
    }

    /// How many calls of a kind there have been.
    pub fn calls(&self, kind: &str) -> i64 {
        self.words::<3>(kind)[0].load(SeqCst)
    }

    /// Lets `after` more calls of a kind pass, and fails the `count` that follow.
    pub fn fail(&self, kind: &str, after: i64, count: i64) {
        let [calls, from, until] = self.words(kind);
        from.store(calls.load(SeqCst) + after, SeqCst);
        until.store(calls.load(SeqCst) + after + count, SeqCst);
    }

    /// Makes the device claim to be an AMD GPU, gfx1103.
    pub fn disguise(&self) {
        self.words::<1>("disguised")[0].store(1, SeqCst);
    }

    /// Makes launches that want no event do nothing.
    pub fn idle(&self) {
        self.words::<1>("idle")[0].store(1, SeqCst);
    }
}
