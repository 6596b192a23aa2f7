//! Serving decoded calls, with an engine for each context.

use std::{
    fmt::Display,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use gemmsmith::{
    Engine, Geometry, Plan,
    cuda::{Cuda, StreamRef},
    engine::Problem,
    runtime::{self, driver::Driver},
};
use gemmsmith_blas::RoutineProblem;
use gemmsmith_cuda::current_context_id;
use gemmsmith_tally::Outcome;
use parking_lot::RwLock;

use crate::{basics::require, comparison, decode::Decoded, floating_point::in_default_environment, settings::SETTINGS};

/// A factorisation alone has thousands of shapes.
const VERDICTS_IN_MEMORY: usize = 1 << 14;

/// By context. We are not told when one is destroyed, so a server is never dropped; but nor is its number used again.
static SERVERS: RwLock<Vec<(u64, Result<&Server, Outcome>)>> = RwLock::new(Vec::new());

struct Server {
    engine: Engine<Cuda>,
    /// By problem, and by whether C is read.
    verdicts: quick_cache::sync::Cache<(Geometry, bool), Result<Arc<Verdict>, Outcome>>,
}

/// How a problem is served.
struct Verdict {
    plan: Plan<Cuda>,
    /// For a call that cannot have the plan's workspace: kernels that give the same bits with less, if there are any.
    lean_plan: OnceLock<Option<Plan<Cuda>>>,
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
                tracing::info!("leaving a product to cuBLAS: {error}");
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
        Ok(Self { engine, verdicts: quick_cache::sync::Cache::new(VERDICTS_IN_MEMORY) })
    }

    /// The engine's fall-backs are not used. They would be slower than cuBLAS, and give yet other bits.
    fn verdict(&self, problem: &Geometry, reads_c: bool) -> Result<Arc<Verdict>, Outcome> {
        let judge = || {
            self.engine.record(problem);
            let choice = comparison::choose(&self.engine, problem, reads_c)?;
            let plan = self.engine.plan_with(problem, &choice.derived.params).map_err(failed)?;
            Ok(Arc::new(Verdict { plan, lean_plan: OnceLock::new() }))
        };
        self.verdicts.get_or_insert_with(&(*problem, reads_c), || Ok::<_, Outcome>(in_default_environment(judge)))?
    }

    fn lean_plan<'a>(&self, verdict: &'a Verdict, problem: &Geometry) -> Option<&'a Plan<Cuda>> {
        let choose = || {
            let choice = self.engine.selector(problem).leanest_like(verdict.plan.executable().derived())?;
            self.engine.plan_with(problem, &choice.derived.params).map_err(failed).ok()
        };
        verdict.lean_plan.get_or_init(|| in_default_environment(choose)).as_ref()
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
pub unsafe fn serve(call: &Decoded<Geometry>, is_understood: impl FnOnce() -> bool) -> Result<(), Refusal> {
    let Decoded { problem, arguments, stream } = call;
    let server = Server::of_current_context()?;
    let verdict = server.verdict(problem, arguments.has_beta())?;
    require(is_understood(), Outcome::UnknownOption)?;
    let submit = |plan: &Plan<Cuda>| {
        // SAFETY: the caller vouches for the stream and the memory.
        unsafe { plan.executable().launch(StreamRef::from_raw(*stream), arguments) }?;
        tracing::info!(problem = %format_args!("{problem:#}"), params = %plan.params(), "served");
        Ok(())
    };
    match submit(&verdict.plan) {
        Err(refusal @ runtime::Error::NoWorkspace { .. }) => {
            Ok(server.lean_plan(&verdict, problem).map_or(Err(refusal), submit)?)
        }
        outcome => Ok(outcome?),
    }
}

/// Enqueues a call of TRSM that is large enough for us to be faster.
///
/// # Safety
/// As for [`serve`].
pub unsafe fn solve(trsm: &Decoded<RoutineProblem>) -> Result<(), Refusal> {
    let engine = &Server::of_current_context()?.engine;
    comparison::screen_architecture(engine.profile())?;
    // SAFETY: the caller vouches for the stream and the memory.
    let launch = || unsafe { trsm.problem.launch(engine, StreamRef::from_raw(trsm.stream), &trsm.arguments) };
    match in_default_environment(launch) {
        Ok(_) => Ok(()),
        Err(gemmsmith::Error::Runtime(error)) => Err(error.into()),
        Err(other) => Err(failed(other).into()),
    }
}
