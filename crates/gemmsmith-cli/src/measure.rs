//! Times and verifies kernels, beside peers.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gemmsmith::{
    Engine, Geometry, HyperParams, Operand,
    codegen::generate,
    geometry::Slot,
    runtime::Executable,
    runtime::driver::Driver,
    tune::{Fixture, verify},
    verify::{Data, Mismatch},
};
use gemmsmith_peers::{Job, Library, Peer, Run};

use crate::{
    backend::{Backend, Copies},
    picks::{Pick, untuned},
    row::{Measurement, Row},
    session::Session,
    turns::{Timer, Timing, Turns},
};

/// With a spread above this, a ratio says more about the machine than about the kernels.
const WIDE_SPREAD: f64 = 0.1;

/// The input whose copies take turns, and their number.
type Rotation = Option<(Slot, usize)>;

/// The values to run on.
#[derive(clap::Args)]
pub struct Values {
    /// The kind of values in A and B
    #[arg(long, value_name = "KIND", default_value = "even", ignore_case = true, value_parser = kinds_of_data())]
    pub data: Data,
}

fn kinds_of_data() -> impl TypedValueParser<Value = Data> {
    PossibleValuesParser::new(Data::ALL.iter().map(|data| data.name())).try_map(|name| name.parse::<Data>())
}

pub fn check(session: &Session, engine: &Engine<impl Driver>, problem: &Geometry, pick: Pick, data: Data) -> Row {
    let mut row = Row::new(engine, problem, Some(pick));
    row.ok = Some(true);
    match verify(engine.runtime(), problem, &pick.0, data, &session.settings) {
        Ok(error) => row.timed(None, Some(error)),
        Err(error) => row.failed(error),
    }
}

/// How a benchmark is run.
pub struct Bench<'a, D: Backend> {
    pub session: &'a Session,
    pub engine: &'a Engine<D>,
    pub peers: Vec<(Peer, Box<dyn Library>)>,
    pub turns: Turns,
    pub data: Data,
    /// Whether to time the cost model's choice too.
    pub untuned: bool,
    /// Whether to time each kernel.
    pub kernels: bool,
    /// Whether the larger input is to come from memory in every call.
    pub cold: bool,
    /// Whether timings may spread with no warning, because there are many.
    pub tolerates_spread: bool,
}

impl<'a, D: Backend> Bench<'a, D> {
    pub fn new(session: &'a Session, engine: &'a Engine<D>, peers: &[Peer]) -> Result<Self> {
        let (name, uuid) = (&engine.profile().name, D::uuid(engine.runtime()));
        let load = |&peer: &Peer| Ok((peer, anyhow::Context::context(peer.load(name, uuid), peer)?));
        Ok(Self {
            session,
            engine,
            peers: peers.iter().map(load).collect::<Result<_>>()?,
            turns: Turns {
                rounds: 5,
                run_time: Duration::from_millis(100),
                warms_up: !peers.is_empty(),
                deadline: None,
            },
            data: Data::Random,
            untuned: false,
            kernels: false,
            cold: false,
            tolerates_spread: false,
        })
    }

    /// One row for each pick. All of them and the peers take turns, and each one's median counts.
    pub fn run(&self, problem: &Geometry, picks: &[Pick]) -> Result<Vec<Row>> {
        let (fixture, rotation) = self.operands(problem)?;
        let fixture = &fixture;
        let dequantized = self.dequantized(problem)?;
        let (for_peers, rotation) = dequantized.as_ref().map_or((fixture, rotation), |(other, turns)| (other, *turns));
        let mut runners: Vec<_> = picks.iter().map(|pick| pick.0).collect();
        // Timing one kernel twice would only pass noise off as a ratio.
        let untuned = untuned(self.engine, problem).filter(|_| self.untuned).map(|params| {
            runners.iter().position(|runner| self.is_same_kernel(problem, [runner, &params])).unwrap_or_else(|| {
                runners.push(params);
                picks.len()
            })
        });
        let in_time = |params| self.turns.check_deadline().map(|()| warm_up(fixture, params));
        let ours = runners.iter().map(in_time).collect::<Result<Vec<_>>>()?;
        let (copies, mut theirs) = (Copies(for_peers), Vec::new());
        for (peer, library) in &self.peers {
            match self.warm_up_peer(&copies, rotation, library.as_ref()) {
                Ok((run, error)) => theirs.push((peer.to_string(), error, run)),
                Err(error) => self.session.note(format_args!("{peer} is left out of {problem:#}: {error}")),
            }
        }

        let our_timers = ours.iter().flatten().map(|(executable, _)| Timer::of_ours(fixture.running(executable)));
        let their_timers = theirs.iter_mut().map(|(_, _, run)| Timer::of_peer(run.as_mut()));
        let mut times = self.turns.take(problem.flops(), our_timers.chain(their_timers).collect())?.into_iter();
        let timings: Vec<_> = ours.iter().map(|warm| warm.as_ref().ok().and_then(|_| times.next())).collect();
        let measured = |((name, error, _), Timing { seconds, spread })| (name, Measurement { seconds, spread, error });
        let peers: BTreeMap<_, _> = theirs.into_iter().zip(times).map(measured).collect();

        let row = |index: usize| {
            let mut row = Row::new(self.engine, problem, Some(picks[index]));
            let (executable, error) = match &ours[index] {
                Ok(warm) => warm,
                Err(error) => return Ok(row.failed(error)),
            };
            (row.peers, row.spread) = (peers.clone(), timings[index].and_then(|timing| timing.spread));
            if let Some(timing) = untuned.and_then(|index| timings[index]) {
                (row.untuned_seconds, row.untuned_spread) = (Some(timing.seconds), timing.spread);
                row.same_as_untuned = untuned == Some(index);
            }
            if self.kernels {
                row.kernels.extend(
                    fixture.time_kernels(executable)?.into_iter().map(|(name, time)| (name, time.as_secs_f64())),
                );
            }
            self.warn_of_spread(&row);
            Ok(row.timed(timings[index].map(|timing| timing.seconds), Some(*error)))
        };
        (0..picks.len()).map(row).collect()
    }

