//! What the decoding of cuBLAS's calls and of cuBLASLt's has in common.

use std::{num::NonZeroUsize, ptr::null_mut};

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
    select::CublasMath,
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
    pub factors: Factors,
    /// Of A, B, C, D and the bias, which are the first slots.
    pub addresses: [Pointer; 5],
    pub stream: Pointer,
    /// Calls with the same key never run at the same time.
    pub exclusion_key: Option<NonZeroUsize>,
}

impl<P> Decoded<P> {
    /// Its arguments, for its problem as gemmsmith states that.
    pub fn arguments(&self, problem: &impl Problem) -> Arguments<'static> {
        let ([alpha, beta], [alpha_address, beta_address]) = match self.factors {
            Factors::OnHost(values) => (values, [null_mut(); 2]),
            Factors::OnDevice(addresses) => ([Complex::ZERO; 2], addresses),
        };
        let address = |slot| match slot {
            Slot::Alpha => alpha_address,
            Slot::Beta => beta_address,
            _ => self.addresses[slot as usize],
        };
        let slots = problem.bind(|slot| (Memory::unbounded(RawHandle(address(slot))), 0));
        Arguments { alpha, beta, slots, exclusion_key: self.exclusion_key, ..Arguments::default() }
    }
}

/// Where a call has α and β.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PointerMode {
    Host,
    Device,
}

impl PointerMode {
    /// cuBLASLt has further modes, for vectors of factors.
    pub fn decode(code: i32) -> Result<Self, Outcome> {
        match code {
            cublas::POINTER_MODE_HOST => Ok(Self::Host),
            cublas::POINTER_MODE_DEVICE => Ok(Self::Device),
            _ => Err(Outcome::FactorsOnDevice),
        }
    }
}

/// α and β. The host never reads those on the device.
#[derive(Clone, Copy)]
pub enum Factors {
    OnHost([Complex<f64>; 2]),
    OnDevice([Pointer; 2]),
}

impl Factors {
    /// # Safety
    /// In the mode `Host`, each pointer must be null, or to a value of its type on the host.
    pub unsafe fn read(mode: PointerMode, pointers: [Pointer; 2], types: [Element; 2]) -> Result<Self, Outcome> {
        require(pointers.iter().all(|pointer| !pointer.is_null()), Outcome::Invalid)?;
        let read = |index: usize| {
            with_value!(types[index], T => {
                // SAFETY: it is not null, so the caller vouches for it.
                unsafe { pointers[index].cast::<T>().read_unaligned() }.to_complex()
            })
        };
        Ok(if mode == PointerMode::Host { Self::OnHost([read(0), read(1)]) } else { Self::OnDevice(pointers) })
    }

    pub fn are_on_device(self) -> bool {
        matches!(self, Self::OnDevice(_))
    }

    /// Whether β may be other than 0.
    pub fn may_read_c(self) -> bool {
        !matches!(self, Self::OnHost([_, Complex::ZERO]))
    }

    /// The same α, for a routine that has no β.
    pub fn without_beta(self) -> Self {
        if let Self::OnHost([alpha, _]) = self { Self::OnHost([alpha, Complex::ZERO]) } else { self }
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

/// The arithmetic that a compute type and a handle's mode allow for these inputs. Any but the default and TF32 is refused.
pub fn math(compute: i32, handle_asks_for_tf32: bool, input: Element) -> Result<CublasMath, Outcome> {
    let sums = input.accumulator();
    let is_single = input.component() == Element::F32;
    let call_asks_for_tf32 = is_single && compute == cublas::COMPUTE_TF32;
    require(call_asks_for_tf32 || compute == cublas::plain_compute_type(sums), Outcome::OtherMath)?;
    SETTINGS.screen_variables(sums)?;
    let allows_tf32 = is_single && (call_asks_for_tf32 || handle_asks_for_tf32) && !SETTINGS.forbids_tf32;
    Ok(if allows_tf32 { CublasMath::Tf32 } else { CublasMath::Plain })
}
