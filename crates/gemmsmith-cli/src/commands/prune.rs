//! Drops entries from the user's tuning file.

use std::time::Duration;

use anyhow::{Result, bail};
use gemmsmith::{
    Constraints,
    cache::{DeviceKey, Entry, Store, Tunings},
    runtime::driver::Driver,
    select::Source,
};
use serde_json::json;

use super::{entries::Filter, merge::Incoming};
use crate::{
    exit::bad_input,
    measure::{Bench, problem_of},
    picks::Picks,
    session::Session,
};

/// A smaller gain over the model's choice is within the noise of a timing.
const LEAST_GAIN: f64 = 1.02;
const ROUNDS: usize = 9;
const RUN_TIME: Duration = Duration::from_millis(5);

/// Which entries to drop.
#[derive(clap::Args)]
pub struct Criteria {
    #[command(flatten)]
    filter: Filter,
    /// Drop the entries that this version does not understand, of all devices or of those that --tuned-on names
    #[arg(long)]
    unknown: bool,
    /// Time the entries of the device and the accuracy in use, and drop only those that gain under 2% on the cost model
    #[arg(long, conflicts_with_all = ["unknown", "files"])]
    no_gain: bool,
    /// Time them all with the larger input read from memory in every call, and not only those that were tuned so
    #[arg(long, requires = "no_gain")]
    cold: bool,
}

pub fn run<D: Driver>(session: &Session, store: &Store, others: &Incoming, criteria: &Criteria) -> Result<()> {
    let Criteria { filter, unknown, no_gain, cold } = criteria;
    if filter.is_empty() && !unknown && !no_gain {
        return Err(bad_input(
            "say which entries to drop, with --tuned-on, --suite, --transposes, --type, --ws, --unknown or --no-gain",
        ));
    }
    let passes = filter.test()?;
    let without_gain = no_gain.then(|| without_gain::<D>(session, store, &passes, *cold)).transpose()?;
    let drops = |entry: &Entry| match &without_gain {
        Some(entries) => entries.contains(entry),
        None => !unknown && passes(entry),
    };
    // Only its device is known of an entry that cannot be read, so no other filter takes it.
    let takes_unknown = *unknown || (filter.names_only_devices() && !no_gain);

    let mut dropped = 0;
    let mut kept = 0;
    store.update(|tunings| {
        let count = |tunings: &Tunings| tunings.entries().len() + tunings.unknown().len();
        others.add_to(session, tunings);
        let before = count(tunings);
        tunings.retain(|entry| !drops(entry));
        let unknown = tunings.unknown().to_vec().into_iter();
        tunings.set_unknown(unknown.filter(|entry| !(takes_unknown && filter.takes_device(&entry.device))));
        dropped = before - count(tunings);
        kept = count(tunings);
    })?;
    session.print(
        &json!({"dropped": dropped, "entries": kept}),
        format_args!("dropped {dropped} entries, and kept {kept}"),
    )
}

/// The entries that pass, and that are no faster than the cost model's choice when the two take turns. Each is
/// timed as it was tuned: cold or warm, and with a β or without.
fn without_gain<D: Driver>(
    session: &Session,
    store: &Store,
    passes: impl Fn(&Entry) -> bool,
    cold: bool,
) -> Result<Vec<Entry>> {
    let engine = session.engine::<D>()?;
    let device = DeviceKey::from(engine.profile());
    let is_comparable = |entry: &Entry| {
        entry.is_for(&device)
            && entry.accuracy == session.settings.accuracy
            && entry.constraints == Constraints::default()
            // The stand-in for cuBLAS goes by this ratio, whichever kernel it is of.
            && entry.over_cublas.is_none()
    };
    let mut entries = store.user().entries().to_vec();
    entries.retain(|entry| is_comparable(entry) && passes(entry));
    let problems: Vec<_> = entries.iter().map(|entry| problem_of(session, entry).0).collect();
    Picks::default().compile_ahead(&engine, &problems, true)?;

    let mut bench = Bench::new(session, &engine, &[])?;
    bench.untuned = true;
    bench.tolerates_spread = true;
    bench.turns.run_time = RUN_TIME;
    bench.turns.rounds = ROUNDS;
    let mut gain_of = |entry: &Entry| {
        bench.cold = cold || entry.cold;
        let (problem, params) = problem_of(session, entry);
        let row = bench.run_counted(&problem, &[(params, Source::Exact)])?.swap_remove(0);
        if let Some(failure) = row.failure {
            bail!("{failure}");
        }
        Ok(row.untuned_seconds.zip(row.seconds).map_or(f64::INFINITY, |(untuned, tuned)| untuned / tuned))
    };
    let bar = session.progress(entries.len());
    entries.retain(|entry| {
        bar.inc(1);
        let warn = |error: &_| session.warn(format_args!("{:#} is kept, untimed: {error:#}", entry.as_stated().0));
        gain_of(entry).inspect_err(warn).is_ok_and(|gain| gain < LEAST_GAIN)
    });
    Ok(entries)
}
