//! What a tuner tells its caller.

use std::time::Duration;

use gemmsmith_cache::Entry;
use gemmsmith_find::Outcome;
use gemmsmith_geometry::Geometry;

use crate::{CountedProblem, Error};

/// The result of tuning one problem.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned {
    /// What is now stored.
    pub entry: Entry,
    /// The time of the cost model's choice, in the fresh rounds that ended the search; `None` if there was no search.
    pub untuned_seconds: Option<f64>,
    /// The spread of that time, as a share of it.
    pub untuned_spread: Option<f64>,
    /// The search; `None` if the entry had had enough effort already.
    pub outcome: Option<Outcome>,
    /// If the problem had an entry that was timed under other conditions, [what those were](Entry::mismatch_with).
    pub stale_conditions: Option<String>,
}

/// What a tuner reports while it works.
#[derive(Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The work on a list is planned.
    Planned {
        /// The problems that are to be searched, or that have been already.
        problems: usize,
        /// Those that are skipped, because they cannot matter.
        skipped: usize,
        /// Their share of the list's time, by the cost model.
        skipped_share: f64,
    },
    /// It is the turn of a list's next problem.
    Starting {
        /// The problem.
        problem: &'a CountedProblem,
        /// The time that it and the later ones may take; `None` if there is no limit.
        time_left: Option<Duration>,
    },
    /// A search has taken a step.
    Searching(&'a Geometry, &'a Outcome),
    /// One problem of a list is saved, or has failed.
    Finished(&'a Geometry, &'a Result<Tuned, Error>),
}
