//! Following a caller's pointers.

use std::{ffi::c_void, mem::MaybeUninit, ptr::null_mut, slice};

use facade::{Event, runtime::QueueRef};

use crate::status::Failure;

pub(crate) fn not_null<T>(pointer: *const T, name: &str) -> Result<(), Failure> {
    if pointer.is_null() || !pointer.is_aligned() {
        Err(Failure::argument(format!("{name} is null, or misaligned")))
    } else {
        Ok(())
    }
}

/// Copies a structure that starts with its size. That of an earlier header is shorter, and zeros stand for the rest. That of a
/// later one will do, if it sets nothing that we do not know.
///
/// # Safety
/// Unless it is null, the pointer must be to as many bytes as its first field says. Zeros must be a valid `T`.
pub(crate) unsafe fn read<T: Copy>(pointer: *const T, name: &str) -> Result<T, Failure> {
    const LARGEST: usize = 4096;
    not_null(pointer, name)?;
    // SAFETY: the caller vouches for the first field.
    let size = unsafe { pointer.cast::<usize>().read() };
    if !(size_of::<usize>()..=LARGEST).contains(&size) || !size.is_multiple_of(size_of::<i32>()) {
        return Err(Failure::argument(format!("the size field of {name} is {size}: set it to the structure's sizeof")));
    }
    // SAFETY: the caller vouches for `size` bytes.
    let (known, later) =
        unsafe { slice::from_raw_parts(pointer.cast::<u8>(), size) }.split_at(size.min(size_of::<T>()));
    if later.iter().any(|&byte| byte != 0) {
        return Err(Failure::argument(format!("{name} sets a field that this version of the library does not have")));
    }
    let mut whole = MaybeUninit::<T>::zeroed();
    // SAFETY: `known` is no longer than a `T`, whose fields are numbers and pointers, and so take any bytes.
    unsafe {
        whole.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(known.as_ptr(), known.len());
        Ok(whole.assume_init())
    }
}

/// # Safety
/// Unless it is null or `count` is 0, the pointer must be to `count` values that outlive `'a`.
pub(crate) unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T], Failure> {
    if count == 0 {
        return Ok(&[]);
    }
    not_null(pointer, name)?;
    // SAFETY: the caller vouches for a pointer that is not null.
    Ok(unsafe { slice::from_raw_parts(pointer, count) })
}

/// Stores a result; or, if it cannot be had, `absent`.
///
/// # Safety
/// `place` must be null or writable.
pub(crate) unsafe fn deliver<T>(
    place: *mut T,
    absent: T,
    result: impl FnOnce() -> Result<T, Failure>,
) -> Result<(), Failure> {
    not_null(place, "the place for the result")?;
    // SAFETY: it is not null, so the caller vouches for it.
    let store = |value| unsafe { place.write(value) };
    store(absent);
    result().map(store)
}

/// Makes a call, which is told whether the caller wants an event, and stores that event.
///
/// # Safety
/// `place` must be null or writable.
pub(crate) unsafe fn deliver_event(
    place: *mut *mut c_void,
    call: impl FnOnce(bool) -> Result<Option<Event>, Failure>,
) -> Result<(), Failure> {
    if place.is_null() {
        return call(false).map(drop);
    }
    // SAFETY: the caller vouches for the place.
    unsafe { deliver(place, null_mut(), || Ok(call(true)?.map_or(null_mut(), Event::into_raw))) }
}

/// # Safety
/// It must be null, or a `cl_command_queue` that outlives `'a`.
pub(crate) unsafe fn queue_from<'a>(queue: *mut c_void) -> Result<QueueRef<'a>, Failure> {
    not_null(queue, "queue")?;
    // SAFETY: it is not null, so the caller vouches for it.
    Ok(unsafe { QueueRef::from_raw(queue) })
}

pub(crate) fn pick<T: Copy>(choices: &[T], code: i32, name: &str) -> Result<T, Failure> {
    usize::try_from(code)
        .ok()
        .and_then(|index| choices.get(index).copied())
        .ok_or_else(|| Failure::argument(format!("{name} cannot be {code}")))
}
