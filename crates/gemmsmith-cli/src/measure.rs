//! Times and verifies kernels, beside peers.

use std::time::Duration;

use anyhow::Result;
use gemmsmith::{
    Engine, Geometry, HyperParams, Operand,
    runtime::Executable,
    select::Source,
    tune::{Fixture, verify},
    verify::{Data, Mismatch},
};
use gemmsmith_peers::{Job, Library, Peer, Run};

use crate::{
    row::{Measurement, Row},
    session::Session,
    turns::{Timer, Turns},
};

/// Parameters, and where they come from.
pub type Pick = (HyperParams, Source);

/// What to run in place of what a call would.
#[derive(clap::Args, Default)]
pub struct Picks {
    /// Run these parameters; may be repeated
    #[arg(long, value_name = "STR")]
    params: Vec<HyperParams>,
    /// Run the N best kernels of the cost model and the tuning files
    #[arg(long, value_name = "N", conflicts_with = "params")]
    candidates: Option<usize>,
}

impl Picks {
    pub fn of(&self, engine: &Engine, problem: &Geometry) -> Result<Vec<Pick>> {
        Ok(match self.candidates {
            Some(count) => engine
                .choices(problem)?
                .iter()
                .take(count)
                .map(|choice| (choice.derived.params, choice.source))
                .collect(),
            None if self.params.is_empty() => vec![engine.plan(problem).map(|plan| (plan.params(), plan.source()))?],
            None => self.params.iter().map(|&params| (params, Source::Given)).collect(),
        })
    }
}

pub fn check(session: &Session, engine: &Engine, problem: &Geometry, pick: Pick) -> Row {
    let mut row = Row::new(engine, problem, Some(pick));
    row.ok = Some(true);
    match verify(engine.runtime(), problem, &pick.0, &session.settings) {
        Ok(error) => row.timed(None, Some(error)),
        Err(error) => row.failed(error),
    }
}

/// How a benchmark is run.
pub struct Bench<'a> {
    session: &'a Session,
    engine: &'a Engine,
    peers: Vec<(Peer, Box<dyn Library>)>,
    pub turns: Turns,
    /// Whether to time the cost model's choice too.
    pub untuned: bool,
    /// Whether to time each kernel.
    pub kernels: bool,
}

impl<'a> Bench<'a> {
    pub fn new(session: &'a Session, engine: &'a Engine, peers: &[Peer]) -> Result<Self> {
        let load = |&peer: &Peer| Ok((peer, anyhow::Context::context(peer.load(engine.runtime().device()), peer)?));
        Ok(Self {
            session,
            engine,
            peers: peers.iter().map(load).collect::<Result<_>>()?,
            turns: Turns { rounds: 5, run_time: Duration::from_millis(100), warms_up: !peers.is_empty() },
            untuned: false,
            kernels: false,
        })
    }

    /// One row for each pick. All of them and the peers take turns, and each one's median counts.
    pub fn run(&self, problem: &Geometry, picks: &[Pick]) -> Result<Vec<Row>> {
        let fixture = &Fixture::new(self.engine.runtime(), problem, Data::Random, &self.session.settings)?;
        let untuned = self
            .untuned
            .then(|| self.engine.selector(problem).rank(&[]).first().map(|choice| choice.derived.params))
            .flatten();
        let ours: Vec<_> =
            picks.iter().map(|pick| pick.0).chain(untuned).map(|params| warm_up(fixture, &params)).collect();
        let mut theirs = Vec::new();
        for (peer, library) in &self.peers {
            match self.warm_up_peer(fixture, library.as_ref()) {
                Ok((run, error)) => theirs.push((peer.to_string(), error, run)),
                Err(error) => self.session.note(format_args!("{peer} is left out of {problem:#}: {error}")),
            }
        }

        let our_timers = ours.iter().flatten().map(|(executable, _)| Timer::of_ours(fixture.running(executable)));
        let their_timers = theirs.iter_mut().map(|(_, _, run)| Timer::of_peer(run.as_mut()));
        let mut times = self.turns.take(problem.flops(), our_timers.chain(their_timers).collect())?.into_iter();
        let seconds: Vec<_> = ours.iter().map(|warm| warm.as_ref().ok().and_then(|_| times.next())).collect();
        let peers: Vec<_> = theirs
            .into_iter()
            .zip(times)
            .map(|((name, error, _), seconds)| (name, Measurement { seconds, error }))
            .collect();

        let row = |pick: Pick, warm: &Result<(Executable, f64)>, time: Option<f64>| {
            let mut row = Row::new(self.engine, problem, Some(pick));
            let Ok((executable, error)) = warm else {
                return Ok(warm.as_ref().err().into_iter().fold(row, Row::failed));
            };
            (row.peers, row.untuned_seconds) =
                (peers.iter().cloned().collect(), seconds.get(picks.len()).copied().flatten());
            if self.kernels {
                row.kernels = fixture
                    .time_kernels(executable)?
                    .into_iter()
                    .map(|(name, time)| (name, time.as_secs_f64()))
                    .collect();
            }
            Ok(row.timed(time, Some(*error)))
        };
        picks.iter().zip(&ours).zip(&seconds).map(|((&pick, warm), &time)| row(pick, warm, time)).collect()
    }

    fn warm_up_peer<'b>(
        &self,
        fixture: &'b Fixture,
        library: &'b dyn Library,
    ) -> Result<(Box<dyn Run + 'b>, Option<f64>)> {
        let (mut job, settings) =
            (Job::new(fixture.case().geometry(), fixture.buffers(), fixture.queue()), fixture.case().settings());
        (job.alpha, job.beta, job.offsets, job.accuracy) =
            (settings.alpha, settings.beta, settings.offsets, settings.accuracy);
        fixture.reset(Operand::C)?;
        let mut run = library.prepare(&job)?;
        run.time(1)?;
        std::thread::sleep(run.lingers());
        match fixture.check_samples_of::<anyhow::Error>(|offset, bytes| Ok(run.read_c(offset, bytes)?)) {
            Ok(error) => Ok((run, Some(error))),
            Err(error) => match error.downcast()? {
                Mismatch::Norm { error, .. } => Ok((run, Some(error))),
                _ => Ok((run, None)),
            },
        }
    }
}

/// Builds the kernels, runs them once, and returns their error. A wrong result gets no time.
fn warm_up(fixture: &Fixture, params: &HyperParams) -> Result<(Executable, f64)> {
    let executable = fixture.load(params)?;
    fixture.reset(Operand::C)?;
    fixture.run_once(&executable)?;
    Ok((executable, fixture.check_samples()?))
}
