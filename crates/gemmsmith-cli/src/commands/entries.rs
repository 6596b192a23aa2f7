//! Picks tuning entries, and runs them.

use std::time::Duration;

use anyhow::{Result, bail};
use gemmsmith::{
    Element, Engine, Geometry,
    cache::{DeviceKey, Entry, Store},
    geometry::suites,
    runtime::driver::Driver,
    select::Source,
    verify::Data,
};

use crate::{
    measure::{Bench, check, problem_of},
    row::{self, Row},
    session::Session,
    summary::summary,
};

/// Which entries to take. Each filter that is given must pass, by any of its values.
#[derive(clap::Args, Default)]
pub struct Filter {
    /// Only the problems of these suites
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    suite: Vec<String>,
    /// Only entries of devices with this in their name
    #[arg(long, value_name = "TEXT", value_parser = part_of_name)]
    pub tuned_on: Vec<String>,
    /// Only these transposes
    #[arg(long, value_delimiter = ',', value_parser = ["NN", "NT", "TN", "TT"], ignore_case = true)]
    pub transposes: Vec<String>,
    /// Only these types
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    elements: Vec<Element>,
    /// Only entries that were tuned with no workspace, or with some
    #[arg(long, value_parser = ["none", "some"])]
    pub ws: Option<String>,
}

/// Parses text to look for in devices' names. Blank text is refused: a shell passes it for a variable that is not set, and
/// it would match nearly every device.
pub fn part_of_name(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("an empty name would match every device") } else { Ok(text.into()) }
}

/// Whether a problem has the sizes and transposes of one in a suite.
pub fn in_suites(names: &[String]) -> Result<impl Fn(&Geometry) -> bool + use<>> {
    let shape = |problem: &Geometry| (problem.m(), problem.n(), problem.k(), problem.transposes());
    let mut shapes = std::collections::HashSet::new();
    for name in names {
        shapes.extend(suites::named(name)?.iter().map(shape));
    }
    Ok(move |problem: &Geometry| shapes.contains(&shape(problem)))
}

fn any<T>(values: &[T], passes: impl Fn(&T) -> bool) -> bool {
    values.is_empty() || values.iter().any(passes)
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.tuned_on.is_empty() && self.names_only_devices()
    }

    pub fn names_only_devices(&self) -> bool {
        self.suite.is_empty() && self.transposes.is_empty() && self.elements.is_empty() && self.ws.is_none()
    }

    pub fn takes_device(&self, device: &DeviceKey) -> bool {
        any(&self.tuned_on, |part| device.name.to_lowercase().contains(&part.to_lowercase()))
    }

    pub fn test(&self) -> Result<impl Fn(&Entry) -> bool> {
        let in_suite = in_suites(&self.suite)?;
        Ok(move |entry: &Entry| {
            (self.suite.is_empty() || in_suite(&entry.geometry))
                && self.takes_device(&entry.device)
                && any(&self.transposes, |transposes| transposes.eq_ignore_ascii_case(entry.geometry.transposes()))
                && any(&self.elements, |&element| entry.geometry.signature().elements().contains(&element))
                && any(self.ws.as_slice(), |ws| (ws == "none") == (entry.geometry.workspace() == Some(0)))
        })
    }
}

/// The entries of all layers that pass; an error, which lists the devices that there are, if none does.
pub fn select(store: &Store, passes: impl Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
    let layers = store.layers();
    let all = || layers.iter().flat_map(|layer| layer.entries());
    let entries: Vec<_> = all().filter(|entry| passes(entry)).cloned().collect();
    if entries.is_empty() {
        let devices: std::collections::BTreeSet<_> = all().map(|entry| &*entry.device.name).collect();
        bail!("no entry passes the filters; the cache has entries for {devices:?}");
    }
    Ok(entries)
}

/// Times the entries, verifies them, or both, on the engine's device whichever they were tuned on. Each is timed
/// as it was tuned: cold or warm, and with a β or without.
pub fn run(
    session: &Session,
    engine: &Engine<impl Driver>,
    entries: &[Entry],
    times: bool,
    verifies: bool,
) -> Result<()> {
    let mut bench = Bench::new(session, engine, &[])?;
    // MIOpenGEMM's limit: five runs, or 0.08 s.
    bench.turns.run_time = Duration::from_millis(80) / bench.turns.rounds as u32;
    let run = |entry: &Entry| {
        let (problem, params) = problem_of(session, entry);
        let pick = (params, if entry.device == engine.profile().into() { Source::Exact } else { Source::Given });
        let checked = verifies.then(|| check(session, engine, &problem, pick, Data::Random));
        if !times || checked.as_ref().is_some_and(|row| row.failure.is_some()) {
            return Ok(checked.into_iter().collect());
        }
        bench.cold = entry.cold;
        let mut rows = bench.run_counted(&problem, &[pick])?;
        rows.iter_mut().for_each(|row| row.ok = row.ok.or(verifies.then_some(true)));
        Ok(rows)
    };
    let rows = super::each(session, entries, |entry| Row::new(engine, &entry.as_stated().0, None), run)?;
    summary(&rows).map_or(Ok(()), |summary| session.conclude(summary))?;
    row::verdict(&rows)
}
