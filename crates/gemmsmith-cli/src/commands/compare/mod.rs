//! Compares two saved runs.

mod saved_run;

use std::{
    collections::{HashMap, HashSet},
    fmt,
    path::PathBuf,
};

use anyhow::Result;
use serde::Serialize;

use self::saved_run::{Key, Saved};
use crate::{
    cells::{Cells, inert, optional},
    exit::bad_input,
    row::{duration, plus_or_minus},
    session::Session,
    summary::geometric_mean,
    totals::count_of,
};

/// Two runs differ by more than the timings within one, so a difference must pass this many of their combined spreads.
const SPREADS: f64 = 3.0;
/// Where operands lie in memory moves even a steady time by this much.
const LEAST_NOISE: f64 = 0.03;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The saved output of bench or tune, with --csv or --json
    before: PathBuf,
    /// The same, of the run to compare with it
    after: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(into = "&str")]
enum Change {
    Faster,
    Slower,
    WithinNoise,
    /// A time is of a single timing.
    NoSpread,
}

impl From<Change> for &str {
    fn from(verdict: Change) -> Self {
        match verdict {
            Change::Faster => "faster",
            Change::Slower => "slower",
            Change::WithinNoise => "within the noise",
            Change::NoSpread => "no spread to judge by",
        }
    }
}

/// One problem's times in the two runs.
#[derive(Serialize)]
struct Difference {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    routine: Option<String>,
    reads_c: bool,
    calls: u64,
    before_seconds: f64,
    after_seconds: f64,
    /// The speed after over the speed before.
    ratio: f64,
    /// The share by which the ratio may differ from 1 by chance.
    noise: Option<f64>,
    verdict: Change,
    /// Whether both runs had the same parameters, so that any difference is not due to tuning.
    same_params: bool,
}

impl Difference {
    fn between(before: &Saved, after: &Saved) -> Self {
        let ratio = before.timing.seconds / after.timing.seconds;
        let spreads = before.timing.spread.zip(after.timing.spread);
        let noise = spreads.map(|(one, other)| (SPREADS * one.hypot(other)).max(LEAST_NOISE) + drift(before, after));
        let verdict = match noise {
            None => Change::NoSpread,
            Some(noise) if ratio > 1.0 + noise => Change::Faster,
            Some(noise) if 1.0 / ratio > 1.0 + noise => Change::Slower,
            Some(_) => Change::WithinNoise,
        };
        Self {
            name: format!("{:#}", after.key.problem),
            routine: after.key.routine.clone(),
            reads_c: after.key.reads_c,
            calls: after.calls,
            before_seconds: before.timing.seconds,
            after_seconds: after.timing.seconds,
            ratio,
            noise,
            verdict,
            same_params: before.params.is_some() && before.params == after.params,
        }
    }
}

/// The share by which the machine's own speed has changed between the runs, as far as their peers show it.
fn drift(before: &Saved, after: &Saved) -> f64 {
    let change = |(peer, &earlier): (&String, &f64)| {
        let later = *after.peers.get(peer)?;
        Some(earlier.max(later) / earlier.min(later) - 1.0)
    };
    before.peers.iter().filter_map(change).fold(0.0, f64::max)
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = [self.routine.as_deref(), Some(&self.name), self.reads_c.then_some("(beta ≠ 0)")];
        let label = words.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let [before, after] = [self.before_seconds, self.after_seconds].map(duration);
        let ratio = format!("{:.2}×{}", self.ratio, plus_or_minus(self.noise));
        let verdict = <&str>::from(self.verdict);
        let is_change = matches!(self.verdict, Change::Faster | Change::Slower);
        let caveat = if is_change && self.same_params { ", with the same parameters" } else { "" };
        write!(formatter, "{label:<28} {before:>9} → {after:>9}  {ratio:<11}  {verdict}{caveat}")
    }
}

impl Cells for Difference {
    fn cells(&self) -> Vec<(String, String)> {
        let cells = [
            ("problem", self.name.clone()),
            ("routine", optional(self.routine.as_deref().map(inert))),
            ("reads_c", self.reads_c.to_string()),
            ("calls", self.calls.to_string()),
            ("before_seconds", self.before_seconds.to_string()),
            ("after_seconds", self.after_seconds.to_string()),
            ("ratio", self.ratio.to_string()),
            ("noise", optional(self.noise)),
            ("verdict", <&str>::from(self.verdict).into()),
            ("same_params", self.same_params.to_string()),
        ];
        cells.map(|(heading, cell)| (heading.into(), cell)).into()
    }
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<()> {
    let read = |path| saved_run::read(path).map(first_of_each).map_err(bad_input);
    let before = read(&arguments.before)?;
    let after = read(&arguments.after)?;
    let earlier: HashMap<&Key, _> = before.iter().map(|saved| (&saved.key, saved)).collect();
    let differences: Vec<_> =
        after.iter().filter_map(|saved| Some(Difference::between(earlier.get(&saved.key)?, saved))).collect();
    if differences.is_empty() {
        return Err(bad_input("the two runs have no problem in common"));
    }
    if before[0].device != after[0].device {
        session
            .warn(format_args!("the runs are of different devices: {:?} and {:?}", before[0].device, after[0].device));
    }
    for (path, run) in [(&arguments.before, &before), (&arguments.after, &after)] {
        if run.iter().any(|saved| saved.is_stored) {
            session.warn(format_args!("{} has stored times, which that run did not measure", path.display()));
        }
        if run.len() > differences.len() {
            let alone = count_of(run.len() - differences.len(), "problem");
            session.warn(format_args!("only {} has a time for {alone}", path.display()));
        }
    }
    differences.iter().try_for_each(|difference| session.print_row(difference))?;
    session.conclude(conclusion(&differences))
}

/// Of several kernels for one problem, a program would run the first.
fn first_of_each(mut run: Vec<Saved>) -> Vec<Saved> {
    let mut seen = HashSet::new();
    run.retain(|saved| seen.insert(saved.key.clone()));
    run
}

fn conclusion(differences: &[Difference]) -> String {
    let counts = [Change::Faster, Change::Slower, Change::WithinNoise, Change::NoSpread].map(|verdict| {
        let count = differences.iter().filter(|difference| difference.verdict == verdict).count();
        (count > 0).then(|| format!("{}: {count}", <&str>::from(verdict)))
    });
    let counts = counts.into_iter().flatten().collect::<Vec<_>>().join("; ");
    let mean = geometric_mean(differences.iter().map(|difference| difference.ratio)).unwrap_or(1.0);
    let total = |seconds: fn(&Difference) -> f64| {
        duration(differences.iter().map(|difference| seconds(difference) * difference.calls as f64).sum())
    };
    let before = total(|difference| difference.before_seconds);
    let after = total(|difference| difference.after_seconds);
    format!("{counts}\ngeometric mean: {mean:.3}× as fast; total time, weighted by calls: {before} → {after}")
}
