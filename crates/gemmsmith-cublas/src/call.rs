//! A call of one of the functions that compute, and the attempt to serve it.

use gemmsmith_tally::Outcome;

use crate::{basics::Pointer, pass_on::RealCall, refusal::Refusal};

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

/// A call of a function that we never serve, with its multiply-adds. It is exported so that the report counts it.
pub struct Unserved(pub u64);

impl Unserved {
    /// Counts the same multiply-adds as this call would, such as a `gemm3m` for its `gemm`.
    pub fn like(call: impl Call) -> Self {
        // SAFETY: the functions of cuBLAS itself count their work from their sizes alone.
        Self(unsafe { call.multiply_adds() })
    }

    /// Counts a grouped batch. The arrays have each group's m, n, k and batch.
    ///
    /// # Safety
    /// Each array must be null, or have `count` values on the host.
    pub unsafe fn of_groups<I: Copy + Into<i64>>(arrays: [Pointer; 4], count: I) -> Self {
        let has_arrays = arrays.iter().all(|array| !array.is_null());
        let groups = 0..usize::try_from(count.into()).ok().filter(|_| has_arrays).unwrap_or(0);
        // SAFETY: the caller vouches for the arrays.
        let sizes = |group| arrays.map(|array| unsafe { array.cast::<I>().add(group).read_unaligned() }.into());
        Self(groups.map(|group| product_of(sizes(group))).fold(0, u64::saturating_add))
    }
}

impl Call for Unserved {
    unsafe fn multiply_adds(&self) -> u64 {
        self.0
    }

    unsafe fn attempt(&self, _: &RealCall<'_>) -> Result<(), Refusal> {
        Err(Outcome::OtherFunction.into())
    }
}

/// The product of some sizes; 0 if any is negative.
pub fn product_of(sizes: impl IntoIterator<Item = i64>) -> u64 {
    sizes.into_iter().map(|size| size.try_into().unwrap_or(0)).fold(1, u64::saturating_mul)
}
