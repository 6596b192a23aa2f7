//! Interleaved timing of a few candidates.

use gemmsmith_geometry::HyperParams;

use crate::{Evaluator, Failure, Halt, Timing};

/// A round is won only by this much, which is about the noise of a quiet device.
const MARGIN: f64 = 1.005;
/// A smaller gain is not worth a change of kernel.
const LEAST_GAIN: f64 = 1.01;
/// Standard deviations by which the rounds won must pass an even split: 3 of 3, or 4 of 5.
const CONFIDENCE: f64 = 1.3;
/// However many rounds there are, this share must be won. The gain is then larger than its own spread.
const LEAST_SHARE_WON: f64 = 0.75;

/// One runner's times.
#[derive(Clone, Debug, PartialEq)]
pub struct Laps {
    seconds: Vec<f64>,
    timing: Timing,
}

impl Laps {
    /// Their median and spread.
    pub fn timing(&self) -> Timing {
        self.timing
    }

    /// Whether this runner is faster by more than the noise. Comparing within rounds cancels drift.
    pub fn clearly_beats(&self, other: &Self) -> bool {
        let wins = self.seconds.iter().zip(&other.seconds).filter(|&(ours, &theirs)| ours * MARGIN < theirs).count();
        let rounds = self.seconds.len() as f64;
        let needed = ((rounds + CONFIDENCE * rounds.sqrt()) / 2.0).max(LEAST_SHARE_WON * rounds);
        self.timing.seconds * LEAST_GAIN < other.timing.seconds && wins as f64 >= needed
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
                match evaluator.lap(&runners[runner]) {
                    Ok(seconds) => times.push(seconds),
                    Err(failure) => laps[runner] = Err(failure),
                }
            }
        }
        round += 1;
    }
    let summarise = |seconds: Vec<f64>| Ok(Laps { timing: Timing::of(&seconds).ok_or_else(broken_timer)?, seconds });
    laps.into_iter().map(|seconds| summarise(seconds?)).collect()
}

pub(crate) fn broken_timer() -> Failure {
    Failure::Refused("the timer gave no usable reading".into())
}
