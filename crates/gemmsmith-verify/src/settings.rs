use gemmsmith_geometry::{Accuracy, Complex, Operand, Slot};

use crate::GUARD;

/// What a test call has beside its geometry.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// α; 1 by default. Real types ignore its imaginary part.
    pub alpha: Complex<f64>,
    /// β; 0 by default. Real types ignore its imaginary part.
    pub beta: Complex<f64>,
    /// The offsets of A, B and C, in elements. D, the bias and any scales take that of C.
    pub offsets: [usize; 3],
    /// Decides the data.
    pub seed: u64,
    /// The mode whose bounds apply.
    pub accuracy: Accuracy,
}

impl Default for Settings {
    fn default() -> Self {
        Self { alpha: Complex::ONE, beta: Complex::ZERO, offsets: [0; 3], seed: 0, accuracy: Accuracy::Standard }
    }
}

impl Settings {
    /// α and β.
    pub fn factors(&self) -> [Complex<f64>; 2] {
        [self.alpha, self.beta]
    }

    /// The element of a slot's buffer at which its operand starts.
    pub fn offset_of(&self, slot: Slot) -> usize {
        self.offsets[slot.follows().unwrap_or(Operand::C) as usize]
    }

    /// The same settings, with a guard zone before each operand. Alignment does not change.
    #[must_use]
    pub fn guarded(self) -> Self {
        Self { offsets: self.offsets.map(|offset| offset.saturating_add(GUARD)), ..self }
    }
}
