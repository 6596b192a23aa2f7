//! Recording what was measured, for fitting the cost model.

use std::{fs::File, io::Write, path::PathBuf};

use anyhow::{Context, Result};
use gemmsmith::{
    Engine, Geometry, HyperParams,
    runtime::driver::Driver,
    select::{CublasMath, Timings},
};

use crate::exit::bad_input;

#[derive(clap::Args)]
pub struct TimingsFile {
    /// Add the time of every kernel to this file, to fit the cost model to
    #[arg(long, value_name = "FILE")]
    timings: Option<PathBuf>,
}

impl TimingsFile {
    /// Opens it before any time is spent.
    pub fn open(&self) -> Result<TimingsWriter> {
        let open = |path: &PathBuf| {
            let file = File::options().create(true).append(true).open(path);
            file.map_err(|error| bad_input(format!("--timings {}: {error}", path.display())))
        };
        self.timings.as_ref().map(open).transpose().map(TimingsWriter)
    }
}

/// The open file of `--timings`, if that was given.
pub struct TimingsWriter(Option<File>);

impl TimingsWriter {
    pub fn write(&self, timings: &Timings) -> Result<()> {
        let Some(mut file) = self.0.as_ref() else { return Ok(()) };
        // One write keeps the line whole, where several shards share the file.
        file.write_all((serde_json::to_string(timings)? + "\n").as_bytes()).context("the timings were not recorded")
    }
}

/// The times of some kernels on an engine's device.
pub fn of(
    engine: &Engine<impl Driver>,
    problem: &Geometry,
    reads_c: bool,
    times: impl Iterator<Item = (HyperParams, f64)>,
) -> Timings {
    Timings {
        device: engine.profile().clone(),
        problem: *problem,
        reads_c,
        in_graph: false,
        cublas: None,
        cublas_math: CublasMath::Plain,
        seconds: times.map(|(params, seconds)| (params, seconds as f32)).collect(),
    }
}
