//! Opening an engine on a CUDA device.

use gemmsmith_cuda::Cuda;

use crate::{Engine, EngineOptions, Error};

impl Engine<Cuda> {
    /// Works on a CUDA device.
    ///
    /// # Errors
    /// If the driver refuses, or a tuning file that the options name cannot be read.
    pub fn on_cuda(cuda: Cuda, options: EngineOptions) -> Result<Self, Error> {
        Self::with_driver(cuda, options)
    }

    /// The device, for making buffers and streams.
    pub fn cuda(&self) -> &Cuda {
        self.runtime().driver()
    }
}
