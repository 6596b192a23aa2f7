//! Fits the cost model to the device.

mod survey;
mod trials;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gemmsmith::{
    Engine, Location,
    cache::{DeviceKey, Store},
    geometry::Dialect,
    runtime::driver::Driver,
    select::{Calibration, CublasMath, Table},
};
use gemmsmith_fit::{Case, Regret, Verdicts, fit};
use gemmsmith_peers::Peer;
use serde_json::json;
use survey::Survey;

use crate::{
    exit::bad_input,
    session::Session,
    timings::{TimingsFile, TimingsWriter},
    turns::OutOfTime,
};

/// Fewer problems would teach the model their own accidents.
const LEAST_PROBLEMS: usize = 8;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Time cuBLAS too, which lets `run` serve calls on a GPU that it does not know. The default device is then cuda:0
    #[arg(long, value_name = "PEER", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["cublas"]).map(|_| Peer::Cublas))]
    against: Option<Peer>,
    /// How long to measure
    #[arg(long, default_value = "150s")]
    time: humantime::Duration,
    /// Stop after this many problems, even if there is time left
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(LEAST_PROBLEMS as i64..))]
    most_problems: Option<u32>,
    /// Remove the device's calibration, and measure nothing
    #[arg(long, conflicts_with_all = ["against", "time", "most_problems", "timings"])]
    forget: bool,
    #[command(flatten)]
    timings: TimingsFile,
}

pub fn run<D: Driver>(session: &Session, arguments: &Arguments) -> Result<()> {
    if arguments.against.is_none() {
        return run_on(session, arguments, || session.driver::<D>());
    }
    if session.named_device().is_some() && session.back_end() != Dialect::Cuda {
        return Err(bad_input("--against cublas needs a CUDA device, such as --device cuda:0"));
    }
    run_on(session, arguments, || session.cuda_as_in_stand_in())
}

fn run_on<D: Driver>(session: &Session, arguments: &Arguments, open: impl FnOnce() -> Result<D>) -> Result<()> {
    let store = super::cache::writable(session)?;
    let timings_writer = arguments.timings.open()?;
    // A file that cannot be written is found out before any time is spent.
    store.reload_and_save()?;
    let engine = session.engine_with(open()?, session.options().cache(Location::Nowhere))?;
    let profile = engine.profile();
    let device = DeviceKey::from(profile);
    if arguments.forget {
        store.update(|tunings| tunings.set_calibration(&device, None))?;
        return session.conclude(format_args!("{} has no calibration now", profile.name));
    }
    if arguments.against.is_none() && switches_stand_in_on(&store, &device) {
        session.warn("this replaces a calibration against cuBLAS: add --against cublas to keep `run` serving calls");
    }

    let cases = measure(session, &engine, arguments, &timings_writer)?;
    let all: Vec<_> = cases.iter().collect();
    let timings: Vec<_> = cases.iter().map(|case| &case.timings).collect();
    let mut table = fit(&all, &Calibration::first_guess(profile, &timings));
    let verdicts = if arguments.against.is_some() { add_margins(&mut table, &all) } else { Vec::new() };
    Calibration::note_conditions(&mut table, profile);
    store.update(|tunings| tunings.set_calibration(&device, Some(table.clone())))?;

    let [before, after] = [&Table::new(), &table].map(|table| Regret::of(&all, table));
    let timed: usize = cases.iter().map(|case| case.timings.seconds.len()).sum();
    let mut json = json!({
        "device": profile.name, "problems": cases.len(), "timings": timed, "rates": table["rates"],
        "before": {"mean": before.mean, "worst": before.worst}, "after": {"mean": after.mean, "worst": after.worst},
    });
    let mut lines = vec![format!(
        "{timed} timings of {} problems. On those, the model's choice had {before} of the best speed, and now has {after}.",
        cases.len()
    )];
    for (math, verdicts) in verdicts {
        json["stand_in"][math.name()] = json!(verdicts);
        lines.push(describe(math, verdicts));
    }
    session.print(&json, lines.join("\n"))
}

fn switches_stand_in_on(store: &Store, device: &DeviceKey) -> bool {
    store.calibration(device).is_some_and(|table| table.contains_key(Calibration::MARGINS))
}

fn measure(
    session: &Session,
    engine: &Engine<impl Driver>,
    arguments: &Arguments,
    timings_writer: &TimingsWriter,
) -> Result<Vec<Case>> {
    let time: Duration = arguments.time.into();
    let started = Instant::now();
    let bar = session.progress(time.as_secs() as usize);
    let mut survey = Survey::new(session, engine, arguments.against, started.checked_add(time))?;
    let mut cases = Vec::new();
    while arguments.most_problems.is_none_or(|most| cases.len() < most as usize) {
        let timings = match survey.next_problem() {
            Err(error) if error.is::<OutOfTime>() => break,
            other => other?,
        };
        ensure!(!timings.seconds.is_empty(), "no kernel runs {:#} on this device", timings.problem);
        timings_writer.write(&timings)?;
        bar.set_position(started.elapsed().as_secs());
        bar.set_message(format!("{:#}", timings.problem));
        cases.push(Case::new(timings)?);
    }
    if cases.len() < LEAST_PROBLEMS {
        let time = arguments.time;
        let count = cases.len();
        return Err(bad_input(format!(
            "--time {time} is too short: {count} problems were timed, and a calibration needs {LEAST_PROBLEMS}"
        )));
    }
    Ok(cases)
}

/// Switches the stand-in on for each kind of math in which the timings show a safe margin.
fn add_margins(table: &mut Table, cases: &[&Case]) -> Vec<(CublasMath, Option<Verdicts>)> {
    let judge = |math| {
        let timed_so: Vec<_> = cases.iter().copied().filter(|case| case.timings.cublas_math == math).collect();
        (math, Verdicts::at_safe_margin(&timed_so, table))
    };
    let all = CublasMath::ALL.map(judge);
    for (math, verdicts) in all {
        if let Some(verdicts) = verdicts {
            table.entry(Calibration::MARGINS.into()).or_default().insert(math.name().into(), verdicts.margin);
        }
    }
    all.into()
}

fn describe(math: CublasMath, verdicts: Option<Verdicts>) -> String {
    let calls = if math == CublasMath::Tf32 { "calls that allow TF32" } else { "f32 and c32" };
    match verdicts {
        Some(verdicts) => {
            format!("`run` now serves {calls}. On the timed problems, its speed over cuBLAS is {verdicts}.")
        }
        None => format!("These timings do not show that `run` can safely serve {calls}. A longer --time may."),
    }
}
