//! One line of results.

use std::{collections::BTreeMap, fmt};

use gemmsmith::{
    Accuracy, Complex, Engine, Geometry, HyperParams,
    geometry::{DeviceProfile, routine::Variant},
    runtime::driver::Driver,
    select::{Roofline, Source},
    tune::CountedProblem,
};
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Measurement {
    pub seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread: Option<f64>,
    /// The relative error; `None` for a peer whose result is wrong.
    pub error: Option<f64>,
}

/// How the search behind a row went.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    pub seconds: f64,
    /// The part of those that went to compiling.
    pub compile_seconds: f64,
    /// When the row's kernel was first timed.
    pub found_after: f64,
}

/// The fields of `--json`. Those that a subcommand does not measure are left out.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub name: String,
    pub problem: Geometry,
    pub calls: u64,
    #[serde(serialize_with = "serialize_factor")]
    pub beta: Complex<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub routine: Option<String>,
    pub device: String,
    pub params: Option<HyperParams>,
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gflops: Option<f64>,
    pub error: Option<f64>,
    pub peers: BTreeMap<String, Measurement>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub kernels: BTreeMap<&'static str, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untuned_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untuned_spread: Option<f64>,
    /// Whether the untuned kernel is this one, and was therefore not timed again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub same_as_untuned: bool,
    /// Whether the times come from the tuning file, and not from this run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stored: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluations: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ok: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    #[serde(skip)]
    pub search: Option<Search>,
    #[serde(skip)]
    pub roofline: Roofline,
    #[serde(skip)]
    pub flops: f64,
}

impl Row {
    pub fn new(engine: &Engine<impl Driver>, problem: &Geometry, choice: Option<(HyperParams, Source)>) -> Self {
        Self {
            params: choice.map(|(params, _)| params),
            source: choice.map(|(_, source)| source.to_string()),
            ..Self::blank(problem, engine.profile(), engine.policy().accuracy)
        }
    }

    pub fn blank(problem: &Geometry, profile: &DeviceProfile, accuracy: Accuracy) -> Self {
        Self {
            name: format!("{problem:#}"),
            problem: *problem,
            calls: 1,
            beta: Complex::ZERO,
            routine: None,
            device: profile.name.clone(),
            params: None,
            source: None,
            seconds: None,
            spread: None,
            gflops: None,
            error: None,
            peers: BTreeMap::new(),
            kernels: BTreeMap::new(),
            untuned_seconds: None,
            untuned_spread: None,
            same_as_untuned: false,
            stored: false,
            evaluations: None,
            skipped: None,
            ok: None,
            failure: None,
            search: None,
            roofline: Roofline::new(problem, profile, accuracy),
            flops: problem.flops(),
        }
    }

    /// The same row, with the calls and the β of a list's problem.
    pub fn counted_as(self, problem: &CountedProblem) -> Self {
        Self { calls: problem.calls, beta: problem.beta, ..self }
    }

    /// The row of a routine that is nearest to this product, but may do only part of its work.
    pub fn of_routine(self, variant: Variant, flops: f64) -> Self {
        Self { routine: Some(variant.to_string()), flops, ..self }
    }

    /// What was run.
    pub fn label(&self) -> String {
        self.with_routine(self.name.clone())
    }

    /// What it has in common with the rows that it may be averaged with.
    pub fn kind(&self) -> String {
        self.with_routine(self.problem.signature().types())
    }

    fn with_routine(&self, text: String) -> String {
        self.routine.as_ref().map_or(text.clone(), |routine| format!("{routine} {text}"))
    }

    pub fn timed(self, seconds: Option<f64>, error: Option<f64>) -> Self {
        Self { seconds, gflops: seconds.map(|seconds| self.flops / seconds / 1e9), error, ..self }
    }

    /// Replaces all of its times with those of another row, so that every ratio is of times from the same turns.
    pub fn take_times_of(&mut self, other: Self) {
        self.seconds = other.seconds;
        self.spread = other.spread;
        self.gflops = other.gflops;
        self.peers = other.peers;
        self.untuned_seconds = other.untuned_seconds;
        self.untuned_spread = other.untuned_spread;
        self.same_as_untuned = other.same_as_untuned;
        self.stored = other.stored;
    }

    pub fn failed(self, reason: impl fmt::Display) -> Self {
        Self { ok: Some(false), failure: Some(format!("{reason:#}")), ..self }
    }

