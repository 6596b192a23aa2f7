//! What a worker does for a tuner, beside compiling.

use gemmsmith_geometry::HyperParams;
use gemmsmith_runtime::driver::Driver;
use serde::{Deserialize, Serialize};

use crate::trial::{Task, Trial};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum TrialRequest {
    Measure { task: Task, params: HyperParams, cutoff: f64 },
    Lap { task: Task, params: HyperParams },
    Verify { task: Task, params: HyperParams },
}

/// Makes this process a worker of the tuner that started it, speaking on its standard input and output.
///
/// The process ends as soon as that input closes, whatever it is doing, so it never outlives the tuner.
pub fn serve<D: Driver>() -> ! {
    // Timings of one task share its operands.
    let mut kept: Option<Trial<D>> = None;
    gemmsmith_workers::serve(|runtime, request| {
        let mut trial_of =
            |task| kept.take().filter(|trial| trial.task == task).unwrap_or_else(|| Trial::new(runtime, task));
        let outcome = match request {
            TrialRequest::Measure { task, params, cutoff } => {
                let trial = trial_of(task);
                kept.insert(trial).measure(&params, cutoff)
            }
            TrialRequest::Lap { task, params } => {
                let trial = trial_of(task);
                kept.insert(trial).lap(&params)
            }
            TrialRequest::Verify { task, params } => trial_of(task).verify(&params),
        };
        Ok(outcome?)
    })
}
