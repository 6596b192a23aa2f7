//! Contexts and queues.

use std::ptr::{null, null_mut};

use cl3::command_queue as cl;

use super::{
    api::{Handle, OfContext, OfQueue, Raw, borrowed, call, create, query},
    device::Device,
    event::{Event, EventRef, enqueue_with_event, wait_list},
};
use crate::Error;

/// An OpenCL context.
#[derive(Debug)]
pub struct Context(Handle<OfContext>);

/// An in-order command queue.
#[derive(Debug)]
pub struct Queue(Handle<OfQueue>);

borrowed! {
    /// A context that someone else owns.
    ContextRef: Context, opencl3::context::Context
}

borrowed! {
    /// A command queue that someone else owns. It may be out of order.
    QueueRef: Queue, opencl3::command_queue::CommandQueue
}

impl Context {
    /// Creates a context for one device.
    ///
    /// # Errors
    /// If the driver refuses.
    pub fn new(device: Device) -> Result<Self, Error> {
        create!(clCreateContext(null(), 1, &device.raw(), None, null_mut())).map(Self)
    }

    /// Takes a reference to a context that someone else has made.
    ///
    /// # Errors
    /// If the driver refuses.
    pub fn retain(context: ContextRef<'_>) -> Result<Self, Error> {
        Handle::retain(context.0).map(Self)
    }

    /// The references to it. Some drivers count one for each of its buffers, queues and programs too.
    ///
    /// # Errors
    /// If the driver refuses.
    pub fn references(&self) -> Result<usize, Error> {
        Ok(query!(clGetContextInfo(self.0.raw(), cl3::context::CL_CONTEXT_REFERENCE_COUNT) -> u32)? as usize)
    }
}

impl Queue {
    /// Creates a queue.
    ///
    /// # Errors
    /// If the driver refuses.
    pub fn new<'a>(context: impl Into<ContextRef<'a>>, device: Device) -> Result<Self, Error> {
        Self::with_properties(context.into(), device, 0)
    }

    /// Waits for everything in the queue.
    ///
    /// # Errors
    /// If the driver reports a failure.
    pub fn finish(&self) -> Result<(), Error> {
        call!(clFinish(self.0.raw()))
    }

    pub(crate) fn with_properties(context: ContextRef<'_>, device: Device, properties: u64) -> Result<Self, Error> {
        create!(clCreateCommandQueue(context.0, device.raw(), properties)).map(Self)
    }

    pub(crate) fn retain(queue: QueueRef<'_>) -> Result<Self, Error> {
        Handle::retain(queue.0).map(Self)
    }
}

impl<'a> QueueRef<'a> {
    /// The queue's context, which lives as long as it does.
    ///
    /// # Errors
    /// If the driver refuses the query.
    pub fn context(self) -> Result<ContextRef<'a>, Error> {
        query!(clGetCommandQueueInfo(self.0, cl::CL_QUEUE_CONTEXT) -> Raw).map(|raw| ContextRef(raw, self.1))
    }

    /// The queue's device.
    ///
    /// # Errors
    /// If the driver refuses the query.
    pub fn device(self) -> Result<Device, Error> {
        // SAFETY: the driver has just returned this id.
        query!(clGetCommandQueueInfo(self.0, cl::CL_QUEUE_DEVICE) -> Raw).map(|raw| unsafe { Device::from_raw(raw) })
    }

    pub(crate) fn is_in_order(self) -> Result<bool, Error> {
        Ok(query!(clGetCommandQueueInfo(self.0, cl::CL_QUEUE_PROPERTIES) -> u64)?
            & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
            == 0)
    }

    /// An event that completes after `waits`; or, with none, after everything in the queue.
    pub(crate) fn marker(self, waits: &[EventRef<'_>]) -> Result<Event, Error> {
        let (count, list) = wait_list(waits);
        enqueue_with_event(|event| call!(clEnqueueMarkerWithWaitList(self.0, count, list, event)))
    }
}
