//! Version 1 of the file format: RON, with one line for each entry.

use std::{fmt, path::Path};

use gemmsmith_geometry::{Accuracy, Constraints, Geometry, HyperParams};
use ron::{Options, extensions::Extensions, ser::PrettyConfig};
use serde::{Deserialize, Serialize};

use crate::{DeviceKey, Entry, Error, Tunings};

const VERSION: u32 = 1;

// Unknown fields are refused, because saving the file again would lose them.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Version,
    devices: Vec<Device>,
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
struct Device {
    name: String,
    vendor: String,
    #[serde(default)]
    architecture: String,
    entries: Vec<Line>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    problem: Geometry,
    #[serde(default, skip_serializing_if = "Constraints::is_empty")]
    constraints: Constraints,
    accuracy: Accuracy,
    params: HyperParams,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error: Option<f64>,
    #[serde(default)]
    driver: String,
    #[serde(default)]
    effort: f64,
    #[serde(default)]
    evaluations: usize,
}

fn options() -> Options {
    Options::default().with_default_extension(Extensions::IMPLICIT_SOME)
}

impl Tunings {
    /// Reads the text of a tuning file. `path` only names it in errors. An empty text has no entries.
    ///
    /// # Errors
    /// If it does not parse, or is of a newer version.
    pub fn parse(text: &str, path: &Path) -> Result<Self, Error> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let file: File = options().from_str(text).map_err(|error| Error::Syntax {
            path: path.into(),
            line: error.span.end.line,
            column: error.span.end.col,
            reason: error.code.to_string(),
        })?;
        let entries = file.devices.into_iter().flat_map(|device| {
            let key =
                DeviceKey { architecture: device.architecture.into(), ..DeviceKey::new(&device.name, &device.vendor) };
            device.entries.into_iter().map(move |line| {
                let Line { problem, constraints, accuracy, params, seconds, error, driver, effort, evaluations } = line;
                let constraints = constraints.reflected_for(&problem);
                Entry {
                    constraints,
                    accuracy,
                    seconds,
                    error,
                    driver,
                    effort,
                    evaluations,
                    ..Entry::new(key.clone(), &problem, params)
                }
            })
        });
        Ok(entries.collect())
    }
}

/// The text of the tuning file.
impl fmt::Display for Tunings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |entry: &Entry| {
            let Entry { geometry, constraints, accuracy, params, seconds, error, driver, effort, evaluations, .. } =
                entry.clone();
            Line { problem: geometry, constraints, accuracy, params, seconds, error, driver, effort, evaluations }
        };
        let devices = self.entries().chunk_by(|one, other| one.device == other.device).map(|entries| {
            let architecture = entries
                .iter()
                .map(|entry| &entry.device.architecture)
                .max()
                .map(ToString::to_string)
                .unwrap_or_default();
            let DeviceKey { name, vendor, .. } = &entries[0].device;
            Device {
                name: name.to_string(),
                vendor: vendor.to_string(),
                architecture,
                entries: entries.iter().map(line).collect(),
            }
        });
        let file = File { version: Version(VERSION), devices: devices.collect() };
        let layout = PrettyConfig::new().depth_limit(4).indentor("  ").new_line("\n");
        options().to_writer_pretty(&mut *formatter, &file, layout).map_err(|_| fmt::Error)?;
        writeln!(formatter)
    }
}
