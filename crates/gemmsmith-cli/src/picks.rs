//! Which kernels `bench` and `check` run.

use anyhow::Result;
use gemmsmith::{Engine, Geometry, HyperParams, WarmOptions, runtime::driver::Driver, select::Source};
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
    pub fn compile_ahead(&self, engine: &Engine<impl Driver>, problems: &[Geometry], with_untuned: bool) -> Result<()> {
        let kernels_of = |problem| {
            let picks = self.expected(engine, problem).unwrap_or_default().into_iter().map(|(params, _)| params);
            let picks = picks.chain(with_untuned.then(|| untuned(engine, problem)).flatten());
            picks.filter_map(move |params| engine.derive(problem, &params).ok())
        };
        let kernels: Vec<_> = problems.iter().flat_map(kernels_of).collect();
        if kernels.len() > 1 {
            let mut options = WarmOptions::default();
            options.worker = Some(worker()?);
            compile_all(engine.runtime(), &kernels, &options, &mut |_| {})?;
        }
        Ok(())
    }

    pub fn of(&self, engine: &Engine<impl Driver>, problem: &Geometry) -> Result<Vec<Pick>> {
        if self.candidates.is_some() || !self.params.is_empty() {
            return self.expected(engine, problem);
        }
        Ok(vec![engine.plan(problem).map(|plan| (plan.params(), plan.source()))?])
    }

    /// The picks, if the engine's first choice builds and does not spill.
    fn expected(&self, engine: &Engine<impl Driver>, problem: &Geometry) -> Result<Vec<Pick>> {
        if !self.params.is_empty() {
            return Ok(self.params.iter().map(|&params| (params, Source::Given)).collect());
        }
        let selector = engine.selector(problem);
        let mut picks = Vec::new();
        for choice in engine.choices(problem)?.into_iter().take(self.candidates.unwrap_or(1)) {
            let others = selector.slicings(&choice.derived.params).into_iter();
            let others = others.filter(|other| other.derived.grid != choice.derived.grid).take(self.splits);
            picks.push((choice.derived.params, choice.source));
            picks.extend(others.map(|other| (other.derived.params, other.source)));
        }
        Ok(picks)
    }
}

/// What would run with no tuning file.
pub fn untuned(engine: &Engine<impl Driver>, problem: &Geometry) -> Option<HyperParams> {
    engine.selector(problem).rank(&[]).first().map(|choice| choice.derived.params)
}
