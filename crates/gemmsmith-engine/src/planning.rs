//! Chooses the kernels for a problem, and loads the first that the driver takes.

use std::sync::Arc;

use gemmsmith_derived::{Derived, NotDerivable, residues::Parts};
use gemmsmith_geometry::{Geometry, HyperParams};
use gemmsmith_runtime::{self as runtime, driver::Driver};
use gemmsmith_select::{Choice, Selector, Source};

use crate::{Engine, Error, Plan, plan::PlanKey};

/// A kernel that spills is passed over for any that does not, and is predicted to take at most this many times as long.
const SPILL_SLOWNESS: f64 = 2.0;

/// What became of loading a choice.
enum Attempt<D: Driver> {
    Fast(Plan<D>),
    Spills(Plan<D>),
    Failed(Error),
}

impl<D: Driver> Engine<D> {
    /// Chooses and compiles the kernels for a problem: its tuned entry, else a near one, else the cost model's best.
    /// It cannot see β, and goes by [`EngineOptions::reads_c`](crate::EngineOptions::reads_c).
    ///
    /// # Errors
    /// If the device cannot hold the problem or lacks its type, or the engine's constraints leave no kernel.
    pub fn plan(&self, geometry: &Geometry) -> Result<Plan<D>, Error> {
        self.plan_reading_c(geometry, self.options.policy.reads_c)
    }

    /// The same, for calls whose β is other than 0, or is 0.
    ///
    /// # Errors
    /// As for [`plan`](Self::plan).
    pub fn plan_reading_c(&self, geometry: &Geometry, reads_c: bool) -> Result<Plan<D>, Error> {
        self.plan_for(&self.plan_key(geometry, reads_c))
    }

    /// Compiles the kernels that `params` name, whatever the engine's accuracy mode and constraints.
    ///
    /// # Errors
    /// If they cannot be derived, or do not build.
    pub fn plan_with(&self, geometry: &Geometry, params: &HyperParams) -> Result<Plan<D>, Error> {
        let selector = self.selector(geometry);
        let derived = selector.derive(params)?;
        let estimate = selector.estimate(&derived);
        self.load(Choice::new(derived, Source::Given, estimate))
    }

    /// Compiles the kernels of a choice, unless they are loaded.
    ///
    /// # Errors
    /// If they do not build.
    pub fn load(&self, choice: Choice) -> Result<Plan<D>, Error> {
        let parts = self.parts_of(&choice.derived)?;
        self.load_with_parts(choice, parts)
    }

    /// The same, with these parts if it is a product by residues.
    ///
    /// # Errors
    /// If they do not build.
    pub fn load_with_parts(&self, choice: Choice, parts: Option<Parts>) -> Result<Plan<D>, Error> {
        let executable = Arc::new(self.runtime().load_with_parts(choice.derived, parts)?);
        Ok(Plan {
            executable,
            source: choice.source,
            predicted_seconds: choice.seconds,
            recorder: self.recorder.clone(),
        })
    }

    /// The other kernels that a product by residues launches; `None` for the other families.
    ///
    /// # Errors
    /// If none fit.
    pub fn parts_of(&self, derived: &Derived) -> Result<Option<Parts>, NotDerivable> {
        if derived.residue_panels().is_none() {
            return Ok(None);
        }
        self.selector(&derived.geometry).parts(derived, |selector| self.choose(selector))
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
        Selector::new(*geometry, self.profile(), &self.options.policy).within(self.runtime().workspace_limit())
    }

    /// The kernels that [`plan`](Self::plan) would try, in order; at least one.
    ///
    /// # Errors
    /// As for `plan`.
    pub fn choices(&self, geometry: &Geometry) -> Result<Vec<Choice>, Error> {
        self.rank(&self.selector(geometry))
    }

    /// The best choice of one of the engine's selectors, in microseconds; `None` if no kernel fits.
    pub fn choose(&self, selector: &Selector<'_>) -> Option<Choice> {
        self.chooser.choose(selector, self.store())
    }

