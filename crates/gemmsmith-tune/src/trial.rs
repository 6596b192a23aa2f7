//! Timing and verifying candidates in this process.

use std::time::{Duration, Instant};

use gemmsmith_derived::derive_within;
use gemmsmith_find::{Halt, Statistic};
use gemmsmith_geometry::{Geometry, HyperParams};
use gemmsmith_runtime::{Executable, Runtime, driver::Driver, timing::Contender};
use gemmsmith_verify::{Data, Settings};
use serde::{Deserialize, Serialize};

use crate::{Error, Fixture, verify};

/// A run is long enough to drown the one wait at its end.
const RUN: Duration = Duration::from_millis(1);
/// Enough for the runners of a race to stay loaded.
const KEPT: usize = 8;

/// A problem, and how its candidates are timed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Task {
    pub geometry: Geometry,
    pub settings: Settings,
    pub runs: Halt,
    pub statistic: Statistic,
    pub cold: bool,
}

impl Task {
    fn fixture<D: Driver>(&self, runtime: &Runtime<D>) -> Result<Fixture<D>, Error> {
        let mut fixture = Fixture::new(runtime, &self.geometry, Data::Random, &self.settings)?;
        if self.cold {
            fixture.rotate()?;
        }
        Ok(fixture)
    }
}

pub(crate) struct Trial<D: Driver> {
    runtime: Runtime<D>,
    pub task: Task,
    fixture: Option<Fixture<D>>,
    /// The latest candidates, each with a rough time for one call.
    loaded: Vec<(Executable<D>, f64)>,
}

impl<D: Driver> Trial<D> {
    pub fn new(runtime: &Runtime<D>, task: Task) -> Self {
        Self { runtime: runtime.clone(), task, fixture: None, loaded: Vec::new() }
    }

    /// Whether a candidate can be timed with no compiling.
    pub fn is_built(&self, params: &HyperParams) -> bool {
        derive_within(self.runtime.workspace_limit(), &self.task.geometry, params, self.runtime.profile())
            .is_ok_and(|derived| self.runtime.is_built(&derived.program_key()))
    }

    pub fn measure(&mut self, params: &HyperParams, cutoff: f64) -> Result<f64, Error> {
        let Task { runs, statistic, .. } = self.task;
        let fixture = self.fixture.take().map_or_else(|| self.task.fixture(&self.runtime), Ok)?;
        let fixture = self.fixture.insert(fixture);
        let (executable, mut rough) =
            match self.loaded.iter().position(|(executable, _)| executable.derived().params == *params) {
                Some(index) => self.loaded.remove(index),
                None => {
                    let executable = fixture.load(params)?;
                    // A fast wrong candidate would make the right ones look hopeless, so each gets a quick check.
                    fixture.reset_output()?;
                    fixture.run_once(&executable)?;
                    fixture.check_samples()?;
                    (executable, 0.0)
                }
            };

        let mut running = fixture.running(&executable);
        let mut times = Vec::new();
        let started = Instant::now();
        if rough == 0.0 {
            rough = running.time(1)?;
            times.extend(Some(rough).filter(|&rough| rough >= RUN.as_secs_f64()));
        }
        // Workers that compile disturb a run now and then, so one slow run of a short kernel condemns nothing.
        let is_hopeless =
            |times: &[f64]| times.iter().all(|&time| time > cutoff) && (times.len() > 1 || cutoff > RUN.as_secs_f64());
        while times.is_empty() || !is_hopeless(&times) && runs.goes_on(times.len(), started.elapsed()) {
            let calls = (RUN.as_secs_f64() / rough).clamp(1.0, 1500.0);
            rough = running.time(calls as usize)?;
            times.push(rough);
        }
        drop(running);
        self.loaded.insert(0, (executable, rough));
        self.loaded.truncate(KEPT);
        Ok(statistic.of(&times).unwrap_or_default())
    }

    pub fn verify(&mut self, params: &HyperParams) -> Result<f64, Error> {
        // The device may have room for only one set of operands.
        self.fixture = None;
        verify(&self.runtime, &self.task.geometry, params, Data::Random, &self.task.settings)
    }
}
