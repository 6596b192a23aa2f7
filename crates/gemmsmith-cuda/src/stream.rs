//! Streams and events.

use std::{ffi::c_void, sync::Arc, time::Duration};

use gemmsmith_runtime::{Error, driver::RawHandle};

use crate::{
    api::{NOT_READY, api, ask, call},
    context::Context,
};

/// `CU_STREAM_DEFAULT` and `CU_STREAM_NON_BLOCKING`.
const BLOCKING: u32 = 0;
const NON_BLOCKING: u32 = 1;
/// `CU_STREAM_LEGACY`, which null also stands for.
const LEGACY: usize = 1;
/// `CU_EVENT_DEFAULT` and `CU_EVENT_DISABLE_TIMING`.
const WITH_TIMING: u32 = 0;
const WITHOUT_TIMING: u32 = 2;

/// A stream of ours. Clones are the same stream. As any made by `cudaStreamCreate`, it takes turns with the default one.
#[derive(Clone, Debug)]
pub struct Stream {
    /// `None` for the default stream.
    owned: Option<Arc<OwnedStream>>,
    /// Whether its events can say how long their kernels took.
    pub(crate) is_timed: bool,
    pub(crate) context: Arc<Context>,
}

#[derive(Debug)]
struct OwnedStream(RawHandle, Arc<Context>);

impl Stream {
    /// One that takes turns with the default stream.
    pub(crate) fn blocking(context: &Arc<Context>) -> Result<Self, Error> {
        Self::with_flags(context, BLOCKING)
    }

    /// One that never waits for another.
    pub(crate) fn apart(context: &Arc<Context>) -> Result<Self, Error> {
        Self::with_flags(context, NON_BLOCKING)
    }

    fn with_flags(context: &Arc<Context>, flags: u32) -> Result<Self, Error> {
        // SAFETY: it only writes the result.
        let raw = context.enter_relaxed(|| unsafe { ask!(stream => cuStreamCreate(&raw mut stream, flags)) })?;
        let owned = Some(OwnedStream(RawHandle(raw), context.clone()).into());
        Ok(Self { owned, is_timed: false, context: context.clone() })
    }

    /// The `CUstream`, which is also a `cudaStream_t`.
    pub fn raw(&self) -> *mut c_void {
        self.owned.as_ref().map(|owned| owned.0).unwrap_or_default().0
    }

    /// Waits for all of its work.
    ///
    /// # Errors
    /// If that failed.
    pub fn finish(&self) -> Result<(), Error> {
        // SAFETY: it is alive.
        self.context.enter_relaxed(|| unsafe { call!(cuStreamSynchronize(self.raw())) })
    }
}

impl Drop for OwnedStream {
    fn drop(&mut self) {
        // SAFETY: it is ours, and the driver lets its work complete.
        self.1.release(|| unsafe { call!(cuStreamDestroy_v2(self.0.0)) });
    }
}

/// A stream that something else owns.
#[derive(Clone, Copy, Debug)]
pub struct StreamRef<'a> {
    raw: RawHandle,
    ours: Option<&'a Stream>,
}

impl<'a> From<&'a Stream> for StreamRef<'a> {
    fn from(stream: &'a Stream) -> Self {
        Self { raw: RawHandle(stream.raw()), ours: Some(stream) }
    }
}

impl StreamRef<'_> {
    /// Borrows a `CUstream` or a `cudaStream_t`. Null is the default stream.
    ///
    /// # Safety
    /// It must be alive for as long as the result is used.
    pub unsafe fn from_raw(raw: *mut c_void) -> Self {
        Self { raw: RawHandle(raw), ours: None }
    }

    /// The `CUstream`.
    pub fn raw(self) -> *mut c_void {
        self.raw.0
    }

    pub(crate) fn is_timed(self) -> bool {
        self.ours.is_some_and(|stream| stream.is_timed)
    }

    /// CUDA counts no references to a stream, so only ours and the default one can be kept.
    pub(crate) fn keep(self, context: &Arc<Context>) -> Option<Stream> {
        let default = || Stream { owned: None, is_timed: false, context: context.clone() };
        self.ours.cloned().or_else(|| (self.raw.0.addr() <= LEGACY).then(default))
    }

    /// # Safety
    /// The events must be alive.
    pub(crate) unsafe fn wait_for(self, events: &[RawHandle]) -> Result<(), Error> {
        // SAFETY: the caller vouches for them.
        events.iter().try_for_each(|event| unsafe { call!(cuStreamWaitEvent(self.raw(), event.0, 0)) })
    }
}

/// Completes when some work does.
#[derive(Clone, Debug)]
pub struct Event {
    end: Arc<Mark>,
    /// On a timed stream, the mark before its kernel.
    start: Option<Arc<Mark>>,
}

/// A recorded `CUevent`.
#[derive(Debug)]
struct Mark(RawHandle, Arc<Context>);

impl Event {
    /// Runs `work`, and marks the stream after it. The context must be current.
    pub(crate) fn after(
        context: &Arc<Context>,
        stream: StreamRef<'_>,
        work: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let flags = if stream.is_timed() { WITH_TIMING } else { WITHOUT_TIMING };
        // SAFETY: it only writes the result.
        let create = || unsafe { ask!(event => cuEventCreate(&raw mut event, flags)) };
        let create = || create().map(|raw| Mark(RawHandle(raw), context.clone()));
        // SAFETY: both are alive.
        let record = |mark: Mark| unsafe { call!(cuEventRecord(mark.0.0, stream.raw())) }.map(|()| Arc::new(mark));

        let end = create()?;
        let start = stream.is_timed().then(|| record(create()?)).transpose()?;
        work()?;
        // The work is enqueued by now, so the caller must not take it for undone.
        Ok(Self { start, end: record(end).map_err(|error| Error::Interrupted(error.into()))? })
    }

    /// The `CUevent`, which is also a `cudaEvent_t`.
    pub fn raw(&self) -> *mut c_void {
        self.end.0.0
    }

    /// Waits for the work.
    ///
    /// # Errors
    /// If that failed, or was captured in a graph.
    pub fn wait(&self) -> Result<(), Error> {
        // SAFETY: it is alive.
        self.end.1.enter_relaxed(|| unsafe { call!(cuEventSynchronize(self.raw())) })
    }

    /// Whether the work is done.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait).
    pub fn is_complete(&self) -> Result<bool, Error> {
        let api = api()?;
        // SAFETY: it is alive.
        let status = self.end.1.enter_relaxed(|| Ok(unsafe { (api.cuEventQuery)(self.raw()) }))?;
        if status == NOT_READY { Ok(false) } else { api.check("cuEventQuery", status).map(|()| true) }
    }

    pub(crate) fn duration(&self) -> Result<Duration, Error> {
        let start = self.start.as_ref().unwrap_or(&self.end).0;
        // SAFETY: both are alive.
        let elapsed =
            || unsafe { ask!(milliseconds => cuEventElapsedTime(&raw mut milliseconds, start.0, self.raw())) };
        self.end.1.enter(elapsed).map(|milliseconds: f32| Duration::from_secs_f32(milliseconds.max(0.0) / 1e3))
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        // SAFETY: it is ours, and the driver keeps it until it has completed.
        self.1.release(|| unsafe { call!(cuEventDestroy_v2(self.0.0)) });
    }
}
