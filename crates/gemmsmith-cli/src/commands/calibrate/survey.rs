//! Which kernels a calibration times.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use gemmsmith::{
    Accuracy, Complex, Element, Engine, Geometry, HyperParams, Operand, WarmOptions,
    derived::Derived,
    runtime::driver::Driver,
    select::{Choice, CublasMath, Source, Timings, menu_item},
    tune::{Fixture, verify},
    verify::Data,
};
use gemmsmith_peers::Peer;
use gemmsmith_workers::compile_all;

use super::trials::{self, Trial};
use crate::{
    measure::Bench,
    session::{Session, worker},
};

/// Problems shrink until one call would take no longer, going by the best rate so far.
const LONGEST_CALL: f64 = 0.02;
/// Of each problem, the model's favourites are timed, and as many of the kernels that have been timed least.
const FAVOURITES: usize = 4;
/// A kernel that is predicted to take this many times the best time says nothing about any choice.
const HOPELESS: f64 = 3.0;
/// Each kernel is verified in full at the first of these sizes that it can run. They are squares, so that its symmetry
/// shows, with ragged tiles and steps. Small tiles that split k have too few arrival counters for the first.
const VERIFIED_SIZES: [[usize; 3]; 3] = [[333, 333, 777], [77, 77, 777], [19, 19, 777]];

pub struct Survey<'a, D: Driver> {
    bench: Bench<'a, D>,
    trials: Box<dyn Iterator<Item = Trial> + 'a>,
    warming: WarmOptions,
    /// How often each item of the menu has been timed.
    counts: HashMap<(Element, HyperParams), usize>,
    /// The best operations a second of f32 so far.
    rate: Option<f64>,
}

impl<'a, D: Driver> Survey<'a, D> {
    /// With cuBLAS as a peer, it times what the stand-in serves.
    pub fn new(
        session: &'a Session,
        engine: &'a Engine<D>,
        peer: Option<Peer>,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let mut bench = Bench::new(session, engine, peer.as_slice())?;
        let mut warming = WarmOptions::default();
        bench.turns.rounds = 3;
        bench.turns.run_time = Duration::from_millis(if peer.is_some() { 1 } else { 2 });
        bench.tolerates_spread = true;
        warming.worker = Some(worker()?);
        warming.deadline = deadline;
        bench.turns.deadline = deadline;
        let seed = session.settings.seed;
        let trials: Box<dyn Iterator<Item = Trial>> = match peer {
            Some(_) => Box::new(trials::beside_cublas(seed)),
            None => Box::new(trials::of_all_types(seed, engine.profile())),
        };
        if peer.is_some() {
            // A few programs at a time would leave most of the host's cores idle.
            engine.warm_menu(&[Element::F32, Element::C32], &warming, &mut |_| {})?;
        }
        Ok(Self { bench, trials, warming, counts: HashMap::new(), rate: None })
    }

    /// Times some kernels on one more problem. A wrong result is an error: such a device must not be made to look fit.
    /// It fails with [`OutOfTime`](crate::turns::OutOfTime) once the deadline has passed.
    pub fn next_problem(&mut self) -> Result<Timings> {
        let engine = self.bench.engine;
        let (problem, kernels) = loop {
            let trial = self.trials.next().expect("random shapes never end");
            let problem = self.shrunk(trial.problem)?;
            self.prepare_for(trial);
            let kernels: Vec<_> =
                self.candidates(&problem, trial.math).into_iter().map(|choice| choice.derived).collect();
            // A GPU with no matrix units has nothing for the calls that allow TF32.
            if !kernels.is_empty() || trial.math == CublasMath::Plain {
                break (problem, kernels);
            }
        };
        // Each kernel's graph keeps its own workspace. Products that need this much are so long that a graph
        // would change nothing.
        let workspace: usize = kernels.iter().map(|kernel| kernel.workspace.bytes).sum();
        self.bench.in_graph &= workspace < engine.runtime().workspace_limit() / 4;
        compile_all(engine.runtime(), &kernels, &self.warming, &mut |_| {})?;
        self.bench.turns.check_deadline()?;

        let mut picks = Vec::new();
        for kernel in kernels {
            let count = self.counts.entry(menu_item(&kernel)).or_default();
            *count += 1;
            let is_new = *count == 1;
            if engine.plan_with(&problem, &kernel.params).is_err() {
                continue;
            }
            if is_new && !self.bench.peers.is_empty() {
                self.verify_in_full(&kernel, &problem)?;
            }
            picks.push((kernel.params, Source::Model));
        }
        let rows = self.bench.run(&problem, &picks)?;
        if let Some((params, failure)) = rows.iter().find_map(|row| row.params.zip(row.failure.as_ref())) {
            return Err(self.wrong_result(failure, &problem, &params));
        }
        let shows_rate = problem.element() == Element::F32 && self.bench.settings.accuracy != Accuracy::Tf32;
        let rates = rows.iter().filter_map(|row| Some(problem.flops() / row.seconds?));
        self.rate = rates.filter(|_| shows_rate).chain(self.rate).reduce(f64::max);
        Ok(self.bench.timings_of(&problem, &rows))
    }

