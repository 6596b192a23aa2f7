//! MIOpenGEMM's cache files, which are C++: a `kc.add(…)` with six strings for each entry.

use std::path::Path;

use gemmsmith_geometry::{Constraints, Geometry};

use crate::{DeviceKey, Entry, Error, Tunings};

const CALL: &str = "kc.add";
/// What AMD's drivers call the maker of the devices that MIOpenGEMM ran on. Its files do not say.
const VENDOR: &str = "Advanced Micro Devices, Inc.";

pub(crate) fn parse(text: &str, path: &Path) -> Result<Tunings, Error> {
    let refuse = |line: usize, reason: String| Error::Syntax { path: path.into(), line, column: 1, reason };
    // The line on which each call starts, and its strings.
    let mut calls: Vec<(usize, Vec<&str>)> = Vec::new();
    for (line, code) in (1..).zip(text.lines()) {
        for (index, piece) in code.split('"').enumerate() {
            if index % 2 == 1 {
                calls
                    .last_mut()
                    .ok_or_else(|| refuse(line, format!("expected {CALL}(…) before this string")))?
                    .1
                    .push(piece);
                continue;
            }
            let (code, comment) = piece.split_once("//").map_or((piece, false), |(code, _)| (code, true));
            calls.extend(code.matches(CALL).map(|_| (line, Vec::new())));
            if comment {
                break;
            }
        }
    }
    if calls.is_empty() && !text.trim().is_empty() {
        return Err(refuse(1, format!("there is no {CALL}(…) in this file")));
    }
    let read = |(line, strings): &(usize, Vec<&str>)| {
        let strings = strings[..]
            .try_into()
            .map_err(|_| refuse(*line, format!("this entry has {} strings, but needs 6", strings.len())))?;
        entry(strings).map_err(|error| refuse(*line, error.to_string()))
    };
    calls.iter().map(read).collect()
}

fn entry([device, constraints, geometry, a, b, c]: [&str; 6]) -> Result<Entry, gemmsmith_geometry::Error> {
    let geometry: Geometry = geometry.parse()?;
    let entry = Entry::new(DeviceKey::new(device, VENDOR), &geometry, format!("A_{a}__B_{b}__C_{c}").parse()?);
    Ok(Entry { constraints: constraints.parse::<Constraints>()?.reflected_for(&geometry), ..entry })
}
