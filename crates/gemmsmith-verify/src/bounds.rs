//! How far a result may be from its reference.

use gemmsmith_geometry::{Accuracy, Activation, Element, Geometry, Operand, Signature};

use crate::expected::{Expected, activate};

const TF32_EPSILON: f64 = 1.0 / 1024.0;
/// In TF32 only the operands are rounded so coarsely, and the sums are f32. This share of a term covers two operands that are
/// truncated. It also covers two that are rounded, with what scaled f16 may lose.
const TF32_WORST_LOSS: f64 = 2.0 * TF32_EPSILON;
/// In `fast`, what a term may lose to the short range of f16, as a share of the largest term that there could be.
const FAST_UNDERFLOW: f64 = 1.0 / (1u64 << 38) as f64;
/// The same for f64, whose residues then have no proof. It grows with √k.
const FAST_RESIDUE_LOSS: f64 = 1.0 / (1u64 << 57) as f64;
/// Matrix units add fp8 with about 14 bits, over 128 terms at a time. This is the share of Σ|a·b| that they may lose on
/// the verifier's kinds of data: over five times the most that was measured, which is the same for cuBLASLt.
pub const FP8_WORST_LOSS: f64 = 1.0 / 512.0;
/// What they typically lose of each term.
const FP8_TYPICAL: f64 = 1.0 / 1024.0;
/// No activation is steeper than this.
const STEEPEST: f64 = 1.13;
/// The error of evaluating one, in roundings of its argument; and, for a 16-bit result, relative to that result.
const ACTIVATION_ROUNDINGS: f64 = 4.0;
const SHORT_ACTIVATION_ERROR: f64 = 2e-5;

/// The bounds of one problem in one mode.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    /// The errors for each unit of magnitude: that which no element may pass, and that which their norm may not.
    worst: f64,
    typical: f64,
    /// What the rounding of the operands adds to the second, for each unit of the result. A few large terms may make up most
    /// of a sum, and their errors then do not average out.
    typical_of_result: f64,
    /// That of rounding the result.
    rounding: f64,
    underflow: f64,
    /// What scaled parts may add to an element's error: for each unit of the largest term, and in all.
    scaling: f64,
    scaling_error: f64,
    epsilon: f64,
    activation: Option<Activation>,
    /// Whether the sum wraps, as an i32 does.
    wraps: bool,
}

/// What one part of one element is held to.
pub(crate) struct Target {
    pub expected: f64,
    /// That of the value that was found.
    pub error: f64,
    pub worst: f64,
    pub typical: f64,
}

impl Bounds {
    pub fn new(geometry: &Geometry, accuracy: Accuracy) -> Self {
        Self::of_signature(geometry.signature(), geometry.k(), accuracy)
    }

    pub fn of_plain_product(element: Element, k: usize, accuracy: Accuracy) -> Self {
        Self::of_signature(&Signature::uniform(element), k, accuracy)
    }

    /// The bounds where no value of `α·A` times one of B is larger than this.
    pub fn with_largest_term(self, size: f64) -> Self {
        if self.scaling > 0.0 { Self { scaling_error: self.scaling * size, ..self } } else { self }
    }

    /// The bounds for a residual, whose solution has been rounded to this type.
    pub fn with_rounded_factor(mut self, element: Element) -> Self {
        if element != element.accumulator() {
            self.worst += element.epsilon() / 2.0;
            self.typical += element.epsilon() / 2.0;
        }
        self
    }

