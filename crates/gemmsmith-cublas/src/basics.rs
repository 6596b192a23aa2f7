//! What every part of the stand-in speaks in.

use std::ffi::c_void;

use gemmsmith_tally::Outcome;

/// An address on the device, or something that only NVIDIA's libraries look into.
pub type Pointer = *mut c_void;

/// cuBLAS and cuBLASLt refuse a workspace that is not aligned to this.
pub const WORKSPACE_ALIGNMENT: usize = 256;

/// Passes a call on, for the reason given, unless the condition holds.
pub fn require(holds: bool, otherwise: Outcome) -> Result<(), Outcome> {
    holds.then_some(()).ok_or(otherwise)
}
