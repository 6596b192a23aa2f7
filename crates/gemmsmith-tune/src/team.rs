//! Hands candidates to the workers.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    hash::{BuildHasher, RandomState},
    time::{Duration, Instant},
};

use gemmsmith_derived::derive_within;
use gemmsmith_find::Failure;
use gemmsmith_geometry::{DeviceKind, HyperParams};
use gemmsmith_runtime::{Runtime, driver::Driver};
use gemmsmith_workers::{Process, Reply, Request, Setup, StartError, fitting_compilers, writable_binary_cache};

use crate::{Error, TuneOptions, serve::TrialRequest, trial::Task};

/// Opening a device and compiling get this many times the patience that a timing gets.
const COMPILE_PATIENCE: u32 = 8;
/// No kernel that is worth waiting for does fewer operations a second on each compute unit.
const SLOWEST_FLOPS: f64 = 1e8;

/// A hash of a program's key, which many candidates share.
type ProgramId = u64;

struct Compiler {
    process: Process,
    job: Option<(ProgramId, Instant)>,
}

pub(crate) struct Team<D: Driver> {
    runtime: Runtime<D>,
    command: Vec<OsString>,
    setup: Setup,
    jobs: usize,
    patience: Duration,
    compilers: Vec<Compiler>,
    timer: Option<Process>,
    hasher: RandomState,
    /// The programs that have been asked for, with the answer once there is one.
    programs: HashMap<ProgramId, Option<Reply>>,
    /// Those that have been run. A CPU's driver may put off much of its compiling until then.
    launched: HashSet<ProgramId>,
    /// The programs of the current problem's candidates.
    candidates: HashMap<HyperParams, ProgramId>,
    task: Option<(Task, Duration)>,
    scratch: Option<tempfile::TempDir>,
}

impl<D: Driver> Team<D> {
    pub fn new(runtime: &Runtime<D>, command: &[OsString], options: &TuneOptions) -> Result<Self, Error> {
        let shared = writable_binary_cache(runtime);
        let scratch =
            shared.is_none().then(tempfile::tempdir).transpose().map_err(|error| StartError(error.to_string()))?;
        let binary_cache = shared.or(scratch.as_ref().map(tempfile::TempDir::path)).map(Into::into).unwrap_or_default();
        Ok(Self {
            runtime: runtime.clone(),
            command: command.to_vec(),
            setup: Setup::new(runtime, binary_cache)?,
            jobs: options.jobs.unwrap_or_else(|| fitting_compilers(runtime.profile())).max(1),
            patience: options.patience,
            compilers: Vec::new(),
            timer: None,
            hasher: RandomState::new(),
            programs: HashMap::new(),
            launched: HashSet::new(),
            candidates: HashMap::new(),
            task: None,
            scratch,
        })
    }

    /// Turns to a new problem.
    pub fn begin(&mut self, task: Task, verification_time: Duration) -> Result<(), Error> {
        self.candidates.clear();
        self.task = Some((task, verification_time));
        self.timer().map(drop).map_err(|failure| StartError(failure.to_string()).into())
    }