    fn operands(&self, problem: &Geometry) -> Result<(Fixture<D>, Rotation)> {
        let mut fixture = Fixture::new(self.engine.runtime(), problem, self.data, &self.session.settings)?;
        let rotation = self.cold.then(|| fixture.rotate()).transpose()?;
        Ok((fixture, rotation))
    }

    /// No peer reads blocks, so the peers get weights of the activations' type.
    fn dequantized(&self, problem: &Geometry) -> Result<Option<(Fixture<D>, Rotation)>> {
        let ([a, b, c], plain) = (problem.signature().elements(), problem.signature().multiplied());
        if self.peers.is_empty() || !(a.is_blocked() || b.is_blocked()) {
            return Ok(None);
        }
        self.session.note(format_args!("beside {problem:#}, the peers multiply weights of {plain}"));
        self.operands(&problem.to_builder().elements([plain, plain, c]).build()?).map(Some)
    }

    pub fn warn_of_spread(&self, row: &Row) {
        if let Some(spread) = row.widest_spread().filter(|&spread| spread > WIDE_SPREAD && !self.tolerates_spread) {
            let (label, percent) = (row.label(), 100.0 * spread);
            self.session.warn(format_args!("{label}: timings spread by ±{percent:.0}%; raise --runs or --run-time"));
        }
    }

    /// Parameters may differ in a key that changes nothing for this problem.
    fn is_same_kernel(&self, problem: &Geometry, pair: [&HyperParams; 2]) -> bool {
        let what_runs = |params| {
            let bundle = generate(&self.engine.derive(problem, params).ok()?);
            Some((bundle.program, bundle.launches, bundle.sizes))
        };
        let [one, other] = pair.map(what_runs);
        one.is_some() && one == other
    }

    fn warm_up_peer<'b>(
        &self,
        copies: &'b Copies<'b, D>,
        rotation: Rotation,
        library: &'b dyn Library,
    ) -> Result<(Box<dyn Run + 'b>, Option<f64>)> {
        let (fixture, settings) = (copies.0, copies.0.case().settings());
        let mut job = Job::new(fixture.case().geometry(), copies);
        job.alpha = settings.alpha;
        job.beta = settings.beta;
        (job.offsets, job.accuracy, job.rotation) = (settings.offsets, settings.accuracy, rotation);
        fixture.reset(Operand::C)?;
        let run = first_call(library.prepare(&job)?)?;
        let verdict = match fixture.check_samples_of::<anyhow::Error>(|offset, bytes| Ok(run.read_c(offset, bytes)?)) {
            Ok(error) => Ok(error),
            Err(error) => Err(error.downcast()?),
        };
        Ok((run, error_of_peer(verdict)))
    }
}

/// Calls a peer once, and waits until it has let go of the machine.
pub fn first_call<'a>(mut run: Box<dyn Run + 'a>) -> Result<Box<dyn Run + 'a>> {
    run.time(1)?;
    std::thread::sleep(run.lingers());
    Ok(run)
}

/// A peer is not held to our bound on the norm. `None` stands for a result that is wrong.
pub fn error_of_peer(verdict: Result<f64, Mismatch>) -> Option<f64> {
    match verdict {
        Ok(error) | Err(Mismatch::Norm { error, .. }) => Some(error),
        Err(_) => None,
    }
}

/// Builds the kernels, runs them once, and returns their error. A wrong result gets no time.
fn warm_up<D: Driver>(fixture: &Fixture<D>, params: &HyperParams) -> Result<(Executable<D>, f64)> {
    let executable = fixture.load(params)?;
    fixture.reset(Operand::C)?;
    fixture.run_once(&executable)?;
    Ok((executable, fixture.check_samples()?))
}
