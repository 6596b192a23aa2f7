//! Contexts. The driver works in the calling thread's current one, which need not be ours.

use std::sync::Arc;

use gemmsmith_runtime::{Error, driver::RawHandle};

use crate::api::{Handle, ask, call};

/// `CU_STREAM_CAPTURE_MODE_RELAXED`.
pub(crate) const RELAXED: i32 = 2;

#[derive(Debug)]
pub(crate) struct Context {
    pub raw: RawHandle,
    /// Unlike its handle, no later context has this.
    id: u64,
    pub device: i32,
    /// Whether it is the device's primary context, and we hold a reference to it.
    is_retained: bool,
}

impl Context {
    pub fn primary(ordinal: i32) -> Result<Arc<Self>, Error> {
        // SAFETY: the driver checks the ordinal.
        unsafe {
            let device = ask!(device => cuDeviceGet(&raw mut device, ordinal))?;
            let raw = ask!(context => cuDevicePrimaryCtxRetain(&raw mut context, device))?;
            Ok(Self { raw: RawHandle(raw), id: id_of(raw)?, device, is_retained: true }.into())
        }
    }

    /// # Safety
    /// The current context must outlive the result.
    pub unsafe fn current() -> Result<Arc<Self>, Error> {
        // SAFETY: it fails if there is no context.
        let device = unsafe { ask!(device => cuCtxGetDevice(&raw mut device)) }?;
        let raw = current()?;
        Ok(Self { raw: RawHandle(raw), id: id_of(raw)?, device, is_retained: false }.into())
    }

    /// It may be asked of a context that has been destroyed.
    pub fn is_current(&self) -> bool {
        id_of(std::ptr::null_mut()) == Ok(self.id)
    }

    /// Runs `work` with this context current.
    pub fn enter<R>(&self, work: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
        let callers = current()?;
        if callers == self.raw.0 {
            return work();
        }
        // SAFETY: both are alive, or the caller's is null.
        let switch = |context| unsafe { call!(cuCtxSetCurrent(context)) };
        switch(self.raw.0)?;
        let result = work();
        switch(callers).and(result)
    }

    /// The same, for [`relaxed`] work.
    pub fn enter_relaxed<R>(&self, work: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
        self.enter(|| relaxed(work))
    }

    /// Releases something, where there is no caller to tell of a failure.
    pub fn release(&self, work: impl FnOnce() -> Result<(), Error>) {
        if let Err(error) = self.enter_relaxed(work) {
            tracing::info!(%error, "something was not released");
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.is_retained {
            // SAFETY: the reference is ours. A failure leaves nothing to do.
            unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) }.ok();
        }
    }
}

/// Runs work that is no part of any graph. While any thread captures one, the driver would otherwise refuse such work, and
/// spoil the capture.
pub(crate) fn relaxed<R>(work: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
    let mut mode = RELAXED;
    // SAFETY: the mode is valid, and then the caller's own.
    let mut exchange = || unsafe { call!(cuThreadExchangeStreamCaptureMode(&raw mut mode)) };
    exchange()?;
    let result = work();
    exchange().and(result)
}

/// Null stands for the current context.
fn id_of(context: Handle) -> Result<u64, Error> {
    // SAFETY: it only writes the result.
    unsafe { ask!(id => cuCtxGetId(context, &raw mut id)) }
}

fn current() -> Result<Handle, Error> {
    // SAFETY: it only writes the result.
    unsafe { ask!(context => cuCtxGetCurrent(&raw mut context)) }
}

/// A number that no other context of this process has or will have. A thread with no context gets the first device's
/// primary one for good, as it would from CUDA's runtime.
///
/// # Errors
/// If there is no driver or no device.
pub fn current_context_id() -> Result<u64, Error> {
    if current()?.is_null() {
        let primary = std::mem::ManuallyDrop::new(Context::primary(0)?);
        // SAFETY: it is never released.
        unsafe { call!(cuCtxSetCurrent(primary.raw.0)) }?;
    }
    id_of(std::ptr::null_mut())
}
