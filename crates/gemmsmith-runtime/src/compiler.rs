//! Builds each program once, and remembers the outcome in memory and on disk.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use blake3::Hash;
use gemmsmith_codegen as codegen;
use gemmsmith_geometry::DeviceProfile;

use crate::{Error, binaries::Binaries, driver::Driver};

pub(crate) const PROGRAMS_IN_MEMORY: usize = 512;
const BINARY_CACHE_BYTES: u64 = 1 << 30;

#[derive(Debug)]
pub(crate) struct Compiler<D: Driver> {
    pub driver: D,
    pub profile: DeviceProfile,
    /// Failures are kept too, or every new shape would compile the same failure again.
    programs: quick_cache::sync::Cache<Hash, Result<Arc<D::Program>, Error>>,
    binaries: Option<Binaries>,
    compiled: AtomicUsize,
}

impl<D: Driver> Compiler<D> {
    pub fn new(driver: D, binary_cache: Option<PathBuf>) -> Result<Self, Error> {
        Ok(Self {
            profile: driver.profile()?,
            driver,
            programs: quick_cache::sync::Cache::new(PROGRAMS_IN_MEMORY),
            binaries: binary_cache.map(|directory| Binaries { directory, limit_bytes: BINARY_CACHE_BYTES }),
            compiled: AtomicUsize::new(0),
        })
    }

    pub fn is_built(&self, program: &codegen::Program) -> bool {
        let key = self.key(program);
        self.programs.peek(&key).is_some_and(|outcome| outcome.is_ok()) || self.saved_binary(&key).is_some()
    }

    pub fn is_on_disk(&self, program: &codegen::Program) -> bool {
        self.saved_binary(&self.key(program)).is_some()
    }

    fn saved_binary(&self, key: &Hash) -> Option<Vec<u8>> {
        self.binaries.as_ref()?.load(key)
    }

    pub fn programs_compiled(&self) -> usize {
        self.compiled.load(Ordering::Relaxed)
    }

    pub fn binary_cache(&self) -> Option<&Path> {
        self.binaries.as_ref().map(|binaries| binaries.directory.as_path())
    }

    fn key(&self, program: &codegen::Program) -> Hash {
        let profile = &self.profile;
        let texts = [&profile.name, &profile.vendor, &profile.driver, &program.options, &program.source];
        let mut hasher = blake3::Hasher::new();
        for text in texts.into_iter().chain(program.rewrites.iter().flatten()) {
            hasher.update(text.as_bytes()).update(&[0]);
        }
        hasher.finalize()
    }

    pub fn build(&self, program: &codegen::Program) -> Result<Arc<D::Program>, Error> {
        let key = self.key(program);
        self.programs.get_or_insert_with(&key, || {
            let loaded = self.saved_binary(&key).and_then(|binary| self.driver.load(program, &binary).ok());
            match loaded.map_or_else(|| self.compile(&key, program), Ok).map(Arc::new) {
                outcome @ (Ok(_) | Err(Error::Build(_))) => Ok(outcome),
                Err(passing) => Err(passing),
            }
        })?
    }

    fn compile(&self, key: &Hash, program: &codegen::Program) -> Result<D::Program, Error> {
        self.compiled.fetch_add(1, Ordering::Relaxed);
        let built = self.driver.compile(program)?;
        if let Some(binaries) = &self.binaries {
            binaries.store(key, || D::binary(&built).map_err(std::io::Error::other));
        }
        Ok(built)
    }
}
