//! What an engine can enqueue. Python makes each once for its shapes and strides, and keeps it.

mod conversion;
mod product;
mod trsm;

pub(crate) use conversion::Conversion;
use gemmsmith::{
    Element, Engine,
    engine::Problem,
    geometry::Slot,
    runtime::{Arguments, driver::Driver},
};
pub(crate) use product::Product;
use pyo3::prelude::*;
pub(crate) use trsm::Trsm;

/// Whether a matrix lies by rows, and its leading dimension.
type Lines = (bool, usize);

pub(crate) enum Work<'a> {
    Product(&'a Product),
    Conversion(&'a Conversion),
    Trsm(&'a Trsm),
}

impl<'a> Work<'a> {
    pub fn of(object: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        let product = object.cast().map(|product| Self::Product(product.get()));
        let conversion = |_| object.cast().map(|conversion| Self::Conversion(conversion.get()));
        let trsm = |_| object.cast().map(|trsm| Self::Trsm(trsm.get()));
        Ok(product.or_else(conversion).or_else(trsm)?)
    }
}

impl Problem for Work<'_> {
    fn element_of(&self, slot: Slot) -> Option<Element> {
        match self {
            Self::Product(product) => product.element_of(slot),
            Self::Conversion(conversion) => conversion.element_of(slot),
            Self::Trsm(Trsm(routine)) => routine.element_of(slot),
        }
    }

    unsafe fn launch<D: Driver>(
        &self,
        engine: &Engine<D>,
        queue: D::QueueRef<'_>,
        arguments: &Arguments<'_>,
    ) -> Result<Option<D::Event>, gemmsmith::Error> {
        // SAFETY: the caller vouches for the buffers and the events.
        unsafe {
            match self {
                Self::Product(product) => product.launch(engine, queue, arguments),
                Self::Conversion(conversion) => conversion.launch(engine, queue, arguments),
                Self::Trsm(Trsm(routine)) => routine.launch(engine, queue, arguments),
            }
        }
    }
}
