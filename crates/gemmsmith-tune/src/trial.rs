//! Timing and verifying candidates in this process.

use std::time::{Duration, Instant};

use gemmsmith_derived::derive_within;
use gemmsmith_find::{Halt, Statistic};
use gemmsmith_geometry::{DeviceKind, DeviceProfile, Geometry, HyperParams};
use gemmsmith_runtime::{
    Executable, Runtime,
    driver::Driver,
    timing::{self, Contender},
};
use gemmsmith_verify::{Data, Settings};
use serde::{Deserialize, Serialize};

use crate::{Error, Fixture, verify};

/// Enough for the runners of a race to stay loaded.
const KEPT: usize = 10;

/// How long a run of a candidate should take, to drown the one wait at its end. A CPU's threads also take time to wake.
fn run_time(profile: &DeviceProfile) -> Duration {
    Duration::from_millis(if profile.kind == DeviceKind::Cpu { 2 } else { 1 })
}

/// How long a runner's turn in a race should take, to give the time that a benchmark would.
pub(crate) fn lap_time(profile: &DeviceProfile) -> Duration {
    Duration::from_millis(if profile.kind == DeviceKind::Cpu { 15 } else { 3 })
}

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
        let run = run_time(self.runtime.profile()).as_secs_f64();
        self.time_with(params, |running, rough| {
            let mut times = Vec::new();
            let started = Instant::now();
            let mut latest = rough.map_or_else(|| running.time(1), Ok)?;
            // A first call that is long enough counts as a run of its own.
            if rough.is_none() && latest >= run {
                times.push(latest);
            }
            // Workers that compile disturb a run now and then, so one slow run of a short kernel condemns nothing.
            let is_hopeless =
                |times: &[f64]| times.iter().all(|&time| time > cutoff) && (times.len() > 1 || cutoff > run);
            while times.is_empty() || !is_hopeless(&times) && runs.goes_on(times.len(), started.elapsed()) {
                latest = running.time((run / latest).clamp(1.0, 1500.0) as usize)?;
                times.push(latest);
            }
            Ok(statistic.of(&times).unwrap_or_default())
        })
    }

    /// One timing, made as a benchmark makes it.
    pub fn lap(&mut self, params: &HyperParams) -> Result<f64, Error> {
        let flops = self.task.geometry.flops();
        let lap = lap_time(self.runtime.profile());
        self.time_with(params, |running, rough| {
            // This call wakes the device, and brings the kernel back into its caches.
            let single = running.time(1)?;
            if single >= lap.as_secs_f64() {
                return Ok(single);
            }
            Ok(running.time(timing::calls(flops, rough.unwrap_or(single).min(single), lap))?)
        })
    }

    /// Loads a candidate, unless it is loaded, and lets `time` time its calls. `time` also gets the last result for it.
    fn time_with(
        &mut self,
        params: &HyperParams,
        time: impl FnOnce(&mut dyn Contender<Error = gemmsmith_runtime::Error>, Option<f64>) -> Result<f64, Error>,
    ) -> Result<f64, Error> {
        let fixture = self.fixture.take().map_or_else(|| self.task.fixture(&self.runtime), Ok)?;
        let fixture = self.fixture.insert(fixture);
        let place = self.loaded.iter().position(|(executable, _)| executable.derived().params == *params);
        let (executable, rough) = match place.map(|place| self.loaded.remove(place)) {
            Some((executable, rough)) => (executable, Some(rough)),
            None => {
                let executable = fixture.load(params)?;
                // A fast wrong candidate would make the right ones look hopeless, so each gets a quick check.
                fixture.reset_output()?;
                fixture.run_once(&executable)?;
                fixture.check_samples()?;
                (executable, None)
            }
        };
        let seconds = time(&mut fixture.running(&executable), rough)?;
        self.loaded.insert(0, (executable, seconds));
        self.loaded.truncate(KEPT);
        Ok(seconds)
    }

    pub fn verify(&mut self, params: &HyperParams) -> Result<f64, Error> {
        // The device may have room for only one set of operands.
        self.fixture = None;
        verify(&self.runtime, &self.task.geometry, params, Data::Random, &self.task.settings)
    }
}
