//! Compiles ahead: for a device, or with none for an architecture.

mod offline;

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use gemmsmith::{WarmOptions, Warmed, geometry::Signature, runtime::check_file_size, runtime::driver::Driver};
use serde_json::json;

use crate::{
    exit::bad_input,
    picks::selector,
    problems::Problems,
    session::{Session, worker},
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    problems: Problems,
    /// Compile for every size and transpose of these types, such as bf16 or f32:rowbias [default: f32, if no problem is named]
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', value_parser = Signature::parse_form)]
    signatures: Vec<Signature>,
    /// Compile for CUDA on the architecture that --profile names, with no GPU, into this folder [default types: f32,c32]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["given", "suite", "problems", "random"])]
    out: Option<PathBuf>,
    /// Processes that compile [default: about one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

pub fn run<D: Driver>(session: &Session, arguments: &Arguments) -> Result<()> {
    if let Some(directory) = &arguments.out {
        return offline::run(session, arguments, directory);
    }
    let names_problems = !arguments.problems.is_empty();
    let problems = if names_problems { arguments.problems.list(session, &[])? } else { Vec::new() };
    let signatures = if names_problems || !arguments.signatures.is_empty() {
        &arguments.signatures[..]
    } else {
        &[Signature::default()]
    };
    let engine = session.engine::<D>()?;
    let directory = engine.runtime().binary_cache();
    let directory =
        directory.ok_or_else(|| bad_input("nothing would be kept: set GEMMSMITH_BINARY_CACHE to a folder"))?;
    check_writable(directory).map_err(bad_input)?;

    let mut options = WarmOptions::default();
    options.worker = Some(worker()?);
    options.jobs = arguments.jobs.map(Into::into);
    let bar = session.progress(0);
    let mut observe = |warmed: Warmed| {
        bar.set_length(warmed.programs as u64);
        bar.set_position((warmed.present + warmed.compiled + warmed.failed) as u64);
    };
    let selectors = problems.iter().map(|problem| selector(&engine, problem));
    let parts = [
        engine.warm_signatures(signatures, &options, &mut observe)?,
        engine.warm_choices(selectors, &options, &mut observe)?,
    ];
    drop(bar);

    let total = |count: fn(&Warmed) -> usize| parts.iter().map(count).sum::<usize>();
    let programs = total(|part| part.programs);
    let compiled = total(|part| part.compiled);
    let failed = total(|part| part.failed);
    let unsaved = total(|part| part.unsaved);
    if unsaved > 0 {
        let cause = check_writable(directory).err();
        let cause = cause.unwrap_or_else(|| format!("{} did not take them; is its disk full?", directory.display()));
        bail!("{unsaved} programs were compiled, but are lost: {cause}");
    }
    conclude(session, directory, programs, compiled, failed)
}

fn conclude(session: &Session, directory: &Path, programs: usize, compiled: usize, failed: usize) -> Result<()> {
    session.print(
        &json!({"programs": programs, "compiled": compiled, "failed": failed, "directory": directory.to_string_lossy()}),
        format_args!("{} programs are in {}, {compiled} of them new", programs - failed, directory.display()),
    )?;
    ensure!(failed == 0, "{failed} programs did not compile");
    Ok(())
}

/// Tries to write a file of about a program's size there.
fn check_writable(directory: &Path) -> Result<(), String> {
    let trial = vec![1; 64 << 10];
    let write = || {
        check_file_size(trial.len() as u64)?;
        std::fs::create_dir_all(directory)?;
        tempfile::tempfile_in(directory)?.write_all(&trial)
    };
    write().map_err(|error| format!("programs cannot be kept in {}: {error}", directory.display()))
}
