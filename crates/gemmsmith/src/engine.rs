use std::sync::Arc;

use gemmsmith_cache::{DeviceKey, Store};
use gemmsmith_codegen::generate;
use gemmsmith_derived::{Derived, NotDerivable, derive};
use gemmsmith_geometry::{DeviceProfile, Geometry, HyperParams, Operand, Scalar};
use gemmsmith_runtime::{
    self as runtime, Context, ContextRef, Device, Event, Executable, Operands, Queue, QueueRef, Runtime,
};
use gemmsmith_select::{Choice, Selector, Source};
use gemmsmith_tune::{Progress, TuneOptions, Tuned, Tuner, known};

use crate::{EngineOptions, Error, Plan, record::Recorder};

const PLANS_IN_MEMORY: usize = 1024;

/// Multiplies on one device of one context. It owns its programs and workspace, and may be shared between threads.
#[derive(Debug)]
pub struct Engine {
    runtime: Runtime,
    queue: Queue,
    pub(crate) options: EngineOptions,
    store: Store,
    plans: quick_cache::sync::Cache<Geometry, Plan>,
    recorder: Option<Recorder>,
}

impl Engine {
    /// Opens the [preferred](Device::preferred) device, in a context of its own.
    ///
    /// # Errors
    /// If there is no device.
    pub fn open_default() -> Result<Self, Error> {
        Self::open(Device::preferred()?, EngineOptions::default())
    }

    /// Opens a device in a context of its own.
    ///
    /// # Errors
    /// If the driver refuses, or a tuning file that the options name cannot be read.
    pub fn open(device: Device, options: EngineOptions) -> Result<Self, Error> {
        Self::with_options(&Context::new(device)?, device, options)
    }

