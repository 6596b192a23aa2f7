//! NVIDIA's GPUs are reached through both OpenCL and CUDA, and a kernel that gains in one can lose a fifth in the other.
//! So an entry serves only the back end that timed it, and each winner then races the other back end's own choice.

use std::time::Duration;

use anyhow::Result;
use gemmsmith::{
    Engine, EngineOptions, TuneOptions, Tuned,
    cache::DeviceKey,
    engine::back_end::{AnyEngine, on_back_end},
    find::Halt,
    runtime::driver::Driver,
    tune::CountedProblem,
};
use gemmsmith_peers::Peer;

use super::peers;
use crate::{measure::Bench, session::Session};

/// An engine on the same device and tuning file as `engine`, if another back end reaches that device.
pub fn open(session: &Session, engine: &Engine<impl Driver>, options: EngineOptions) -> Result<Option<AnyEngine>> {
    if DeviceKey::from(engine.profile()).back_end.is_none() || engine.store().path().is_none() {
        return Ok(None);
    }
    let twin = AnyEngine::open_twin(engine, options)?;
    if twin.is_none() {
        session.note("only this back end reaches the device, so the entries will serve no other");
    }
    Ok(twin)
}

/// Races a problem's winner on the other back end, and saves the faster kernel as that back end's entry.
pub type Race<'a> = Box<dyn FnMut(&CountedProblem, &Tuned) -> Result<()> + 'a>;

pub fn race_on<'a>(
    session: &'a Session,
    engine: &'a AnyEngine,
    against: &[Peer],
    search: &TuneOptions,
) -> Result<Race<'a>> {
    on_back_end!(engine, engine => {
        let mut other = OtherBackEnd::new(session, engine, against, search)?;
        Ok(Box::new(move |problem, tuned| other.race_and_save(problem, tuned)))
    })
}

struct OtherBackEnd<'a, D: Driver> {
    /// It has no peer but cuBLAS, if that was asked for.
    bench: Bench<'a, D>,
    options: TuneOptions,
}

impl<'a, D: Driver> OtherBackEnd<'a, D> {
    fn new(session: &'a Session, engine: &'a Engine<D>, against: &[Peer], search: &TuneOptions) -> Result<Self> {
        let cublas = against.iter().copied().find(|peer| *peer == Peer::Cublas);
        let mut bench = Bench::new(session, engine, cublas.as_slice())?;
        bench.cold = search.cold;
        // With no time, a search is only its final race. Its candidates are known to be sound, so it needs no workers.
        let mut options = search.clone();
        options.search = Halt::within(Duration::ZERO);
        options.worker = None;
        Ok(Self { bench, options })
    }

    fn race_and_save(&mut self, problem: &CountedProblem, tuned: &Tuned) -> Result<()> {
        let engine = self.bench.engine;
        // This reads what the first back end has saved.
        engine.store().reload()?;
        self.options.retune = tuned.outcome.is_some();
        self.options.settings.beta = problem.beta;
        let entry = engine.tune(&problem.geometry, &self.options)?.entry;
        if !self.bench.peers.is_empty() {
            peers::compare(&mut self.bench, problem, &entry)?;
        }
        Ok(())
    }
}
