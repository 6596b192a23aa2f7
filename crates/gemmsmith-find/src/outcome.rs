use std::time::Duration;

use gemmsmith_geometry::HyperParams;

use crate::{Failure, Timing};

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
    /// The verified winner, with its time in the fresh rounds that follow the race.
    pub winner: Option<Timed>,
    /// The spread of that time.
    pub spread: Option<f64>,
    /// Its relative error.
    pub error: f64,
    /// The incumbents' times in those rounds, in the order in which they were given.
    pub incumbents: Vec<Option<Timing>>,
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
    /// The part of that which went to compiling.
    pub compile_time: Duration,
    /// Whether the search was left early, because it had stopped improving.
    pub is_stalled: bool,
}

impl Outcome {
    /// The candidates that were timed, fastest first.
    pub fn fastest_first(&self) -> Vec<Timed> {
        let mut timed = self.measured.clone();
        timed.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        timed
    }

    pub(crate) fn has_failed(&self, params: &HyperParams) -> bool {
        self.failures.iter().any(|(failed, _)| failed == params)
    }
}
