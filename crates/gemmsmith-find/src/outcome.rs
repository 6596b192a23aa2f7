use std::time::Duration;

use gemmsmith_geometry::HyperParams;

use crate::Failure;

/// A candidate and its time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timed {
    /// The candidate.
    pub params: HyperParams,
    /// The seconds of one call.
    pub seconds: f64,
    /// When, in the search, that was found.
    pub found_after: Duration,
}

/// What a search has found so far, or in the end.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The verified winner of the final race.
    pub winner: Option<Timed>,
    /// Its relative error.
    pub error: f64,
    /// The incumbents' times in that race, in the order in which they were given.
    pub incumbents: Vec<Option<f64>>,
    /// Each candidate that was the fastest so far.
    pub records: Vec<Timed>,
    /// Every candidate that was timed.
    pub measured: Vec<Timed>,
    /// The best of each descent.
    pub descents: Vec<Timed>,
    /// Candidates tried.
    pub evaluations: usize,
    /// Those that were skipped.
    pub failures: Vec<(HyperParams, Failure)>,
    /// The time spent.
    pub elapsed: Duration,
}
