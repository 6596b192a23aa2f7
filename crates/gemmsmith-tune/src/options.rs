use std::{
    ffi::OsString,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use gemmsmith_find::{Halt, Statistic};
use gemmsmith_geometry::Constraints;
use gemmsmith_verify::Settings;

/// How to tune.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TuneOptions {
    /// Bounds the descents and the time for each problem; 10 s by default.
    pub search: Halt,
    /// For a list of problems, a time to spread over them in place of `search.max_time`, by what each could save.
    pub total_time: Option<Duration>,
    /// Bounds the timed runs of each candidate.
    pub runs: Halt,
    /// How those become one time.
    pub statistic: Statistic,
    /// Constrains the starting points only.
    pub start: Constraints,
    /// The α, β, offsets and seed of the calls that are timed. The seed also steers the search.
    pub settings: Settings,
    /// Whether those calls read the larger input from memory and never from a cache, as a model reads its weights.
    pub cold: bool,
    /// Whether to try only the programs of the cost model's menu, so that no entry costs a program a compile.
    pub menu_only: bool,
    /// Whether to search afresh, even if the problem's entry has had this much effort.
    pub retune: bool,
    /// A program, and its arguments, that calls [`serve`](crate::serve). With one, candidates compile in parallel and
    /// cannot harm this process.
    pub worker: Option<Vec<OsString>>,
    /// Workers that compile; by default, about one for each core.
    pub jobs: Option<usize>,
    /// How long past its expected time a worker may take before it counts as hung.
    pub patience: Duration,
    /// Set this to end the search early; the best so far is still verified and saved.
    pub interrupt: Arc<AtomicBool>,
}

impl Default for TuneOptions {
    fn default() -> Self {
        let mut runs = Halt::within(Duration::from_millis(5));
        runs.min_runs = 1;
        runs.max_runs = 3;
        Self {
            search: Halt::within(Duration::from_secs(10)),
            total_time: None,
            runs,
            statistic: Statistic::default(),
            start: Constraints::default(),
            settings: Settings::default(),
            cold: false,
            menu_only: false,
            retune: false,
            worker: None,
            jobs: None,
            patience: Duration::from_secs(15),
            interrupt: Arc::default(),
        }
    }
}

impl TuneOptions {
    /// Sets the time for each problem.
    #[must_use]
    pub fn time(mut self, time: Duration) -> Self {
        self.search.max_time = time;
        self
    }
}
