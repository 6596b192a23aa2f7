use anyhow::Result;
use gemmsmith::{
    Error, Geometry, HyperParams,
    codegen::{Bundle, generate},
    derived::{
        Derived,
        residues::{Moduli, Parts, Pass},
    },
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
    /// Those of a product by residues.
    pub parts: Option<Parts>,
    pub device: String,
    source: Source,
    predicted: f64,
    /// What would run if no parameters were named, best first.
    ranked: Vec<Choice>,
}

/// A selector's choices, best first.
type Rank<'a> = &'a dyn Fn(&Selector<'_>) -> Result<Vec<Choice>, Error>;

impl Arguments {
    /// `restrict` may narrow what the model picks from.
    pub fn choose<D: Driver>(&self, session: &Session, restrict: fn(Selector<'_>) -> Selector<'_>) -> Result<Chosen> {
        let Some(profile) = &session.sample else {
            let engine = session.engine::<D>()?;
            return self.choose_from(&restrict(engine.selector(&self.problem)), &|selector| engine.rank(selector));
        };
        let options = session.options();
        let store = options.open_store()?;
        let limit = options.runtime().workspace_limit.unwrap_or(usize::MAX);
        let selector = restrict(Selector::new(self.problem, profile, options.policy()).within(limit));
        self.choose_from(&selector, &|selector| Ok(gemmsmith::select::rank(selector, &store)?))
    }

    fn choose_from(&self, selector: &Selector<'_>, rank: Rank<'_>) -> Result<Chosen> {
        let ranked = rank(selector);
        let (derived, source, ranked) = match &self.params {
            Some(params) => (selector.derive(params).map_err(Error::from)?, Source::Given, ranked.unwrap_or_default()),
            None => ranked.map(|ranked| (ranked[0].derived.clone(), ranked[0].source, ranked))?,
        };
        let device = selector.profile().name.clone();
        let predicted = selector.estimate(&derived).in_stream;
        let parts =
            selector.parts(&derived, |selector| rank(selector).ok()?.into_iter().next()).map_err(Error::from)?;
        Ok(Chosen { bundle: generate(&derived), parts, device, source, predicted, ranked })
    }
}

/// What a product by residues does, in place of the lines about tiles and their split.
fn residue_lines(derived: &Derived, parts: &Parts) -> Vec<String> {
    let grid = &derived.grid;
    let counts = Moduli::counts(derived.product.element);
    let method = format!(
        "method:      i8 products of residues, modulo {} to {} moduli, if the device proves that accurate for the data",
        counts.start(),
        counts.end()
    );
    let panels = format!(
        "panels:      {} × {} of {} × {}; slices of k: {}",
        grid.tiles[0], grid.tiles[1], grid.block[0], grid.block[1], grid.slices
    );
    let of_residues = parts.products.iter().find(|(shape, _)| shape.pass == Pass::Residues);
    let products = of_residues.map(|(_, kernels)| format!("i8 products: {}", kernels.params));
    let fall_back = parts.fall_back.as_ref().map(|kernels| format!("fall-back:   {}", kernels.params));
    [method, panels].into_iter().chain(products).chain(fall_back).collect()
}

fn tile_lines(derived: &Derived) -> Vec<String> {
    let grid = &derived.grid;
    vec![
        format!(
            "tiles:       {} × {} of {} × {}, in steps of {} along k",
            grid.tiles[0], grid.tiles[1], grid.block[0], grid.block[1], grid.depth
        ),
        format!("split of k:  {} ways; reduction: {:?}", grid.slices, derived.reduction),
    ]
}

pub fn run<D: Driver>(session: &Session, arguments: &Arguments) -> Result<()> {
    let Chosen { bundle, parts, device, source, predicted, ranked } = arguments.choose::<D>(session, |all| all)?;
    let problem = &arguments.problem;
    let derived = &bundle.derived;
    let has_near_entry = ranked.iter().any(|choice| choice.source == Source::Nearest);
    let why = match source {
        Source::Exact => "it was tuned for this problem on this device",
        Source::Nearest => "it was tuned for a similar problem, and the cost model finds nothing clearly better",
        Source::Model if has_near_entry => "the cost model expects it to beat the kernel of the nearest tuning entry",
        Source::Model => "no tuning entry applies, and the cost model ranks it first",
        _ => "it was named with --params",
    };
    let others = ranked.into_iter().filter(|choice| choice.derived.params != derived.params).take(ALTERNATIVES);
    let others: Vec<_> = others
        .map(|choice| format!("{} ({}): {}", duration(choice.seconds), choice.source, choice.derived.params))
        .collect();
    let indented = |text: String| text.replace('\n', "\n             ");
    let lines = [
        format!("problem:     {problem:#}"),
        format!("canonical:   {:#}", problem.canonical()),
        format!("params:      {}", derived.params),
        format!("source:      {source}: {why}"),
        format!("predicted:   {}", duration(predicted)),
        parts.as_ref().map_or_else(|| tile_lines(derived), |parts| residue_lines(derived, parts)).join("\n"),
        format!("memory:      {} bytes local, {} bytes of workspace", derived.local_bytes, derived.workspace.bytes),
        format!("indices:     {} bits", if derived.wide_indices { 64 } else { 32 }),
        format!("derived:     {:?}", derived.kernel),
        format!("kernels:     {}", indented(bundle.to_string())),
        format!("next best:   {}", indented(others.join("\n"))),
    ];
    let mut json = plan_json(&bundle, &device);
    json["problem"] = json!(problem);
    json["name"] = json!(format!("{problem:#}"));
    json["source"] = json!(source.to_string());
    json["predicted_seconds"] = json!(predicted);
    if let Some(fall_back) = parts.and_then(|parts| parts.fall_back) {
        json["fall_back"] = json!(fall_back.params);
    }
    session.print(&json, lines.join("\n"))
}
