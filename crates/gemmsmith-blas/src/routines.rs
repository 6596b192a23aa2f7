//! The routines, for operands whose type is known at compile time.

use gemmsmith::{
    Complex, DeviceView, Value,
    geometry::routine::{Routine, Variant},
    runtime::driver::Driver,
};

use crate::{Call, Diagonal, Side, Triangle, matrix::Matrix};

/// `y ← α·A·x + β·y`. Each vector is one row or one column, such as a [`DeviceView::vector`].
///
/// As in BLAS, an A with no elements leaves y as it is.
pub fn gemv<'a, T: Value, D: Driver>(
    alpha: T::Sum,
    a: impl Into<DeviceView<'a, T, D>>,
    x: impl Into<DeviceView<'a, T, D>>,
    beta: T::Sum,
    y: impl Into<DeviceView<'a, T, D>>,
) -> Call<'a, D> {
    Call::new(Routine::Gemv.into(), [alpha, beta].map(Value::to_complex), [Matrix::of(a), Matrix::of(x), Matrix::of(y)])
}

/// `C ← α·A·B + β·C`, or with `B·A` on the right side. A is symmetric, and only its `triangle` is read.
pub fn symm<'a, T: Value, D: Driver>(
    side: Side,
    triangle: Triangle,
    alpha: T::Sum,
    a: impl Into<DeviceView<'a, T, D>>,
    b: impl Into<DeviceView<'a, T, D>>,
    beta: T::Sum,
    c: impl Into<DeviceView<'a, T, D>>,
) -> Call<'a, D> {
    let variant = Variant { side, triangle, ..Routine::Symm.into() };
    Call::new(variant, [alpha, beta].map(Value::to_complex), [Matrix::of(a), Matrix::of(b), Matrix::of(c)])
}

/// Like [`symm`], for a Hermitian A. The imaginary parts of its diagonal are ignored.
pub fn hemm<'a, T: Value, D: Driver>(
    side: Side,
    triangle: Triangle,
    alpha: T::Sum,
    a: impl Into<DeviceView<'a, T, D>>,
    b: impl Into<DeviceView<'a, T, D>>,
    beta: T::Sum,
    c: impl Into<DeviceView<'a, T, D>>,
) -> Call<'a, D> {
    let variant = Variant { side, triangle, ..Routine::Hemm.into() };
    Call::new(variant, [alpha, beta].map(Value::to_complex), [Matrix::of(a), Matrix::of(b), Matrix::of(c)])
}

/// `C ← α·A·Aᵀ + β·C`, in one `triangle` of C. For `Aᵀ·A`, give it a transposed view.
pub fn syrk<'a, T: Value, D: Driver>(
    triangle: Triangle,
    alpha: T::Sum,
    a: impl Into<DeviceView<'a, T, D>>,
    beta: T::Sum,
    c: impl Into<DeviceView<'a, T, D>>,
) -> Call<'a, D> {
    let variant = Variant { triangle, ..Routine::Syrk.into() };
    let a = Matrix::of(a);
    Call::new(variant, [alpha, beta].map(Value::to_complex), [a, a, Matrix::of(c)])
}

/// `C ← α·A·Aᴴ + β·C`, in one `triangle` of C. Its diagonal becomes real, unless C gains nothing and β is 1.
pub fn herk<'a, T: Value, D: Driver>(
    triangle: Triangle,
    alpha: f64,
    a: impl Into<DeviceView<'a, T, D>>,
    beta: f64,
    c: impl Into<DeviceView<'a, T, D>>,
) -> Call<'a, D> {
    let variant = Variant { triangle, ..Routine::Herk.into() };
    let a = Matrix::of(a);
    Call::new(variant, [alpha, beta].map(Complex::from), [a, a, Matrix::of(c)])
}

/// `C ← α·A·Bᵀ + α·B·Aᵀ + β·C`, in one `triangle` of C.
pub fn syr2k<'a, T: Value, D: Driver>(
    triangle: Triangle,
    alpha: T::Sum,
    a: impl Into<DeviceView<'a, T, D>>,
    b: impl Into<DeviceView<'a, T, D>>,
    beta: T::Sum,
    c: impl Into<DeviceView<'a, T, D>>,
) -> Call<'a, D> {
    let variant = Variant { triangle, ..Routine::Syr2k.into() };
    Call::new(variant, [alpha, beta].map(Value::to_complex), [Matrix::of(a), Matrix::of(b), Matrix::of(c)])
}

/// `C ← α·A·Bᴴ + ᾱ·B·Aᴴ + β·C`, in one `triangle` of C. Its diagonal becomes real, as for [`herk`].
pub fn her2k<'a, T: Value, D: Driver>(
    triangle: Triangle,
    alpha: T::Sum,
    a: impl Into<DeviceView<'a, T, D>>,
    b: impl Into<DeviceView<'a, T, D>>,
    beta: f64,
    c: impl Into<DeviceView<'a, T, D>>,
) -> Call<'a, D> {
    let variant = Variant { triangle, ..Routine::Her2k.into() };
    Call::new(variant, [alpha.to_complex(), beta.into()], [Matrix::of(a), Matrix::of(b), Matrix::of(c)])
}

/// `B ← α·A·B`, or with `B·A` on the right side, for a triangular A.
///
/// The `triangle` is that of the view: the transpose of a lower triangular matrix is an upper one.
pub fn trmm<'a, T: Value, D: Driver>(
    side: Side,
    triangle: Triangle,
    diagonal: Diagonal,
    alpha: T::Sum,
    a: impl Into<DeviceView<'a, T, D>>,
    b: impl Into<DeviceView<'a, T, D>>,
) -> Call<'a, D> {
    let variant = Variant { routine: Routine::Trmm, side, triangle, diagonal };
    let b = Matrix::of(b);
    Call::new(variant, [alpha.to_complex(), Complex::ZERO], [Matrix::of(a), b, b])
}

/// Solves `A·X = α·B`, or `X·A = α·B` on the right side, and leaves X in B. The `triangle` is as for [`trmm`].
///
/// It substitutes, and inverts no block, so it is backward stable. A singular A gives Inf or NaN.
///
/// B may be a batch. A is then a batch of the same size, or one triangle that they share.
pub fn trsm<'a, T: Value, D: Driver>(
    side: Side,
    triangle: Triangle,
    diagonal: Diagonal,
    alpha: T::Sum,
    a: impl Into<DeviceView<'a, T, D>>,
    b: impl Into<DeviceView<'a, T, D>>,
) -> Call<'a, D> {
    let variant = Variant { routine: Routine::Trsm, side, triangle, diagonal };
    let b = Matrix::of(b);
    Call::new(variant, [alpha.to_complex(), Complex::ZERO], [Matrix::of(a), b, b])
}
