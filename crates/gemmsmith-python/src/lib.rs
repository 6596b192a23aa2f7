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
    use gemmsmith::Element;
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
        let sizes = Element::block_formats()
            .map(|format| (format.to_string(), format.block_length(), format.bytes(), format.alignment()));
        module.add("BLOCK_FORMATS", Vec::from_iter(sizes))?;
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
