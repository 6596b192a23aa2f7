//! When to stop, and how to sum up the runs.

use std::time::Duration;

/// Bounds the descents of a search, or the timed runs of a candidate. The minima win over the maxima.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Halt {
    /// Go on until there have been this many.
    pub min_runs: usize,
    /// Stop at this many.
    pub max_runs: usize,
    /// Go on for this long.
    pub min_time: Duration,
    /// Stop after this long.
    pub max_time: Duration,
}

impl Halt {
    /// Any number of runs, for at most `time`.
    pub fn within(time: Duration) -> Self {
        Self { min_runs: 0, max_runs: usize::MAX, min_time: Duration::ZERO, max_time: time }
    }

    /// Whether to go on after `runs` that took `elapsed`.
    pub fn goes_on(&self, runs: usize, elapsed: Duration) -> bool {
        runs < self.min_runs || elapsed < self.min_time || runs < self.max_runs && elapsed < self.max_time
    }
}

/// How several timings become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Statistic {
    /// The fastest, which other work on the machine disturbs least.
    #[default]
    Min,
    /// The middle one; of two, the slower.
    Median,
    /// The average.
    Mean,
}

impl Statistic {
    /// Sums up the timings that a working clock could have given; `None` if there are none.
    pub fn of(self, seconds: &[f64]) -> Option<f64> {
        let mut sorted: Vec<_> =
            seconds.iter().copied().filter(|&seconds| seconds > 0.0 && seconds.is_finite()).collect();
        sorted.sort_by(f64::total_cmp);
        let fastest = *sorted.first()?;
        Some(match self {
            Self::Min => fastest,
            Self::Median => sorted[sorted.len() / 2],
            Self::Mean => sorted.iter().sum::<f64>() / sorted.len() as f64,
        })
    }
}
