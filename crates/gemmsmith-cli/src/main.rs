//! The `gemmsmith` command.

mod cells;
mod commands;
mod exit;
mod export;
mod measure;
mod peers;
mod picks;
#[cfg(target_os = "linux")]
mod pinning;
mod problems;
mod report;
mod routines;
mod row;
mod session;
mod summary;
mod timings;
mod totals;
mod turns;

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use commands::{bench, cache, calibrate, check, compare, devices, emit, explain, runcache, soak, tune, warm};
use gemmsmith::{cuda::Cuda, geometry::Dialect, runtime::OpenCl, runtime::driver::Driver};
use session::{Session, help};

/// Generates, tunes and runs matrix-multiply kernels, through OpenCL and CUDA.
#[derive(Parser)]
#[command(name = "gemmsmith", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    session: session::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Runs a program with gemmsmith in front of cuBLAS and CLBlast, and says what was served
    #[cfg(target_os = "linux")]
    Run(commands::run::Arguments),
    /// Lists the devices, their limits and the kernel families that they can run
    Devices,
    /// Searches for the fastest kernels, verifies them and stores them
    Tune(Box<tune::Arguments>),
    /// Measures the device for a few minutes, so that kernels for every shape are chosen from measurements
    Calibrate(calibrate::Arguments),
    /// Compiles ahead, in parallel, the programs for some problems or for a whole type
    Warm(warm::Arguments),
    /// Times what a call would run
    Bench(bench::Arguments),
    /// Compares two saved runs, and says which differences pass the noise
    Compare(compare::Arguments),
    /// Verifies what a call would run
    Check(check::Arguments),
    /// Says what would run, and why
    Explain(explain::Arguments),
    /// Prints the kernels' source, or exports them with a C program
    Emit(emit::Arguments),
    /// Lists, times, verifies, merges, imports and prunes tuning entries
    #[command(subcommand)]
    Cache(cache::Command),
    /// MIOpenGEMM's tool of that name
    Runcache(runcache::Arguments),
    /// Verifies random parameters on random problems
    Soak(soak::Arguments),
    /// Serves a tuner on standard input and output
    #[command(hide = true)]
    Worker,
}

fn main() -> ExitCode {
    let matches = help::with_own_flags(Arguments::command()).get_matches();
    let Arguments { command, session } = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    #[cfg(target_os = "linux")]
    if !matches!(command, Command::Run(_)) {
        // SAFETY: no thread has been started yet.
        unsafe { pinning::pin_pocl_threads() };
    }
    let on_device = |session: Session| {
        let subcommand = subcommand_of(&matches);
        if session.is_csv() && !help::flags_of(&subcommand).contains(&"csv") {
            return Err(exit::bad_input(format!("{subcommand} has no --csv")));
        }
        match session.back_end() {
            Dialect::OpenCl => run::<OpenCl>(&session, &command),
            Dialect::Cuda => run::<Cuda>(&session, &command),
        }
    };
    exit::status(Session::new(session).and_then(on_device))
}

/// Such as `bench` or `cache list`.
fn subcommand_of(matches: &ArgMatches) -> String {
    let levels = std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand());
    levels.map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}

fn run<D: Driver>(session: &Session, command: &Command) -> anyhow::Result<()> {
    match command {
        #[cfg(target_os = "linux")]
        Command::Run(arguments) => commands::run::run(session, arguments),
        Command::Devices => devices::run(session),
        Command::Tune(arguments) => tune::run::<D>(session, arguments),
        Command::Calibrate(arguments) => calibrate::run::<D>(session, arguments),
        Command::Warm(arguments) => warm::run::<D>(session, arguments),
        Command::Bench(arguments) => bench::run::<D>(session, arguments),
        Command::Compare(arguments) => compare::run(session, arguments),
        Command::Check(arguments) => check::run::<D>(session, arguments),
        Command::Explain(arguments) => explain::run::<D>(session, arguments),
        Command::Emit(arguments) => emit::run::<D>(session, arguments),
        Command::Cache(command) => cache::run::<D>(session, command),
        Command::Runcache(arguments) => runcache::run::<D>(session, arguments),
        Command::Soak(arguments) => soak::run::<D>(session, arguments),
        Command::Worker => gemmsmith::tune::serve::<D>(),
    }
}