    /// Works in the caller's context.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn new<'a>(context: impl Into<ContextRef<'a>>, device: impl Into<Device>) -> Result<Self, Error> {
        Self::with_options(context, device, EngineOptions::default())
    }

    /// Works in the caller's context, with options.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn with_options<'a>(
        context: impl Into<ContextRef<'a>>,
        device: impl Into<Device>,
        options: EngineOptions,
    ) -> Result<Self, Error> {
        let (context, device) = (context.into(), device.into());
        tracing::info!(accuracy = %options.policy.accuracy, "opening an engine");
        Ok(Self {
            store: options.engine_store()?,
            queue: Queue::new(context, device)?,
            runtime: Runtime::new(context, device, &options.runtime())?,
            plans: quick_cache::sync::Cache::new(PLANS_IN_MEMORY),
            recorder: options.record_path().map(Recorder::new),
            options,
        })
    }

    /// The context, for making buffers and queues.
    pub fn context(&self) -> ContextRef<'_> {
        self.runtime.context()
    }

    /// An in-order queue of the engine's own.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// What is known of the device.
    pub fn profile(&self) -> &DeviceProfile {
        self.runtime.profile()
    }

    /// The programs and the pool.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The tuning entries.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Checks the operands and enqueues the product, planning it if it is new. The event covers all of its kernels.
    ///
    /// # Errors
    /// If the operands do not fit the problem, or the driver refuses. Want of a kernel or of workspace is no error.
    pub fn gemm<'a, T: Scalar>(
        &self,
        queue: impl Into<QueueRef<'a>>,
        geometry: &Geometry,
        operands: Operands<'_, T>,
    ) -> Result<Event, Error> {
        let queue = queue.into();
        self.run(geometry, &operands, |executable| executable.enqueue(queue, operands))
    }

    /// Like [`gemm`](Self::gemm), with no event, which makes small products faster on some drivers.
    ///
    /// # Errors
    /// As for `gemm`.
    pub fn submit<'a, T: Scalar>(
        &self,
        queue: impl Into<QueueRef<'a>>,
        geometry: &Geometry,
        operands: Operands<'_, T>,
    ) -> Result<(), Error> {
        let queue = queue.into();
        self.run(geometry, &operands, |executable| executable.submit(queue, operands))
    }

    fn run<T: Scalar, R>(
        &self,
        geometry: &Geometry,
        operands: &Operands<'_, T>,
        call: impl Fn(&Executable) -> Result<R, runtime::Error>,
    ) -> Result<R, Error> {
        let (mut geometry, mut refused) = (*geometry, Vec::new());
        let mut plan = match self.plans.get(&geometry) {
            Some(plan) => plan,
            None => self.runtime.check(&geometry, operands).map_err(Error::from).and_then(|()| self.plan(&geometry))?,
        };
        loop {
            let error = match call(&plan.executable) {
                Ok(result) => {
                    tracing::info!(problem = %geometry, params = %plan.params(), source = %plan.source, "served");
                    return Ok(result);
                }
                Err(error) => error,
            };
            match error {
                runtime::Error::WorkspaceTooShort { available, .. } => geometry = geometry.within_workspace(available),
                runtime::Error::NoWorkspace { .. } => geometry = geometry.within_workspace(0),
                _ if error.is_kernel_fault() => {
                    refused.push(plan.params());
                    self.plans.remove(&geometry);
                }
                _ => return Err(error.into()),
            }
            tracing::info!(%error, params = %plan.params(), "planning again");
            plan = self
                .plans
                .get_or_insert_with(&geometry, || self.build_first(&geometry, &refused))
                .map_err(|_| error)?;
        }
    }

    /// Chooses and compiles the kernels for a problem: its tuned entry, else a near one, else the cost model's best.
    ///
    /// # Errors
    /// If the device cannot hold the problem or lacks its type, or the engine's constraints leave no kernel.
    pub fn plan(&self, geometry: &Geometry) -> Result<Plan, Error> {
        self.plans.get_or_insert_with(geometry, || {
            let plan = self.build_first(geometry, &[])?;
            self.recorder.iter().for_each(|recorder| recorder.record(&geometry.without_sliding()));
            Ok(plan)
        })
    }

    /// Compiles the kernels that `params` name, whatever the engine's accuracy mode and constraints.
    ///
    /// # Errors
    /// If they cannot be derived, or do not build.
    pub fn plan_with(&self, geometry: &Geometry, params: &HyperParams) -> Result<Plan, Error> {
        self.build(&self.derive(geometry, params)?, Source::Given)
    }

    /// Derives `params` within the engine's limit on workspace.
    ///
    /// # Errors
    /// Why they do not fit.
    pub fn derive(&self, geometry: &Geometry, params: &HyperParams) -> Result<Derived, NotDerivable> {
        derive(self.selector(geometry).geometry(), params, self.profile())
    }

    /// The cost model for a problem, under the engine's policy and limit on workspace.
    pub fn selector(&self, geometry: &Geometry) -> Selector<'_> {
        Selector::new(geometry.within_workspace(self.runtime.workspace_limit()), self.profile(), &self.options.policy)
    }

    /// The kernels that [`plan`](Self::plan) would try, in order; at least one.
    ///
    /// # Errors
    /// As for `plan`.
    pub fn choices(&self, geometry: &Geometry) -> Result<Vec<Choice>, Error> {
        let largest = Operand::ALL
            .map(|operand| geometry.footprint(operand, 0).end() * geometry.element().bytes())
            .into_iter()
            .max()
            .unwrap_or_default();
        // Some drivers give buffers larger than they promise, so only what passes all of the memory is refused.
        if largest > self.profile().global_bytes && !geometry.is_empty() {
            self.runtime.check_room(&[largest])?;
        }
        let selector = self.selector(geometry);
        let choices = selector.rank(&known(&self.store, &DeviceKey::from(self.profile()), geometry));
        if choices.is_empty() {
            let pinned =
                selector.menu().into_iter().filter_map(|params| self.options.policy.constraints.impose(&params));
            let reason = pinned.into_iter().find_map(|params| self.derive(geometry, &params).err());
            return Err(reason
                .unwrap_or(NotDerivable::Conflict("the constraints leave no kernel that this device and mode allow"))
                .into());
        }
        Ok(choices)
    }

    fn build_first(&self, geometry: &Geometry, refused: &[HyperParams]) -> Result<Plan, Error> {
        let mut result = Err(NotDerivable::Conflict("the driver has refused every kernel").into());
        for choice in self.choices(geometry)?.iter().filter(|choice| !refused.contains(&choice.derived.params)) {
            result = self.build(&choice.derived, choice.source);
            let Err(error) = &result else { break };
            tracing::warn!(%error, params = %choice.derived.params, "trying the next kernel");
        }
        result
    }

    fn build(&self, derived: &Derived, source: Source) -> Result<Plan, Error> {
        Ok(Plan { executable: Arc::new(self.runtime.load(generate(derived))?), source })
    }

    /// Searches for the fastest kernel, verifies it, and remembers it. Later calls and new plans use it.
    ///
    /// # Errors
    /// If the device cannot hold the problem, no kernel passes, or the tuning file cannot be written.
    pub fn tune(&self, geometry: &Geometry, options: &TuneOptions) -> Result<Tuned, Error> {
        let tuned = self.tuner(options)?.tune(&self.as_tuned(geometry), &mut |_| {})?;
        self.plans.clear();
        Ok(tuned)
    }

    /// Tunes a list, and tells `observe` of each step and of each problem's result.
    ///
    /// # Errors
    /// If workers cannot be set up.
    pub fn tune_all(
        &self,
        problems: &[Geometry],
        options: &TuneOptions,
        observe: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(), Error> {
        self.tuner(options)?
            .tune_all(&problems.iter().map(|geometry| self.as_tuned(geometry)).collect::<Vec<_>>(), observe);
        self.plans.clear();
        Ok(())
    }

    fn tuner<'a>(&'a self, options: &'a TuneOptions) -> Result<Tuner<'a>, Error> {
        Ok(Tuner::new(&self.runtime, &self.store, &self.options.policy, options)?)
    }

    /// A limit that the user set becomes part of the key, so that its winner does not replace an unlimited one.
    fn as_tuned(&self, geometry: &Geometry) -> Geometry {
        self.options.workspace_limit.map_or(*geometry, |bytes| geometry.within_workspace(bytes))
    }
}
