//! What the calls of all routines share: their queue, their event, and CLBlast's enums.

use std::ffi::c_void;

use gemmsmith::{
    engine::Problem,
    geometry::codes::Codes,
    runtime::{Arguments, QueueRef},
};
use gemmsmith_tally::Outcome;

use crate::{
    engines,
    status::{INVALID_QUEUE, INVALID_VALUE, Status},
};

pub type Handle = *mut c_void;

pub fn decode<T: Copy + PartialEq>(codes: &Codes<T>, code: i32) -> Result<T, Status> {
    codes.decode(code).ok_or(Status(INVALID_VALUE))
}

/// Enqueues a call, and stores its event unless `event` is null.
///
/// # Safety
/// The buffers must be null or alive, and `event` null or writable.
pub unsafe fn launch(
    problem: &impl Problem,
    arguments: Arguments<'_>,
    queue: QueueRef<'_>,
    event: *mut Handle,
) -> Result<(), Status> {
    let arguments = Arguments { wants_event: !event.is_null(), ..arguments };
    // SAFETY: the caller vouches for the buffers, and there is an event only if its place is not null.
    unsafe {
        if let Some(done) = problem.launch(&*engines::of(queue)?, queue, &arguments)? {
            event.write(done.into_raw());
        }
    }
    gemmsmith_tally::count(Outcome::ServedForClblast);
    Ok(())
}

/// # Safety
/// The pointer must be null, or point to null or to a live queue.
pub unsafe fn queue_at<'a>(queue: *const Handle) -> Result<QueueRef<'a>, Status> {
    // SAFETY: the caller vouches for what is not null.
    unsafe { queue.as_ref().filter(|queue| !queue.is_null()).map(|&queue| QueueRef::from_raw(queue)) }
        .ok_or(Status(INVALID_QUEUE))
}

/// # Safety
/// The pointer must be null, or point to `count` values.
pub unsafe fn array<'a, T>(values: *const T, count: usize) -> Result<&'a [T], Status> {
    match count {
        0 => Ok(&[]),
        _ if values.is_null() => Err(Status(INVALID_VALUE)),
        // SAFETY: it is not null, so the caller vouches for it.
        _ => Ok(unsafe { std::slice::from_raw_parts(values, count) }),
    }
}
