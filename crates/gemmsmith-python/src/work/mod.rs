//! What an engine can enqueue. Python makes each once for its shapes and strides, and keeps it.

mod conversion;
mod product;
mod solution;

pub(crate) use conversion::Conversion;
use gemmsmith::{
    Complex, Engine,
    runtime::driver::{Driver, Memory, Token},
};
pub(crate) use product::Product;
use pyo3::prelude::*;
pub(crate) use solution::Solution;

use crate::error::Result;

/// Whether a matrix lies by rows, and its leading dimension.
type Lines = (bool, usize);

/// What differs from one call of the same work to the next.
pub(crate) struct Call<'a> {
    /// Each operand's buffer, and its first element there.
    pub starts: &'a [(Memory, usize)],
    pub alpha: Complex<f64>,
    pub beta: Complex<f64>,
    pub waits: &'a [Token],
    pub wants_event: bool,
}

pub(crate) enum Work<'a> {
    Product(&'a Product),
    Conversion(&'a Conversion),
    Solution(&'a Solution),
}

impl<'a> Work<'a> {
    pub fn of(object: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        let product = object.cast().map(|product| Self::Product(product.get()));
        let conversion = |_| object.cast().map(|conversion| Self::Conversion(conversion.get()));
        let solution = |_| object.cast().map(|solution| Self::Solution(solution.get()));
        Ok(product.or_else(conversion).or_else(solution)?)
    }

    /// # Safety
    /// The buffers must be null or alive, and the events alive. Memory that is known by its address must hold its operand.
    pub unsafe fn enqueue<D: Driver>(
        &self,
        engine: &Engine<D>,
        queue: D::QueueRef<'_>,
        call: &Call<'_>,
    ) -> Result<Option<D::Event>> {
        // SAFETY: the caller vouches for the buffers and the events.
        unsafe {
            match self {
                Self::Product(product) => product.enqueue(engine, queue, call),
                Self::Conversion(conversion) => conversion.enqueue(engine.runtime(), queue, call),
                Self::Solution(solution) => solution.enqueue(engine, queue, call),
            }
        }
    }
}
