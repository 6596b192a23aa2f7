//! Times and verifies kernels, beside peers.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gemmsmith::{
    Accuracy, Complex, Engine, Geometry, HyperParams,
    cache::Entry,
    codegen::generate,
    find::Timing,
    geometry::Family,
    runtime::{Executable, driver::Driver},
    select::{CublasMath, Timings},
    tune::{CountedProblem, Fixture, verify},
    verify::{Data, Settings, TestCase},
};
use gemmsmith_peers::{Library, Peer, Problem};

use crate::{
    peers::{PeerOperands, stream_of},
    picks::{Pick, untuned},
    row::{Measurement, Row},
    session::Session,
    timings,
    turns::{Timer, Turns},
};

/// With a spread above this, a ratio says more about the machine than about the kernels.
const WIDE_SPREAD: f64 = 0.1;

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

pub fn check(session: &Session, engine: &Engine<impl Driver>, problem: &CountedProblem, pick: Pick, data: Data) -> Row {
    let mut row = Row::new(engine, &problem.geometry, Some(pick)).counted_as(problem);
    row.ok = Some(true);
    match verify(engine.runtime(), &problem.geometry, &pick.0, data, &session.settings_for(problem)) {
        Ok(error) => row.timed(None, Some(error)),
        Err(error) => row.failed(error),
    }
}

/// An entry's problem as its user stated it, and its parameters for that. β is 1 if the entry was timed with one and
/// `--beta` gives none.
pub fn problem_of(session: &Session, entry: &Entry) -> (CountedProblem, HyperParams) {
    let (geometry, params) = entry.as_stated();
    let given = session.settings.beta;
    let beta = if entry.reads_c && given == Complex::ZERO { Complex::ONE } else { given };
    (CountedProblem { geometry, calls: 1, beta }, params)
}

/// How a benchmark is run.
pub struct Bench<'a, D: Driver> {
    pub session: &'a Session,
    pub engine: &'a Engine<D>,
    pub peers: Vec<(Peer, Box<dyn Library>)>,
    pub turns: Turns,
    pub data: Data,
    /// α, β and the mode. They start as the session's.
    pub settings: Settings,
    /// Whether to time the cost model's choice too.
    pub untuned: bool,
    /// Whether to time each kernel.
    pub kernels: bool,
    /// Whether the larger input is to come from memory in every call.
    pub cold: bool,
    /// Whether calls are replayed from a graph, which needs CUDA.
    pub in_graph: bool,
    /// Whether timings may spread with no warning, because there are many.
    pub tolerates_spread: bool,
}

