//! A triangular solve.

use gemmsmith::{
    Layout,
    geometry::{
        Diagonal, Triangle,
        routine::{Problem, Routine, Transpose, Variant},
    },
};
use gemmsmith_blas::RoutineProblem;
use pyo3::prelude::*;

use super::Lines;
use crate::error::Result;

/// Its operands are A, and a dense B by rows, which it replaces.
#[pyclass(frozen)]
pub(crate) struct Trsm(pub RoutineProblem);

#[pymethods]
impl Trsm {
    #[new]
    fn new(sizes: [usize; 2], element: &str, lines: Lines, side: &str, triangle: &str, is_unit: bool) -> Result<Self> {
        let (is_by_rows, leading) = lines;
        let triangle = triangle.parse::<Triangle>()?;
        let variant = Variant {
            routine: Routine::Trsm,
            side: side.parse()?,
            triangle: if is_by_rows { triangle } else { triangle.transposed() },
            diagonal: if is_unit { Diagonal::Unit } else { Diagonal::NonUnit },
        };
        let problem = Problem {
            variant,
            element: element.parse()?,
            layout: Layout::RowMajor,
            transpose: if is_by_rows { Transpose::No } else { Transpose::Yes },
            sizes,
            leading: [Some(leading), None, None],
        };
        Ok(Self(RoutineProblem::from(&problem)))
    }
}
