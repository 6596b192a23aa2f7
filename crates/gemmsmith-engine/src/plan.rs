use std::sync::Arc;

use gemmsmith_geometry::{Geometry, HyperParams, Value};
use gemmsmith_runtime::{Arguments, Executable, OpenCl, Operands, driver::Driver};
use gemmsmith_select::Source;

use crate::{Error, record::Recorder};

/// What a plan is chosen for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PlanKey {
    pub geometry: Geometry,
    pub workspace_limit: usize,
    pub reads_c: bool,
}

/// The kernels for one problem, chosen and compiled. It never changes them, so equal operands give equal bits. The one
/// exception is a product by residues that is refused its workspace, which runs its fall-back.
///
/// Clones are cheap, may be used from any thread, and may outlive the engine.
#[derive(Debug)]
pub struct Plan<D: Driver = OpenCl> {
    pub(crate) executable: Arc<Executable<D>>,
    pub(crate) source: Source,
    /// What the cost model expects one call to take.
    pub(crate) predicted_seconds: f64,
    pub(crate) recorder: Option<Arc<Recorder>>,
}

impl<D: Driver> Clone for Plan<D> {
    fn clone(&self) -> Self {
        Self { executable: self.executable.clone(), recorder: self.recorder.clone(), ..*self }
    }
}

impl<D: Driver> Plan<D> {
    /// Checks the operands and enqueues the product. The event covers all of its kernels.
    ///
    /// # Errors
    /// If the operands do not fit the problem, there is no room for the workspace, or the driver refuses.
    pub fn enqueue<'a, T: Value>(
        &self,
        queue: impl Into<D::QueueRef<'a>>,
        operands: Operands<'_, T, D>,
    ) -> Result<D::Event, Error> {
        // SAFETY: operands borrow their buffers and events.
        let event = unsafe { self.launch(queue.into(), &operands.into_arguments(true)) }?;
        Ok(event.expect("an event was asked for"))
    }

    /// Like [`enqueue`](Self::enqueue), with no event, which makes small products faster on some drivers.
    ///
    /// # Errors
    /// As for `enqueue`.
    pub fn submit<'a, T: Value>(
        &self,
        queue: impl Into<D::QueueRef<'a>>,
        operands: Operands<'_, T, D>,
    ) -> Result<(), Error> {
        // SAFETY: operands borrow their buffers and events.
        unsafe { self.launch(queue.into(), &operands.into_arguments(false)) }.map(drop)
    }

    /// Checks the arguments and enqueues the product. Returns an event just if they ask for one.
    ///
    /// # Errors
    /// As for [`enqueue`](Self::enqueue).
    ///
    /// # Safety
    /// The buffers must be null or alive, and the events alive.
    pub unsafe fn launch(&self, queue: D::QueueRef<'_>, arguments: &Arguments<'_>) -> Result<Option<D::Event>, Error> {
        // SAFETY: the caller vouches for the buffers and the events.
        let event = unsafe { self.executable.launch(queue, arguments) }?;
        if let Some(recorder) = &self.recorder {
            recorder.add(&self.executable.derived().geometry, arguments.has_beta(), 1);
        }
        Ok(event)
    }

    /// The bytes of workspace that a call uses, from the pool or from [`Operands::workspace`].
    pub fn workspace_bytes(&self) -> usize {
        self.executable.derived().workspace.bytes
    }

    /// The parameters of its kernels.
    pub fn params(&self) -> HyperParams {
        self.executable.derived().params
    }

    /// Where those come from.
    pub fn source(&self) -> Source {
        self.source
    }

    /// The kernels themselves.
    pub fn executable(&self) -> &Executable<D> {
        &self.executable
    }
}
