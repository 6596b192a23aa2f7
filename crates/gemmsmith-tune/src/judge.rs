//! The evaluator of one search: the team of workers if there is one, and else this process.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use gemmsmith_find::{Evaluator, Failure};
use gemmsmith_geometry::HyperParams;
use gemmsmith_runtime::{Runtime, driver::Driver};

use crate::{
    Error, Fixture,
    trial::{Task, Trial},
    workers::Team,
};

/// Bytes of operands that one core verifies in a second, roughly.
const VERIFICATION_RATE: f64 = 2e8;

pub(crate) struct Judge<'a, D: Driver> {
    trial: Trial<D>,
    team: Option<&'a mut Team<D>>,
    interrupt: &'a AtomicBool,
    started: Instant,
    verification_time: Duration,
}

impl<'a, D: Driver> Judge<'a, D> {
    pub fn new(
        runtime: &Runtime<D>,
        task: Task,
        mut team: Option<&'a mut Team<D>>,
        interrupt: &'a AtomicBool,
    ) -> Result<Self, Error> {
        let bytes: usize = Fixture::room(runtime, &task.geometry, &task.settings)?.iter().sum();
        let verification_time =
            Duration::from_secs_f64(bytes as f64 / VERIFICATION_RATE / rayon::current_num_threads() as f64);
        let started = Instant::now();
        if let Some(team) = &mut team {
            team.begin(task, verification_time)?;
        }
        Ok(Self { trial: Trial::new(runtime, task), team, interrupt, started, verification_time })
    }
}

impl<D: Driver> Evaluator for Judge<'_, D> {
    fn measure(&mut self, params: &HyperParams, cutoff: f64) -> Result<f64, Failure> {
        let result = match &mut self.team {
            Some(team) => team.measure(params, cutoff),
            None => self.trial.measure(params, cutoff).map_err(Failure::from),
        };
        tracing::debug!(problem = %self.trial.task.geometry, %params, ?result, "measured");
        result
    }

    fn verify(&mut self, params: &HyperParams) -> Result<f64, Failure> {
        match &mut self.team {
            Some(team) => team.verify(params),
            None => Ok(self.trial.verify(params)?),
        }
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    fn pick(&mut self, wanted: &[HyperParams], patience: Duration) -> Option<usize> {
        self.team.as_mut().map_or(Some(0), |team| team.pick(wanted, patience))
    }

    fn verification_time(&self) -> Duration {
        self.verification_time
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }
}
