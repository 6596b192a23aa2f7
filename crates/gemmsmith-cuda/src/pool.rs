//! A private pool of stream-ordered memory.
//!
//! It keeps what is freed, so that the next allocation is quick. The driver takes that back when any other allocation of
//! the process would fail. A pool belongs to its device, and so outlives a context that is destroyed.

use std::sync::Arc;

use gemmsmith_runtime::{Error, driver::RawHandle};

use crate::{
    api::{PoolProperties, ask, call},
    context::Context,
};

/// `CU_MEM_ALLOCATION_TYPE_PINNED` and `CU_MEM_LOCATION_TYPE_DEVICE`.
const PINNED: i32 = 1;
const ON_DEVICE: i32 = 1;
/// Each is a `CU_MEMPOOL_ATTR_`.
const REUSE_ALLOW_OPPORTUNISTIC: i32 = 2;
const RELEASE_THRESHOLD: i32 = 4;

#[derive(Debug)]
pub(crate) struct MemoryPool {
    pub raw: RawHandle,
    context: Arc<Context>,
}

impl MemoryPool {
    pub fn new(context: &Arc<Context>) -> Result<Self, Error> {
        let properties = PoolProperties {
            allocation_type: PINNED,
            location_type: ON_DEVICE,
            device: context.device,
            ..Default::default()
        };
        // SAFETY: it only reads the properties, and writes the result.
        let raw =
            context.enter_relaxed(|| unsafe { ask!(pool => cuMemPoolCreate(&raw mut pool, &raw const properties)) })?;
        Ok(Self { raw: RawHandle(raw), context: context.clone() })
    }

    /// Above this many bytes in all, it gives freed memory up whenever the host waits for the device.
    pub fn keep_at_most(&self, bytes: usize) -> Result<(), Error> {
        let threshold = bytes as u64;
        // SAFETY: the pool is alive, and the attribute has this type.
        self.context.enter_relaxed(|| unsafe {
            call!(cuMemPoolSetAttribute(self.raw.0, RELEASE_THRESHOLD, (&raw const threshold).cast()))
        })
    }

    /// Runs an allocation that reuses another stream's memory only if an event or a wait orders the two. The driver would
    /// otherwise ask every stream that has ever used the pool how far it has come, for about 2 µs each.
    pub fn without_polling<R>(&self, allocate: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
        // SAFETY: the pool is alive, and the attribute has this type.
        let allow = |is_allowed: i32| unsafe {
            call!(cuMemPoolSetAttribute(self.raw.0, REUSE_ALLOW_OPPORTUNISTIC, (&raw const is_allowed).cast()))
        };
        self.context.enter_relaxed(|| {
            allow(0)?;
            let outcome = allocate();
            allow(1).and(outcome)
        })
    }

    /// Gives up all the freed memory whose work is complete. It does not enter the pool's context, which may be gone.
    pub fn trim(&self) -> Result<(), Error> {
        // SAFETY: the pool is alive.
        crate::context::relaxed(|| unsafe { call!(cuMemPoolTrimTo(self.raw.0, 0)) })
    }
}

impl Drop for MemoryPool {
    fn drop(&mut self) {
        // SAFETY: it is ours, and the driver keeps it until its last allocation is freed.
        self.context.release(|| unsafe { call!(cuMemPoolDestroy(self.raw.0)) });
    }
}
