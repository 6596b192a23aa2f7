//! The worker's side.

use std::{
    io::{self, Write},
    sync::mpsc,
};

use gemmsmith_codegen::generate_program;
use gemmsmith_derived::derive_within;
use gemmsmith_find::Failure;
use gemmsmith_geometry::architecture::Architecture;
use gemmsmith_runtime::{Runtime, RuntimeOptions, driver::Driver};

use super::protocol::{Reply, Request, Setup, write_reply};
use crate::{Error, trial::Trial};

unsafe extern "C" {
    /// Ends the process without running the exit handlers, in which a driver would wait for a hung kernel.
    safe fn _exit(status: i32) -> !;
}

/// Makes this process a worker of the tuner that started it, speaking on its standard input and output.
///
/// The process ends as soon as that input closes, whatever it is doing, so it never outlives the tuner.
pub fn serve<D: Driver>() -> ! {
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line)).ok();
        _exit(0)
    });
    let mut lines = lines.into_iter();
    let runtime = parse(&lines.next().unwrap_or_default()).and_then(|setup| Ok(open::<D>(setup)?));
    let mut replied = reply(&runtime.as_ref().map(|_| 0.0).map_err(Failure::clone));
    if let Ok(runtime) = &runtime {
        let mut trial = None;
        replied = replied.and_then(|()| {
            lines
                .try_for_each(|line| reply(&parse(&line).and_then(|request| Ok(answer(runtime, &mut trial, request)?))))
        });
    }
    _exit(replied.is_err().into())
}

fn parse<T: serde::de::DeserializeOwned>(line: &str) -> Result<T, Failure> {
    serde_json::from_str(line)
        .map_err(|error| Failure::Refused(format!("the worker did not understand its tuner: {error}")))
}

fn reply(reply: &Reply) -> io::Result<()> {
    io::stdout().write_all(write_reply(reply)?.as_bytes())
}

fn open<D: Driver>(setup: Setup) -> Result<Runtime<D>, Error> {
    let mut options = RuntimeOptions::default();
    (options.workspace_limit, options.binary_cache) = (setup.workspace_limit, Some(setup.binary_cache.into()));
    options.imitation = setup.imitation.as_deref().and_then(Architecture::named);
    Ok(Runtime::with_driver(D::open(Some(&setup.device))?, &options)?)
}

fn answer<D: Driver>(runtime: &Runtime<D>, trial: &mut Option<Trial<D>>, request: Request) -> Result<f64, Error> {
    let mut trial_of =
        |task| trial.take().filter(|trial| trial.task == task).unwrap_or_else(|| Trial::new(runtime, task));
    match request {
        Request::Compile { geometry, params } => {
            let derived = derive_within(runtime.workspace_limit(), &geometry, &params, runtime.profile())?;
            runtime.build(&generate_program(&derived.program_key()))?;
            Ok(0.0)
        }
        Request::Measure { task, params, cutoff } => {
            let current = trial_of(task);
            trial.insert(current).measure(&params, cutoff)
        }
        Request::Verify { task, params } => trial_of(task).verify(&params),
    }
}
