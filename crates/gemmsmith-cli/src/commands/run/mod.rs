//! Runs a program with the stand-ins preloaded, and says what they did.

mod child;
pub mod first_use;
mod preload;

use std::{ffi::OsString, path::PathBuf, process::Command};

use anyhow::{Context, Result};
use gemmsmith_boundary::tally::{self, Outcome, Tally};
use serde_json::json;

use crate::{exit::tell, session::Session};

const NO_CALLS: &str = "no call to cuBLAS or CLBlast was seen. If the program makes any, it probably has the library \
                        linked statically, or reaches it by dlsym; or it multiplies with kernels of its own.";
const HOW_TO_MEASURE: &str = "to be served where this GPU is faster, run once more with `--record shapes.csv`, and then \
                              `gemmsmith tune --device cuda:0 --problems shapes.csv --against cublas`.";

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Add each problem that the program has to this file, for `tune --problems`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// It returns only if the program could not be started.
pub fn run(session: &Session, arguments: &Arguments) -> Result<()> {
    let (program, words) = arguments.command.split_first().context("name a program")?;
    let (preloading, mut variables) = (preload::variables()?, session.as_variables()?);
    // The program may change its directory.
    let record = arguments.record.as_deref().map(std::path::absolute).transpose()?;
    variables.extend(record.map(|file| ("GEMMSMITH_RECORD", file.into())));
    first_use::prepare(session, program.as_ref(), &variables)?;

    let file = tempfile::NamedTempFile::with_prefix("gemmsmith-tally-")?;
    let tally = Tally::create(file.as_file())?;
    let mut command = Command::new(program);
    let status =
        child::supervise(command.args(words).envs(variables).envs(preloading).env(tally::VARIABLE, file.path()))?;
    drop(file);
    report(session, &tally);
    child::end_as(status)
}

/// Standard output is the program's.
fn report(session: &Session, tally: &Tally) {
    let counts = Outcome::ALL.map(|outcome| (outcome, tally.calls(outcome)));
    if session.is_json() {
        let by_name = counts.iter().map(|(outcome, calls)| (outcome.name().into(), json!(calls)));
        return tell(serde_json::Value::Object(by_name.collect()));
    }
    for (outcome, calls) in counts.iter().filter(|(_, calls)| *calls > 0) {
        let noun = if *calls == 1 { "call" } else { "calls" };
        session.note(format_args!("gemmsmith: {calls} {noun} {}", outcome.description()));
    }
    if counts.iter().all(|(_, calls)| *calls == 0) {
        session.note(format_args!("gemmsmith: {NO_CALLS}"));
    } else if tally.calls(Outcome::UntimedGpu) > 0 {
        session.note(format_args!("gemmsmith: {HOW_TO_MEASURE}"));
    }
}
