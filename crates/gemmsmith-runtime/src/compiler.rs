//! Builds each program once, and remembers the outcome in memory and on disk.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use gemmsmith_codegen as codegen;
use gemmsmith_geometry::DeviceProfile;

use crate::{
    Error,
    binaries::{Binaries, BinaryKey},
    driver::Driver,
};

pub(crate) const PROGRAMS_IN_MEMORY: usize = 512;
const BINARY_CACHE_BYTES: u64 = 1 << 30;

#[derive(Debug)]
pub(crate) struct Compiler<D: Driver> {
    pub driver: D,
    pub profile: DeviceProfile,
    /// Failures are kept too, or every new shape would compile the same failure again.
    programs: quick_cache::sync::Cache<BinaryKey, Result<Arc<D::Program>, Error>>,
    /// The programs that came with the package, and those that earlier runs have compiled.
    shipped: Option<Binaries>,
    cache: Option<Binaries>,
    compiled: AtomicUsize,
}

impl<D: Driver> Compiler<D> {
    pub fn new(driver: D, binary_cache: Option<PathBuf>) -> Result<Self, Error> {
        Ok(Self {
            profile: driver.profile()?,
            shipped: driver.shipped_programs().map(Binaries::at),
            driver,
            programs: quick_cache::sync::Cache::new(PROGRAMS_IN_MEMORY),
            cache: binary_cache.map(|directory| Binaries::cache_at(directory, BINARY_CACHE_BYTES)),
            compiled: AtomicUsize::new(0),
        })
    }

    pub fn is_built(&self, program: &codegen::Program) -> bool {
        let key = BinaryKey::new(program, &self.profile);
        self.programs.peek(&key).is_some_and(|outcome| outcome.is_ok()) || self.has_binary(&key)
    }

    pub fn is_on_disk(&self, program: &codegen::Program) -> bool {
        self.has_binary(&BinaryKey::new(program, &self.profile))
    }

    fn has_binary(&self, key: &BinaryKey) -> bool {
        self.directories().any(|directory| directory.contains(key))
    }

    fn directories(&self) -> impl Iterator<Item = &Binaries> {
        self.shipped.iter().chain(&self.cache)
    }

    pub fn programs_compiled(&self) -> usize {
        self.compiled.load(Ordering::Relaxed)
    }

    pub fn binary_cache(&self) -> Option<&Path> {
        self.cache.as_ref().map(Binaries::directory)
    }

    pub fn build(&self, program: &codegen::Program) -> Result<Arc<D::Program>, Error> {
        let key = BinaryKey::new(program, &self.profile);
        self.programs.get_or_insert_with(&key, || {
            match self.load(&key, program).map_or_else(|| self.compile(&key, program), Ok).map(Arc::new) {
                outcome @ (Ok(_) | Err(Error::Build(_))) => Ok(outcome),
                Err(passing) => Err(passing),
            }
        })?
    }

    /// The program from memory or from disk; `None` if it would have to be compiled.
    pub fn find(&self, program: &codegen::Program) -> Option<Arc<D::Program>> {
        let key = BinaryKey::new(program, &self.profile);
        let load = || self.load(&key, program).map(|loaded| Ok(Arc::new(loaded))).ok_or(());
        self.programs.get_or_insert_with(&key, load).ok()?.ok()
    }

    /// A driver may refuse a binary from a newer compiler. The program then counts as missing.
    fn load(&self, key: &BinaryKey, program: &codegen::Program) -> Option<D::Program> {
        self.directories().find_map(|directory| self.driver.load(program, &directory.load(key)?).ok())
    }

    fn compile(&self, key: &BinaryKey, program: &codegen::Program) -> Result<D::Program, Error> {
        self.compiled.fetch_add(1, Ordering::Relaxed);
        let built = self.driver.compile(program)?;
        if let Some(cache) = &self.cache
            && let Err(error) = cache.store(key, || D::binary(&built).map_err(std::io::Error::other))
        {
            tracing::info!(%error, directory = %cache.directory().display(), "a compiled program was not kept");
        }
        Ok(built)
    }
}
