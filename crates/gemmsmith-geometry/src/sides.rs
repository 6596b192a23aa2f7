//! How the square factor of a BLAS routine is used.

use crate::words::words;

words! {
    /// The side on which a square matrix multiplies another.
    Side, "a side" {
        /// `A·B`.
        Left = "left",
        /// `B·A`.
        Right = "right",
    }
}

words! {
    /// The diagonal of a triangular matrix.
    Diagonal, "a diagonal" {
        /// It is stored with the triangle.
        NonUnit = "nonunit",
        /// It is all ones, and is never read.
        Unit = "unit",
    }
}
