//! A triangular solve.

use gemmsmith::{
    Layout,
    geometry::{
        Diagonal, Side, Triangle,
        routine::{Problem, Routine, Transpose, Variant},
    },
};
use gemmsmith_blas::RoutineProblem;
use pyo3::prelude::*;

use super::Lines;
use crate::error::Result;

/// A batch of solves with A on the left. Its operands are A, and B, which it replaces.
#[pyclass(frozen)]
pub(crate) struct Trsm(pub RoutineProblem);

#[pymethods]
impl Trsm {
    /// `batch` has the number of solves, and the strides of A and B.
    #[new]
    fn new(
        sizes: [usize; 2],
        element: &str,
        lines: [Lines; 2],
        batch: (usize, [usize; 2]),
        triangle: &str,
        is_unit: bool,
    ) -> Result<Self> {
        let [(a_is_by_rows, a_leading), (b_is_by_rows, b_leading)] = lines;
        let is_transposed = a_is_by_rows != b_is_by_rows;
        let triangle = triangle.parse::<Triangle>()?;
        let variant = Variant {
            routine: Routine::Trsm,
            side: Side::Left,
            triangle: if is_transposed { triangle.transposed() } else { triangle },
            diagonal: if is_unit { Diagonal::Unit } else { Diagonal::NonUnit },
        };
        let problem = Problem {
            variant,
            element: element.parse()?,
            layout: if b_is_by_rows { Layout::RowMajor } else { Layout::ColumnMajor },
            transpose: if is_transposed { Transpose::Yes } else { Transpose::No },
            sizes,
            leading: [Some(a_leading), Some(b_leading), None],
        };
        let (count, [a_stride, b_stride]) = batch;
        Ok(Self(RoutineProblem::from(&problem).batched(count, [a_stride, b_stride, 0])))
    }
}
