//! Bytes on the device.

use std::sync::Arc;

use gemmsmith_runtime::{
    Error,
    driver::{Memory, RawHandle},
};

use crate::{
    Stream, StreamRef,
    api::{ask, call},
    context::Context,
    pool::MemoryPool,
};

/// An allocation. Dropping it waits for the device.
#[derive(Debug)]
pub struct Allocation {
    /// Null once it is freed, or given away.
    pub(crate) memory: Memory,
    is_stream_ordered: bool,
    context: Arc<Context>,
}

impl Allocation {
    /// Memory for any stream. It goes with its context.
    pub(crate) fn new(context: &Arc<Context>, bytes: usize) -> Result<Self, Error> {
        // SAFETY: it only writes the result.
        let address =
            context.enter_relaxed(|| unsafe { ask!(address => cuMemAlloc_v2(&raw mut address, bytes.max(1))) })?;
        Ok(Self {
            memory: Memory { raw: RawHandle(address), bytes },
            is_stream_ordered: false,
            context: context.clone(),
        })
    }

    /// Memory for the later work of a stream that is not being captured, with no wait for the device.
    pub(crate) fn on_stream(
        context: &Arc<Context>,
        pool: &MemoryPool,
        bytes: usize,
        stream: StreamRef<'_>,
    ) -> Result<Self, Error> {
        // SAFETY: it only writes the result, and the pool and the stream are alive.
        let address = context.enter_relaxed(|| unsafe {
            ask!(address => cuMemAllocFromPoolAsync(&raw mut address, bytes.max(1), pool.raw.0, stream.raw()))
        })?;
        let memory = Memory { raw: RawHandle(address), bytes };
        Ok(Self { memory, is_stream_ordered: true, context: context.clone() })
    }

    /// Copies into it, from `offset` to its end, behind a stream's work and with no wait.
    ///
    /// # Errors
    /// If the offset is past its end, or the driver refuses.
    ///
    /// # Safety
    /// `source` must be the address of that many bytes that the device can read.
    pub unsafe fn fill_from(&self, offset: usize, source: RawHandle, stream: StreamRef<'_>) -> Result<(), Error> {
        let bytes = self.memory.bytes.saturating_sub(offset);
        let to = self.address_of(offset, bytes)?;
        // SAFETY: the caller vouches for the source, and the stream is alive.
        self.context.enter(|| unsafe { call!(cuMemcpyAsync(to.0, source.0, bytes, stream.raw())) })
    }

    /// Frees it behind a stream's work, with no wait.
    pub(crate) fn free_on(mut self, stream: StreamRef<'_>) {
        if self.is_stream_ordered {
            let address = std::mem::take(&mut self.memory).raw;
            // SAFETY: the address is ours, and the stream is alive.
            self.context.release(|| unsafe { call!(cuMemFreeAsync(address.0, stream.raw())) });
        }
    }

    /// Leaves it to the caller to free the memory.
    pub(crate) fn into_memory(mut self) -> Memory {
        std::mem::take(&mut self.memory)
    }

    /// Copies from the host after a stream's work, and waits.
    pub(crate) fn write(&self, stream: &Stream, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let to = self.address_of(offset, bytes.len())?;
        // SAFETY: both ranges are valid until the wait ends.
        let copy = || unsafe { call!(cuMemcpyHtoDAsync_v2(to.0, bytes.as_ptr(), bytes.len(), stream.raw())) };
        stream.context.enter_relaxed(copy).and_then(|()| stream.finish())
    }

    /// Copies to the host after a stream's work, and waits.
    pub(crate) fn read(&self, stream: &Stream, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let from = self.address_of(offset, bytes.len())?;
        // SAFETY: both ranges are valid until the wait ends.
        let copy = || unsafe { call!(cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr(), from.0, bytes.len(), stream.raw())) };
        stream.context.enter_relaxed(copy).and_then(|()| stream.finish())
    }

    fn address_of(&self, offset: usize, length: usize) -> Result<RawHandle, Error> {
        let Memory { raw, bytes } = self.memory;
        if offset.saturating_add(length) > bytes {
            return Err(Error::Argument(format!(
                "{length} bytes from byte {offset} on do not fit a buffer of {bytes}"
            )));
        }
        Ok(RawHandle(raw.0.wrapping_byte_add(offset)))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.memory.raw.0.is_null() {
            return;
        }
        // SAFETY: the address is ours, and its users are waited for. The driver does that only for `cuMemAlloc`'s.
        self.context.release(|| unsafe {
            if self.is_stream_ordered {
                call!(cuCtxSynchronize())?;
            }
            call!(cuMemFree_v2(self.memory.raw.0))
        });
    }
}

impl crate::Cuda {
    /// Lets kernels reach some of the host's memory for as long as the context lasts, and returns their address for it.
    ///
    /// # Errors
    /// If the driver cannot pin that memory.
    ///
    /// # Safety
    /// The memory must never be freed.
    pub unsafe fn map_host_memory(&self, start: *mut std::ffi::c_void, bytes: usize) -> Result<RawHandle, Error> {
        /// `CU_MEMHOSTREGISTER_DEVICEMAP`.
        const DEVICE_MAP: u32 = 2;
        // SAFETY: the caller vouches for the memory.
        self.context.enter_relaxed(|| unsafe {
            call!(cuMemHostRegister_v2(start, bytes, DEVICE_MAP))?;
            ask!(address => cuMemHostGetDevicePointer_v2(&raw mut address, start, 0)).map(RawHandle)
        })
    }
}
