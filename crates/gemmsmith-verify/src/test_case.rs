use std::{fmt::Debug, ops::Range};

use gemmsmith_geometry::{Element, Slot, Value};

use crate::{Mismatch, Pattern, Settings};

/// The operands of one call, and the judge of its result: what it takes to check and time any kind of problem.
pub trait TestCase: Debug {
    /// The type of a slot's elements; `None` if the problem has no use for the slot.
    fn element_of(&self, slot: Slot) -> Option<Element>;

    /// The contents of a slot's buffer before the call.
    fn pattern(&self, slot: impl Into<Slot>) -> &Pattern;

    /// The slot that takes the result.
    fn output_slot(&self) -> Slot;

    /// The α, β and offsets to run it with.
    fn settings(&self) -> &Settings;

    /// For a listed batch, the offsets of each product's A, B and C from those of the settings.
    fn list(&self) -> Option<Vec<[usize; 3]>> {
        None
    }

    /// Checks the whole buffer of the output after the call, guard zones included, and returns its relative error.
    ///
    /// # Errors
    /// The first thing that is wrong.
    fn check<T: Value>(&self, buffer: &[T]) -> Result<f64, Mismatch>;

    /// The ranges of that buffer that are enough for a quick look at a result.
    fn samples(&self) -> Vec<Range<usize>>;

    /// Checks the values of the [`samples`](Self::samples), and returns their relative error.
    ///
    /// # Errors
    /// The first thing that is wrong.
    fn check_samples<T: Value>(&self, samples: &[Vec<T>]) -> Result<f64, Mismatch>;
}
