//! Exit statuses: 0; 1 if the work failed; 2 for bad usage or input.

use std::{io, process::ExitCode};

use gemmsmith::{Error, cache, geometry, runtime};

/// A fault in what the user gave us.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

pub fn bad_input(message: impl std::fmt::Display) -> anyhow::Error {
    BadInput(message.to_string()).into()
}

pub fn status(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    // Whoever read our output has had enough.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error:#}");
    let (device, file) = match error.downcast_ref() {
        Some(Error::Runtime(error)) => (Some(error), None),
        Some(Error::Cache(error)) => (None, Some(error)),
        _ => (error.downcast_ref(), error.downcast_ref()),
    };
    let is_input = error.is::<BadInput>()
        || error.is::<geometry::Error>()
        || matches!(device, Some(runtime::Error::UnknownDevice { .. } | runtime::Error::TooLarge { .. }))
        || matches!(file, Some(cache::Error::Syntax { .. }));
    ExitCode::from(if is_input { 2 } else { 1 })
}
