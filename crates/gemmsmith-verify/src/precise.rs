//! Twice the precision of f64, so that the reference for f64 products has an error of its own that does not count.

use std::ops::{Add, Mul};

use rayon::prelude::*;

/// A rounded value, and what its roundings have left out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Precise {
    high: f64,
    low: f64,
}

impl Precise {
    /// The nearest f64.
    pub fn rounded(self) -> f64 {
        // What is left out of Inf is NaN.
        if self.high.is_finite() { self.high + self.low } else { self.high }
    }

    /// `found − self`.
    pub fn error_of(self, found: f64) -> f64 {
        found - self.high - self.low
    }
}

impl From<f64> for Precise {
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Add for Precise {
    type Output = Self;

    /// Knuth's two-sum.
    fn add(self, other: Self) -> Self {
        let high = self.high + other.high;
        let from_other = high - self.high;
        let lost = (self.high - (high - from_other)) + (other.high - from_other);
        Self { high, low: self.low + other.low + lost }
    }
}

impl Mul<f64> for Precise {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        let high = self.high * factor;
        // Most factors are signs, and a fused multiply-add may be a call into the C library.
        let lost = if factor.abs() == 1.0 { 0.0 } else { self.high.mul_add(factor, -high) };
        Self { high, low: self.low * factor + lost }
    }
}

/// Like [`product`](crate::product).
pub(crate) fn product(left: &[f64], right: &[f64], k: usize) -> Vec<Precise> {
    let [m, n] = [left, right].map(|rows| rows.len().checked_div(k).unwrap_or(0));
    let sum = |index: usize| {
        let pairs = left[index / n * k..][..k].iter().zip(&right[index % n * k..]);
        pairs.fold(Precise::default(), |sum, (&left, &right)| sum + Precise::from(left) * right)
    };
    (0..m * n).into_par_iter().map(sum).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_f64_rounds_away_is_kept() {
        let odd = 1.0 + f64::EPSILON;
        let [sum] = super::product(&[odd, 1e-40], &[odd, 1.0], 2)[..] else { panic!("there is one sum") };
        assert_eq!(sum.error_of(odd * odd), -(f64::EPSILON * f64::EPSILON + 1e-40));
    }
}
