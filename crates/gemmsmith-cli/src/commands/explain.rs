use anyhow::Result;
use gemmsmith::{
    Error, Geometry, HyperParams,
    codegen::{Bundle, generate},
    runtime::driver::Driver,
    select::{Choice, Selector, Source},
};
use serde_json::json;

use crate::{export::plan_json, row::duration, session::Session};

const ALTERNATIVES: usize = 4;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// MxNxK[:NT][:f64][:batch8], or a MIOpenGEMM geometry string
    problem: Geometry,
    /// Use these parameters
    #[arg(long, value_name = "STR")]
    params: Option<HyperParams>,
}

/// The kernels that would run, not yet compiled.
pub struct Chosen {
    pub bundle: Bundle,
    pub device: String,
    source: Source,
    predicted: f64,
    /// What would run if no parameters were named, best first.
    ranked: Vec<Choice>,
}

impl Arguments {
    pub fn choose<D: Driver>(&self, session: &Session) -> Result<Chosen> {
        let Some(profile) = &session.sample else {
            let engine = session.engine::<D>()?;
            return self.choose_from(&engine.selector(&self.problem), engine.choices(&self.problem));
        };
        let options = session.options();
        let limit = options.runtime().workspace_limit.unwrap_or(usize::MAX);
        let selector = Selector::new(self.problem, profile, options.policy()).within(limit);
        self.choose_from(&selector, gemmsmith::select::rank(&selector, &options.open_store()?).map_err(Error::from))
    }

    fn choose_from(&self, selector: &Selector<'_>, ranked: Result<Vec<Choice>, Error>) -> Result<Chosen> {
        let (derived, source, ranked) = match &self.params {
            Some(params) => (selector.derive(params).map_err(Error::from)?, Source::Given, ranked.unwrap_or_default()),
            None => ranked.map(|ranked| (ranked[0].derived.clone(), ranked[0].source, ranked))?,
        };
        let device = selector.profile().name.clone();
        let predicted = selector.estimate(&derived).in_stream;
        Ok(Chosen { bundle: generate(&derived), device, source, predicted, ranked })
    }
}

pub fn run<D: Driver>(session: &Session, arguments: &Arguments) -> Result<()> {
    let Chosen { bundle, device, source, predicted, ranked } = arguments.choose::<D>(session)?;
    let problem = &arguments.problem;
    let derived = &bundle.derived;
    let grid = &bundle.derived.grid;
    let why = match source {
        Source::Exact => "it was tuned for this problem on this device",
        Source::Nearest => "it was tuned for a similar problem, and the cost model finds nothing clearly better",
        Source::Model => "no tuning entry applies, and the cost model ranks it first",
        _ => "it was named with --params",
    };
    let others = ranked.into_iter().filter(|choice| choice.derived.params != derived.params).take(ALTERNATIVES);
    let others: Vec<_> = others
        .map(|choice| format!("{} ({}): {}", duration(choice.seconds), choice.source, choice.derived.params))
        .collect();
    let indented = |text: String| text.replace('\n', "\n             ");
    let lines = [
        format!("problem:     {problem}"),
        format!("canonical:   {}", problem.canonical()),
        format!("params:      {}", derived.params),
        format!("source:      {source}: {why}"),
        format!("predicted:   {}", duration(predicted)),
        format!(
            "tiles:       {} × {} of {} × {}, in steps of {} along k",
            grid.tiles[0], grid.tiles[1], grid.block[0], grid.block[1], grid.depth
        ),
        format!("split of k:  {} ways; reduction: {:?}", grid.slices, derived.reduction),
        format!("memory:      {} bytes local, {} bytes of workspace", derived.local_bytes, derived.workspace.bytes),
        format!("indices:     {} bits", if derived.wide_indices { 64 } else { 32 }),
        format!("derived:     {:?}", derived.kernel),
        format!("kernels:     {}", indented(bundle.to_string())),
        format!("next best:   {}", indented(others.join("\n"))),
    ];
    let mut json = plan_json(&bundle, &device);
    json["problem"] = json!(problem);
    json["source"] = json!(source.to_string());
    json["predicted_seconds"] = json!(predicted);
    session.print(&json, lines.join("\n"))
}
