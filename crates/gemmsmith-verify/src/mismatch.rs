/// How a result is wrong.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Mismatch {
    /// One element is not exact, or is outside its bound.
    #[error("C[{row}, {column}] of matrix {matrix} is {found}, but should be {expected}")]
    #[non_exhaustive]
    Element {
        /// Which of the batch.
        matrix: usize,
        /// Its row.
        row: usize,
        /// Its column.
        column: usize,
        /// Its value.
        found: f64,
        /// The reference.
        expected: f64,
    },
    /// The elements are each within their bound, but together too far off.
    #[error("the relative error of C is {error:.2e}, above the bound of {bound:.2e}")]
    #[non_exhaustive]
    Norm {
        /// The relative error.
        error: f64,
        /// Its bound.
        bound: f64,
    },
    /// Two elements have equal rows and columns, and other bits.
    #[error("the sums are not uniform: [matrix, row, column] {:?} and {:?} should have the same bits", places[0], places[1])]
    #[non_exhaustive]
    Uneven {
        /// The matrix, the row and the column of each.
        places: [[usize; 3]; 2],
    },
    /// Memory outside C was written.
    #[error("{0} elements outside C were changed")]
    Guard(usize),
    /// What was handed in is not the buffer, or the samples, of this case.
    #[error("the result does not have the expected length")]
    Length,
    /// A solution does not satisfy one of its equations.
    #[error("the solution leaves a residual of {residual} at [{row}, {column}]")]
    #[non_exhaustive]
    Residual {
        /// The row of B.
        row: usize,
        /// Its column.
        column: usize,
        /// That element of `A·X − α·B`.
        residual: f64,
    },
}
