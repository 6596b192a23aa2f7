//! What the decoding of cuBLAS's calls and of cuBLASLt's has in common.

use gemmsmith::{
    Complex, Element, Geometry, Operand, Value,
    engine::Problem,
    geometry::{
        GeometryBuilder, Slot,
        codes::{Codes, cublas},
        routine::Transpose,
        with_value,
    },
    runtime::{
        Arguments,
        driver::{Memory, RawHandle},
    },
};
use gemmsmith_tally::Outcome;

use crate::{
    basics::{Pointer, require},
    settings::SETTINGS,
};

/// A call in gemmsmith's terms.
pub struct Decoded<P> {
    pub problem: P,
    pub arguments: Arguments<'static>,
    pub stream: Pointer,
}

impl<P: Problem> Decoded<P> {
    /// `addresses` are by slot, and go as far as the problem's last.
    pub fn new(problem: P, [alpha, beta]: [Complex<f64>; 2], addresses: &[Pointer], stream: Pointer) -> Self {
        let slots = problem.bind(|slot: Slot| (Memory::unbounded(RawHandle(addresses[slot as usize])), 0));
        Self { problem, arguments: Arguments { alpha, beta, slots, ..Arguments::default() }, stream }
    }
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

pub fn option<T: Copy + PartialEq>(codes: &Codes<T>, code: i32) -> Result<T, Outcome> {
    codes.decode(code).ok_or(Outcome::Invalid)
}

pub fn size(value: i64) -> Result<usize, Outcome> {
    value.try_into().map_err(|_| Outcome::Invalid)
}

/// The type that a `cudaDataType` stands for, if the stand-in can serve it.
pub fn element(data: i32) -> Result<Element, Outcome> {
    cublas::DATA_TYPES.decode(data).filter(|element| Element::UNIFORM.contains(element)).ok_or(Outcome::OtherType)
}

/// Refuses any arithmetic but the default for these sums.
pub fn check_compute(compute: i32, sums: Element) -> Result<(), Outcome> {
    require(compute == cublas::plain_compute_type(sums), Outcome::OtherMath)?;
    SETTINGS.screen_variables(sums)
}

/// The product of these sizes, `cublasOperation_t`s and matrices.
pub fn builder(
    [m, n, k, batch]: [usize; 4],
    operations: [i32; 2],
    matrices: [Matrix; 3],
) -> Result<GeometryBuilder, Outcome> {
    let a = element(matrices[0].data)?;
    let b = element(matrices[1].data)?;
    let c = element(matrices[2].data)?;
    require(a == b && (c == a || c == a.accumulator()), Outcome::OtherType)?;
    let mut builder = Geometry::builder(m, n, k).batch(batch).elements([a, b, c]);
    let operations =
        [option(&cublas::OPERATIONS, operations[0])?, option(&cublas::OPERATIONS, operations[1])?, Transpose::No];
    for ((operand, matrix), operation) in Operand::ALL.into_iter().zip(matrices).zip(operations) {
        require(matrix.leading > 0, Outcome::Invalid)?;
        builder = builder
            .transposed(operand, (operation != Transpose::No) != matrix.is_row_major)
            .conjugated(operand, operation == Transpose::Conjugate)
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