    fn of_signature(signature: &Signature, k: usize, accuracy: Accuracy) -> Self {
        let output = signature.elements()[Operand::C as usize];
        let terms = (k * output.components()) as f64;
        let epsilon = signature.accumulator().epsilon();
        let [worst_loss, typical_loss] = losses_of_small_types(signature, accuracy);
        let multiplied = signature.multiplied().component();
        let rounds_inputs = accuracy == Accuracy::Tf32 && multiplied == Element::F32;
        let input_epsilon = if rounds_inputs { TF32_EPSILON } else { 0.0 };
        let root = terms.max(1.0).sqrt();
        let scaling_loss = match (accuracy, multiplied) {
            (Accuracy::Fast, Element::F32) => FAST_UNDERFLOW,
            (Accuracy::Fast, Element::F64) => FAST_RESIDUE_LOSS * root,
            _ => 0.0,
        };
        let activation = signature.epilogue.activation;
        let is_approximate = output != output.accumulator() && activation.is_some_and(|kind| kind != Activation::Relu);
        Self {
            worst: 2.0 * (terms + 2.0) * epsilon + if rounds_inputs { TF32_WORST_LOSS } else { worst_loss },
            // Errors add like a random walk, √k roundings of partial sums that are themselves Σ|a·b| / √k in size.
            typical: 4.0 * epsilon * (1.0 + 2.0 / root) + 2.0 * (input_epsilon + typical_loss) / root,
            typical_of_result: (input_epsilon + rounding_of_weights(signature)) / 2.0,
            rounding: output.epsilon() / 2.0 + if is_approximate { SHORT_ACTIVATION_ERROR } else { 0.0 },
            underflow: output.smallest_normal() + terms * signature.accumulator().smallest_normal(),
            scaling: STEEPEST * terms * scaling_loss,
            scaling_error: 0.0,
            epsilon,
            activation,
            wraps: output.is_integer(),
        }
    }

    /// Whether whole numbers give a result that is exact until its one rounding.
    pub fn can_be_exact(&self) -> bool {
        self.activation.is_none_or(|activation| activation == Activation::Relu)
    }

    #[inline]
    pub fn target(&self, mut sum: Expected, found: f64) -> Target {
        if self.wraps {
            sum.value = Element::I32.round(sum.value.rounded().into()).re.into();
        }
        let argument = sum.value.rounded();
        let (expected, error, magnitude, evaluation) = match self.activation {
            None => (argument, sum.value.error_of(found), sum.magnitude, 0.0),
            Some(activation) => {
                // At −Inf the formulas give NaN and their limit is 0. Either will do.
                let expected =
                    if argument == f64::NEG_INFINITY && found == 0.0 { 0.0 } else { activate(activation, argument) };
                (
                    expected,
                    found - expected,
                    STEEPEST * sum.magnitude,
                    ACTIVATION_ROUNDINGS * self.epsilon * argument.abs(),
                )
            }
        };
        let slack = self.rounding * expected.abs() + self.underflow + evaluation;
        let worst = self.worst * magnitude + slack + self.scaling_error;
        let typical = self.typical * magnitude + self.typical_of_result * argument.abs() + slack;
        Target { expected, error, worst, typical }
    }
}

/// The share of a term's size that matrix units may lose, at worst and typically.
fn losses_of_small_types(signature: &Signature, accuracy: Accuracy) -> [f64; 2] {
    let [a, b, _] = signature.elements();
    if a.is_fp8() && b.is_fp8() && accuracy != Accuracy::Ieee {
        [FP8_WORST_LOSS, FP8_TYPICAL]
    } else {
        [rounding_of_weights(signature); 2]
    }
}

/// The share of its size that a weight in a block may lose, on its way to 16-bit matrix units.
fn rounding_of_weights(signature: &Signature) -> f64 {
    let multiplied = signature.multiplied();
    let has_blocks = signature.elements().iter().any(|element| element.is_blocked());
    if has_blocks && multiplied != signature.accumulator() { multiplied.epsilon() / 2.0 } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tf32_allows_the_rounding_of_its_operands_and_not_a_sum_of_zero() {
        for k in [512, 4096] {
            // These are typical of values that are uniform in (−1, 1).
            let value = f64::from(k).sqrt() / 3.0;
            let magnitude = f64::from(k) / 4.0;
            let bounds = Bounds::of_plain_product(Element::F32, k as usize, Accuracy::Tf32);
            let passes = |found| {
                let target = bounds.target(Expected { value: value.into(), magnitude }, found);
                target.error.abs() <= target.worst
            };
            assert!(passes(value + TF32_EPSILON * magnitude) && !passes(0.0) && !passes(0.8 * value), "{k}");
        }
    }
}
