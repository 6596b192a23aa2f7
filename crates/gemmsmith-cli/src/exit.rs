//! Exit statuses: 0; 1 if the work failed; 2 for bad usage or input; 130 after Ctrl-C; and, as in a shell,
//! 126 or 127 for a program that cannot be started.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use gemmsmith::{
    Error, cache, geometry,
    runtime::Error::{NoHostMemory, TooLarge, UnknownDevice},
};

/// A fault in what the user gave us.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

/// The shell's status for a command that SIGINT has ended.
pub const INTERRUPTED: u8 = 130;

/// The user has pressed Ctrl-C, and what could be saved is saved.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// The program that `run` was given could not be started.
#[derive(Debug, thiserror::Error)]
#[error("{}: {error}", program.display())]
pub struct NotStarted {
    pub program: std::path::PathBuf,
    pub error: io::Error,
}

/// Prints a line to standard error. Unlike `eprintln!`, it does not panic if nobody reads that any more.
pub fn tell(text: impl std::fmt::Display) {
    // One write keeps the line whole among those of other processes.
    io::stderr().write_all(format!("{text}\n").as_bytes()).ok();
}

pub fn bad_input(message: impl std::fmt::Display) -> anyhow::Error {
    BadInput(message.to_string()).into()
}

pub fn status(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    // Whoever read our output has had enough.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    if error.is::<Interrupted>() {
        return INTERRUPTED.into();
    }
    tell(format_args!("error: {error:#}"));
    if let Some(NotStarted { error, .. }) = error.downcast_ref() {
        return ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 });
    }
    let (device, file) = match error.downcast_ref() {
        Some(Error::Runtime(error)) => (Some(error), None),
        Some(Error::Cache(error)) => (None, Some(error)),
        _ => (error.downcast_ref(), error.downcast_ref()),
    };
    let is_input = error.is::<BadInput>()
        || error.is::<geometry::Error>()
        || matches!(device, Some(UnknownDevice { .. } | TooLarge { .. } | NoHostMemory { .. }))
        || matches!(file, Some(cache::Error::Syntax { .. }));
    ExitCode::from(if is_input { 2 } else { 1 })
}
