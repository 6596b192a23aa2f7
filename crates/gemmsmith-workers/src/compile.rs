//! Compiling many programs ahead of their use.

use std::{
    collections::HashSet,
    ffi::OsString,
    path::Path,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    time::{Duration, Instant},
};

use gemmsmith_codegen::{Derived, generate_program};
use gemmsmith_find::Failure;
use gemmsmith_geometry::{DeviceKind, DeviceProfile};
use gemmsmith_runtime::{Runtime, driver::Driver};

use crate::{
    process::Process,
    protocol::{Request, Setup, StartError, failure_of},
};

/// Each worker's context takes about this much of a GPU, which the workers may fill to a quarter.
const CONTEXT_BYTES: usize = 512 << 20;
/// A worker that takes longer than this to open its device, or for one program, has hung.
const PATIENCE: Duration = Duration::from_secs(120);

/// How to compile ahead.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WarmOptions {
    /// A program, and its arguments, that calls `gemmsmith::tune::serve`, such as `gemmsmith worker`. Without one, or
    /// without a directory for compiled programs, threads compile, which most OpenCL drivers make take turns.
    /// CUDA needs none.
    pub worker: Option<Vec<OsString>>,
    /// How many compile at once; by default, about one for each core.
    pub jobs: Option<usize>,
    /// No program is begun after this.
    pub deadline: Option<Instant>,
}

/// How far compiling ahead has come, in distinct programs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warmed {
    /// All that are needed.
    pub programs: usize,
    /// Those that were compiled already.
    pub present: usize,
    /// Those that have now been compiled.
    pub compiled: usize,
    /// Those that the driver has refused. A call that wants one takes its next kernel.
    pub failed: usize,
    /// Those of the compiled ones that could not be written to the directory of programs, if there is one.
    pub unsaved: usize,
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// How many workers may compile at once for a device.
pub fn fitting_compilers(profile: &DeviceProfile) -> usize {
    let cores = cores();
    // On a GPU, timing goes on beside compiling and needs cores of its own.
    let beside_gpu = cores.saturating_sub(2).min(profile.global_bytes / 4 / CONTEXT_BYTES);
    if profile.kind == DeviceKind::Cpu { cores } else { beside_gpu }
}

/// The directory through which workers can hand programs to the runtime.
pub fn writable_binary_cache<D: Driver>(runtime: &Runtime<D>) -> Option<&Path> {
    let is_writable = |path: &&Path| std::fs::create_dir_all(path).and_then(|()| tempfile::tempfile_in(path)).is_ok();
    runtime.binary_cache().filter(is_writable)
}

/// Compiles the programs of `kernels` that the runtime lacks, and tells `observe` of each.
///
/// # Errors
/// If workers cannot be started.
pub fn compile_all<D: Driver>(
    runtime: &Runtime<D>,
    kernels: &[Derived],
    options: &WarmOptions,
    observe: &mut dyn FnMut(Warmed),
) -> Result<Warmed, StartError> {
    let mut seen = HashSet::new();
    let mut missing = Vec::new();
    for derived in kernels.iter().filter(|derived| !derived.geometry.is_empty()) {
        let key = derived.program_key();
        if seen.insert(key.clone()) && !runtime.is_built(&key) {
            missing.push(derived);
        }
    }
    let mut warmed = Warmed { programs: seen.len(), present: seen.len() - missing.len(), ..Warmed::default() };
    observe(warmed);

    let workers =
        match options.worker.as_deref().filter(|_| !D::COMPILES_IN_THREADS).zip(writable_binary_cache(runtime)) {
            Some((command, directory)) => Some((command, Setup::new(runtime, directory.into())?)),
            None => None,
        };
    let next = AtomicUsize::new(0);
    let (sender, outcomes) = mpsc::channel();
    let take_turns = |sender: mpsc::Sender<_>| {
        let mut worker = None;
        let has_time = |_: &_| options.deadline.is_none_or(|deadline| Instant::now() < deadline);
        while let Some(derived) = missing.get(next.fetch_add(1, Ordering::Relaxed)).filter(has_time) {
            let outcome = match &workers {
                // A worker is told only a problem and parameters, which do not say that kernels have a gate.
                Some((command, setup)) if !derived.product.is_gated => ask(&mut worker, command, setup, derived),
                _ => Ok(runtime.build(&generate_program(&derived.program_key())).map(drop).map_err(failure_of)),
            };
            sender.send((derived, outcome)).ok()?;
        }
        Some(())
    };
    let fitting = || if D::COMPILES_IN_THREADS { cores() } else { fitting_compilers(runtime.profile()) };
    let jobs = options.jobs.unwrap_or_else(fitting).max(1);
    std::thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, jobs.min(missing.len())) {
            scope.spawn(|| take_turns(sender));
        }
        for (derived, outcome) in outcomes {
            match outcome? {
                Ok(()) => {
                    warmed.compiled += 1;
                    let is_lost = runtime.binary_cache().is_some() && !runtime.is_on_disk(&derived.program_key());
                    warmed.unsaved += usize::from(is_lost);
                }
                Err(failure) => {
                    tracing::warn!(params = %derived.params, "a program was not compiled: {failure}");
                    warmed.failed += 1;
                }
            }
            observe(warmed);
        }
        Ok(warmed)
    })
}

/// Has a worker compile one program. One that hangs or dies is replaced for the next.
fn ask(
    worker: &mut Option<Process>,
    command: &[OsString],
    setup: &Setup,
    derived: &Derived,
) -> Result<Result<(), Failure>, StartError> {
    let start = || Process::start(command, setup).map_err(|error| StartError(format!("{command:?}: {error}")));
    let mut process = worker.take().map_or_else(start, Ok)?;
    process.opened(PATIENCE).unwrap_or(Err(Failure::Hung)).map_err(|failure| StartError(failure.to_string()))?;
    process.send(&Request::<()>::Compile { geometry: derived.geometry, params: derived.params });
    let reply = process.receive(PATIENCE).unwrap_or(Err(Failure::Hung));
    *worker = Some(process).filter(|_| !matches!(reply, Err(Failure::Hung | Failure::Crashed(_))));
    Ok(reply.map(drop))
}
