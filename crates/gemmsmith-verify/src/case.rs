use gemmsmith_geometry::{Accuracy, Element, Geometry, Operand, Scalar, with_scalar};

use crate::{
    Data, GUARD, Pattern,
    precise::{self, Precise},
    product,
};

/// What a test call has beside its geometry.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// α; 1 by default.
    pub alpha: f64,
    /// β; 0 by default.
    pub beta: f64,
    /// The offsets of A, B and C, in elements.
    pub offsets: [usize; 3],
    /// Decides the data.
    pub seed: u64,
    /// The mode whose bounds apply.
    pub accuracy: Accuracy,
}

impl Default for Settings {
    fn default() -> Self {
        Self { alpha: 1.0, beta: 0.0, offsets: [0; 3], seed: 0, accuracy: Accuracy::Standard }
    }
}

impl Settings {
    /// The same, with a guard zone before each operand. Alignment does not change.
    #[must_use]
    pub fn guarded(self) -> Self {
        Self { offsets: self.offsets.map(|offset| offset.saturating_add(GUARD)), ..self }
    }
}

/// Operands for one problem, and what C must be afterwards.
#[derive(Debug)]
pub struct Case {
    pub(crate) geometry: Geometry,
    pub(crate) data: Data,
    pub(crate) settings: Settings,
    pub(crate) patterns: [Pattern; 3],
    /// Σ a·b and Σ |a|·|b| for each class of A and class of B.
    pub(crate) sums: Vec<Precise>,
    pub(crate) magnitudes: Vec<f64>,
    /// About the size of the largest result. Errors are squared in this unit, so that they neither overflow nor vanish.
    pub(crate) unit: f64,
}

impl Case {
    /// The buffers that [`new`](Self::new) would describe, in elements; ask first, if they may be too large to hold.
    pub fn buffer_lengths(geometry: &Geometry, settings: &Settings) -> [usize; 3] {
        Operand::ALL.map(|operand| layout(&separated(geometry), operand, settings).buffer_length)
    }

    /// Draws the data, and computes the reference. An operand that must not be read is all NaN.
    pub fn new(geometry: &Geometry, data: Data, settings: &Settings) -> Self {
        let (geometry, element) = (separated(geometry), geometry.element());
        // Exact results need whole factors; whether each is 0 or 1 decides the kernels' path, so that stays.
        let factor = |value: f64, whole: f64| match with_scalar!(element.accumulator(), T => T::from_f64(value).to_f64())
        {
            value if data != Data::Integers || value == 0.0 || value == 1.0 => value,
            _ => whole,
        };
        let settings = Settings { alpha: factor(settings.alpha, 2.0), beta: factor(settings.beta, -3.0), ..*settings };
        let patterns = Operand::ALL.map(|operand| {
            let mut pattern = layout(&geometry, operand, &settings);
            let is_read =
                if operand == Operand::C { settings.beta != 0.0 } else { settings.alpha != 0.0 && geometry.k() > 0 };
            if is_read && !geometry.is_empty() {
                let matrices = if pattern.steps[2] == 0 { 1 } else { geometry.batch() };
                let seed = settings.seed.wrapping_mul(3).wrapping_add(operand as u64);
                pattern.draw(matrices, [61, 59, 53][operand as usize], seed, |is_first, random| {
                    let value = data.draw(operand, element, geometry.k(), is_first, random);
                    with_scalar!(element, T => T::from_f64(value).to_f64())
                });
            }
            pattern
        });
        // Not left until a check needs them: its threads would wait for work that only they could do.
        let [a, b, _] = &patterns;
        let sums = if element == Element::F64 {
            precise::product(&a.table, &b.table, geometry.k())
        } else {
            product(&a.table, &b.table, geometry.k(), |value| value).into_iter().map(Precise::from).collect()
        };
        let magnitudes = product(&a.table, &b.table, geometry.k(), f64::abs);
        let sizes = magnitudes.iter().map(|magnitude| magnitude * settings.alpha.abs());
        let unit = sizes.chain([settings.beta.abs()]).filter(|size| size.is_finite()).fold(f64::MIN_POSITIVE, f64::max);
        Self { geometry, data, settings, patterns, sums, magnitudes, unit }
    }

    /// The problem to run. It is the one given, except that matrices of A or B that partly overlap are moved apart.
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// The α, β and offsets to run it with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The contents of an operand's buffer before the call.
    pub fn pattern(&self, operand: Operand) -> &Pattern {
        &self.patterns[operand as usize]
    }

    /// For a listed batch, the offsets of each product's A, B and C from those of the settings.
    pub fn list(&self) -> impl Iterator<Item = [usize; 3]> {
        (0..self.geometry.batch()).rev().map(|matrix| self.patterns.each_ref().map(|pattern| matrix * pattern.steps[2]))
    }
}

fn separated(geometry: &Geometry) -> Geometry {
    let clashes =
        |&operand: &Operand| geometry.batch_stride(operand) != 0 && geometry.footprint(operand, 0).overlaps_itself();
    let moved = Operand::ALL
        .into_iter()
        .filter(clashes)
        .fold(geometry.to_builder(), |builder, operand| builder.batch_stride(operand, span(geometry, operand)));
    moved.build().unwrap_or(*geometry)
}

/// The elements from the first of one matrix to its last.
fn span(geometry: &Geometry, operand: Operand) -> usize {
    geometry.to_builder().batch(1).build().map_or(0, |single| single.footprint(operand, 0).end())
}

fn layout(geometry: &Geometry, operand: Operand, settings: &Settings) -> Pattern {
    let (mut shape, mut steps) = (geometry.shape(operand), geometry.steps(operand));
    if operand == Operand::B {
        shape.reverse();
        steps.reverse();
    }
    let (span, offset) = (span(geometry, operand), settings.offsets[operand as usize]);
    let stride = if geometry.is_listed() { span } else { geometry.batch_stride(operand) };
    let buffer_length =
        stride.saturating_mul(geometry.batch().saturating_sub(1)).saturating_add(span + GUARD).saturating_add(offset);
    Pattern { labels: Vec::new(), table: Vec::new(), shape, steps: [steps[0], steps[1], stride], offset, buffer_length }
}
