//! Turns the library's warnings into Python's. They arise without the GIL, so they wait here until a call returns.

use std::ffi::CString;

use parking_lot::Mutex;
use pyo3::{exceptions::PyRuntimeWarning, prelude::*};

static WAITING: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub(crate) fn collect() {
    gemmsmith_boundary::log::install(Some(|warning| WAITING.lock().push(warning)));
}

/// It fails if the program has made warnings into errors.
pub(crate) fn issue(python: Python<'_>) -> PyResult<()> {
    let warnings = std::mem::take(&mut *WAITING.lock());
    warnings.into_iter().try_for_each(|warning| {
        let text = CString::new(warning.replace('\0', ""))?;
        PyErr::warn(python, &python.get_type::<PyRuntimeWarning>(), &text, 1)
    })
}
