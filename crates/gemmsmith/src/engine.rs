use std::sync::Arc;

use gemmsmith_cache::{DeviceKey, Store};
use gemmsmith_derived::{Derived, NotDerivable};
use gemmsmith_geometry::{DeviceProfile, Geometry, HyperParams, Value};
use gemmsmith_runtime::{self as runtime, Executable, OpenCl, Operands, Runtime, arguments::Arguments, driver::Driver};
use gemmsmith_select::{Calibration, Choice, Selector, Source};

use crate::{EngineOptions, Error, Plan, record::Recorder};

const PLANS_IN_MEMORY: usize = 1024;
/// A kernel that spills is passed over for any that does not, and is predicted to take at most this many times as long.
const SPILL_SLOWNESS: f64 = 2.0;

/// What a plan is chosen for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Request {
    geometry: Geometry,
    workspace_limit: usize,
    reads_c: bool,
}

/// Multiplies on one device of one context. It owns its programs and workspace, and may be shared between threads.
#[derive(Debug)]
pub struct Engine<D: Driver = OpenCl> {
    pub(crate) plans: quick_cache::sync::Cache<Request, Plan<D>>,
    queue: D::Queue,
    runtime: Runtime<D>,
    pub(crate) options: EngineOptions,
    store: Store,
    recorder: Option<Recorder>,
}

impl<D: Driver> Engine<D> {
    /// Works on a device of any back end.
    ///
    /// # Errors
    /// If the driver refuses, or a tuning file that the options name cannot be read.
    pub fn with_driver(driver: D, mut options: EngineOptions) -> Result<Self, Error> {
        tracing::info!(accuracy = %options.policy.accuracy, "opening an engine");
        let (store, queue) = (options.engine_store()?, driver.queue()?);
        let runtime = Runtime::with_driver(driver, &options.runtime())?;
        let calibrated = |table| Calibration::new(runtime.profile(), &table).into();
        options.policy.calibration = store.calibration(&DeviceKey::from(runtime.profile())).map(calibrated);
        Ok(Self {
            store,
            queue,
            runtime,
            plans: quick_cache::sync::Cache::new(PLANS_IN_MEMORY),
            recorder: options.record_path().map(Recorder::new),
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

    /// The tuning entries.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Checks the operands and enqueues the product, planning it if it is new. The event covers all of its kernels.
    ///
    /// # Errors
    /// If the operands do not fit the problem, or the driver refuses. Want of a kernel or of workspace is no error.
    pub fn gemm<'a, T: Value>(
        &self,
        queue: impl Into<D::QueueRef<'a>>,
        geometry: &Geometry,
        operands: Operands<'_, T, D>,
    ) -> Result<D::Event, Error> {
        // SAFETY: operands borrow their buffers and events.
        unsafe { self.enqueue_arguments(queue.into(), geometry, operands.arguments()) }
    }

    /// Like [`gemm`](Self::gemm), with no event, which makes small products faster on some drivers.
    ///
    /// # Errors
    /// As for `gemm`.
    pub fn submit<'a, T: Value>(
        &self,
        queue: impl Into<D::QueueRef<'a>>,
        geometry: &Geometry,
        operands: Operands<'_, T, D>,
    ) -> Result<(), Error> {
        // SAFETY: operands borrow their buffers and events.
        unsafe { self.submit_arguments(queue.into(), geometry, operands.arguments()) }
    }

    /// # Safety
    /// The buffers must be null or alive, and the events alive.
    pub unsafe fn enqueue_arguments(
        &self,
        queue: D::QueueRef<'_>,
        geometry: &Geometry,
        arguments: &Arguments<'_>,
    ) -> Result<D::Event, Error> {
        // SAFETY: the caller vouches for the buffers and the events.
        unsafe { self.run(geometry, arguments, |executable| executable.enqueue_arguments(queue, arguments)) }
    }

    /// # Safety
    /// The buffers must be null or alive, and the events alive.
    pub unsafe fn submit_arguments(
        &self,
        queue: D::QueueRef<'_>,
        geometry: &Geometry,
        arguments: &Arguments<'_>,
    ) -> Result<(), Error> {
        // SAFETY: the caller vouches for the buffers and the events.
        unsafe { self.run(geometry, arguments, |executable| executable.submit_arguments(queue, arguments)) }
    }

    /// Either of those two, for a caller that learns only at run time whether it needs the event.
    ///
    /// # Safety
    /// The buffers must be null or alive, and the events alive.
    pub unsafe fn launch_arguments(
        &self,
        queue: D::QueueRef<'_>,
        geometry: &Geometry,
        arguments: &Arguments<'_>,
        wants_event: bool,
    ) -> Result<Option<D::Event>, Error> {
        // SAFETY: the caller vouches for the buffers and the events.
        unsafe {
            if wants_event {
                self.enqueue_arguments(queue, geometry, arguments).map(Some)
            } else {
                self.submit_arguments(queue, geometry, arguments).map(|()| None)
            }
        }
    }

    /// Makes `call` with the problem's plan; and, if that lacks workspace or its kernels are refused, with another.
    ///
    /// # Safety
    /// The buffers must be null or alive.
    unsafe fn run<R>(
        &self,
        geometry: &Geometry,
        arguments: &Arguments<'_>,
        call: impl Fn(&Executable<D>) -> Result<R, runtime::Error>,
    ) -> Result<R, Error> {
        let (mut request, mut refused) =
            (Request { reads_c: arguments.has_beta(), ..self.request(geometry) }, Vec::new());
        let mut plan = match self.plans.get(&request) {
            Some(plan) => plan,
            None => {
                // SAFETY: the caller vouches for the buffers.
                unsafe { self.runtime.check(geometry, arguments) }?;
                self.plan_for(&request)?
            }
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
                runtime::Error::WorkspaceTooShort { available, .. } => request.workspace_limit = available,
                runtime::Error::NoWorkspace { .. } => request.workspace_limit = 0,
                _ if error.is_kernel_fault() => {
                    refused.push(plan.params());
                    self.plans.remove(&request);
                }
                _ => return Err(error.into()),
            }
            tracing::info!(%error, params = %plan.params(), "planning again");
            plan =
                self.plans.get_or_insert_with(&request, || self.build_first(&request, &refused)).map_err(|_| error)?;
        }
    }