impl<'a, D: Driver> Bench<'a, D> {
    pub fn new(session: &'a Session, engine: &'a Engine<D>, peers: &[Peer]) -> Result<Self> {
        let uuid = engine.runtime().driver().uuid();
        let load = |&peer: &Peer| Ok((peer, peer.load(&engine.profile().name, uuid).context(peer)?));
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
            settings: session.settings,
            untuned: false,
            kernels: false,
            cold: false,
            in_graph: false,
            tolerates_spread: false,
        })
    }

    /// Like [`run`](Self::run), with a list's calls and β.
    pub fn run_counted(&mut self, problem: &CountedProblem, picks: &[Pick]) -> Result<Vec<Row>> {
        self.settings.beta = problem.beta;
        Ok(self.run(&problem.geometry, picks)?.into_iter().map(|row| row.counted_as(problem)).collect())
    }

    /// One row for each pick. All of them and the peers take turns, and each one's median counts.
    pub fn run(&self, problem: &Geometry, picks: &[Pick]) -> Result<Vec<Row>> {
        let fixture = self.operands(problem)?;
        let dequantized = self.dequantized(problem)?;
        let for_peers = dequantized.as_ref().unwrap_or(&fixture);
        let for_peers = PeerOperands { problem: Problem::Product(*for_peers.case().geometry()), fixture: for_peers };

        let mut candidates: Vec<_> = picks.iter().map(|(params, _)| *params).collect();
        let untuned_index = self.add_untuned(problem, &mut candidates);
        let mut warm = Vec::new();
        for params in &candidates {
            self.turns.check_deadline()?;
            warm.push(self.warm_up(&fixture, params));
        }

        let timers = warm.iter().flatten().map(|(executable, _)| Timer::of_ours(fixture.running(executable)));
        let (timings, peers) =
            self.time_beside_peers(&format!("{problem:#}"), problem.flops(), timers.collect(), &fixture, &for_peers)?;
        // A candidate that has failed has no timer.
        let mut timings = timings.into_iter();
        let timings: Vec<_> = warm.iter().map(|outcome| outcome.as_ref().ok().and_then(|_| timings.next())).collect();

        let mut rows = Vec::new();
        for (index, (&pick, outcome)) in picks.iter().zip(&warm).enumerate() {
            let mut row = Row::new(self.engine, problem, Some(pick));
            let (executable, error) = match outcome {
                Ok(warm) => warm,
                Err(error) => {
                    rows.push(row.failed(error));
                    continue;
                }
            };
            row.peers = peers.clone();
            row.spread = timings[index].and_then(|timing| timing.spread);
            if let Some(untuned) = untuned_index.and_then(|index| timings[index]) {
                row.untuned_seconds = Some(untuned.seconds);
                row.untuned_spread = untuned.spread;
                row.same_as_untuned = untuned_index == Some(index);
            }
            if self.kernels {
                let kernels = fixture.time_kernels(executable)?;
                row.kernels = kernels.into_iter().map(|(name, time)| (name, time.as_secs_f64())).collect();
            }
            self.warn_of_spread(&row);
            rows.push(row.timed(timings[index].map(|timing| timing.seconds), Some(*error)));
        }
        Ok(rows)
    }

    /// The rows of one problem, in the form that the cost model is fitted to.
    pub fn timings_of(&self, problem: &Geometry, rows: &[Row]) -> Timings {
        let cublas = rows.iter().find_map(|row| row.peers.get(&Peer::Cublas.to_string()));
        let times = rows.iter().filter_map(|row| row.params.zip(row.seconds));
        Timings {
            in_graph: self.in_graph,
            cublas: cublas.map(|peer| peer.seconds as f32),
            cublas_math: if self.settings.accuracy == Accuracy::Tf32 { CublasMath::Tf32 } else { CublasMath::Plain },
            ..timings::of(self.engine, problem, self.reads_c(), times)
        }
    }

    /// Times our contenders and the peers in turn. Returns a timing for each of ours, and the peers' by name.
    pub fn time_beside_peers(
        &self,
        label: &str,
        flops: f64,
        ours: Vec<Timer<'_>>,
        our_fixture: &Fixture<D, impl TestCase>,
        operands: &PeerOperands<'_, D, impl TestCase>,
    ) -> Result<(Vec<Timing>, BTreeMap<String, Measurement>)> {
        let mut peers = Vec::new();
        for (peer, library) in &self.peers {
            match operands.warm_up(library.as_ref()) {
                Ok(warm) => peers.push((peer.to_string(), warm)),
                Err(error) => self.session.note(format_args!("{peer} is left out of {label}: {error}")),
            }
        }
        let our_count = ours.len();
        let mut timers = ours;
        timers.extend(peers.iter_mut().map(|(_, warm)| Timer::of_peer(warm.run.as_mut())));
        if let Some((our_stream, their_stream)) =
            stream_of(our_fixture).zip(stream_of(operands.fixture)).filter(|_| self.in_graph)
        {
            // Beside weights in blocks, the peers have operands and a stream of their own.
            let stream = |index| if index < our_count { our_stream } else { their_stream };
            let captured = timers.into_iter().enumerate().map(|(index, timer)| timer.in_graph(stream(index), flops));
            timers = captured.collect::<Result<_>>()?;
        }
        let mut timings = self.turns.take(flops, timers)?;

        let mut measurements = BTreeMap::new();
        for ((name, warm), Timing { seconds, spread }) in peers.into_iter().zip(timings.split_off(our_count)) {
            measurements.insert(name, Measurement { seconds, spread, error: warm.error });
        }
        Ok((timings, measurements))
    }

    /// Adds the cost model's choice to the candidates, if it is to be timed, and returns its index among them.
    fn add_untuned(&self, problem: &Geometry, candidates: &mut Vec<HyperParams>) -> Option<usize> {
        let params = self.untuned.then(|| untuned(&self.engine.selector(problem).reading_c(self.reads_c())))??;
        // Timing one kernel twice would only pass noise off as a ratio.
        let known = candidates.iter().position(|candidate| self.is_same_kernel(problem, [candidate, &params]));
        known.or_else(|| {
            candidates.push(params);
            Some(candidates.len() - 1)
        })
    }

    /// Builds the kernels, runs them once, and returns their error. A wrong result gets no time.
    fn warm_up(&self, fixture: &Fixture<D>, params: &HyperParams) -> Result<(Executable<D>, f64)> {
        // A product by residues takes all the workspace that it may, which is more than a graph can have.
        let executable = if self.in_graph && params.family() == Family::Residues {
            fixture.load_within(self.engine.runtime().graph_workspace_limit(), params)?
        } else {
            fixture.load(params)?
        };
        fixture.reset_output()?;
        fixture.run_once(&executable)?;
        Ok((executable, fixture.check_samples()?))
    }

    fn reads_c(&self) -> bool {
        self.settings.beta != Complex::ZERO
    }

    fn operands(&self, problem: &Geometry) -> Result<Fixture<D>> {
        let mut fixture = Fixture::new(self.engine.runtime(), problem, self.data, &self.settings)?;
        if self.cold {
            fixture.rotate()?;
        }
        Ok(fixture)
    }

    /// No peer reads blocks, so the peers get weights of the activations' type.
    fn dequantized(&self, problem: &Geometry) -> Result<Option<Fixture<D>>> {
        let [a, b, c] = problem.signature().elements();
        let plain = problem.signature().multiplied();
        if self.peers.is_empty() || !(a.is_blocked() || b.is_blocked()) {
            return Ok(None);
        }
        self.session.note(format_args!("beside {problem:#}, the peers multiply weights of {plain}"));
        self.operands(&problem.to_builder().elements([plain, plain, c]).build()?).map(Some)
    }

    pub fn warn_of_spread(&self, row: &Row) {
        let wide = row.spreads().filter(|&(_, spread)| spread > WIDE_SPREAD && !self.tolerates_spread);
        let whose: Vec<_> = wide.map(|(name, spread)| format!("{name} by ±{:.0}%", 100.0 * spread)).collect();
        if !whose.is_empty() {
            let label = row.label();
            let whose = whose.join(", and ");
            self.session.warn(format_args!("{label}: timings spread, for {whose}; raise --runs or --run-time"));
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
}
