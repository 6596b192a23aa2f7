//! What is kept for each context: an engine, and its verdicts.

use std::{
    collections::HashSet,
    sync::{Arc, Once, OnceLock},
};

use gemmsmith::{
    Accuracy, Engine, WarmOptions, Warmed,
    cuda::Cuda,
    geometry::Signature,
    runtime::driver::{Driver, RawHandle},
    select::{CublasMath, Policy, Selector, Source, residue_repertoire, scaled_tf32_repertoire},
};
use gemmsmith_cuda::current_context_id;
use gemmsmith_tally::{Outcome, Tally};
use gemmsmith_workers::{compile_all, writable_binary_cache};
use parking_lot::{Mutex, RwLock};

use crate::{
    basics::require, description::Description, fall_back::CublasFallBack, floating_point::in_default_environment,
    margin, original::Library, refusal::failed, settings::SETTINGS, verdict::Verdict,
};

/// A factorisation alone has thousands of shapes.
const VERDICTS_IN_MEMORY: usize = 1 << 14;

/// By context. We are not told when one is destroyed, so a server is never dropped; but nor is its number used again.
static SERVERS: RwLock<Vec<(u64, Result<&Server, Outcome>)>> = RwLock::new(Vec::new());

pub struct Server {
    pub engine: Engine<Cuda>,
    verdicts: quick_cache::sync::Cache<Description, Result<Arc<Verdict>, Outcome>>,
    /// The sets of programs that have been asked for.
    warmed: Mutex<HashSet<(Signature, CublasMath)>>,
    cublas_fall_back: OnceLock<Option<Mutex<CublasFallBack>>>,
    counts_proofs: Once,
}

impl Server {
    pub fn of_current_context() -> Result<&'static Self, Outcome> {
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
        Ok(Self {
            engine,
            verdicts: quick_cache::sync::Cache::new(VERDICTS_IN_MEMORY),
            warmed: Mutex::default(),
            cublas_fall_back: OnceLock::new(),
            counts_proofs: Once::new(),
        })
    }

    /// Counts a call in the record, if there is one. Tuning may win a call that is passed on now, so those count too.
    pub fn record(&self, description: &Description) {
        if self.engine.is_recording()
            && let Ok(problem) = description.geometry()
        {
            self.engine.record(&problem, description.reads_c, 1);
        }
    }

    /// The engine's fall-backs are not used. They would be slower than cuBLAS, and give yet other bits.
    pub fn verdict(&self, description: &Description) -> Result<Arc<Verdict>, Outcome> {
        let judge = || {
            let problem = description.geometry()?;
            let policy = self.policy_for(description);
            let selector = self.engine.selector(&problem).under(&policy).reading_c(description.reads_c);
            if description.is_invariant {
                return self.invariant_verdict(&selector).map(Arc::new);
            }
            let choice = margin::choose(&self.engine, &selector, description.math)?;
            // This loads a program that is on disk, so that `load` need not generate its source and read it again.
            let is_missing = || self.engine.runtime().built_kernels(&choice.derived.program_key()).is_none();
            if choice.source != Source::Exact && is_missing() {
                self.warm(Signature::uniform(problem.element()), description.math);
            }
            if choice.derived.residue_panels().is_some() {
                self.count_proofs();
            }
            Ok(Arc::new(Verdict::load(&self.engine, choice, &policy).map_err(failed)?))
        };
        self.verdicts.get_or_insert_with(description, || Ok::<_, Outcome>(in_default_environment(judge)))?
    }

    /// The engine's policy, with what the call itself asks for.
    fn policy_for(&self, description: &Description) -> Policy {
        let policy = self.engine.policy().with_invariance(description.is_invariant);
        let allows_tf32 = description.math == CublasMath::Tf32 && policy.accuracy != Accuracy::Ieee;
        if allows_tf32 { policy.allowing_tf32() } else { policy }
    }

    /// All of the selector's kernels give the same bits, where cuBLAS would give others. So any that loads is better than to
    /// pass the call on.
    fn invariant_verdict(&self, selector: &Selector<'_>) -> Result<Verdict, Outcome> {
        margin::screen_gpu(selector)?;
        let load = |choice| Verdict::load(&self.engine, choice, selector.policy());
        let error = match self.engine.choose(selector).map(load) {
            Some(Ok(verdict)) => return Ok(verdict),
            Some(Err(error)) => error,
            None => return Err(Outcome::Invalid),
        };
        let choices = self.engine.rank(selector).map_err(failed)?;
        choices.into_iter().find_map(|choice| load(choice).ok()).ok_or_else(|| failed(error))
    }

    /// Compiles all of a type's programs that are missing, in parallel, so that no later shape stalls.
    ///
    /// Where they could not be kept, every run would pay for all of them. Each is then compiled when a call needs it.
    pub fn warm(&self, signature: Signature, math: CublasMath) {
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
    pub fn cublas_fall_back(&self) -> Option<&Mutex<CublasFallBack>> {
        let open = || {
            let opened = CublasFallBack::new(self.engine.runtime());
            opened.inspect_err(|error| tracing::info!("cuBLAS cannot be the fall-back: {error}")).ok().map(Mutex::new)
        };
        self.cublas_fall_back.get_or_init(|| in_default_environment(open)).as_ref()
    }

    /// Has the device add its verdicts to the report of `run`. The host never learns them.
    pub fn count_proofs(&self) {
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