    /// Gives the next timings the trial's β, mode and way of launching.
    fn prepare_for(&mut self, trial: Trial) {
        self.bench.settings = self.bench.session.settings;
        self.bench.in_graph = trial.in_graph;
        if trial.reads_c {
            self.bench.settings.beta = Complex::ONE;
        }
        if trial.math == CublasMath::Tf32 {
            self.bench.settings.accuracy = Accuracy::Tf32;
        }
    }

    /// A timing checks only samples. The stand-in's promises need every element, the guard zones and uniform sums.
    fn verify_in_full(&self, kernel: &Derived, timed: &Geometry) -> Result<()> {
        let mut samples = VERIFIED_SIZES.into_iter().map(|sizes| kernel.class.sample(sizes));
        let problem =
            samples.find(|sample| self.bench.engine.plan_with(sample, &kernel.params).is_ok()).unwrap_or(*timed);
        let verdict = verify(self.bench.engine.runtime(), &problem, &kernel.params, Data::Random, &self.bench.settings);
        verdict.map(drop).map_err(|failure| self.wrong_result(failure, &problem, &kernel.params))
    }

    fn wrong_result(&self, failure: impl std::fmt::Display, problem: &Geometry, params: &HyperParams) -> anyhow::Error {
        anyhow!("{failure}\n    gemmsmith check {problem:#} --params {params}{}", self.bench.session.device_flags())
    }

    /// Halves the longest side until the problem suits the device's speed and memory.
    fn shrunk(&self, mut problem: Geometry) -> Result<Geometry> {
        let session = self.bench.session;
        let engine = self.bench.engine;
        let is_slow = |problem: &Geometry| self.rate.is_some_and(|rate| problem.flops() / rate > LONGEST_CALL);
        while is_slow(&problem) || Fixture::room(engine.runtime(), &problem, &session.settings).is_err() {
            let mut sizes = [problem.m(), problem.n(), problem.k()];
            let Some(longest) = sizes.iter_mut().max().filter(|longest| **longest > 1) else { break };
            *longest /= 2;
            let smaller =
                Geometry::builder(sizes[0], sizes[1], sizes[2]).element(problem.element()).batch(problem.batch());
            let transposed = |builder: gemmsmith::geometry::GeometryBuilder, operand| {
                builder.transposed(operand, problem.is_transposed(operand))
            };
            problem = [Operand::A, Operand::B].into_iter().fold(smaller, transposed).build()?;
        }
        Ok(problem)
    }

    fn candidates(&self, problem: &Geometry, math: CublasMath) -> Vec<Choice> {
        let engine = self.bench.engine;
        let selector = engine.selector(problem).reading_c(self.bench.settings.beta != Complex::ZERO);
        if math == CublasMath::Tf32 {
            return selector.under(&engine.policy().allowing_tf32()).scaled_tf32_choices();
        }
        let menu = selector.whole_menu().into_iter().filter(|params| engine.profile().is_suited_by(params.family()));
        let mut ranked: Vec<_> =
            menu.map(|params| selector.slicings(&params)).filter(|ways| !ways.is_empty()).collect();
        ranked.retain(|ways| engine.runtime().check_atom_of(&ways[0].derived).is_ok());
        ranked.sort_by(|one, other| one[0].seconds.total_cmp(&other[0].seconds));
        let limit = ranked.first().map_or(0.0, |best| HOPELESS * best[0].seconds);
        ranked.retain(|ways| ways[0].seconds <= limit);

        let mut others = ranked.split_off(FAVOURITES.min(ranked.len()));
        others.sort_by_key(|ways| self.counts.get(&menu_item(&ways[0].derived)));
        // The favourites' second way of splitting k teaches the model what a split costs.
        let favourites = ranked.into_iter().flat_map(|ways| ways.into_iter().take(2));
        favourites.chain(others.into_iter().take(FAVOURITES).map(|mut ways| ways.swap_remove(0))).collect()
    }
}
