//! A call in gemmsmith's terms, and the codes that cuBLAS and cuBLASLt share.

use std::ffi::c_void;

use gemmsmith::{
    Complex, Element, Geometry, Operand, Value,
    geometry::{GeometryBuilder, routine::Problem, with_value},
};
use gemmsmith_boundary::tally::Outcome;

use crate::settings::SETTINGS;

/// An address on the device, or something that only NVIDIA's libraries look into.
pub type Pointer = *mut c_void;

/// Values of `cudaDataType`.
pub const REAL_32F: i32 = 0;
pub const REAL_64F: i32 = 1;
pub const COMPLEX_32F: i32 = 4;
pub const COMPLEX_64F: i32 = 5;
/// Values of `cublasComputeType_t`.
pub const COMPUTE_32F: i32 = 68;
pub const COMPUTE_64F: i32 = 70;

pub struct Call {
    pub problem: Geometry,
    /// α and β.
    pub factors: [Complex<f64>; 2],
    /// Of A, B, C, D and the bias.
    pub addresses: [Pointer; 5],
    pub stream: Pointer,
}

/// A call of TRSM.
pub struct Solution {
    pub problem: Problem,
    pub alpha: Complex<f64>,
    /// Of A and B.
    pub addresses: [Pointer; 2],
    pub stream: Pointer,
}

/// A matrix, as either interface gives it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Matrix {
    pub address: Pointer,
    /// Its `cudaDataType`.
    pub data: i32,
    pub is_row_major: bool,
    pub leading: i64,
    pub stride: i64,
}

pub fn require(holds: bool, otherwise: Outcome) -> Result<(), Outcome> {
    holds.then_some(()).ok_or(otherwise)
}

pub fn size(value: i64) -> Result<usize, Outcome> {
    value.try_into().map_err(|_| Outcome::Invalid)
}

pub fn element(data: i32) -> Result<Element, Outcome> {
    match data {
        REAL_32F => Ok(Element::F32),
        REAL_64F => Ok(Element::F64),
        2 => Ok(Element::F16),
        COMPLEX_32F => Ok(Element::C32),
        COMPLEX_64F => Ok(Element::C64),
        14 => Ok(Element::Bf16),
        _ => Err(Outcome::OtherType),
    }
}

/// Refuses any arithmetic but the default for these sums.
pub fn check_compute(compute: i32, sums: Element) -> Result<(), Outcome> {
    let default = if sums.component() == Element::F64 { COMPUTE_64F } else { COMPUTE_32F };
    require(compute == default, Outcome::OtherMath)?;
    SETTINGS.screen_variables(sums)
}

/// The product of these sizes, `cublasOperation_t`s and matrices.
pub fn builder(
    [m, n, k, batch]: [usize; 4],
    operations: [i32; 2],
    matrices: [Matrix; 3],
) -> Result<GeometryBuilder, Outcome> {
    let [a, b, c] = [element(matrices[0].data)?, element(matrices[1].data)?, element(matrices[2].data)?];
    require(a == b && (c == a || c == a.accumulator()), Outcome::OtherType)?;
    let mut builder = Geometry::builder(m, n, k).batch(batch).elements([a, b, c]);
    for ((operand, matrix), operation) in Operand::ALL.into_iter().zip(matrices).zip([operations[0], operations[1], 0])
    {
        // 0 is N, 1 is T and 2 is C.
        require((0..=2).contains(&operation) && matrix.leading > 0, Outcome::Invalid)?;
        builder = builder
            .transposed(operand, (operation != 0) != matrix.is_row_major)
            .conjugated(operand, operation == 2)
            .leading_dimension(operand, size(matrix.leading)?)
            .batch_stride(operand, if batch > 1 { size(matrix.stride)? } else { 0 });
    }
    Ok(builder)
}

/// # Safety
/// Each pointer must be null, or to a value of this type on the host.
pub unsafe fn read_factors([alpha, beta]: [Pointer; 2], element: Element) -> Result<[Complex<f64>; 2], Outcome> {
    require(!alpha.is_null() && !beta.is_null(), Outcome::Invalid)?;
    let read = |factor: Pointer| {
        with_value!(element, T => {
            // SAFETY: it is not null, so the caller vouches for it.
            unsafe { factor.cast::<T>().read_unaligned() }.to_complex()
        })
    };
    Ok([alpha, beta].map(read))
}
