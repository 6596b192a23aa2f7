//! Serving decoded calls, with an engine for each context.

use std::{
    collections::HashSet,
    fmt::Display,
    sync::{
        Arc, Once, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use gemmsmith::{
    Element, Engine, WarmOptions, Warmed,
    cuda::{Cuda, StreamRef},
    geometry::{Signature, Slot, routine},
    runtime::{
        self, Arguments, FallBack,
        driver::{Driver, RawHandle},
    },
    select::{CublasMath, Policy, Source, residue_repertoire, scaled_tf32_repertoire},
};
use gemmsmith_blas::RoutineProblem;
use gemmsmith_cuda::current_context_id;
use gemmsmith_tally::{Outcome, Tally};
use gemmsmith_workers::{compile_all, writable_binary_cache};
use parking_lot::{Mutex, RwLock};

use crate::{
    basics::require,
    compare,
    decode::Decoded,
    description::Description,
    fall_back::{CublasFallBack, with_fall_back},
    floating_point::in_default_environment,
    margin,
    original::Library,
    pass_on::{RealCall, Redirection},
    settings::SETTINGS,
    verdict::Verdict,
};

/// A factorisation alone has thousands of shapes.
const VERDICTS_IN_MEMORY: usize = 1 << 14;

/// By context. We are not told when one is destroyed, so a server is never dropped; but nor is its number used again.
static SERVERS: RwLock<Vec<(u64, Result<&Server, Outcome>)>> = RwLock::new(Vec::new());

struct Server {
    engine: Engine<Cuda>,
    verdicts: quick_cache::sync::Cache<Description, Result<Arc<Verdict>, Outcome>>,
    /// What takes the place of the engine's policy for the calls that allow TF32.
    tf32_policy: Policy,
    /// The sets of programs that have been asked for.
    warmed: Mutex<HashSet<(Signature, CublasMath)>>,
    cublas_fall_back: OnceLock<Option<Mutex<CublasFallBack>>>,
    counts_proofs: Once,
}

/// Why a call has not been served.
pub enum Refusal {
    /// C is untouched.
    PassOn(Outcome),
    /// It may not be, so cuBLAS cannot take over.
    Broken,
}

impl From<Outcome> for Refusal {
    fn from(outcome: Outcome) -> Self {
        Self::PassOn(outcome)
    }
}

impl From<runtime::Error> for Refusal {
    fn from(error: runtime::Error) -> Self {
        match error {
            runtime::Error::Argument(_) | runtime::Error::Overlap { .. } => Outcome::Invalid.into(),
            runtime::Error::NoWorkspace { .. } => {
                tracing::info!("a plan lacks its workspace: {error}");
                Outcome::NoMemory.into()
            }
            runtime::Error::Interrupted(_) => {
                tracing::error!(%error, "a call failed");
                Self::Broken
            }
            _ => failed(error).into(),
        }
    }
}

/// One failure tends to bring thousands more, so only the first is a warning.
pub fn failed(cause: impl Display) -> Outcome {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if HAS_WARNED.swap(true, Ordering::Relaxed) {
        tracing::info!("leaving a product to cuBLAS: {cause}");
    } else {
        tracing::warn!("leaving products to cuBLAS: {cause}");
    }
    Outcome::Failed
}

impl Server {
    fn of_current_context() -> Result<&'static Self, Outcome> {
        let context = current_context_id().map_err(failed)?;
        let find = |servers: &[(u64, _)]| servers.iter().find(|(id, _)| *id == context).map(|&(_, server)| server);
        let known = find(&SERVERS.read());
        known.unwrap_or_else(|| {
            let mut servers = SERVERS.write();
            find(&servers).unwrap_or_else(|| {
                // A new context often takes the place of one that was destroyed.
                release_idle_memory_of(&servers);
                let opened = in_default_environment(Self::open).map(|server| &*Box::leak(server.into()));
                servers.push((context, opened));
                opened
            })
        })
    }

    fn open() -> Result<Self, Outcome> {
        // To load a kernel waits for the device. A program that asks for eager loading relies on no call doing that.
        require(!Cuda::loads_eagerly().map_err(failed)?, Outcome::Restricted)?;
        // SAFETY: a server is used only while its context is current, and is never dropped.
        let cuda = unsafe { Cuda::current() }.map_err(failed)?.with_ordinary_graph_edges();
        require(!cuda.is_partial() && !SETTINGS.shares_the_gpu, Outcome::Restricted)?;
        let engine = Engine::on_cuda(cuda, SETTINGS.options.clone()).map_err(failed)?;
        let tf32_policy = engine.policy().allowing_tf32();
        Ok(Self {
            engine,
            verdicts: quick_cache::sync::Cache::new(VERDICTS_IN_MEMORY),
            tf32_policy,
            warmed: Mutex::default(),
            cublas_fall_back: OnceLock::new(),
            counts_proofs: Once::new(),
        })
    }

    /// The engine's fall-backs are not used. They would be slower than cuBLAS, and give yet other bits.
    fn verdict(&self, description: &Description) -> Result<Arc<Verdict>, Outcome> {
        let judge = || {
            let problem = description.geometry()?;
            self.engine.record(&problem);
            let policy = if description.math == CublasMath::Tf32 { &self.tf32_policy } else { self.engine.policy() };
            let selector = self.engine.selector(&problem).under(policy).reading_c(description.reads_c);
            let choice = margin::choose(&self.engine, &selector, description.math)?;
            // This loads a program that is on disk, so that `load` need not generate its source and read it again.
            let is_missing = || self.engine.runtime().built_kernels(&choice.derived.program_key()).is_none();
            if choice.source != Source::Exact && is_missing() {
                self.warm(Signature::uniform(problem.element()), description.math);
            }
            if choice.derived.residue_panels().is_some() {
                self.count_proofs();
            }
            Ok(Arc::new(Verdict::load(&self.engine, choice).map_err(failed)?))
        };
        self.verdicts.get_or_insert_with(description, || Ok::<_, Outcome>(in_default_environment(judge)))?
    }

    /// Compiles all of a type's programs that are missing, in parallel, so that no later shape stalls.
    ///
    /// Where they could not be kept, every run would pay for all of them. Each is then compiled when a call needs it.
    fn warm(&self, signature: Signature, math: CublasMath) {
        // Other threads wait here, since they would compile the same programs.
        let mut warmed = self.warmed.lock();
        if !warmed.insert((signature, math)) {
            return;
        }
        let Some(directory) = writable_binary_cache(self.engine.runtime()) else { return };
        let mut announce = |progress: Warmed| {
            let missing = progress.programs - progress.present;
            if missing > 0 && progress.compiled + progress.failed == 0 {
                let calls = if math == CublasMath::Tf32 { "TF32".into() } else { signature.accumulator().to_string() };
                let programs = if missing == 1 { "program" } else { "programs" };
                tracing::warn!(
                    "compiling {missing} {programs} for {calls}, once: {} will keep them",
                    directory.display()
                );
            }
        };
        let options = WarmOptions::default();
        // The call that needs a program which failed will say why.
        if math == CublasMath::Tf32 {
            let kernels = scaled_tf32_repertoire(self.engine.profile());
            compile_all(self.engine.runtime(), &kernels, &options, &mut announce).ok();
        } else if signature.accumulator().is_double() {
            let kernels = residue_repertoire(signature, self.engine.profile(), self.engine.policy());
            compile_all(self.engine.runtime(), &kernels, &options, &mut announce).ok();
        } else {
            self.engine.warm_signatures(&[signature], &options, &mut announce).ok();
        }
    }

    /// What enqueues cuBLAS's own call as the fall-back of a product; `None` if the driver is too old for that.
    fn cublas_fall_back(&self) -> Option<&Mutex<CublasFallBack>> {
        let open = || {
            let opened = CublasFallBack::new(self.engine.runtime());
            opened.inspect_err(|error| tracing::info!("cuBLAS cannot be the fall-back: {error}")).ok().map(Mutex::new)
        };
        self.cublas_fall_back.get_or_init(|| in_default_environment(open)).as_ref()
    }

    /// Has the device add its verdicts to the report of `run`. The host never learns them.
    fn count_proofs(&self) {
        self.counts_proofs.call_once(|| self.map_proof_counters());
    }

    fn map_proof_counters(&self) {
        // A context unpins the memory when it is destroyed, so each has a mapping of its own.
        let Some(tally) = Tally::attach_anew() else { return };
        let start = std::ptr::from_ref(tally).cast_mut().cast();
        let distance = tally.totals().proof_outcomes.as_ptr().addr() - std::ptr::from_ref(tally).addr();
        // SAFETY: the mapping is never undone, and holds the two counters.
        unsafe {
            match self.engine.cuda().map_host_memory(start, size_of::<Tally>()) {
                Ok(mapped) => self.engine.runtime().count_proofs_in(RawHandle(mapped.0.wrapping_byte_add(distance))),
                Err(error) => tracing::warn!("the report will not count the products that fall back: {error}"),
            }
        }
    }
}

/// Destroys the current context's handle of a library, if it has made one.
pub fn release_fall_backs(library: &Library) {
    for server in SERVERS.read().iter().filter_map(|(_, server)| server.ok()) {
        if let Some(Some(fall_back)) = server.cublas_fall_back.get().filter(|_| server.engine.cuda().is_current()) {
            fall_back.lock().release(library);
        }
    }
}

/// Gives the driver back the memory that no call is using, in every context that there has been.
pub fn release_idle_memory() {
    release_idle_memory_of(&SERVERS.read());
}

fn release_idle_memory_of(servers: &[(u64, Result<&Server, Outcome>)]) {
    for server in servers.iter().filter_map(|(_, server)| server.ok()) {
        server.engine.cuda().release_idle_memory();
    }
}

/// Enqueues a call if we would be faster, and `is_understood` then agrees.
///
/// # Safety
/// The stream must be alive, and the addresses those of the problem's matrices.
pub unsafe fn serve(
    call: &Decoded<Description>,
    is_understood: impl FnOnce() -> bool,
    real: &RealCall<'_>,
) -> Result<(), Refusal> {
    let server = Server::of_current_context()?;
    let verdict = server.verdict(&call.problem)?;
    require(is_understood(), Outcome::UnknownOption)?;
    let problem = verdict.problem();
    let arguments = Arguments { has_pointers: problem.has_pointers(), ..call.arguments(problem) };
    // SAFETY: the caller vouches for it.
    let stream = unsafe { StreamRef::from_raw(call.stream) };
    // Only residues need to know this, and it takes the driver several calls to say.
    let is_captured = verdict.is_by_residues() && server.engine.cuda().state(stream)?.is_captured;
    // A conditional node would keep the program from cloning or nesting the graph that it captures.
    let cublas = (verdict.needs_cublas() && !is_captured).then(|| server.cublas_fall_back()).flatten();
    let output_slot = problem.output_slot();
    let output = arguments.buffer(output_slot).0;
    let launch_plans = |arguments: &Arguments<'_>, fall_back: Option<FallBack<'_>>| {
        let mut refusal = Outcome::Slower.into();
        for plan in verdict.plans(&server.engine, is_captured, cublas.is_some()) {
            // SAFETY: the caller vouches for the memory.
            match unsafe { plan.executable().launch_with(stream, arguments, fall_back) } {
                Err(error @ runtime::Error::NoWorkspace { .. }) => refusal = error.into(),
                Err(error) => return Err(error.into()),
                Ok(_) => {
                    tracing::info!(problem = %format_args!("{problem:#}"), params = %plan.params(), "served");
                    return Ok(());
                }
            }
        }
        Err(refusal)
    };
    let launch = |arguments: &Arguments<'_>| {
        let to_output = Redirection::between(output, arguments.buffer(output_slot).0);
        let is_cublaslt = call.problem.epilogue.is_some();
        // SAFETY: there is no `cublas` in a capture, and the caller vouches for the memory.
        unsafe {
            with_fall_back(cublas, call, is_cublaslt, real, to_output, |fall_back| launch_plans(arguments, fall_back))
        }
    };
    // The host does not know where the matrices of a batch by pointers are, so it cannot copy them.
    if SETTINGS.compares && !problem.has_pointers() {
        let output = compare::Output::among(problem.bindings(), problem.signature().triangle);
        // SAFETY: the caller vouches for the stream and the memory.
        unsafe { compare::sample(&server.engine, call, &arguments, output, &launch, real) };
    }
    launch(&arguments)
}

