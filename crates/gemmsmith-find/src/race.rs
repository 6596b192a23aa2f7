use gemmsmith_geometry::HyperParams;

use crate::{Evaluator, Failure, Statistic};

/// Times the runners in turn, forwards and backwards, so that drift and luck favour none. Returns each one's median.
pub fn race(runners: &[HyperParams], rounds: usize, evaluator: &mut dyn Evaluator) -> Vec<Result<f64, Failure>> {
    let mut laps: Vec<Result<Vec<f64>, Failure>> = vec![Ok(Vec::new()); runners.len()];
    for round in 0..rounds {
        for place in 0..runners.len() {
            let runner = if round % 2 == 0 { place } else { runners.len() - 1 - place };
            if let Ok(times) = &mut laps[runner] {
                match evaluator.measure(&runners[runner], f64::INFINITY) {
                    Ok(seconds) => times.push(seconds),
                    Err(failure) => laps[runner] = Err(failure),
                }
            }
        }
    }
    laps.into_iter().map(|times| Statistic::Median.of(&times?).ok_or_else(broken_timer)).collect()
}

pub(crate) fn broken_timer() -> Failure {
    Failure::Refused("the timer gave no usable reading".into())
}
