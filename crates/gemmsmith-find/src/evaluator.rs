use std::time::Duration;

use gemmsmith_geometry::HyperParams;

/// Why a candidate was skipped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Failure {
    /// It did not build or launch.
    #[error("{0}")]
    Refused(String),
    /// It computed a wrong result.
    #[error("wrong result: {0}")]
    Wrong(String),
    /// It did not finish.
    #[error("it hung")]
    Hung,
    /// It took its process or its device down.
    #[error("it crashed: {0}")]
    Crashed(String),
}

/// Times and verifies candidates for one problem.
pub trait Evaluator {
    /// The seconds of one call. Once it is clear that they pass `cutoff`, a rough figure will do.
    ///
    /// # Errors
    /// If the candidate is to be skipped.
    fn measure(&mut self, params: &HyperParams, cutoff: f64) -> Result<f64, Failure>;

    /// The seconds of one call, for a round of a race. It may take longer than [`measure`](Self::measure), to be steadier.
    ///
    /// # Errors
    /// If the candidate is to be skipped.
    fn lap(&mut self, params: &HyperParams) -> Result<f64, Failure> {
        self.measure(params, f64::INFINITY)
    }

    /// About how long a [`lap`](Self::lap) takes, if that is longer than a measurement.
    fn lap_time(&self) -> Duration {
        Duration::ZERO
    }

    /// Checks a candidate in full, and returns its relative error.
    ///
    /// # Errors
    /// If it must not win.
    fn verify(&mut self, params: &HyperParams) -> Result<f64, Failure>;

    /// The time spent so far.
    fn elapsed(&self) -> Duration;

    /// The part of that which went to compiling, or to waiting for it.
    fn compile_time(&self) -> Duration {
        Duration::ZERO
    }

    /// Which of `wanted`, best first, to measure next. An evaluator that compiles in parallel starts on many, and
    /// answers with the first that is ready, or with `None` if none is within `patience`.
    fn pick(&mut self, wanted: &[HyperParams], patience: Duration) -> Option<usize> {
        let _ = patience;
        (!wanted.is_empty()).then_some(0)
    }

    /// About how long [`verify`](Self::verify) takes, so that the search can leave time for it.
    fn verification_time(&self) -> Duration {
        Duration::ZERO
    }

    /// Whether to stop now and keep the best so far.
    fn is_interrupted(&self) -> bool {
        false
    }
}