    /// Our speed over a rival's.
    pub fn over(&self, rival: &str) -> Option<f64> {
        Some(self.rivals().find(|&(name, _)| name == rival)?.1 / self.seconds?)
    }

    /// The spread of each of its times, with whose it is.
    pub fn spreads(&self) -> impl Iterator<Item = (&str, f64)> {
        let untuned = self.untuned_spread.filter(|_| !self.same_as_untuned);
        let peers = self.peers.iter().map(|(name, peer)| (name.as_str(), peer.spread));
        let all = [("gemmsmith", self.spread), ("the untuned kernel", untuned)].into_iter().chain(peers);
        all.filter_map(|(name, spread)| Some((name, spread?)))
    }

    /// The time of everything that this row is compared with.
    pub fn rivals(&self) -> impl Iterator<Item = (&str, f64)> {
        let untuned = self.untuned_seconds.map(|seconds| ("untuned", seconds));
        untuned.into_iter().chain(self.peers.iter().map(|(name, peer)| (name.as_str(), peer.seconds)))
    }
}

/// Seconds in the unit that suits them.
pub fn duration(seconds: f64) -> String {
    format!("{:.2?}", std::time::Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

/// A spread as it follows a time.
pub fn plus_or_minus(spread: Option<f64>) -> String {
    let percent = spread.map(|spread| 100.0 * spread);
    percent.map(|percent| format!(" ±{percent:.*}%", usize::from(percent < 1.0))).unwrap_or_default()
}

/// A factor as `--beta` takes it.
pub fn factor_text(factor: Complex<f64>) -> String {
    if factor.im == 0.0 { factor.re.to_string() } else { factor.to_string() }
}

fn serialize_factor<S: Serializer>(factor: &Complex<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    if factor.im == 0.0 { serializer.serialize_f64(factor.re) } else { serializer.collect_str(factor) }
}

impl fmt::Display for Row {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:<28}", self.label())?;
        if let (Some(seconds), Some(gflops)) = (self.seconds, self.gflops) {
            write!(formatter, " {:>9}{} {gflops:>9.1} GFLOP/s", duration(seconds), plus_or_minus(self.spread))?;
        }
        if self.stored {
            write!(formatter, "  (stored times)")?;
        }
        if self.beta != Complex::ZERO {
            write!(formatter, "  beta {}", factor_text(self.beta))?;
        }
        match (&self.failure, self.ok) {
            (Some(failure), _) => write!(formatter, "  FAILED: {failure}")?,
            (None, Some(true)) => write!(formatter, "  ok")?,
            _ => {}
        }
        self.error.map_or(Ok(()), |error| write!(formatter, "  error {error:.1e}"))?;
        for (name, seconds) in self.rivals() {
            let peer = self.peers.get(name);
            if peer.is_none() && self.same_as_untuned {
                write!(formatter, "  same kernel as untuned")?;
                continue;
            }
            let spread = plus_or_minus(peer.map_or(self.untuned_spread, |peer| peer.spread));
            let error =
                peer.map(|peer| peer.error.map_or(", wrong result".into(), |error| format!(", error {error:.1e}")));
            let ratio = self.over(name).unwrap_or(f64::NAN);
            let time = duration(seconds);
            write!(formatter, "  {ratio:.2}× {name} ({time}{spread}{})", error.unwrap_or_default())?;
        }
        self.evaluations
            .filter(|_| self.search.is_some())
            .map_or(Ok(()), |count| write!(formatter, "  {count} candidates"))?;
        self.skipped.filter(|&count| count > 0).map_or(Ok(()), |count| write!(formatter, ", {count} skipped"))?;
        if let (Some(params), Some(source)) = (&self.params, &self.source) {
            write!(formatter, "\n    {source}: {params}")?;
        }
        self.kernels.iter().try_for_each(|(name, &seconds)| write!(formatter, "\n    {name}: {}", duration(seconds)))
    }
}

/// Words to follow anything that sums rows up, if some of their times were not measured in this run.
pub fn caveat_of_stored<'a>(rows: impl Iterator<Item = &'a Row>) -> String {
    let stored = rows.filter(|row| row.stored).count();
    if stored > 0 { format!(", with stored times for {stored}") } else { String::new() }
}

/// Fails if any row did.
pub fn verdict(rows: &[Row]) -> anyhow::Result<()> {
    let failed = rows.iter().filter(|row| row.failure.is_some()).count();
    anyhow::ensure!(failed == 0, "{failed} of {} failed", rows.len());
    Ok(())
}
