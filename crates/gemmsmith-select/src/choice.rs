use std::fmt;

use gemmsmith_derived::Derived;

use crate::Estimate;

/// Where a choice comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// It was tuned for this problem.
    Exact,
    /// It was tuned for a similar problem.
    Nearest,
    /// The cost model picked it.
    Model,
    /// The caller named it.
    Given,
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["exact", "nearest", "model", "given"][*self as usize])
    }
}

/// Kernels that can compute the problem.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Choice {
    /// The kernels.
    pub derived: Derived,
    /// Where they come from.
    pub source: Source,
    /// The time that the model predicts, back to back.
    pub seconds: f64,
    /// The same, and in a graph.
    pub estimate: Estimate,
}

impl Choice {
    /// Kernels, and their predicted time.
    pub fn new(derived: Derived, source: Source, estimate: Estimate) -> Self {
        Self { derived, source, seconds: estimate.in_stream, estimate }
    }

    /// What choices are compared by.
    pub(crate) fn cost(&self) -> f64 {
        self.estimate.overall(self.derived.target.dialect)
    }
}
