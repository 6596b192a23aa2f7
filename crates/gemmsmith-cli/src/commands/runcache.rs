use anyhow::Result;
use gemmsmith::cache::Entry;
use gemmsmith::runtime::driver::Driver;

use super::entries::{self, Filter};
use crate::session::Session;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Geometries: a (all), d (DeepBench), s (m = n = k)
    #[arg(short, num_args = 1.., default_value = "d", value_parser = ["a", "d", "s"])]
    geometries: Vec<String>,
    /// The entries' device: a (all), d (the one in use), or part of a name
    #[arg(short, num_args = 1.., default_value = "d", value_parser = entries::part_of_name)]
    devices: Vec<String>,
    /// What to do: b (benchmark), a (accuracy)
    #[arg(short, num_args = 1.., default_value = "b", value_parser = ["b", "a"])]
    what: Vec<String>,
    /// Workspace: 0 (none), + (some), a (either)
    #[arg(short, default_value = "0", value_parser = ["0", "+", "a"])]
    memory: String,
    /// Transposes
    #[arg(short, num_args = 1.., default_value = "a", value_parser = ["a", "NN", "NT", "TN", "TT"])]
    transposes: Vec<String>,
    /// The platform to run on
    #[arg(short = 'P', requires = "device_number", conflicts_with = "device")]
    platform: Option<usize>,
    /// The device of that platform
    #[arg(short = 'D', requires = "platform")]
    device_number: Option<usize>,
}

pub fn run<D: Driver>(session: &Session, arguments: &Arguments) -> Result<()> {
    let has = |values: &[String], wanted: &str| values.iter().any(|value| value == wanted);
    let place =
        arguments.platform.zip(arguments.device_number).map(|(platform, number)| format!("{platform}:{number}"));
    let engine = session.engine_with(D::open(place.as_deref().or(session.named_device()))?, session.options())?;

    let mut filter = Filter::default();
    if !has(&arguments.devices, "a") {
        filter.tuned_on = arguments
            .devices
            .iter()
            .map(|part| if part == "d" { &engine.profile().name } else { part }.clone())
            .collect();
    }
    if !has(&arguments.transposes, "a") {
        filter.transposes.clone_from(&arguments.transposes);
    }
    filter.ws = (arguments.memory != "a").then(|| if arguments.memory == "0" { "none" } else { "some" }.into());
    let passes = filter.test()?;
    let in_deepbench = entries::in_suites(&["deepbench".into()])?;
    let has_geometry = |Entry { geometry, .. }: &Entry| {
        let is_square = geometry.m() == geometry.n() && geometry.n() == geometry.k();
        [("a", true), ("d", in_deepbench(geometry)), ("s", is_square)]
            .iter()
            .any(|&(kind, is)| is && has(&arguments.geometries, kind))
    };
    let selected = entries::select(engine.store(), |entry| passes(entry) && has_geometry(entry))?;
    entries::run(session, &engine, &selected, has(&arguments.what, "b"), has(&arguments.what, "a"))
}
