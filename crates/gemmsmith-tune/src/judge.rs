//! The evaluator of one search: the team of workers if there is one, and else this process.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use gemmsmith_find::{Evaluator, Failure};
use gemmsmith_geometry::{DeviceKind, HyperParams};
use gemmsmith_runtime::{Runtime, driver::Driver};

use crate::{
    Error, Fixture,
    team::Team,
    trial::{Task, Trial, lap_time},
};

/// Bytes of operands that one core verifies in a second, roughly.
const VERIFICATION_RATE: f64 = 1.6e8;

pub(crate) struct Judge<'a, D: Driver> {
    trial: Trial<D>,
    team: Option<&'a mut Team<D>>,
    interrupt: &'a AtomicBool,
    started: Instant,
    verification_time: Duration,
    compile_time: Duration,
    lap_time: Duration,
    /// Whether compiling takes the device's own cores.
    is_cpu: bool,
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
        Ok(Self {
            trial: Trial::new(runtime, task),
            team,
            interrupt,
            started,
            verification_time,
            compile_time: Duration::ZERO,
            lap_time: lap_time(runtime.profile()),
            is_cpu: runtime.profile().kind == DeviceKind::Cpu,
        })
    }

    /// On a CPU, one compile costs as much as dozens of timings. So whenever compiling has had over half of the time,
    /// a candidate that needs none goes before better ones.
    fn first_compiled(&mut self, wanted: &[HyperParams]) -> Option<usize> {
        let prefers_compiled = self.is_cpu && 2 * self.compile_time > self.started.elapsed();
        if !prefers_compiled {
            return None;
        }
        wanted.iter().position(|params| self.is_compiled(params))
    }

    /// Times a candidate by `run`. If its program was not ready, nearly all of the time that this takes is compiling.
    fn time(
        &mut self,
        params: &HyperParams,
        run: impl FnOnce(&mut Self) -> Result<f64, Failure>,
    ) -> Result<f64, Failure> {
        let started = Instant::now();
        let is_compiled = self.is_compiled(params);
        let result = run(self);
        if !is_compiled {
            self.compile_time += started.elapsed();
        }
        result
    }

    fn is_compiled(&mut self, params: &HyperParams) -> bool {
        match &mut self.team {
            Some(team) => team.is_ready(params),
            None => self.trial.is_built(params),
        }
    }
}

impl<D: Driver> Evaluator for Judge<'_, D> {
    fn measure(&mut self, params: &HyperParams, cutoff: f64) -> Result<f64, Failure> {
        let result = self.time(params, |judge| match &mut judge.team {
            Some(team) => team.measure(params, cutoff),
            None => Ok(judge.trial.measure(params, cutoff)?),
        });
        tracing::debug!(problem = %format_args!("{:#}", self.trial.task.geometry), %params, ?result, "measured");
        result
    }

    fn lap(&mut self, params: &HyperParams) -> Result<f64, Failure> {
        self.time(params, |judge| match &mut judge.team {
            Some(team) => team.lap(params),
            None => Ok(judge.trial.lap(params)?),
        })
    }

    fn lap_time(&self) -> Duration {
        self.lap_time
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

    fn compile_time(&self) -> Duration {
        self.compile_time
    }

    fn pick(&mut self, wanted: &[HyperParams], patience: Duration) -> Option<usize> {
        if let Some(index) = self.first_compiled(wanted) {
            return Some(index);
        }
        let started = Instant::now();
        let picked = self.team.as_mut().map_or(Some(0), |team| team.pick(wanted, patience));
        self.compile_time += started.elapsed();
        picked
    }

    fn verification_time(&self) -> Duration {
        self.verification_time
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }
}
