//! Calls of a product through an engine, which plans again if a plan cannot be launched.

use gemmsmith_geometry::{Element, Family, Geometry, Slot, Value};
use gemmsmith_runtime::{
    self as runtime, Arguments, FallBack, Operands,
    driver::{Driver, RawHandle},
    step::ProductStep,
};

use crate::{Engine, Error, Plan, Problem, plan::PlanKey};

impl<D: Driver> Engine<D> {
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
        let event = unsafe { geometry.launch(self, queue.into(), &operands.into_arguments(true)) }?;
        Ok(event.expect("an event was asked for"))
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
        unsafe { geometry.launch(self, queue.into(), &operands.into_arguments(false)) }.map(drop)
    }

    /// Launches a plan; and, if that lacks workspace or the driver refuses its kernels, another one.
    ///
    /// # Safety
    /// The buffers must be null or alive, and the events alive.
    unsafe fn launch_or_plan_again(
        &self,
        mut key: PlanKey,
        mut plan: Plan<D>,
        queue: D::QueueRef<'_>,
        arguments: &Arguments<'_>,
        fall_back: Option<FallBack<'_>>,
    ) -> Result<Option<D::Event>, runtime::Error> {
        let mut refused = Vec::new();
        loop {
            // SAFETY: the caller vouches for the buffers and the events.
            let error = match unsafe { plan.executable.launch_with(queue, arguments, fall_back) } {
                Ok(event) => {
                    self.record(&key.geometry, key.reads_c, 1);
                    tracing::info!(problem = %format_args!("{:#}", key.geometry), params = %plan.params(), source = %plan.source, "served");
                    return Ok(event);
                }
                Err(error) => error,
            };
            match error {
                runtime::Error::WorkspaceTooShort { available, .. } => key.workspace_limit = available,
                // Smaller panels give the same bits, and are still faster than other kernels.
                runtime::Error::NoWorkspace { .. } if plan.params().family() == Family::Residues => {
                    key.workspace_limit = plan.workspace_bytes() / 2;
                }
                runtime::Error::NoWorkspace { .. } => key.workspace_limit = 0,
                _ if error.is_kernel_fault() => {
                    refused.push(plan.params());
                    self.plans.remove(&key);
                }
                _ => return Err(error),
            }
            tracing::info!(%error, params = %plan.params(), "planning again");
            plan = self.plans.get_or_insert_with(&key, || self.build_first(&key, &refused)).map_err(|_| error)?;
        }
    }
}

impl Problem for Geometry {
    #[inline]
    fn element_of(&self, slot: Slot) -> Option<Element> {
        Geometry::element_of(self, slot)
    }

    unsafe fn launch<D: Driver>(
        &self,
        engine: &Engine<D>,
        queue: D::QueueRef<'_>,
        arguments: &Arguments<'_>,
    ) -> Result<Option<D::Event>, Error> {
        let key = engine.plan_key(&arguments.specialise(self), arguments.has_beta());
        let plan = match engine.plans.get(&key) {
            Some(plan) => plan,
            None => {
                // A bad call should not have to wait for the compiler to be told so.
                // SAFETY: the caller vouches for the buffers.
                unsafe { engine.runtime().check(self, arguments) }?;
                engine.plan_for(&key)?
            }
        };
        // SAFETY: the caller vouches for the buffers and the events.
        Ok(unsafe { engine.launch_or_plan_again(key, plan, queue, arguments, None) }?)
    }
}

/// A product with its kernels loaded and its operands bound, to be one [step](gemmsmith_runtime::step) of a longer plan.
pub struct PlannedProduct<'a, D: Driver> {
    engine: &'a Engine<D>,
    key: PlanKey,
    plan: Plan<D>,
    arguments: Arguments<'a>,
    fall_back: Option<FallBack<'a>>,
}

impl<'a, D: Driver> PlannedProduct<'a, D> {
    /// Plans what a call with these arguments would. Their wait list is ignored.
    ///
    /// # Errors
    /// As for [`Engine::plan`].
    pub fn new(engine: &'a Engine<D>, geometry: &Geometry, arguments: Arguments<'a>) -> Result<Self, Error> {
        let key = engine.plan_key(geometry, arguments.has_beta());
        Ok(Self { engine, plan: engine.plan_for(&key)?, key, arguments, fall_back: None })
    }

    /// If it goes by residues, `fall_back` takes the place of its own.
    pub fn falling_back_on(self, fall_back: Option<FallBack<'a>>) -> Self {
        Self { fall_back, ..self }
    }
}

impl<D: Driver> ProductStep<D> for PlannedProduct<'_, D> {
    unsafe fn launch(
        &self,
        queue: D::QueueRef<'_>,
        waits: &[RawHandle],
        wants_event: bool,
    ) -> Result<Option<D::Event>, runtime::Error> {
        let arguments = Arguments { waits, wants_event, ..self.arguments };
        // SAFETY: the caller vouches for the buffers and the events.
        unsafe { self.engine.launch_or_plan_again(self.key, self.plan.clone(), queue, &arguments, self.fall_back) }
    }
}
