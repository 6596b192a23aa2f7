//! Which kernels `bench` and `check` run.

use anyhow::Result;
use gemmsmith::{
    Engine, HyperParams, WarmOptions,
    runtime::driver::Driver,
    select::{Selector, Source},
    tune::CountedProblem,
};
use gemmsmith_workers::compile_all;

use crate::session::worker;

/// Parameters, and where they come from.
pub type Pick = (HyperParams, Source);

/// What to run in place of what a call would.
#[derive(clap::Args, Default)]
pub struct Picks {
    /// Run these parameters; may be repeated
    #[arg(long, value_name = "STR")]
    params: Vec<HyperParams>,
    /// Run the N best kernels of the cost model and the tuning files
    #[arg(long, value_name = "N", conflicts_with = "params")]
    candidates: Option<usize>,
    /// Run each of those in N more ways of splitting k
    #[arg(long, value_name = "N", requires = "candidates", default_value_t = 0, hide_default_value = true)]
    splits: usize,
}

impl Picks {
    /// Compiles the picks of all the problems in parallel. One that cannot run is reported when its turn comes.
    pub fn compile_ahead(
        &self,
        engine: &Engine<impl Driver>,
        problems: &[CountedProblem],
        with_untuned: bool,
    ) -> Result<()> {
        let kernels_of = |problem: &CountedProblem| {
            let geometry = problem.geometry;
            let picks = self.expected(engine, problem).unwrap_or_default().into_iter().map(|(params, _)| params);
            let picks = picks.chain(with_untuned.then(|| untuned(&selector(engine, problem))).flatten());
            picks.filter_map(move |params| engine.derive(&geometry, &params).ok())
        };
        let kernels: Vec<_> = problems.iter().flat_map(kernels_of).collect();
        if kernels.len() > 1 {
            let mut options = WarmOptions::default();
            options.worker = Some(worker()?);
            compile_all(engine.runtime(), &kernels, &options, &mut |_| {})?;
        }
        Ok(())
    }

    pub fn of(&self, engine: &Engine<impl Driver>, problem: &CountedProblem) -> Result<Vec<Pick>> {
        if self.candidates.is_some() || !self.params.is_empty() {
            return self.expected(engine, problem);
        }
        let plan = engine.plan_reading_c(&problem.geometry, problem.reads_c())?;
        Ok(vec![(plan.params(), plan.source())])
    }

    /// The picks, if the engine's first choice builds and does not spill.
    fn expected(&self, engine: &Engine<impl Driver>, problem: &CountedProblem) -> Result<Vec<Pick>> {
        if !self.params.is_empty() {
            return Ok(self.params.iter().map(|&params| (params, Source::Given)).collect());
        }
        let selector = selector(engine, problem);
        let mut picks = Vec::new();
        for choice in engine.rank(&selector)?.into_iter().take(self.candidates.unwrap_or(1)) {
            let others = selector.slicings(&choice.derived.params).into_iter();
            let others = others.filter(|other| other.derived.grid != choice.derived.grid).take(self.splits);
            picks.push((choice.derived.params, choice.source));
            picks.extend(others.map(|other| (other.derived.params, other.source)));
        }
        Ok(picks)
    }
}

/// The cost model for a problem, with its own β.
pub fn selector<'a>(engine: &'a Engine<impl Driver>, problem: &CountedProblem) -> Selector<'a> {
    engine.selector(&problem.geometry).reading_c(problem.reads_c())
}

/// What would run with no tuning file.
pub fn untuned(selector: &Selector<'_>) -> Option<HyperParams> {
    selector.rank(&[]).first().map(|choice| choice.derived.params)
}
