//! A driver's threads do not survive a fork, so a child that called it would wait for ever.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::{exceptions::PyRuntimeError, prelude::*};

static IS_STARTED: AtomicBool = AtomicBool::new(false);
static IS_INHERITED: AtomicBool = AtomicBool::new(false);

/// Runs in each child. `is_started_elsewhere` says whether another library may have started a driver.
#[pyfunction]
pub(crate) fn note_fork(is_started_elsewhere: bool) {
    IS_INHERITED.store(is_started_elsewhere || IS_STARTED.load(Relaxed), Relaxed);
}

pub(crate) fn is_inherited() -> bool {
    IS_INHERITED.load(Relaxed)
}

/// Runs work that calls a driver, without the GIL.
pub(crate) fn with_driver<T: Send>(
    python: Python<'_>,
    work: impl FnOnce() -> crate::error::Result<T> + Send,
) -> PyResult<T> {
    if is_inherited() {
        return Err(PyRuntimeError::new_err(
            "a device's driver cannot be used after a fork: start this process with multiprocessing's 'spawn' method",
        ));
    }
    IS_STARTED.store(true, Relaxed);
    let outcome = python.detach(work)?;
    crate::warnings::issue(python).map(|()| outcome)
}

/// Something that a driver releases, which a child must leave alone.
pub(crate) struct Held<T>(Option<T>);

impl<T> From<T> for Held<T> {
    fn from(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T> std::ops::Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is taken only when it is dropped")
    }
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        if is_inherited() {
            std::mem::forget(self.0.take());
        }
    }
}
