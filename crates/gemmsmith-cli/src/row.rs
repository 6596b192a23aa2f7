//! One line of results.

use std::{collections::BTreeMap, fmt};

use gemmsmith::{Engine, Geometry, HyperParams, select::Source};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Measurement {
    pub seconds: f64,
    /// The relative error; `None` for a peer whose result is wrong.
    pub error: Option<f64>,
}

/// The fields of `--json`. Those that a subcommand does not measure are left out.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub problem: Geometry,
    pub device: String,
    pub params: Option<HyperParams>,
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gflops: Option<f64>,
    pub error: Option<f64>,
    pub peers: BTreeMap<String, Measurement>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub kernels: BTreeMap<&'static str, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untuned_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluations: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ok: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// When each best time of a search was found, and that time.
    #[serde(skip)]
    pub history: Vec<(f64, f64)>,
}

impl Row {
    pub fn new(engine: &Engine, problem: &Geometry, choice: Option<(HyperParams, Source)>) -> Self {
        Self {
            problem: *problem,
            device: engine.profile().name.clone(),
            params: choice.map(|(params, _)| params),
            source: choice.map(|(_, source)| source.to_string()),
            seconds: None,
            gflops: None,
            error: None,
            peers: BTreeMap::new(),
            kernels: BTreeMap::new(),
            untuned_seconds: None,
            evaluations: None,
            skipped: None,
            ok: None,
            failure: None,
            history: Vec::new(),
        }
    }

    pub fn timed(self, seconds: Option<f64>, error: Option<f64>) -> Self {
        Self { seconds, gflops: seconds.map(|seconds| self.problem.flops() / seconds / 1e9), error, ..self }
    }

    pub fn failed(self, reason: impl fmt::Display) -> Self {
        Self { ok: Some(false), failure: Some(format!("{reason:#}")), ..self }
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

impl fmt::Display for Row {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:<28}", format!("{:#}", self.problem))?;
        if let (Some(seconds), Some(gflops)) = (self.seconds, self.gflops) {
            write!(formatter, " {:>9} {gflops:>9.1} GFLOP/s", duration(seconds))?;
        }
        match (&self.failure, self.ok) {
            (Some(failure), _) => write!(formatter, "  FAILED: {failure}")?,
            (None, Some(true)) => write!(formatter, "  ok")?,
            _ => {}
        }
        self.error.map_or(Ok(()), |error| write!(formatter, "  error {error:.1e}"))?;
        for (name, seconds) in self.rivals() {
            write!(formatter, "  {:.2}× {name} ({}", seconds / self.seconds.unwrap_or(f64::NAN), duration(seconds))?;
            let error = self
                .peers
                .get(name)
                .map(|peer| peer.error.map_or(", wrong result".into(), |error| format!(", error {error:.1e}")));
            write!(formatter, "{})", error.unwrap_or_default())?;
        }
        self.evaluations.map_or(Ok(()), |count| write!(formatter, "  {count} candidates"))?;
        self.skipped.filter(|&count| count > 0).map_or(Ok(()), |count| write!(formatter, ", {count} skipped"))?;
        if let (Some(params), Some(source)) = (&self.params, &self.source) {
            write!(formatter, "\n    {source}: {params}")?;
        }
        self.kernels.iter().try_for_each(|(name, &seconds)| write!(formatter, "\n    {name}: {}", duration(seconds)))
    }
}

/// Geometric means, and the worst case against each rival; `None` if nothing was timed.
pub fn summary(rows: &[Row]) -> Option<String> {
    let mean = |values: &[f64]| (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp();
    let speeds: Vec<_> = rows.iter().filter_map(|row| row.gflops).filter(|&gflops| gflops > 0.0).collect();
    let mut ratios: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for (row, ours) in rows.iter().filter_map(|row| Some((row, row.seconds?))) {
        row.rivals().for_each(|(name, seconds)| ratios.entry(name).or_default().push(seconds / ours));
    }
    let against = ratios.iter().map(|(name, ratios)| {
        format!(
            "; {:.3}× {name} (worst {:.2}×, of {})",
            mean(ratios),
            ratios.iter().copied().fold(f64::MAX, f64::min),
            ratios.len()
        )
    });
    (!speeds.is_empty()).then(|| {
        format!("geometric mean of {}: {:.1} GFLOP/s{}", speeds.len(), mean(&speeds), against.collect::<String>())
    })
}

/// Fails if any row did.
pub fn verdict(rows: &[Row]) -> anyhow::Result<()> {
    let failed = rows.iter().filter(|row| row.failure.is_some()).count();
    anyhow::ensure!(failed == 0, "{failed} of {} failed", rows.len());
    Ok(())
}
