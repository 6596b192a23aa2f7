//! What each element of a result should be.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use gemmsmith_geometry::{Activation, Complex, Geometry};

use crate::{
    precise::{self, Precise},
    product,
};

/// Σ a·b and Σ |a|·|b|, as `[class of A][class of B][real or imaginary part]`.
#[derive(Debug)]
pub(crate) struct Sums {
    values: Vec<Precise>,
    magnitudes: Vec<f64>,
    components: usize,
    per_class_of_a: usize,
    /// The largest finite magnitude.
    pub largest: f64,
    /// The largest finite value of A times that of B.
    pub largest_term: f64,
}

/// One part of one element, before any activation.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Expected {
    pub value: Precise,
    /// The sum of the sizes of all that was added.
    pub magnitude: f64,
}

impl Sums {
    /// `a` and `b` are the tables of two patterns.
    pub fn new(geometry: &Geometry, a: &[f64], b: &[f64]) -> Self {
        let components = geometry.element().components();
        let storage = geometry.signature().storage;
        let depth = geometry.k() * components;
        let unfolded = (components == 2).then(|| unfolded(b, depth, [0, 1].map(|side| storage[side].conjugated)));
        let b = unfolded.as_deref().unwrap_or(b);
        let values = if geometry.element().is_double() {
            precise::product(a, b, depth)
        } else {
            product(a, b, depth, |value| value).into_iter().map(Precise::from).collect()
        };
        let magnitudes = product(a, b, depth, f64::abs);
        let largest_of = |values: &[f64]| {
            values.iter().map(|value| value.abs()).filter(|value| value.is_finite()).fold(0.0, f64::max)
        };
        let largest = largest_of(&magnitudes);
        let largest_term = largest_of(a) * largest_of(b);
        Self { values, magnitudes, components, per_class_of_a: b.len() / depth.max(1), largest, largest_term }
    }

    /// The parts of the sum for two classes.
    #[inline]
    pub fn of(&self, a_class: usize, b_class: usize) -> [Expected; 2] {
        let first = a_class * self.per_class_of_a + b_class * self.components;
        let part =
            |index: usize| Expected { value: self.values[first + index], magnitude: self.magnitudes[first + index] };
        [part(0), if self.components == 2 { part(1) } else { Expected::default() }]
    }
}

/// For each complex row of B, the real rows that give the two parts of its sums with a row of A.
fn unfolded(table: &[f64], depth: usize, conjugated: [bool; 2]) -> Vec<f64> {
    let [a_sign, b_sign] = conjugated.map(|conjugated| if conjugated { -1.0 } else { 1.0 });
    let mut rows = Vec::with_capacity(2 * table.len());
    for row in table.chunks_exact(depth.max(1)) {
        let values = || row.chunks_exact(2).map(|parts| (parts[0], b_sign * parts[1]));
        rows.extend(values().flat_map(|(re, im)| [re, -a_sign * im]));
        rows.extend(values().flat_map(|(re, im)| [im, a_sign * re]));
    }
    rows
}

impl Expected {
    /// The parts of a value that is known exactly.
    #[inline]
    pub fn exactly(value: Complex<f64>) -> [Self; 2] {
        [value.re, value.im].map(|part| Self { value: part.into(), magnitude: part.abs() })
    }

    /// Adds one part of `factor · term`. A part of the factor that is 0 does not meet the term.
    #[inline]
    pub fn add(&mut self, part: usize, factor: Complex<f64>, term: [Self; 2]) {
        let crossing = if part == 0 { -factor.im } else { factor.im };
        for (factor, term) in [(factor.re, term[part]), (crossing, term[1 - part])] {
            if factor != 0.0 {
                self.value = self.value + term.value * factor;
                self.magnitude += factor.abs() * term.magnitude;
            }
        }
    }
}

/// The reference of an activation.
pub(crate) fn activate(activation: Activation, x: f64) -> f64 {
    match activation {
        Activation::Relu => {
            if x < 0.0 {
                0.0
            } else {
                x
            }
        }
        Activation::Gelu => x / 2.0 * libm::erfc(-x * FRAC_1_SQRT_2),
        Activation::GeluTanh => x / 2.0 * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044_715 * x.powi(3))).tanh()),
        Activation::Silu => x / (1.0 + (-x).exp()),
        _ => unreachable!("this crate is released with the one that names the activations"),
    }
}
