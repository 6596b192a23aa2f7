use std::sync::Arc;

use gemmsmith_cache::Store;
use gemmsmith_geometry::{DeviceProfile, Geometry};
use gemmsmith_runtime::{OpenCl, Runtime, driver::Driver};
use gemmsmith_select::{Calibration, Chooser, Policy, Table};

use crate::{EngineOptions, Error, Plan, plan::PlanKey, record::Recorder};

const PLANS_IN_MEMORY: usize = 1024;

/// Multiplies on one device of one context. It owns its programs and workspace, and may be shared between threads.
#[derive(Debug)]
pub struct Engine<D: Driver = OpenCl> {
    pub(crate) plans: quick_cache::sync::Cache<PlanKey, Plan<D>>,
    queue: D::Queue,
    runtime: Runtime<D>,
    pub(crate) options: EngineOptions,
    /// An entry serves every later caller, so a search is not held to the kernels of invariant results.
    pub(crate) search_policy: Policy,
    store: Store,
    pub(crate) chooser: Chooser,
    pub(crate) recorder: Option<Arc<Recorder>>,
}

impl<D: Driver> Engine<D> {
    /// Works on a device of any back end.
    ///
    /// # Errors
    /// If the driver refuses, or a tuning file that the options name cannot be read.
    pub fn with_driver(driver: D, mut options: EngineOptions) -> Result<Self, Error> {
        tracing::info!(accuracy = %options.policy.accuracy, "opening an engine");
        let store = options.engine_store()?;
        let queue = driver.queue()?;
        let runtime = Runtime::with_driver(driver, &options.runtime())?;
        let chooser = Chooser::new(runtime.profile());
        options.policy.calibration =
            store.calibration(chooser.device()).map(|table| read_calibration(runtime.profile(), &table));
        Ok(Self {
            store,
            chooser,
            queue,
            runtime,
            plans: quick_cache::sync::Cache::new(PLANS_IN_MEMORY),
            recorder: options.record_path().map(Recorder::new),
            search_policy: options.policy.with_invariance(false),
            options,
        })
    }

    /// An in-order queue of the engine's own.
    pub fn queue(&self) -> &D::Queue {
        &self.queue
    }

    /// What is known of the device.
    pub fn profile(&self) -> &DeviceProfile {
        self.runtime.profile()
    }

    /// The programs and the pool.
    pub fn runtime(&self) -> &Runtime<D> {
        &self.runtime
    }

    /// Which kernels it accepts, with the device's calibration.
    pub fn policy(&self) -> &Policy {
        &self.options.policy
    }

    /// The tuning entries.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Whether it keeps a record of its problems.
    pub fn is_recording(&self) -> bool {
        self.recorder.is_some()
    }

    /// Adds calls of a problem to the record, if there is one.
    #[inline]
    pub fn record(&self, geometry: &Geometry, reads_c: bool, calls: u64) {
        if let Some(recorder) = &self.recorder {
            recorder.add(geometry, reads_c, calls);
        }
    }
}

/// A stale calibration is still used, since it knows the device better than the built-in model does.
fn read_calibration(profile: &DeviceProfile, table: &Table) -> Arc<Calibration> {
    if let Some(reason) = Calibration::staleness(table, profile) {
        let name = &profile.name;
        tracing::warn!("the calibration of {name} is stale: it was made {reason}. Run `gemmsmith calibrate` again");
    }
    Calibration::new(profile, table).into()
}
