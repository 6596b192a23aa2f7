//! A call of one of the functions that compute, and the attempt to serve it.

use crate::{pass_on::RealCall, server::Refusal};

/// A function's arguments, as the program gave them.
pub trait Call {
    /// Its multiply-adds, whether or not it can be served. A complex one counts once.
    ///
    /// # Safety
    /// The pointers must be what cuBLAS takes.
    unsafe fn multiply_adds(&self) -> u64;

    /// Enqueues it with our kernels, if we understand all of it and would be faster.
    ///
    /// # Safety
    /// The pointers must be what cuBLAS takes.
    unsafe fn attempt(&self, real: &RealCall<'_>) -> Result<(), Refusal>;
}

/// The product of some sizes; 0 if any is negative.
pub fn product_of(sizes: impl IntoIterator<Item = i64>) -> u64 {
    sizes.into_iter().map(|size| size.try_into().unwrap_or(0)).fold(1, u64::saturating_mul)
}
