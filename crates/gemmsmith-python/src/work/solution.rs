//! A triangular solve.

use gemmsmith::{
    Engine, Layout,
    geometry::{
        Diagonal, Triangle,
        routine::{Problem, Routine, Transpose, Variant},
    },
    runtime::driver::Driver,
};
use pyo3::prelude::*;

use super::{Call, Lines};
use crate::error::Result;

/// Its operands are A, and a dense B by rows, which it replaces.
#[pyclass(frozen)]
pub(crate) struct Solution(Problem);

#[pymethods]
impl Solution {
    #[new]
    fn new(sizes: [usize; 2], element: &str, lines: Lines, side: &str, triangle: &str, is_unit: bool) -> Result<Self> {
        let ((is_by_rows, leading), triangle) = (lines, triangle.parse::<Triangle>()?);
        let variant = Variant {
            routine: Routine::Trsm,
            side: side.parse()?,
            triangle: if is_by_rows { triangle } else { triangle.transposed() },
            diagonal: if is_unit { Diagonal::Unit } else { Diagonal::NonUnit },
        };
        Ok(Self(Problem {
            variant,
            element: element.parse()?,
            layout: Layout::RowMajor,
            transpose: if is_by_rows { Transpose::No } else { Transpose::Yes },
            sizes,
            leading: [Some(leading), None, None],
        }))
    }
}

impl Solution {
    /// # Safety
    /// As for [`Work::enqueue`](super::Work::enqueue).
    pub unsafe fn enqueue<D: Driver>(
        &self,
        engine: &Engine<D>,
        queue: D::QueueRef<'_>,
        call: &Call<'_>,
    ) -> Result<Option<D::Event>> {
        let (factors, starts) = ([call.alpha, call.beta], [0, 1, 1].map(|operand| call.starts[operand]));
        // SAFETY: the caller vouches for the buffers and the events.
        let solve = unsafe { gemmsmith_blas::Call::of_problem(&self.0, factors, starts, call.waits) };
        Ok(if call.wants_event {
            solve.enqueue(engine, queue).map(Some)
        } else {
            solve.submit(engine, queue).map(|()| None)
        }?)
    }
}
