//! Matrices that know their shape.

use crate::{Element, Error, Footprint, Geometry, GeometryBuilder, Operand};

/// How a matrix, or a batch of them, lies in memory from its first element on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ViewLayout {
    /// Rows and columns.
    pub shape: [usize; 2],
    /// Whether rows are contiguous, and not columns.
    pub is_by_rows: bool,
    /// The distance between those.
    pub leading: usize,
    /// Whether it stands for the conjugate of what is stored.
    pub is_conjugated: bool,
    /// The number of matrices.
    pub batch: usize,
    /// 0 for one matrix, which a batch then shares.
    pub stride: usize,
}

impl ViewLayout {
    /// One matrix whose columns follow each other.
    pub fn column_major(shape: [usize; 2]) -> Self {
        Self { shape, is_by_rows: false, leading: shape[0].max(1), is_conjugated: false, batch: 1, stride: 0 }
    }

    /// One column, whose elements are `increment` apart.
    pub fn vector(length: usize, increment: usize) -> Self {
        let contiguous = Self::column_major([length, 1]);
        if increment == 1 { contiguous } else { Self { is_by_rows: true, leading: increment, ..contiguous } }
    }

    /// The distances to the next row and to the next column.
    pub fn steps(&self) -> [usize; 2] {
        if self.is_by_rows { [self.leading, 1] } else { [1, self.leading] }
    }

    /// The distance from its first element to this one. Saturates.
    pub fn offset_of(&self, row: usize, column: usize) -> usize {
        let [down, across] = self.steps();
        row.saturating_mul(down).saturating_add(column.saturating_mul(across))
    }

    /// The transpose, in the same memory.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { shape: [self.shape[1], self.shape[0]], is_by_rows: !self.is_by_rows, ..self }
    }

    /// The conjugate, if `conjugates`.
    #[must_use]
    pub fn conjugated_if(self, conjugates: bool) -> Self {
        Self { is_conjugated: self.is_conjugated != conjugates, ..self }
    }

    /// The elements that its matrices cover.
    ///
    /// # Errors
    /// If its leading dimension is too small, it is too large for any device, or it is a C whose matrices overlap. The error calls it `operand`.
    pub fn footprint(&self, operand: Operand) -> Result<Footprint, Error> {
        let [rows, columns] = self.shape;
        let [m, n, k] = [[rows, 0, columns], [0, columns, rows], [rows, columns, 0]][operand as usize];
        let builder = Geometry::builder(m, n, k).transposed(operand, self.is_by_rows);
        let builder = builder.batch(self.batch).batch_stride(operand, self.stride);
        Ok(builder.leading_dimension(operand, self.leading).build()?.footprint(operand, 0))
    }

    /// The problem `C ← A·B`, for shapes that agree.
    pub fn product(operands @ [a, b, _]: [Self; 3], elements: [Element; 3], batch: usize) -> GeometryBuilder {
        let with_operand = |builder: GeometryBuilder, (operand, layout): (Operand, Self)| {
            builder
                .transposed(operand, layout.is_by_rows)
                .conjugated(operand, layout.is_conjugated)
                .leading_dimension(operand, layout.leading)
                .batch_stride(operand, layout.stride)
        };
        let start = Geometry::builder(a.shape[0], b.shape[1], a.shape[1]).elements(elements).batch(batch);
        Operand::ALL.into_iter().zip(operands).fold(start, with_operand)
    }
}
