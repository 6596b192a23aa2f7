//! Compares a routine's result with its definition.

use std::ops::Range;

use gemmsmith_geometry::{Complex, Element, Slot, Value, routine::Form};
use rayon::prelude::*;

use super::{RoutineCase, reference::Values};
use crate::{
    Mismatch, Pattern, Settings, TestCase,
    bounds::{Bounds, Target},
    judge::{Squares, add, conclude},
};

/// The most terms that a check sums. Beyond that it takes a sample of the elements; the rest must only be finite.
const MOST_TERMS: usize = 1 << 26;
/// Scatters the sample, so that it falls into step with no tile.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

impl TestCase for RoutineCase {
    fn element_of(&self, slot: Slot) -> Option<Element> {
        self.layouts.get(slot as usize)?.map(|_| self.problem.element)
    }

    fn pattern(&self, slot: impl Into<Slot>) -> &Pattern {
        &self.buffers[slot.into() as usize]
    }

    fn output_slot(&self) -> Slot {
        self.variant.routine.output().into()
    }

    fn settings(&self) -> &Settings {
        &self.settings
    }

    /// An element of a solution can be judged only beside its whole column, so the one sample is all of the buffer.
    fn samples(&self) -> Vec<Range<usize>> {
        let whole = 0..self.pattern(self.output_slot()).buffer_length;
        vec![whole]
    }

    fn check_samples<T: Value>(&self, samples: &[Vec<T>]) -> Result<f64, Mismatch> {
        let [whole] = samples else { return Err(Mismatch::Length) };
        self.check(whole)
    }

    /// For TRSM the error is the backward one, `‖A·X − α·B‖ / ‖|A|·|X| + |α·B|‖`.
    fn check<T: Value>(&self, output: &[T]) -> Result<f64, Mismatch> {
        let operand = self.variant.routine.output();
        let sizes = self.problem.product_sizes();
        if output.len() != self.pattern(operand).buffer_length {
            return Err(Mismatch::Length);
        }
        let bounds = self.bounds();
        let changes_nothing = self.changes_nothing();
        let rarity = sizes.into_iter().fold(1, usize::saturating_mul).div_ceil(MOST_TERMS).max(1) as u64;
        let judge = |index: usize| {
            let is_sampled = ((index as u64).wrapping_mul(GOLDEN_RATIO) >> 32).is_multiple_of(rarity);
            let after = |index: usize| output[index].to_complex();
            let before = T::from_complex(self.before(operand, index));
            let found = after(index);
            match self.element_at(operand, index).filter(|_| !changes_nothing) {
                Some(element) if is_sampled || !found.is_finite() => self.judge(&bounds, &after, element, found),
                None if bytemuck::bytes_of(&output[index]) != bytemuck::bytes_of(&before) => Err(Mismatch::Guard(1)),
                _ => Ok(Squares::default()),
            }
        };
        conclude((0..output.len()).into_par_iter().map(judge).try_reduce(Squares::default, add)?)
    }
}

impl RoutineCase {
    fn bounds(&self) -> Bounds {
        let form = self.variant.routine.form();
        let k = self.problem.product_sizes()[2];
        let terms = if form == Form::Rank2K { 2 * k } else { k };
        let bounds = Bounds::of_plain_product(self.problem.element, terms, self.settings.accuracy);
        if self.solves() { bounds.with_rounded_factor(self.problem.element) } else { bounds }
    }

    fn judge(
        &self,
        bounds: &Bounds,
        output: Values<'_>,
        [row, column]: [usize; 2],
        found: Complex<f64>,
    ) -> Result<Squares, Mismatch> {
        let is_residual = self.solves() && self.settings.factors()[0] != Complex::ZERO;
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
