//! Reads the results that `--csv` or `--json` has printed.

use std::{collections::BTreeMap, path::Path};

use gemmsmith::{Complex, Geometry, cache::read_text, find::Timing};
use gemmsmith_peers::Peer;
use serde_json::Value;

use crate::{problems::cells_by_heading, session::factor};

const LARGEST_FILE: u64 = 256 << 20;

/// What two results must share to be compared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub problem: Geometry,
    pub routine: Option<String>,
    pub reads_c: bool,
}

pub struct Saved {
    pub key: Key,
    pub calls: u64,
    pub timing: Timing,
    /// Whether that came from a tuning file, and not from the run.
    pub is_stored: bool,
    pub device: String,
    pub params: Option<String>,
    /// The seconds of each peer that took turns with it.
    pub peers: BTreeMap<String, f64>,
}

type Fields = BTreeMap<String, String>;

/// The results that have a time, in order; at least one.
pub fn read(path: &Path) -> Result<Vec<Saved>, String> {
    let text = read_text(path, LARGEST_FILE).map_err(|error| error.to_string())?;
    parse(&text).map_err(|cause| format!("{}: {cause}", path.display()))
}

fn parse(text: &str) -> Result<Vec<Saved>, String> {
    let is_object = |line: &&str| line.trim_start().starts_with('{');
    // Notes may stand among the lines, if standard error went to the same file.
    let objects: Vec<_> = text.lines().filter(is_object).map(fields_of_object).collect::<Result<_, _>>()?;
    let expected = |cause| format!("{cause}; save a run with --csv or --json");
    let rows = if objects.is_empty() { cells_by_heading(text).map_err(expected)? } else { objects };
    let saved: Vec<_> = rows.iter().filter_map(|fields| result_of(fields).transpose()).collect::<Result<_, _>>()?;
    if saved.is_empty() { Err("it has no times".into()) } else { Ok(saved) }
}

fn fields_of_object(line: &str) -> Result<Fields, String> {
    let mut object: BTreeMap<String, Value> =
        serde_json::from_str(line).map_err(|error| format!("a line is not whole JSON: {error}"))?;
    let peers = object.remove("peers").unwrap_or_default();
    object.extend(Peer::ALL.map(|peer| (format!("{peer}_seconds"), peers[peer.to_string()]["seconds"].clone())));
    let present = object.into_iter().filter(|(_, value)| !value.is_null());
    Ok(present.map(|(name, value)| (name, value.as_str().map_or_else(|| value.to_string(), String::from))).collect())
}

/// `None` for a row with no time, such as one that failed.
fn result_of(fields: &Fields) -> Result<Option<Saved>, String> {
    let text = |name: &str| fields.get(name).filter(|text| !text.is_empty());
    let number = |name: &str| {
        let Some(text) = text(name) else { return Ok(None) };
        let value = text.replace(',', ".").parse::<f64>().ok().filter(|value| value.is_finite() && *value >= 0.0);
        value.map(Some).ok_or_else(|| format!("{name} is {text:?}, but should be a number of 0 or more"))
    };
    let Some(seconds) = number("seconds")?.filter(|&seconds| seconds > 0.0) else { return Ok(None) };
    let problem = text("problem").ok_or("a row has no problem")?.parse().map_err(|error| format!("{error}"))?;
    let beta = text("beta")
        .map(|text| factor(&text.replace(',', ".")))
        .transpose()
        .map_err(|cause| format!("beta: {cause}"))?;
    let mut peers = BTreeMap::new();
    for peer in Peer::ALL {
        peers.extend(number(&format!("{peer}_seconds"))?.map(|seconds| (peer.to_string(), seconds)));
    }
    Ok(Some(Saved {
        key: Key {
            problem,
            routine: text("routine").cloned(),
            reads_c: beta.is_some_and(|beta| beta != Complex::ZERO),
        },
        calls: number("calls")?.map_or(1, |calls| calls as u64),
        timing: Timing { seconds, spread: number("spread")? },
        is_stored: text("stored").is_some_and(|text| text.eq_ignore_ascii_case("true")),
        device: text("device").cloned().unwrap_or_default(),
        params: text("params").cloned(),
        peers,
    }))
}