    /// Chooses and compiles the kernels for a problem: its tuned entry, else a near one, else the cost model's best.
    /// It cannot see β, and goes by [`EngineOptions::reads_c`].
    ///
    /// # Errors
    /// If the device cannot hold the problem or lacks its type, or the engine's constraints leave no kernel.
    pub fn plan(&self, geometry: &Geometry) -> Result<Plan<D>, Error> {
        self.plan_for(&self.request(geometry))
    }

    /// Plans ahead what a call with these arguments would.
    ///
    /// # Errors
    /// As for [`plan`](Self::plan).
    pub fn plan_call(&self, geometry: &Geometry, arguments: &Arguments<'_>) -> Result<(), Error> {
        self.plan_for(&Request { reads_c: arguments.has_beta(), ..self.request(geometry) }).map(drop)
    }

    fn request(&self, geometry: &Geometry) -> Request {
        Request {
            geometry: *geometry,
            workspace_limit: self.runtime.workspace_limit(),
            reads_c: self.options.policy.reads_c,
        }
    }

    fn plan_for(&self, request: &Request) -> Result<Plan<D>, Error> {
        self.plans
            .get_or_insert_with(request, || self.build_first(request, &[]).inspect(|_| self.record(&request.geometry)))
    }

    /// Adds a problem to the record, if there is one.
    pub fn record(&self, geometry: &Geometry) {
        self.recorder.iter().for_each(|recorder| recorder.record(&geometry.without_sliding()));
    }

    /// Compiles the kernels that `params` name, whatever the engine's accuracy mode and constraints.
    ///
    /// # Errors
    /// If they cannot be derived, or do not build.
    pub fn plan_with(&self, geometry: &Geometry, params: &HyperParams) -> Result<Plan<D>, Error> {
        self.build(&self.derive(geometry, params)?, Source::Given)
    }

    /// Derives `params` within the engine's limit on workspace.
    ///
    /// # Errors
    /// Why they do not fit.
    pub fn derive(&self, geometry: &Geometry, params: &HyperParams) -> Result<Derived, NotDerivable> {
        self.selector(geometry).derive(params)
    }

    /// The cost model for a problem, under the engine's policy and limit on workspace.
    pub fn selector(&self, geometry: &Geometry) -> Selector<'_> {
        Selector::new(*geometry, self.profile(), &self.options.policy).within(self.runtime.workspace_limit())
    }

    /// The kernels that [`plan`](Self::plan) would try, in order; at least one.
    ///
    /// # Errors
    /// As for `plan`.
    pub fn choices(&self, geometry: &Geometry) -> Result<Vec<Choice>, Error> {
        self.rank(&self.selector(geometry))
    }

    /// The choices of one of the engine's selectors.
    ///
    /// # Errors
    /// As for [`plan`](Self::plan).
    pub fn rank(&self, selector: &Selector<'_>) -> Result<Vec<Choice>, Error> {
        let geometry = selector.geometry();
        let sizes = geometry.bindings().map(|binding| binding.element.bytes_of(binding.footprint.end()));
        let largest = sizes.max().unwrap_or_default();
        // Some drivers give buffers larger than they promise, so only what passes all of the memory is refused.
        if largest > self.profile().global_bytes && !geometry.is_empty() {
            self.runtime.check_room(&[largest])?;
        }
        let mut choices = crate::rank(selector, &self.store)?;
        // A kernel that no probe lets in is an error only where there is no other.
        let mut failure = None;
        choices.retain(|choice| {
            self.runtime.check_atom_of(&choice.derived).map_err(|reason| failure = Some(reason)).is_ok()
        });
        match failure {
            Some(reason) if choices.is_empty() => Err(runtime::Error::Build(reason).into()),
            _ => Ok(choices),
        }
    }

    fn build_first(&self, request: &Request, refused: &[HyperParams]) -> Result<Plan<D>, Error> {
        let selector = &self.selector(&request.geometry).within(request.workspace_limit).reading_c(request.reads_c);
        let mut failure = NotDerivable::Conflict("the driver has refused every kernel").into();
        // The first that spills, and its predicted time.
        let mut spilling: Option<(Plan<D>, f64)> = None;
        for choice in self.rank(selector)?.iter().filter(|choice| !refused.contains(&choice.derived.params)) {
            if spilling.as_ref().is_some_and(|(_, seconds)| choice.seconds > SPILL_SLOWNESS * seconds) {
                break;
            }
            let params = choice.derived.params;
            match self.build(&choice.derived, choice.source) {
                // One that won a search is fast, whatever it spills.
                Ok(plan) if choice.source == Source::Exact || !plan.executable.spills() => return Ok(plan),
                Ok(plan) => {
                    tracing::info!(%params, "it spills registers; trying the next kernel");
                    spilling.get_or_insert((plan, choice.seconds));
                }
                Err(error) => {
                    tracing::warn!(%error, %params, "trying the next kernel");
                    failure = error;
                }
            }
        }
        spilling.map(|(plan, _)| plan).ok_or(failure)
    }

    fn build(&self, derived: &Derived, source: Source) -> Result<Plan<D>, Error> {
        Ok(Plan { executable: Arc::new(self.runtime.load(derived.clone())?), source })
    }
}
