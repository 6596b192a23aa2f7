//! Compares a routine's result with its definition.

use gemmsmith_geometry::{Complex, Value, routine::Form};
use rayon::prelude::*;

use super::RoutineCase;
use crate::{
    Mismatch,
    bounds::{Bounds, Target},
    judge::{Squares, add, conclude},
};

/// The most terms that a check sums. Beyond that it takes a sample of the elements; the rest must only be finite.
const MOST_TERMS: usize = 1 << 26;
/// Scatters the sample, so that it falls into step with no tile.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

impl<T: Value> RoutineCase<T> {
    /// Checks the whole buffer of the output after the call, and returns its relative error. For TRSM that is the
    /// backward error, `‖A·X − α·B‖ / ‖|A|·|X| + |α·B|‖`.
    ///
    /// # Errors
    /// The first thing that is wrong.
    pub fn check(&self, output: &[T]) -> Result<f64, Mismatch> {
        let (operand, sizes) = (self.variant.routine.output(), self.problem.product_sizes());
        let before = self.output();
        if output.len() != before.len() {
            return Err(Mismatch::Length);
        }
        let (bounds, changes_nothing) = (self.bounds(), self.changes_nothing());
        let rarity = sizes.into_iter().fold(1, usize::saturating_mul).div_ceil(MOST_TERMS).max(1) as u64;
        let judge = |index: usize| {
            let is_sampled = ((index as u64).wrapping_mul(GOLDEN_RATIO) >> 32).is_multiple_of(rarity);
            let found = output[index].to_complex();
            match self.element_at(operand, index).filter(|_| !changes_nothing) {
                Some(element) if is_sampled || !found.is_finite() => self.judge(&bounds, output, element, found),
                None if bytemuck::bytes_of(&output[index]) != bytemuck::bytes_of(&before[index]) => {
                    Err(Mismatch::Guard(1))
                }
                _ => Ok(Squares::default()),
            }
        };
        conclude((0..output.len()).into_par_iter().map(judge).try_reduce(Squares::default, add)?)
    }

    fn bounds(&self) -> Bounds {
        let (form, k) = (self.variant.routine.form(), self.problem.product_sizes()[2]);
        let terms = if form == Form::Rank2K { 2 * k } else { k };
        let bounds = Bounds::of_plain_product(T::TYPE, terms, self.settings.accuracy);
        if self.solves() { bounds.with_rounded_factor(T::TYPE) } else { bounds }
    }

    fn judge(
        &self,
        bounds: &Bounds,
        output: &[T],
        [row, column]: [usize; 2],
        found: Complex<f64>,
    ) -> Result<Squares, Mismatch> {
        let is_residual = self.solves() && self.factors()[0] != Complex::ZERO;
        let mut parts = self.expected(output, row, column).into_iter().zip([found.re, found.im]);
        parts.try_fold(Squares::default(), |squares, (sum, found)| {
            let Target { expected, error, worst, typical } = bounds.target(sum, if is_residual { 0.0 } else { found });
            if !(error.is_finite() && error.abs() <= worst) {
                return Err(if is_residual {
                    Mismatch::Residual { row, column, residual: expected }
                } else {
                    Mismatch::Element { matrix: 0, row, column, found, expected }
                });
            }
            add(squares, [error, if is_residual { sum.magnitude } else { expected }, typical].map(|size| size * size))
        })
    }
}
