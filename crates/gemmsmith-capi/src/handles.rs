//! Handles are numbers that are never reused, and never dereferenced. So a stale one is always recognised.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use facade::engine::back_end::{AnyEngine, AnyPlan, PerBackEnd};
use parking_lot::RwLock;

use crate::{GEMMSMITH_ERROR_HANDLE, status::Failure};

/// Multiplies on one device of one context. It may be used from many threads.
pub struct gemmsmith_engine(());

/// The kernels for one problem, chosen and compiled. It may be used from many threads, and may outlive its engine.
pub struct gemmsmith_plan(());

pub(crate) static ENGINES: Registry<AnyEngine> = Registry::new("engine");
pub(crate) static PLANS: Registry<AnyPlan> = Registry::new("plan");

/// The engine or the plan behind a handle, for a function that takes OpenCL's.
pub(crate) fn for_opencl<O, C>(object: &PerBackEnd<O, C>) -> Result<&O, Failure> {
    match object {
        PerBackEnd::OpenCl(object) => Ok(object),
        PerBackEnd::Cuda(_) => Err(Failure::argument("this handle is for CUDA: use the gemmsmith_cuda_ function")),
    }
}

/// The same, for a function that takes CUDA's.
pub(crate) fn for_cuda<O, C>(object: &PerBackEnd<O, C>) -> Result<&C, Failure> {
    match object {
        PerBackEnd::OpenCl(_) => Err(Failure::argument("this handle is for OpenCL, and the function is for CUDA")),
        PerBackEnd::Cuda(object) => Ok(object),
    }
}

pub(crate) struct Registry<T> {
    kind: &'static str,
    live: RwLock<BTreeMap<usize, Arc<T>>>,
}

impl<T> Registry<T> {
    const fn new(kind: &'static str) -> Self {
        Self { kind, live: RwLock::new(BTreeMap::new()) }
    }

    pub fn add<H>(&self, object: T) -> *mut H {
        static NEXT: AtomicUsize = AtomicUsize::new(0x6e55_0000);
        let number = NEXT.fetch_add(16, Ordering::Relaxed);
        self.live.write().insert(number, object.into());
        std::ptr::without_provenance_mut(number)
    }

    pub fn get<H>(&self, handle: *const H) -> Result<Arc<T>, Failure> {
        self.live.read().get(&handle.addr()).cloned().ok_or_else(|| self.stale())
    }

    /// Like `free`, it takes null.
    pub fn remove<H>(&self, handle: *const H) -> Result<(), Failure> {
        let removed = self.live.write().remove(&handle.addr());
        if removed.is_some() || handle.is_null() { Ok(()) } else { Err(self.stale()) }
    }

    fn stale(&self) -> Failure {
        Failure(GEMMSMITH_ERROR_HANDLE, format!("this is not a live {}: it is null, or has been destroyed", self.kind))
    }
}
