use std::{
    ptr::{null, null_mut},
    time::Duration,
};

use cl3::event as cl;

use super::api::{Handle, OfEvent, Raw, borrowed, call, query};
use crate::Error;

/// Completes when a call's work does.
#[derive(Debug)]
pub struct Event(Handle<OfEvent>);

borrowed! {
    /// An event that someone else owns, for a wait list.
    EventRef: Event, opencl3::event::Event
}

impl Event {
    /// Blocks until the work is done.
    ///
    /// # Errors
    /// If it failed.
    pub fn wait(&self) -> Result<(), Error> {
        call!(clWaitForEvents(1, &self.0.raw()))
    }

    /// Whether the work has ended, well or badly.
    ///
    /// # Errors
    /// If the driver refuses the query.
    pub fn is_complete(&self) -> Result<bool, Error> {
        Ok(query!(clGetEventInfo(self.0.raw(), cl::CL_EVENT_COMMAND_EXECUTION_STATUS) -> i32)? <= cl::CL_COMPLETE)
    }

    /// Gives up the raw `cl_event`, which the caller must release.
    pub fn into_raw(self) -> *mut std::ffi::c_void {
        self.0.into_raw()
    }

    pub(crate) fn retain(event: EventRef<'_>) -> Result<Self, Error> {
        Handle::retain(event.0).map(Self)
    }

    /// Submits the queue that it belongs to, so that it completes without anyone's waiting for it.
    pub(crate) fn flush(&self) -> Result<(), Error> {
        let queue = query!(clGetEventInfo(self.0.raw(), cl::CL_EVENT_COMMAND_QUEUE) -> Raw)?;
        if queue.is_null() { Ok(()) } else { call!(clFlush(queue)) }
    }

    /// How long the command ran, on a profiling queue.
    pub(crate) fn duration(&self) -> Result<Duration, Error> {
        let time = |name| query!(clGetEventProfilingInfo(self.0.raw(), name) -> u64);
        Ok(Duration::from_nanos(
            time(cl::CL_PROFILING_COMMAND_END)?.saturating_sub(time(cl::CL_PROFILING_COMMAND_START)?),
        ))
    }
}

impl From<Event> for opencl3::event::Event {
    fn from(event: Event) -> Self {
        Self::new(event.into_raw())
    }
}

/// A wait list as the C functions take it: an empty one must be null.
pub(crate) fn wait_list(events: &[EventRef<'_>]) -> (u32, *const Raw) {
    (events.len() as u32, if events.is_empty() { null() } else { events.as_ptr().cast() })
}

pub(crate) fn enqueue_with_event(enqueue: impl FnOnce(*mut Raw) -> Result<(), Error>) -> Result<Event, Error> {
    let mut raw = null_mut();
    enqueue(&raw mut raw).map(|()| Event(Handle::adopt(raw)))
}

/// Asks for an event only if one is wanted: on some drivers it costs as much as a small kernel.
pub(crate) fn enqueue_with_event_if(
    wanted: bool,
    enqueue: impl FnOnce(*mut Raw) -> Result<(), Error>,
) -> Result<Option<Event>, Error> {
    if wanted { enqueue_with_event(enqueue).map(Some) } else { enqueue(null_mut()).map(|()| None) }
}

impl EventRef<'_> {
    /// The same events, as the code that knows no driver takes them.
    pub fn tokens(events: &[Self]) -> &[crate::driver::RawHandle] {
        // SAFETY: both are transparent wrappers of a handle.
        unsafe { std::slice::from_raw_parts(events.as_ptr().cast(), events.len()) }
    }
}
