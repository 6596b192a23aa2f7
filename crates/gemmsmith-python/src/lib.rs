//! `gemmsmith._native`: engines, and the work that they enqueue. What NumPy's rules mean for it is decided in Python.
//!
//! Buffers, queues and events arrive as numbers. The package vouches for them, and users never see this module.

mod devices;
mod dlpack;
mod engine;
mod error;
mod fork;
mod tuning;
mod warnings;
mod work;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        devices::devices,
        dlpack::read_capsule,
        engine::{Buffer, Engine},
        error::OverlapError,
        fork::note_fork,
        work::{Conversion, Product, Trsm},
    };

    #[pymodule_init]
    fn initialise(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::warnings::collect();
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
