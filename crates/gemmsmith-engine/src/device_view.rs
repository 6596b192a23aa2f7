//! Matrices on the device that know their shape.

use std::ops::Range;

use gemmsmith_geometry::ViewLayout;
use gemmsmith_runtime::{OpenCl, View};

use crate::Error;

/// A matrix on the device, or a batch of them, in a buffer that something else owns. A [`Product`](crate::Product)
/// takes these, and works out the geometry from them.
#[derive(Debug)]
pub struct DeviceView<'a, T, D = OpenCl> {
    pub(crate) start: View<'a, T, D>,
    pub(crate) layout: ViewLayout,
}

impl<T, D> Clone for DeviceView<'_, T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, D> Copy for DeviceView<'_, T, D> {}

impl<'a, T, D> DeviceView<'a, T, D> {
    /// A matrix whose rows follow each other. A product checks that the buffer holds it.
    pub fn row_major(buffer: impl Into<View<'a, T, D>>, rows: usize, columns: usize) -> Self {
        Self::column_major(buffer, columns, rows).transposed()
    }

    /// A matrix whose columns follow each other.
    pub fn column_major(buffer: impl Into<View<'a, T, D>>, rows: usize, columns: usize) -> Self {
        Self { start: buffer.into(), layout: ViewLayout::column_major([rows, columns]) }
    }

    /// One column, whose elements are `increment` apart.
    pub fn vector(buffer: impl Into<View<'a, T, D>>, length: usize, increment: usize) -> Self {
        Self { start: buffer.into(), layout: ViewLayout::vector(length, increment) }
    }

    /// The same matrix, with this distance between its contiguous rows or columns.
    #[must_use]
    pub fn with_leading_dimension(mut self, leading: usize) -> Self {
        self.layout.leading = leading;
        self
    }

    /// Where it starts, and how it lies.
    pub fn parts(self) -> (View<'a, T, D>, ViewLayout) {
        (self.start, self.layout)
    }

    /// The rows and columns of each matrix.
    pub fn shape(&self) -> [usize; 2] {
        self.layout.shape
    }

    /// The number of matrices.
    pub fn batch(&self) -> usize {
        self.layout.batch
    }

    /// The transpose of each matrix, in the same memory.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { layout: self.layout.transposed(), ..self }
    }

    /// The conjugate of each matrix, for use as a factor.
    #[must_use]
    pub fn conjugated(self) -> Self {
        Self { layout: self.layout.conjugated_if(true), ..self }
    }

    /// A block of each matrix.
    ///
    /// # Errors
    /// If it does not lie within them.
    pub fn block(mut self, rows: Range<usize>, columns: Range<usize>) -> Result<Self, Error> {
        let [height, width] = self.shape();
        if rows.start > rows.end || rows.end > height || columns.start > columns.end || columns.end > width {
            return Err(Error::Shape(format!(
                "a {height} × {width} matrix has no block of rows {rows:?} and columns {columns:?}"
            )));
        }
        self.layout.shape = [rows.len(), columns.len()];
        Ok(self.moved(self.layout.offset_of(rows.start, columns.start)))
    }

    /// The batch of `count` equal blocks that lie one below the other.
    ///
    /// # Errors
    /// If this is a batch already, or `count` does not divide its rows.
    pub fn split_rows(self, count: usize) -> Result<Self, Error> {
        self.split(0, count)
    }

    /// The batch of `count` equal blocks that lie side by side, as the heads of attention do.
    ///
    /// # Errors
    /// If this is a batch already, or `count` does not divide its columns.
    pub fn split_columns(self, count: usize) -> Result<Self, Error> {
        self.split(1, count)
    }

    /// One matrix of a batch.
    ///
    /// # Errors
    /// If there is no such matrix.
    pub fn matrix(self, index: usize) -> Result<Self, Error> {
        if index >= self.batch() {
            return Err(Error::Shape(format!("a batch of {} has no matrix {index}", self.batch())));
        }
        let layout = ViewLayout { batch: 1, stride: 0, ..self.layout };
        Ok(Self { layout, ..self }.moved(index.saturating_mul(self.layout.stride)))
    }

    fn split(mut self, side: usize, count: usize) -> Result<Self, Error> {
        let length = self.layout.shape[side];
        let name = ["rows", "columns"][side];
        if self.batch() != 1 {
            return Err(Error::Shape("a batch cannot be split again".into()));
        }
        if length.checked_rem(count) != Some(0) {
            return Err(Error::Shape(format!("{length} {name} cannot be split into {count} equal blocks")));
        }
        self.layout.shape[side] = length / count;
        self.layout.batch = count;
        self.layout.stride = if count == 1 { 0 } else { self.layout.steps()[side].saturating_mul(length / count) };
        Ok(self)
    }

    fn moved(self, elements: usize) -> Self {
        Self { start: self.start.at(self.start.offset().saturating_add(elements)), ..self }
    }
}
