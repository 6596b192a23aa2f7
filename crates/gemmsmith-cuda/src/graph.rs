//! Work that is captured once and replayed, which is how calls in graphs are timed.

use gemmsmith_runtime::{Error, driver::RawHandle};

use crate::{
    Stream,
    api::{Handle, ask, call},
    context::RELAXED,
};

/// An executable graph, and the stream on which it runs.
#[derive(Debug)]
pub struct Graph {
    raw: RawHandle,
    stream: Stream,
}

impl Graph {
    /// Captures all that `work` enqueues on a stream.
    ///
    /// # Errors
    /// If `work` fails, or the driver refuses.
    pub fn capture<E: From<Error>>(stream: &Stream, work: impl FnOnce() -> Result<(), E>) -> Result<Self, E> {
        let context = &stream.context;
        // SAFETY: the stream is alive.
        context.enter(|| unsafe { call!(cuStreamBeginCapture_v2(stream.raw(), RELAXED)) })?;
        let outcome = work();
        // SAFETY: the stream is alive, and the executable graph needs nothing of the one that it is made from.
        let executable = context.enter(|| unsafe {
            let graph: Handle = ask!(graph => cuStreamEndCapture(stream.raw(), &raw mut graph))?;
            let executable = ask!(executable => cuGraphInstantiateWithFlags(&raw mut executable, graph, 0));
            call!(cuGraphDestroy(graph)).and(executable)
        });
        let graph = executable.map(|raw| Self { raw: RawHandle(raw), stream: stream.clone() });
        outcome?;
        Ok(graph?)
    }

    /// Enqueues the captured work once more.
    ///
    /// # Errors
    /// If the driver refuses.
    ///
    /// # Safety
    /// All the memory that the work uses must still be alive.
    pub unsafe fn replay(&self) -> Result<(), Error> {
        // SAFETY: both are alive, and the caller vouches for the memory.
        self.stream.context.enter(|| unsafe { call!(cuGraphLaunch(self.raw.0, self.stream.raw())) })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: it is ours, and the driver lets its launches complete.
        self.stream.context.release(|| unsafe { call!(cuGraphExecDestroy(self.raw.0)) });
    }
}
