//! Which exception each error becomes.

use gemmsmith::{Error, runtime, tune};
use pyo3::{
    create_exception,
    exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError},
    prelude::*,
};

create_exception!(_native, OverlapError, PyValueError, "The output shares memory with an input. Nothing was enqueued.");

/// One of our errors, on its way to Python.
pub(crate) struct Failure(Error);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl From<Failure> for PyErr {
    fn from(Failure(error): Failure) -> Self {
        let message = error.to_string();
        match error {
            Error::Runtime(cause) | Error::Tune(tune::Error::Runtime(cause)) => match cause {
                runtime::Error::Overlap { .. } => OverlapError::new_err(message),
                _ if cause.is_want_of_memory() => PyMemoryError::new_err(message),
                runtime::Error::Argument(_)
                | runtime::Error::BufferTooShort { .. }
                | runtime::Error::UnknownDevice { .. } => PyValueError::new_err(message),
                _ => PyRuntimeError::new_err(message),
            },
            Error::Geometry(_) | Error::NotDerivable(_) | Error::Shape(_) => PyValueError::new_err(message),
            Error::Cache(_) | Error::Tune(tune::Error::Cache(_)) => PyOSError::new_err(message),
            _ => PyRuntimeError::new_err(message),
        }
    }
}
