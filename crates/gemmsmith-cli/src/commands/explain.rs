use anyhow::Result;
use gemmsmith::{
    Engine, Geometry, HyperParams,
    codegen::{Bundle, generate},
    runtime::driver::Driver,
    select::Source,
};
use serde_json::json;

use crate::{backend::Backend, export::plan_json, row::duration, session::Session};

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

impl Arguments {
    /// The kernels that would run, without compiling them.
    pub fn bundle(&self, engine: &Engine<impl Driver>) -> Result<(Bundle, Source)> {
        Ok(match &self.params {
            Some(params) => {
                (generate(&engine.derive(&self.problem, params).map_err(gemmsmith::Error::from)?), Source::Given)
            }
            None => engine.choices(&self.problem).map(|choices| (generate(&choices[0].derived), choices[0].source))?,
        })
    }
}

pub fn run<D: Backend>(session: &Session, arguments: &Arguments) -> Result<()> {
    let (engine, problem) = (session.engine::<D>()?, &arguments.problem);
    let (bundle, source) = arguments.bundle(&engine)?;
    let (derived, grid, predicted) =
        (&bundle.derived, &bundle.derived.grid, engine.selector(problem).predict(&bundle.derived));
    let why = match source {
        Source::Exact => "it was tuned for this problem on this device",
        Source::Nearest => "it was tuned for a similar problem, and the cost model finds nothing clearly better",
        Source::Model => "no tuning entry applies, and the cost model ranks it first",
        _ => "it was named with --params",
    };
    let others = engine
        .choices(problem)
        .unwrap_or_default()
        .into_iter()
        .filter(|choice| choice.derived.params != derived.params)
        .take(ALTERNATIVES);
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
    let mut json = plan_json(&bundle, &engine.profile().name);
    (json["problem"], json["source"], json["predicted_seconds"]) =
        (json!(problem), json!(source.to_string()), json!(predicted));
    session.print(&json, lines.join("\n"))
}
