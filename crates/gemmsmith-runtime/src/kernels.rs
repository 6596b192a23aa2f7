//! Loaded kernels, found by the key of their program. A key that is known needs no source to be generated or hashed.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    hash::Hash,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use gemmsmith_codegen::{Program, generate_program};
use gemmsmith_derived::{EntryPoint, ProgramKey};
use gemmsmith_geometry::DeviceProfile;
use parking_lot::RwLock;
use quick_cache::sync::Cache;

use crate::{
    Error,
    compiler::{Compiler, PROGRAMS_IN_MEMORY},
    driver::Driver,
};

/// A small value that stands for a program. On one device, equal values must give the same program.
pub trait ProgramSource: Clone + Eq + Hash + Send + Sync + 'static {
    /// Writes the program.
    fn generate(&self, profile: &DeviceProfile) -> Program;

    /// The kernels to load from it.
    fn entry_points(&self, profile: &DeviceProfile) -> Vec<EntryPoint>;
}

impl ProgramSource for ProgramKey {
    fn generate(&self, _: &DeviceProfile) -> Program {
        generate_program(self)
    }

    fn entry_points(&self, _: &DeviceProfile) -> Vec<EntryPoint> {
        ProgramKey::entry_points(self)
    }
}

/// The kernels of one program, in the order of its [entry points](ProgramSource::entry_points).
pub type Kernels<D> = Arc<[<D as Driver>::Kernel]>;

#[derive(Debug, Default)]
pub(crate) struct KernelCache {
    /// A `Cache<K, Kernels<D>>` for each type of key, since other crates bring keys of their own.
    by_key_type: RwLock<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
    generated: AtomicUsize,
}

impl KernelCache {
    /// The kernels of a key. Unless they are loaded, this generates their source and builds it.
    pub fn load<K: ProgramSource, D: Driver>(&self, compiler: &Compiler<D>, key: &K) -> Result<Kernels<D>, Error> {
        self.of_type::<K, D>().get_or_insert_with(key, || {
            let program = compiler.build(&self.generate(compiler, key))?;
            kernels_of(&program, compiler, key)
        })
    }

    /// The same, but `None` if that fails or would have to compile.
    pub fn find<K: ProgramSource, D: Driver>(&self, compiler: &Compiler<D>, key: &K) -> Option<Kernels<D>> {
        let find = || kernels_of(&compiler.find(&self.generate(compiler, key))?, compiler, key).ok();
        self.of_type::<K, D>().get_or_insert_with(key, || find().ok_or(())).ok()
    }

    fn generate<D: Driver>(&self, compiler: &Compiler<D>, key: &impl ProgramSource) -> Program {
        self.generated.fetch_add(1, Ordering::Relaxed);
        key.generate(&compiler.profile)
    }

    pub fn is_loaded<K: ProgramSource, D: Driver>(&self, key: &K) -> bool {
        self.of_type::<K, D>().contains_key(key)
    }

    /// How often it has had to generate source.
    pub fn programs_generated(&self) -> usize {
        self.generated.load(Ordering::Relaxed)
    }

    fn of_type<K: ProgramSource, D: Driver>(&self) -> Arc<Cache<K, Kernels<D>>> {
        let key_type = TypeId::of::<(K, D)>();
        let known = self.by_key_type.read().get(&key_type).cloned();
        let cache = known.unwrap_or_else(|| {
            let empty = || Arc::new(Cache::<K, Kernels<D>>::new(PROGRAMS_IN_MEMORY)) as Arc<_>;
            self.by_key_type.write().entry(key_type).or_insert_with(empty).clone()
        });
        cache.downcast().expect("each cache is kept under its own type")
    }
}

fn kernels_of<D: Driver>(
    program: &Arc<D::Program>,
    compiler: &Compiler<D>,
    key: &impl ProgramSource,
) -> Result<Kernels<D>, Error> {
    let entry_points = key.entry_points(&compiler.profile).into_iter();
    entry_points.map(|entry_point| compiler.driver.kernel(program, entry_point)).collect()
}