    /// Keeps the compilers busy with `wanted`, and answers with the first of them that needs no more compiling.
    pub fn pick(&mut self, wanted: &[HyperParams], patience: Duration) -> Option<usize> {
        let started = Instant::now();
        let shares_cores = self.runtime.profile().kind == DeviceKind::Cpu;
        loop {
            self.collect();
            let is_quiet = self.compilers.iter().all(|compiler| compiler.job.is_none());
            // A CPU device cannot be timed while its cores compile, so there the two take turns.
            let wanted = if shares_cores && is_quiet { &wanted[..wanted.len().min(self.jobs)] } else { wanted };
            let ready = wanted.iter().position(|params| self.state(params).is_some_and(Option::is_some));
            if !shares_cores || is_quiet && ready.is_none() {
                wanted.iter().for_each(|params| self.request(params));
            }
            if ready.is_some() && (is_quiet || !shares_cores) {
                return ready;
            }
            if started.elapsed() >= patience {
                return None;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Whether a candidate can be timed at once. On a CPU its program must have run before, and the cores must not be
    /// compiling another.
    pub fn is_ready(&mut self, params: &HyperParams) -> bool {
        self.collect();
        if self.runtime.profile().kind != DeviceKind::Cpu {
            return self.state(params).is_some_and(Option::is_some);
        }
        let is_quiet = self.compilers.iter().all(|compiler| compiler.job.is_none());
        is_quiet && self.state(params).is_some() && self.launched.contains(&self.candidates[params])
    }

    pub fn measure(&mut self, params: &HyperParams, cutoff: f64) -> Reply {
        self.ask(params, |task| TrialRequest::Measure { task, params: *params, cutoff: cutoff.min(f64::MAX) })
    }

    pub fn lap(&mut self, params: &HyperParams) -> Reply {
        // Compilers would take a CPU device's cores, and delay the launches of any device. The search needs no more.
        let busy = self.compilers.extract_if(.., |compiler| compiler.job.is_some());
        for (program, _) in busy.filter_map(|compiler| compiler.job) {
            self.programs.remove(&program);
        }
        self.ask(params, |task| TrialRequest::Lap { task, params: *params })
    }

    pub fn verify(&mut self, params: &HyperParams) -> Reply {
        self.ask(params, |task| TrialRequest::Verify { task, params: *params })
    }

    fn timer(&mut self) -> Result<&mut Process, Failure> {
        let mut timer = self.timer.take().map_or_else(|| self.start(), Ok)?;
        timer.opened(self.patience.saturating_mul(COMPILE_PATIENCE)).unwrap_or(Err(Failure::Hung))?;
        Ok(self.timer.insert(timer))
    }

    fn start(&self) -> Result<Process, Failure> {
        Process::start(&self.command, &self.setup)
            .map_err(|error| Failure::Refused(format!("{:?}: {error}", self.command)))
    }

    fn ask(&mut self, params: &HyperParams, request: impl FnOnce(Task) -> TrialRequest) -> Reply {
        let slack = match self.state(params) {
            Some(Some(Err(failure))) => return Err(failure.clone()),
            Some(Some(Ok(_))) => 1,
            _ => COMPILE_PATIENCE,
        };
        let (task, verification_time) = self.task.ok_or(Failure::Refused("there is no problem to run".into()))?;
        let call = Duration::try_from_secs_f64(
            task.geometry.flops() / SLOWEST_FLOPS / self.runtime.profile().compute_units as f64 / 10.0,
        );
        let calls = call
            .unwrap_or(Duration::MAX)
            .saturating_mul(task.runs.min_runs.try_into().unwrap_or(u32::MAX).saturating_add(2));
        let parts = [
            self.patience.saturating_mul(slack),
            calls,
            task.runs.min_time,
            task.runs.max_time,
            10 * verification_time,
        ];
        let timer = self.timer()?;
        timer.send(&Request::Other(request(task)));
        let reply = timer
            .receive(parts.into_iter().fold(Duration::ZERO, Duration::saturating_add))
            .unwrap_or(Err(Failure::Hung));
        match &reply {
            Ok(_) => {
                self.programs.insert(self.candidates[params], Some(Ok(0.0)));
                self.launched.insert(self.candidates[params]);
            }
            // After a wrong result, the operands may be damaged too.
            Err(failure @ (Failure::Hung | Failure::Crashed(_) | Failure::Wrong(_))) => {
                tracing::warn!(problem = %format_args!("{:#}", task.geometry), %params, "a candidate is skipped: {failure}");
                self.timer = None;
            }
            Err(_) => {}
        }
        reply
    }

    /// What is known of a candidate's program; `None` if nobody has been asked for it.
    fn state(&mut self, params: &HyperParams) -> Option<&Option<Reply>> {
        if !self.candidates.contains_key(params) {
            let derived =
                derive_within(self.runtime.workspace_limit(), &self.task?.0.geometry, params, self.runtime.profile());
            let key = derived.ok().map(|derived| derived.program_key());
            let id = self.hasher.hash_one(&key);
            // What does not derive is ready to be refused.
            if key.is_none_or(|key| self.scratch.is_none() && self.runtime.is_built(&key)) {
                self.programs.entry(id).or_insert(Some(Ok(0.0)));
            }
            self.candidates.insert(*params, id);
        }
        self.programs.get(&self.candidates[params])
    }

    fn request(&mut self, params: &HyperParams) {
        let idle = self.compilers.iter().position(|compiler| compiler.job.is_none());
        let Some((task, _)) = self.task else { return };
        if idle.is_none() && self.compilers.len() >= self.jobs || self.state(params).is_some() {
            return;
        }
        let program = self.candidates[params];
        let process = idle.map(|index| self.compilers.swap_remove(index).process).map_or_else(|| self.start(), Ok);
        let state = match process {
            Ok(mut process) => {
                process.send(&Request::<TrialRequest>::Compile { geometry: task.geometry, params: *params });
                self.compilers.push(Compiler { process, job: Some((program, Instant::now())) });
                None
            }
            Err(failure) => Some(Err(failure)),
        };
        self.programs.insert(program, state);
    }

    /// Takes the compilers' replies, and drops those that are dead or hung.
    fn collect(&mut self) {
        self.compilers.retain_mut(|Compiler { process, job }| {
            let Some((program, since)) = *job else { return true };
            let reply = process.opened(Duration::ZERO).and_then(|opened| {
                opened.map_or_else(|failure| Some(Err(failure)), |()| process.receive(Duration::ZERO))
            });
            let Some(reply) = reply
                .or((since.elapsed() > self.patience.saturating_mul(COMPILE_PATIENCE)).then_some(Err(Failure::Hung)))
            else {
                return true;
            };
            let is_alive = !matches!(reply, Err(Failure::Hung | Failure::Crashed(_)));
            self.programs.insert(program, Some(reply));
            *job = None;
            is_alive
        });
    }
}

impl<D: Driver> Drop for Team<D> {
    fn drop(&mut self) {
        self.compilers
            .iter_mut()
            .map(|compiler| &mut compiler.process)
            .chain(&mut self.timer)
            .for_each(Process::dismiss);
    }
}
