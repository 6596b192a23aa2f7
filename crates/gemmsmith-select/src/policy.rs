use std::sync::Arc;

use gemmsmith_geometry::{Accuracy, Constraints};

use crate::Calibration;

/// Which kernels a caller accepts.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Policy {
    /// The arithmetic of f32 and f64 products.
    pub accuracy: Accuracy,
    /// Whether split-k may use atomics, whose result depends on timing.
    pub atomics: bool,
    /// Whether an element's bits must depend on nothing but its row, its column, the signature and the accuracy mode.
    pub invariant: bool,
    /// Keys that are pinned, for the problem as it is stated.
    pub constraints: Constraints,
    /// Whether the calls are expected to have a β that is not 0.
    pub reads_c: bool,
    /// What was measured on the device.
    pub calibration: Option<Arc<Calibration>>,
}

impl Policy {
    /// The same policy, for a call that allows TF32.
    #[must_use]
    pub fn allowing_tf32(&self) -> Self {
        Self { accuracy: Accuracy::Tf32, ..self.clone() }
    }

    /// The same policy, with invariant results or without.
    #[must_use]
    pub fn with_invariance(&self, invariant: bool) -> Self {
        Self { invariant, ..self.clone() }
    }

    /// The mode whose menu it chooses from. The arithmetic of `fast` is not invariant.
    pub(crate) fn menu_accuracy(&self) -> Accuracy {
        if self.invariant && self.accuracy == Accuracy::Fast { Accuracy::Standard } else { self.accuracy }
    }
}
