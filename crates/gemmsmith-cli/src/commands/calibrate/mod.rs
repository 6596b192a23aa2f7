//! Fits the cost model to the device.

mod survey;

use std::time::Instant;

use anyhow::{Result, ensure};
use gemmsmith::{
    Location,
    cache::DeviceKey,
    runtime::driver::Driver,
    select::{Calibration, Table},
};
use gemmsmith_fit::{Case, Regret, fit};
use serde_json::json;
use survey::Survey;

use crate::{exit::bad_input, session::Session, timings::TimingsFile, turns::OutOfTime};

/// Fewer problems would teach the model their own accidents.
const LEAST_PROBLEMS: usize = 8;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// How long to measure
    #[arg(long, default_value = "3m")]
    time: humantime::Duration,
    /// Stop after this many problems, even if there is time left
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(LEAST_PROBLEMS as i64..))]
    most_problems: Option<u32>,
    /// Remove the device's calibration, and measure nothing
    #[arg(long, conflicts_with_all = ["time", "most_problems", "timings"])]
    forget: bool,
    #[command(flatten)]
    timings: TimingsFile,
}

pub fn run<D: Driver>(session: &Session, arguments: &Arguments) -> Result<()> {
    let store = super::cache::writable(session)?;
    let recorder = arguments.timings.open()?;
    // A file that cannot be written is found out before any time is spent.
    store.reload_and_save()?;
    let engine = session.engine_with(session.driver::<D>()?, session.options().cache(Location::Nowhere))?;
    let profile = engine.profile();
    let started = Instant::now();
    let device = DeviceKey::from(profile);
    if arguments.forget {
        store.update(|tunings| tunings.set_calibration(&device, None))?;
        return session.conclude(format_args!("{} has no calibration now", profile.name));
    }

    let mut survey = Survey::new(session, &engine, started.checked_add(*arguments.time))?;
    let mut cases = Vec::new();
    let bar = session.progress(arguments.time.as_secs() as usize);
    while arguments.most_problems.is_none_or(|most| cases.len() < most as usize) {
        let timings = match survey.next_problem() {
            Err(error) if error.is::<OutOfTime>() => break,
            other => other?,
        };
        ensure!(!timings.seconds.is_empty(), "no kernel runs {:#} on this device", timings.problem);
        recorder.write(&timings)?;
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
    bar.set_message("fitting");

    let all: Vec<_> = cases.iter().collect();
    let timings: Vec<_> = cases.iter().map(|case| &case.timings).collect();
    let table = fit(&all, &Calibration::first_guess(profile, &timings));
    store.update(|tunings| tunings.set_calibration(&device, Some(table.clone())))?;
    drop(bar);

    let [before, after] = [&Table::new(), &table].map(|table| Regret::of(&all, table));
    let timed: usize = cases.iter().map(|case| case.timings.seconds.len()).sum();
    let json = json!({
        "device": profile.name, "problems": cases.len(), "timings": timed, "rates": table["rates"],
        "before": {"mean": before.mean, "worst": before.worst}, "after": {"mean": after.mean, "worst": after.worst},
    });
    let text = format!(
        "{timed} timings of {} problems. On those, the model's choice had {before} of the best speed, and now has {after}.",
        cases.len()
    );
    session.print(&json, text)
}
