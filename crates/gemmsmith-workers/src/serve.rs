//! The worker's side.

use std::{
    io::{self, Write},
    sync::mpsc,
};

use gemmsmith_codegen::generate_program;
use gemmsmith_derived::derive_within;
use gemmsmith_find::Failure;
use gemmsmith_geometry::{Geometry, HyperParams, architecture::Architecture};
use gemmsmith_runtime::{Error, Runtime, RuntimeOptions, driver::Driver};
use serde::de::DeserializeOwned;

use crate::protocol::{Reply, Request, Setup, failure_of, write_reply};

unsafe extern "C" {
    /// Ends the process without running the exit handlers, in which a driver would wait for a hung kernel.
    safe fn _exit(status: i32) -> !;
}

/// Makes this process a worker of the one that started it, speaking on its standard input and output. `answer` takes the
/// requests that are not to compile.
///
/// The process ends as soon as that input closes, whatever it is doing, so it never outlives its caller.
pub fn serve<D: Driver, T: DeserializeOwned>(mut answer: impl FnMut(&Runtime<D>, T) -> Reply) -> ! {
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line)).ok();
        _exit(0)
    });
    let mut lines = lines.into_iter();
    let runtime = parse(&lines.next().unwrap_or_default()).and_then(|setup| open::<D>(setup).map_err(failure_of));
    let mut replied = reply(&runtime.as_ref().map(|_| 0.0).map_err(Failure::clone));
    if let Ok(runtime) = &runtime {
        let mut handle = |line: String| match parse(&line)? {
            Request::Compile { geometry, params } => compile(runtime, &geometry, &params),
            Request::Other(request) => answer(runtime, request),
        };
        replied = replied.and_then(|()| lines.try_for_each(|line| reply(&handle(line))));
    }
    _exit(replied.is_err().into())
}

fn parse<T: DeserializeOwned>(line: &str) -> Result<T, Failure> {
    serde_json::from_str(line)
        .map_err(|error| Failure::Refused(format!("the worker did not understand its caller: {error}")))
}

fn reply(reply: &Reply) -> io::Result<()> {
    io::stdout().write_all(write_reply(reply)?.as_bytes())
}

fn open<D: Driver>(setup: Setup) -> Result<Runtime<D>, Error> {
    let mut options = RuntimeOptions::default();
    options.workspace_limit = setup.workspace_limit;
    options.binary_cache = Some(setup.binary_cache.into());
    options.imitation = setup.imitation.as_deref().and_then(Architecture::named);
    Runtime::with_driver(D::open(Some(&setup.device))?, &options)
}

fn compile<D: Driver>(runtime: &Runtime<D>, geometry: &Geometry, params: &HyperParams) -> Reply {
    let derived = derive_within(runtime.workspace_limit(), geometry, params, runtime.profile());
    let derived = derived.map_err(|reason| Failure::Refused(format!("the parameters cannot be derived: {reason}")))?;
    runtime.build(&generate_program(&derived.program_key())).map_err(failure_of)?;
    Ok(0.0)
}