    /// The choices of one of the engine's selectors.
    ///
    /// # Errors
    /// As for [`plan`](Self::plan).
    pub fn rank(&self, selector: &Selector<'_>) -> Result<Vec<Choice>, Error> {
        self.check_size(selector.geometry())?;
        let mut choices = gemmsmith_select::rank(selector, self.store())?;
        // A kernel that no probe lets in is an error only where there is no other.
        let mut failure = None;
        choices.retain(|choice| {
            self.runtime().check_atom_of(&choice.derived).map_err(|reason| failure = Some(reason)).is_ok()
        });
        match failure {
            Some(reason) if choices.is_empty() => Err(runtime::Error::Build(reason).into()),
            _ => Ok(choices),
        }
    }

    fn check_size(&self, geometry: &Geometry) -> Result<(), Error> {
        let sizes = geometry.bindings().map(|binding| binding.element.bytes_of(binding.footprint.end()));
        let largest = sizes.max().unwrap_or_default();
        // Some drivers give buffers larger than they promise, so only what passes all of the memory is refused.
        if largest > self.profile().global_bytes && !geometry.is_empty() {
            self.runtime().check_room(&[largest])?;
        }
        Ok(())
    }

    pub(crate) fn plan_key(&self, geometry: &Geometry, reads_c: bool) -> PlanKey {
        PlanKey { geometry: *geometry, workspace_limit: self.runtime().workspace_limit(), reads_c }
    }

    /// The plan that is kept under a key, or else a new one.
    pub(crate) fn plan_for(&self, key: &PlanKey) -> Result<Plan<D>, Error> {
        self.plans.get_or_insert_with(key, || {
            self.build_first(key, &[]).inspect(|_| self.record(&key.geometry, key.reads_c, 0))
        })
    }

    /// Builds the best choice that the driver has not `refused` already, that compiles, and that does not spill.
    pub(crate) fn build_first(&self, key: &PlanKey, refused: &[HyperParams]) -> Result<Plan<D>, Error> {
        let selector = self.selector(&key.geometry).within(key.workspace_limit).reading_c(key.reads_c);
        self.check_size(&key.geometry)?;
        let best = self.choose(&selector).filter(|choice| !refused.contains(&choice.derived.params));
        match best.map(|choice| (choice.derived.params, self.attempt(choice))) {
            Some((_, Attempt::Fast(plan))) => Ok(plan),
            tried => self.build_from_ranking(&selector, refused, tried),
        }
    }

    fn attempt(&self, choice: Choice) -> Attempt<D> {
        match self.load(choice) {
            // One that won a search is fast, whatever it spills.
            Ok(plan) if plan.source == Source::Exact || !plan.executable.spills() => Attempt::Fast(plan),
            Ok(plan) => Attempt::Spills(plan),
            Err(error) => Attempt::Failed(error),
        }
    }

    /// The rest of [`build_first`](Self::build_first), for when the best choice has failed. `tried` has its parameters, and what became of it.
    fn build_from_ranking(
        &self,
        selector: &Selector<'_>,
        refused: &[HyperParams],
        mut tried: Option<(HyperParams, Attempt<D>)>,
    ) -> Result<Plan<D>, Error> {
        let mut failure = NotDerivable::Conflict("the driver has refused every kernel").into();
        let mut first_that_spills: Option<Plan<D>> = None;
        for choice in self.rank(selector)? {
            let params = choice.derived.params;
            if refused.contains(&params) {
                continue;
            }
            if first_that_spills.as_ref().is_some_and(|plan| choice.seconds > SPILL_SLOWNESS * plan.predicted_seconds) {
                break;
            }
            let known = tried.take_if(|(other, _)| *other == params);
            match known.map_or_else(|| self.attempt(choice), |(_, attempt)| attempt) {
                Attempt::Fast(plan) => return Ok(plan),
                Attempt::Spills(plan) => {
                    tracing::info!(%params, "it spills registers; trying the next kernel");
                    first_that_spills.get_or_insert(plan);
                }
                Attempt::Failed(Error::Runtime(error)) if error.is_want_of_compiler() => return Err(error.into()),
                Attempt::Failed(error) => {
                    tracing::warn!(%error, %params, "trying the next kernel");
                    failure = error;
                }
            }
        }
        first_that_spills.ok_or(failure)
    }
}
