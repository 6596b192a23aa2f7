//! NVIDIA's GPUs are reached through both OpenCL and CUDA, and a kernel that gains in one can lose a fifth in the other.
//! So an entry serves only the back end that timed it, and each winner then races the other back end's own choice.

use std::time::Duration;

use anyhow::Result;
use gemmsmith::{Engine, EngineOptions, Geometry, TuneOptions, Tuned, cache::DeviceKey, find::Halt};
use gemmsmith_peers::Peer;

use super::peers;
use crate::{backend::Backend, measure::Bench, session::Session};

/// An engine on the same device and tuning file as `engine`, if another back end reaches that device.
pub fn open<D: Backend>(
    session: &Session,
    engine: &Engine<D>,
    options: EngineOptions,
) -> Result<Option<Engine<D::Other>>> {
    if DeviceKey::from(engine.profile()).back_end.is_none() || engine.store().path().is_none() {
        return Ok(None);
    }
    let Some(driver) = D::uuid(engine.runtime()).and_then(D::Other::with_uuid) else {
        session.note("only this back end reaches the device, so the entries will serve no other");
        return Ok(None);
    };
    Ok(Some(Engine::with_driver(driver, options)?))
}

pub struct OtherBackEnd<'a, D: Backend> {
    /// It has no peer but cuBLAS, if that was asked for.
    bench: Bench<'a, D>,
    options: TuneOptions,
}

impl<'a, D: Backend> OtherBackEnd<'a, D> {
    pub fn new(session: &'a Session, engine: &'a Engine<D>, against: &[Peer], search: &TuneOptions) -> Result<Self> {
        let cublas = against.iter().copied().find(|peer| *peer == Peer::Cublas);
        let mut bench = Bench::new(session, engine, cublas.as_slice())?;
        bench.cold = search.cold;
        // With no time, a search is only its final race. Its candidates are known to be sound, so it needs no workers.
        let mut options = search.clone();
        options.search = Halt::within(Duration::ZERO);
        options.worker = None;
        Ok(Self { bench, options })
    }

    /// Races a winner here, and saves the faster kernel as this back end's entry.
    pub fn race_and_save(&mut self, problem: &Geometry, tuned: &Tuned) -> Result<()> {
        let engine = self.bench.engine;
        // This reads what the first back end has saved.
        engine.store().reload()?;
        self.options.retune = tuned.outcome.is_some();
        let entry = engine.tune(problem, &self.options)?.entry;
        if !self.bench.peers.is_empty() {
            peers::compare(&self.bench, problem, &entry)?;
        }
        Ok(())
    }
}
