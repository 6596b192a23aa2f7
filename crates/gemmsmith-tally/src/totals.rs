//! What a run adds up, beside its counts of calls.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// A sum that the processes of a run share. A GPU passes 2⁶⁴ multiply-adds within a day, so it has two words.
///
/// It is kept in integers, since the program's thread may trap on any rounding.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Sum {
    low: AtomicU64,
    high: AtomicU64,
}

impl Sum {
    /// Adds to it.
    pub fn add(&self, amount: u64) {
        if self.low.fetch_add(amount, Relaxed).checked_add(amount).is_none() {
            self.high.fetch_add(1, Relaxed);
        }
    }

    /// Its value.
    pub fn get(&self) -> u128 {
        u128::from(self.high.load(Relaxed)) << 64 | u128::from(self.low.load(Relaxed))
    }
}

/// The sums of a run's calls of cuBLAS.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Totals {
    /// The multiply-adds of the calls that we served.
    pub served_multiply_adds: Sum,
    /// Those of the calls that we passed on.
    pub passed_multiply_adds: Sum,
    /// Under `--compare`: the served calls whose results were compared with cuBLAS's.
    pub compared_calls: Sum,
    /// The served calls whose problem has been timed in both libraries.
    pub timed_calls: Sum,
    /// What those calls take us, at the times that were measured.
    pub our_nanoseconds: Sum,
    /// What they would take cuBLAS.
    pub cublas_nanoseconds: Sum,
    /// The served products by residues that fell back, and those that did not. The devices add to these themselves.
    pub proof_outcomes: [AtomicU32; 2],
    /// The bits of an `f64`. Those of positive numbers are in the numbers' order.
    largest_difference: AtomicU64,
}

impl Totals {
    /// Notes how far one call's results were from cuBLAS's.
    pub fn note_difference(&self, difference: f64) {
        self.compared_calls.add(1);
        self.largest_difference.fetch_max(difference.abs().to_bits(), Relaxed);
    }

    /// The products by residues so far that fell back, and those that did not.
    pub fn proofs(&self) -> [u32; 2] {
        self.proof_outcomes.each_ref().map(|count| count.load(Relaxed))
    }

    /// The largest that has been noted.
    pub fn largest_difference(&self) -> f64 {
        f64::from_bits(self.largest_difference.load(Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_carries_past_64_bits() {
        let sum = Sum::default();
        for amount in [u64::MAX, 2, u64::MAX] {
            sum.add(amount);
        }
        assert_eq!(sum.get(), 1 << 65);
    }
}
