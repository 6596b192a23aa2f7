use std::sync::Arc;

use gemmsmith_geometry::{HyperParams, Scalar};
use gemmsmith_runtime::{Event, Executable, Operands, QueueRef};
use gemmsmith_select::Source;

use crate::Error;

/// The kernels for one problem, chosen and compiled. It never changes them, so equal operands give equal bits.
///
/// Clones are cheap, may be used from any thread, and may outlive the engine.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) executable: Arc<Executable>,
    pub(crate) source: Source,
}

impl Plan {
    /// Checks the operands and enqueues the product. The event covers all of its kernels.
    ///
    /// # Errors
    /// If the operands do not fit the problem, there is no room for the workspace, or the driver refuses.
    pub fn enqueue<'a, T: Scalar>(
        &self,
        queue: impl Into<QueueRef<'a>>,
        operands: Operands<'_, T>,
    ) -> Result<Event, Error> {
        Ok(self.executable.enqueue(queue, operands)?)
    }

    /// Like [`enqueue`](Self::enqueue), with no event, which makes small products faster on some drivers.
    ///
    /// # Errors
    /// As for `enqueue`.
    pub fn submit<'a, T: Scalar>(
        &self,
        queue: impl Into<QueueRef<'a>>,
        operands: Operands<'_, T>,
    ) -> Result<(), Error> {
        Ok(self.executable.submit(queue, operands)?)
    }

    /// The bytes of workspace that a call uses, from the pool or from [`Operands::workspace`].
    pub fn workspace_bytes(&self) -> usize {
        self.executable.bundle().derived.workspace.bytes
    }

    /// The parameters of its kernels.
    pub fn params(&self) -> HyperParams {
        self.executable.bundle().derived.params
    }

    /// Where those come from.
    pub fn source(&self) -> Source {
        self.source
    }

    /// The kernels themselves.
    pub fn executable(&self) -> &Executable {
        &self.executable
    }
}
