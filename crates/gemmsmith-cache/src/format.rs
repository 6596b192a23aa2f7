//! Version 1 of the file format: RON, with one line for each entry.

use std::{collections::BTreeMap, fmt, path::Path};

use gemmsmith_geometry::{Accuracy, Constraints, Dialect, Geometry, HyperParams};
use ron::{Options, extensions::Extensions, ser::PrettyConfig, value::RawValue};
use serde::{Deserialize, Serialize};

use crate::{Calibration, DeviceKey, Entry, Error, Tunings, UnknownEntry};

const VERSION: u32 = 1;
/// Some files give the longest `Duration` as the effort of a search with no time limit. Its true effort is unknown.
const UNLIMITED_EFFORT: f64 = 1.8e19;

// Unknown fields are refused, because saving the file again would lose them. Only an entry can be kept as text.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File<L> {
    version: Version,
    devices: Vec<Device<L>>,
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Version(#[serde(deserialize_with = "known_version")] u32);

fn known_version<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(serde::de::Error::custom(format!(
            "the file is of version {other}, and this gemmsmith reads version {VERSION}"
        ))),
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Device<L> {
    name: String,
    vendor: String,
    #[serde(default)]
    architecture: String,
    #[serde(default, skip_serializing_if = "Calibration::is_empty")]
    calibration: Calibration,
    entries: Vec<L>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    problem: Geometry,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stated_as: Option<Geometry>,
    #[serde(default, skip_serializing_if = "Constraints::is_empty")]
    constraints: Constraints,
    accuracy: Accuracy,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    back_end: Option<Dialect>,
    params: HyperParams,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    spread: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    untuned_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error: Option<f64>,
    #[serde(default)]
    driver: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    cold: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    reads_c: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    menu_only: bool,
    #[serde(default)]
    effort: f64,
    #[serde(default)]
    evaluations: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    descents: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    over_cublas: Option<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    beats_unrestricted: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    runners_up: Vec<HyperParams>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tried: Vec<u16>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum SavedLine<'a> {
    Known(Box<Line>),
    Unknown(&'a RawValue),
}

impl Line {
    fn new(entry: &Entry) -> Self {
        Self {
            problem: entry.geometry,
            stated_as: entry.stated_as,
            constraints: entry.constraints.clone(),
            accuracy: entry.accuracy,
            back_end: entry.device.back_end,
            params: entry.params,
            seconds: entry.seconds,
            spread: entry.spread,
            untuned_seconds: entry.untuned_seconds,
            error: entry.error,
            driver: entry.driver.clone(),
            cold: entry.cold,
            reads_c: entry.reads_c,
            menu_only: entry.menu_only,
            effort: entry.effort,
            evaluations: entry.evaluations,
            descents: entry.descents,
            over_cublas: entry.over_cublas,
            beats_unrestricted: entry.beats_unrestricted,
            runners_up: entry.runners_up.clone(),
            tried: entry.tried.clone(),
        }
    }

    fn into_entry(self, device: DeviceKey) -> Entry {
        // An edit of the problem may have left the other statement of it behind.
        let is_same_problem =
            |stated: &Geometry| stated.canonical().with_workspace(self.problem.workspace()) == self.problem.canonical();
        Entry {
            stated_as: self.stated_as.filter(is_same_problem),
            constraints: self.constraints.reflected_for(&self.problem),
            accuracy: self.accuracy,
            seconds: self.seconds,
            spread: self.spread,
            untuned_seconds: self.untuned_seconds,
            error: self.error,
            driver: self.driver,
            cold: self.cold,
            reads_c: self.reads_c,
            menu_only: self.menu_only,
            effort: if self.effort < UNLIMITED_EFFORT { self.effort } else { 0.0 },
            evaluations: self.evaluations,
            descents: self.descents,
            over_cublas: self.over_cublas,
            beats_unrestricted: self.beats_unrestricted,
            runners_up: self.runners_up.iter().map(|params| params.reflected_for(&self.problem)).collect(),
            tried: self.tried,
            ..Entry::new(DeviceKey { back_end: self.back_end, ..device }, &self.problem, self.params)
        }
    }
}

fn options() -> Options {
    Options::default().with_default_extension(Extensions::IMPLICIT_SOME)
}

impl Tunings {
    /// Reads the text of a tuning file. `path` only names it in errors. An empty text has no entries.
    ///
    /// An entry that this version does not understand is not used, but stays in the text.
    ///
    /// # Errors
    /// If it does not parse, or is of a newer version.
    pub fn parse(text: &str, path: &Path) -> Result<Self, Error> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let options = options();
        let file: File<&RawValue> = options.from_str(text).map_err(|error| Error::Syntax {
            path: path.into(),
            line: error.span.end.line,
            column: error.span.end.col,
            reason: error.code.to_string(),
        })?;
        let mut entries = Vec::new();
        let mut unknown = Vec::new();
        let mut calibrations = Vec::new();
        for Device { name, vendor, architecture, calibration, entries: lines } in file.devices {
            let device = DeviceKey { architecture: architecture.into(), ..DeviceKey::new(&name, &vendor) };
            if !calibration.is_empty() {
                calibrations.push((device.clone(), calibration));
            }
            for text in lines {
                match options.from_str::<Line>(text.get_ron()) {
                    Ok(line) => entries.push(line.into_entry(device.clone())),
                    Err(error) => {
                        let device = device.clone();
                        let reason = error.code.to_string();
                        unknown.push(UnknownEntry { device, reason, text: text.trim().to_owned() });
                    }
                }
            }
        }
        let mut tunings: Self = entries.into_iter().collect();
        tunings.unknown = Some(unknown);
        tunings.calibrations = Some(calibrations);
        Ok(tunings)
    }
}

/// The text of the tuning file.
impl fmt::Display for Tunings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = self.entries().iter().map(|entry| (&entry.device, SavedLine::Known(Line::new(entry).into())));
        let unknown = self.unknown().iter().map(|entry| (&entry.device, SavedLine::Unknown(&entry.text)));
        let lines = known.chain(unknown).map(|(device, line)| (device, Some(line)));
        let mut devices = BTreeMap::new();
        for (key, line) in lines.chain(self.calibrations().iter().map(|(device, _)| (device, None))) {
            let DeviceKey { name, vendor, architecture, .. } = key;
            let device = devices.entry((name, vendor)).or_insert_with(|| Device {
                name: name.to_string(),
                vendor: vendor.to_string(),
                architecture: String::new(),
                calibration: self.calibration(key).cloned().unwrap_or_default(),
                entries: Vec::new(),
            });
            if **architecture > *device.architecture {
                device.architecture = architecture.to_string();
            }
            device.entries.extend(line);
        }
        let file = File { version: Version(VERSION), devices: devices.into_values().collect() };
        let layout = PrettyConfig::new().depth_limit(4).indentor("  ").new_line("\n");
        options().to_writer_pretty(&mut *formatter, &file, layout).map_err(|_| fmt::Error)?;
        writeln!(formatter)
    }
}
