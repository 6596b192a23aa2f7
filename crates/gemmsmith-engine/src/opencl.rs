//! Opening an engine on an OpenCL device.

use gemmsmith_runtime::{ContextRef, Device, OpenCl};

use crate::{Engine, EngineOptions, Error};

impl Engine {
    /// Opens the [preferred](Device::preferred) device, in a context of its own.
    ///
    /// # Errors
    /// If there is no device.
    pub fn open_default() -> Result<Self, Error> {
        Self::open(Device::preferred()?, EngineOptions::default())
    }

    /// Opens a device in a context of its own.
    ///
    /// # Errors
    /// If the driver refuses, or a tuning file that the options name cannot be read.
    pub fn open(device: Device, options: EngineOptions) -> Result<Self, Error> {
        Self::with_driver(OpenCl::in_new_context(device)?, options)
    }

    /// Works in the caller's context.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn new<'a>(context: impl Into<ContextRef<'a>>, device: impl Into<Device>) -> Result<Self, Error> {
        Self::with_options(context, device, EngineOptions::default())
    }

    /// Works in the caller's context, with options.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn with_options<'a>(
        context: impl Into<ContextRef<'a>>,
        device: impl Into<Device>,
        options: EngineOptions,
    ) -> Result<Self, Error> {
        Self::with_driver(OpenCl::new(context.into(), device.into())?, options)
    }

    /// The context, for making buffers and queues.
    pub fn context(&self) -> ContextRef<'_> {
        self.runtime().context()
    }
}
