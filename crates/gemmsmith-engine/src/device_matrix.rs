use gemmsmith_geometry::{Stored, Value};
use gemmsmith_runtime::Buffer;

use crate::{DeviceView, Engine, Error, Matrix};

/// A matrix that stays on the device, row by row.
#[derive(Debug)]
pub struct DeviceMatrix<T> {
    buffer: Buffer<T>,
    shape: [usize; 2],
}

impl<T: Value> DeviceMatrix<T> {
    /// Copies a matrix to an engine's device.
    ///
    /// # Errors
    /// If the device cannot hold it.
    pub fn upload<'a>(engine: &Engine, matrix: impl Into<Matrix<'a, T>>) -> Result<Self, Error> {
        let matrix = matrix.into();
        Ok(Self {
            buffer: Buffer::from_slice(engine.context(), &matrix.transposed().by_columns())?,
            shape: matrix.shape,
        })
    }

    /// A matrix of zeros.
    ///
    /// # Errors
    /// If the device cannot hold it.
    pub fn zeros(engine: &Engine, rows: usize, columns: usize) -> Result<Self, Error> {
        let buffer = Buffer::new(engine.context(), rows.saturating_mul(columns))?;
        buffer.fill(engine.queue(), &[T::zeroed()])?;
        Ok(Self { buffer, shape: [rows, columns] })
    }

    /// Waits for the engine's queue, and returns the rows, one after another.
    ///
    /// # Errors
    /// If the driver reports a failure.
    pub fn to_vec(&self, engine: &Engine) -> Result<Vec<T>, Error> {
        Ok(self.buffer.to_vec(engine.queue())?)
    }
}

impl<T: Stored> DeviceMatrix<T> {
    /// Copies rows that follow each other, as a GGUF file has a tensor's. `columns` counts weights, and not blocks.
    ///
    /// # Errors
    /// If the blocks are not that many whole rows, or the device cannot hold them.
    pub fn from_blocks(engine: &Engine, blocks: &[T], rows: usize, columns: usize) -> Result<Self, Error> {
        let element = T::TYPE;
        let length = T::TYPE.block_length();
        let given = blocks.len();
        if !columns.is_multiple_of(length) {
            return Err(Error::Shape(format!(
                "a row of {columns} is not a whole number of {element}'s blocks of {length}"
            )));
        }
        if rows.checked_mul(columns / length) != Some(given) {
            return Err(Error::Shape(format!("{given} blocks of {length} are not a matrix of {rows} × {columns}")));
        }
        Ok(Self { buffer: Buffer::from_slice(engine.context(), blocks)?, shape: [rows, columns] })
    }

    /// All of it, from which transposes, blocks and batches are had.
    pub fn view(&self) -> DeviceView<'_, T> {
        DeviceView::row_major(&self.buffer, self.shape[0], self.shape[1])
    }

    /// Its memory.
    pub fn buffer(&self) -> &Buffer<T> {
        &self.buffer
    }
}

impl<'a, T: Stored> From<&'a DeviceMatrix<T>> for DeviceView<'a, T> {
    fn from(matrix: &'a DeviceMatrix<T>) -> Self {
        matrix.view()
    }
}
