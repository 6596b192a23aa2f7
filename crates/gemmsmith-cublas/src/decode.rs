//! What the decoding of cuBLAS's calls and of cuBLASLt's has in common.

use gemmsmith::{
    Complex, Element, Value,
    engine::Problem,
    geometry::{
        Slot,
        codes::{Codes, cublas},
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
    description::Storage,
    settings::SETTINGS,
};

/// A call whose settings have been read and found to be the usual ones.
pub struct Decoded<P> {
    pub problem: P,
    /// α and β.
    pub factors: [Complex<f64>; 2],
    /// Of A, B, C, D and the bias, which are the first slots.
    pub addresses: [Pointer; 5],
    pub stream: Pointer,
}

impl<P> Decoded<P> {
    /// Its arguments, for its problem as gemmsmith states that.
    pub fn arguments(&self, problem: &impl Problem) -> Arguments<'static> {
        let [alpha, beta] = self.factors;
        let slots = problem.bind(|slot: Slot| (Memory::unbounded(RawHandle(self.addresses[slot as usize])), 0));
        Arguments { alpha, beta, slots, ..Arguments::default() }
    }
}

/// A matrix, as either interface gives it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Matrix {
    pub address: Pointer,
    pub storage: Storage,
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
