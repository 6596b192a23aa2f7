//! Interleaved timing of a few candidates.

use gemmsmith_geometry::HyperParams;

use crate::{Evaluator, Failure, Halt, Statistic};

/// A round is won only by this much, which is about the noise of a quiet device.
const MARGIN: f64 = 1.005;
/// Standard deviations by which the rounds won must pass an even split: 3 of 3, 4 of 5, or 25 of 40.
const CONFIDENCE: f64 = 1.3;

/// One runner's times.
#[derive(Clone, Debug, PartialEq)]
pub struct Laps {
    seconds: Vec<f64>,
    median: f64,
}

impl Laps {
    /// The median time, in seconds.
    pub fn median(&self) -> f64 {
        self.median
    }

    /// Whether this runner won more rounds than luck would explain. Comparing within rounds cancels drift.
    pub fn clearly_beats(&self, other: &Self) -> bool {
        let wins = self.seconds.iter().zip(&other.seconds).filter(|&(ours, &theirs)| ours * MARGIN < theirs).count();
        let rounds = self.seconds.len() as f64;
        self.median < other.median && wins as f64 >= (rounds + CONFIDENCE * rounds.sqrt()) / 2.0
    }
}

/// Times the runners in turn, forwards and backwards, so that drift and luck favour none.
pub fn race(runners: &[HyperParams], rounds: Halt, evaluator: &mut dyn Evaluator) -> Vec<Result<Laps, Failure>> {
    let mut laps: Vec<Result<Vec<f64>, Failure>> = vec![Ok(Vec::new()); runners.len()];
    let started = evaluator.elapsed();
    let mut round = 0;
    while round < rounds.min_runs
        || rounds.goes_on(round, evaluator.elapsed().saturating_sub(started)) && !evaluator.is_interrupted()
    {
        for place in 0..runners.len() {
            let runner = if round % 2 == 0 { place } else { runners.len() - 1 - place };
            if let Ok(times) = &mut laps[runner] {
                match evaluator.measure(&runners[runner], f64::INFINITY) {
                    Ok(seconds) => times.push(seconds),
                    Err(failure) => laps[runner] = Err(failure),
                }
            }
        }
        round += 1;
    }
    let summarise =
        |seconds: Vec<f64>| Ok(Laps { median: Statistic::Median.of(&seconds).ok_or_else(broken_timer)?, seconds });
    laps.into_iter().map(|seconds| summarise(seconds?)).collect()
}

pub(crate) fn broken_timer() -> Failure {
    Failure::Refused("the timer gave no usable reading".into())
}
