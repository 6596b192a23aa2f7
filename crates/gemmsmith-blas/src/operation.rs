//! The parts that routines are made of.

use gemmsmith::{
    Complex, Error, Geometry, Triangle,
    geometry::{Diagonal, ViewLayout},
    runtime::Arguments,
};

use crate::matrix::Matrix;

/// One product of the engine's, or one launch of a kernel of ours: `C ← α·f(A, B) + β·C`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation {
    pub kind: Kind,
    pub alpha: Complex<f64>,
    pub beta: Complex<f64>,
    /// A, B and C.
    pub operands: [Matrix; 3],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// `A·B`, in all of C or in a triangle.
    Product(Option<Triangle>),
    /// Work that is no product.
    Helper(Helper),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Helper {
    /// `A·B`, for a triangular A of at most one panel. C may be B.
    Multiply(Triangle, Diagonal),
    /// `A⁻¹·B`, likewise.
    Solve(Triangle, Diagonal),
    /// The product of B with only the diagonal blocks of a symmetric A, whose lower triangle is stored.
    MultiplySymmetric { is_hermitian: bool },
    /// Sets the imaginary parts of C's diagonal to zero.
    MakeDiagonalReal,
    /// B converted to C's type, with no product. It writes all of C, or only its lower triangle.
    Convert { is_lower_only: bool },
}

impl Operation {
    pub fn geometry(&self, triangle: Option<Triangle>) -> Result<Geometry, Error> {
        let layouts = self.operands.map(|matrix| matrix.layout);
        let elements = self.operands.map(|matrix| matrix.start.element);
        Ok(ViewLayout::product(layouts, elements, layouts[2].batch).triangle(triangle).build()?)
    }

    pub fn arguments(&self) -> Arguments<'static> {
        let [a, b, c] = self.operands.map(|matrix| Some(matrix.start));
        let mut arguments = Arguments { alpha: self.alpha, beta: self.beta, ..Arguments::default() };
        arguments.slots[..3].copy_from_slice(&[a, b, c]);
        arguments
    }
}
