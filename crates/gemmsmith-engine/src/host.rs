//! Products of matrices in host memory.

use gemmsmith_geometry::{Geometry, Operand, Value};
use gemmsmith_runtime::{Buffer, Operands};

use crate::{Engine, Error, Matrix, MatrixMut};

impl Engine {
    /// Computes `c ← alpha·a·b + beta·c` on the device, and waits for it.
    ///
    /// Each call copies the matrices there and back. To keep them on the device, use a [`DeviceMatrix`](crate::DeviceMatrix).
    ///
    /// # Errors
    /// If the shapes do not agree, or the device refuses. `c` is then untouched.
    pub fn multiply<'a, T: Value>(
        &self,
        alpha: T::Sum,
        a: impl Into<Matrix<'a, T>>,
        b: impl Into<Matrix<'a, T>>,
        beta: T::Sum,
        c: impl Into<MatrixMut<'a, T>>,
    ) -> Result<(), Error> {
        let a = a.into();
        let b = b.into();
        let c = c.into();
        let [m, k] = a.shape;
        let [_, n] = b.shape;
        let matrices = [a, b, c.0];
        if b.shape[0] != k || c.0.shape != [m, n] {
            let [a, b, c] = matrices.map(|matrix| format!("{} × {}", matrix.shape[0], matrix.shape[1]));
            return Err(Error::Shape(format!("A is {a} and B is {b}, which cannot give a C of {c}")));
        }
        let builder = Geometry::builder(m, n, k).element(T::TYPE);
        let geometry = Operand::ALL
            .into_iter()
            .zip(matrices)
            .fold(builder, |builder, (operand, matrix)| builder.transposed(operand, matrix.is_by_rows()))
            .build()?;
        if geometry.is_empty() {
            return Ok(());
        }
        self.runtime().check_room(&[m * k, k * n, m * n].map(|length| length * size_of::<T>()))?;

        let upload = |matrix: Matrix<'_, T>| Buffer::from_slice(self.context(), &matrix.dense());
        let result = if beta.to_complex() == 0.0.into() { Buffer::new(self.context(), m * n) } else { upload(c.0) }?;
        self.submit(self.queue(), &geometry, Operands::new(alpha, &upload(a)?, &upload(b)?, beta, &result))?;
        c.assign(&result.to_vec(self.queue())?);
        Ok(())
    }
}