/// Enqueues a call of a routine, whose `problem` is in BLAS's terms, if we would be faster.
///
/// # Safety
/// As for [`serve`].
pub unsafe fn serve_routine(
    problem: &routine::Problem,
    call: &Decoded<RoutineProblem>,
    real: &RealCall<'_>,
) -> Result<(), Refusal> {
    let server = Server::of_current_context()?;
    let engine = &server.engine;
    let arguments = call.arguments(&call.problem);
    let triangle = problem.variant.routine.is_update().then_some(problem.variant.triangle);
    let output = compare::Output::among(call.problem.bindings().map_err(|_| Outcome::Invalid)?, triangle);
    // SAFETY: the caller vouches for it.
    let stream = unsafe { StreamRef::from_raw(call.stream) };
    // cuBLAS can take the place only of a whole routine, and only a rank-k update has one verdict for all of it.
    let wants_cublas = problem.element.is_double() && problem.variant.routine.form() == routine::Form::RankK;
    let cublas =
        (wants_cublas && !engine.cuda().state(stream)?.is_captured).then(|| server.cublas_fall_back()).flatten();
    let given_output = arguments.buffer(Slot::C).0;
    let launch = |arguments: &Arguments<'_>| {
        let to_output = Redirection::between(given_output, arguments.buffer(Slot::C).0);
        // SAFETY: there is no `cublas` in a capture, and the caller vouches for the memory.
        let launched = unsafe {
            with_fall_back(cublas, call, false, real, to_output, |fall_back| {
                call.problem.launch_with(engine, stream, arguments, fall_back)
            })
        };
        match launched {
            Ok(_) => Ok(()),
            Err(gemmsmith::Error::Runtime(error)) => Err(error.into()),
            Err(other) => Err(failed(other).into()),
        }
    };
    in_default_environment(|| {
        margin::judge_routine(engine, problem, cublas.is_some())?;
        server.warm(Signature::uniform(problem.element), CublasMath::Plain);
        if problem.element != Element::F32 {
            server.count_proofs();
        }
        if SETTINGS.compares {
            // SAFETY: the caller vouches for the stream and the memory.
            unsafe { compare::sample(engine, call, &arguments, output, &launch, real) };
        }
        launch(&arguments)
    })
}
