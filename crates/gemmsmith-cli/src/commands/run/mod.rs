//! Becomes a program, with the stand-ins preloaded. Its signals and its exit status are then its own by construction.

mod inherited;
mod preload;
mod report;
mod reporter;

use std::{
    ffi::{CString, OsString},
    io,
    os::unix::ffi::OsStrExt,
    path::PathBuf,
};

use anyhow::Result;
use gemmsmith::Location;
use gemmsmith_boundary::{COMPARE_VARIABLE, ServedTypes};

use crate::{exit::NotStarted, session::Session};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Add each problem that the program has to this file, for `tune --problems`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Serve only these types, such as f32,c32; or none [default: all]
    #[arg(long, value_name = "TYPES", env = ServedTypes::VARIABLE)]
    serve: Option<ServedTypes>,
    /// Give cuBLAS a sample of the served calls too, on copies, and report the largest difference and the time saved
    #[arg(long)]
    compare: bool,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// It returns only if the program could not be started.
pub fn run(session: &Session, arguments: &Arguments) -> Result<()> {
    let mut variables = preload::variables()?;
    variables.extend(session.as_variables()?);
    // The program may change its directory, and start others from there.
    let options = session.options().record(arguments.record.clone().map_or(Location::Default, Location::At));
    variables.extend(options.named_paths().map(|(name, path)| (name, path.into())));
    variables.extend(arguments.serve.iter().map(|types| (ServedTypes::VARIABLE, types.to_string().into())));
    variables.push((COMPARE_VARIABLE, u8::from(arguments.compare).to_string().into()));

    let reporter = reporter::start(session, arguments.compare)
        .inspect_err(|error| session.warn(format_args!("there will be no report: {error}")));
    variables
        .extend(reporter.as_ref().ok().map(|reporter| (gemmsmith_tally::VARIABLE, reporter.variable.clone().into())));
    for (name, value) in variables {
        // SAFETY: this process has one thread.
        unsafe { std::env::set_var(name, value) };
    }
    let error = become_program(&arguments.command)?;
    reporter.into_iter().for_each(reporter::Reporter::dismiss);
    Err(NotStarted { program: arguments.command[0].clone().into(), error }.into())
}

/// Returns why it failed. `Command::exec` would reset signals, where `env` leaves them as they are.
fn become_program(command: &[OsString]) -> Result<io::Error> {
    let words = command.iter().map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>()?;
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
    inherited::restore();
    // SAFETY: they are C strings, and the list ends with null.
    unsafe { libc::execvp(pointers[0], pointers.as_ptr()) };
    Ok(io::Error::last_os_error())
}
