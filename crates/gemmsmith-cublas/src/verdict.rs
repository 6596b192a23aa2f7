//! How a problem is served: its plan, and leaner ones for the calls that cannot have that.

use std::sync::OnceLock;

use gemmsmith::{
    Engine, Error, Geometry, Plan,
    cuda::Cuda,
    select::{Choice, Policy},
};

use crate::{floating_point::in_default_environment, margin, refusal::failed};

/// A product by residues takes all the workspace that it may. Its lean plans take the limit over each of these.
const LEAN_DIVISORS: [usize; 2] = [2, 4];

pub struct Verdict {
    plan: Plan<Cuda>,
    /// The policy under which `plan` was chosen, which its lean plans must follow too.
    policy: Policy,
    /// They give the same bits with less workspace, and need no cuBLAS. On data that fail the proof of residues, the bits are
    /// those of another fall-back.
    lean_plans: [OnceLock<Option<Plan<Cuda>>>; LEAN_DIVISORS.len()],
}

impl Verdict {
    pub fn load(engine: &Engine<Cuda>, choice: Choice, policy: &Policy) -> Result<Self, Error> {
        let problem = &choice.derived.geometry;
        let parts = if problem.element().is_double() {
            engine.selector(problem).parts_without_fall_back(&choice.derived)?
        } else {
            engine.parts_of(&choice.derived)?
        };
        Ok(Self {
            plan: engine.load_with_parts(choice, parts)?,
            policy: policy.clone(),
            lean_plans: Default::default(),
        })
    }

    pub fn problem(&self) -> &Geometry {
        &self.plan.executable().derived().geometry
    }

    pub fn is_by_residues(&self) -> bool {
        self.plan.executable().derived().residue_panels().is_some()
    }

    /// Whether its first plan leaves the data that fail the proof to cuBLAS.
    pub fn needs_cublas(&self) -> bool {
        self.is_by_residues() && self.plan.executable().fall_back().is_none()
    }

    /// The plans to try, until one gets its workspace.
    pub fn plans<'a>(
        &'a self,
        engine: &'a Engine<Cuda>,
        is_captured: bool,
        has_cublas: bool,
    ) -> impl Iterator<Item = &'a Plan<Cuda>> {
        let is_too_large = is_captured && self.plan.workspace_bytes() > engine.runtime().graph_workspace_limit();
        let first = (!is_too_large && (has_cublas || !self.needs_cublas())).then_some(&self.plan);
        let count = if self.is_by_residues() { LEAN_DIVISORS.len() } else { 1 };
        let lean = self.lean_plans.iter().zip(LEAN_DIVISORS).take(count).filter_map(move |(plan, divisor)| {
            plan.get_or_init(|| in_default_environment(|| self.lean_plan(engine, divisor))).as_ref()
        });
        first.into_iter().chain(lean)
    }

    fn lean_plan(&self, engine: &Engine<Cuda>, divisor: usize) -> Option<Plan<Cuda>> {
        let selector = engine.selector(self.problem()).under(&self.policy);
        let choice = if self.is_by_residues() {
            let selector = selector.within(engine.runtime().workspace_limit() / divisor);
            selector
                .admit(&self.plan.params())
                .filter(|choice| margin::wins_with_own_fall_back(engine, &selector, choice))?
        } else {
            selector.leanest_like(self.plan.executable().derived())?
        };
        engine.load(choice).map_err(failed).ok()
    }
}
