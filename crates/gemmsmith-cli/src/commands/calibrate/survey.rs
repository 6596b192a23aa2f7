//! Which problems and kernels a calibration times.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use gemmsmith::{
    Element, Engine, Geometry, HyperParams, Operand, WarmOptions,
    runtime::driver::Driver,
    select::{Choice, Source, Timings, menu_item},
};
use gemmsmith_workers::compile_all;

use crate::{
    measure::Bench,
    problems,
    session::{Session, worker},
    timings,
};

/// These come first, because they show the rates: of arithmetic, of memory and of launches.
const LANDMARKS: [&str; 5] = ["1024x1024x1024", "4096x4096x4096", "8192x1x8192:TN", "8192x1x8192", "32x32x32"];
/// The types of the random problems, in turn. Most calls are in f32.
const TYPES: [Element; 8] =
    [Element::F32, Element::F32, Element::F16, Element::F32, Element::F32, Element::F64, Element::F32, Element::Bf16];
/// Problems shrink until one call would take no longer, going by the best rate so far.
const LONGEST_CALL: f64 = 0.02;
/// Of each problem, the model's favourites are timed, and as many of the kernels that have been timed least.
const FAVOURITES: usize = 4;
/// A kernel that is predicted to take this many times the best time says nothing about any choice.
const HOPELESS: f64 = 3.0;

pub struct Survey<'a, D: Driver> {
    bench: Bench<'a, D>,
    problems: Box<dyn Iterator<Item = Geometry> + 'a>,
    warming: WarmOptions,
    /// How often each item of the menu has been timed.
    counts: HashMap<(Element, HyperParams), usize>,
    /// The best operations a second of f32 so far.
    rate: Option<f64>,
}

impl<'a, D: Driver> Survey<'a, D> {
    pub fn new(session: &'a Session, engine: &'a Engine<D>, deadline: Option<Instant>) -> Result<Self> {
        let mut bench = Bench::new(session, engine, &[])?;
        let mut warming = WarmOptions::default();
        bench.turns.rounds = 3;
        bench.turns.run_time = Duration::from_millis(2);
        bench.tolerates_spread = true;
        warming.worker = Some(worker()?);
        warming.deadline = deadline;
        bench.turns.deadline = deadline;
        let types = TYPES.into_iter().cycle().filter(|&element| element != Element::F64 || engine.profile().has_f64);
        let typed = |(shape, element): (Geometry, Element)| shape.to_builder().element(element).build().ok();
        let random = problems::random(session.settings.seed, Default::default()).zip(types).filter_map(typed);
        let landmarks = LANDMARKS.into_iter().map(str::parse).collect::<Result<Vec<Geometry>, _>>()?;
        let problems = Box::new(landmarks.into_iter().chain(random));
        Ok(Self { bench, problems, warming, counts: HashMap::new(), rate: None })
    }

    /// Times some kernels on one more problem. A wrong result is an error: such a device must not be made to look fit.
    /// It fails with [`OutOfTime`](crate::turns::OutOfTime) once the deadline has passed.
    pub fn next_problem(&mut self) -> Result<Timings> {
        let engine = self.bench.engine;
        let drawn = self.problems.next().expect("random shapes never end");
        let problem = self.shrunk(drawn)?;
        let kernels: Vec<_> = self.candidates(&problem).into_iter().map(|choice| choice.derived).collect();
        compile_all(engine.runtime(), &kernels, &self.warming, &mut |_| {})?;
        self.bench.turns.check_deadline()?;
        for kernel in &kernels {
            *self.counts.entry(menu_item(kernel)).or_default() += 1;
        }
        let builds = |params: &HyperParams| engine.plan_with(&problem, params).is_ok();
        let picks = kernels.iter().map(|kernel| kernel.params).filter(builds).map(|params| (params, Source::Model));
        let rows = self.bench.run(&problem, &picks.collect::<Vec<_>>())?;
        if let Some((params, failure)) = rows.iter().find_map(|row| row.params.zip(row.failure.as_ref())) {
            bail!("{failure}\n    gemmsmith check {problem:#} --params {params}{}", self.bench.session.device_flags());
        }
        let times = rows.iter().filter_map(|row| row.params.zip(row.seconds));
        let rates = times.clone().map(|(_, seconds)| problem.flops() / seconds);
        self.rate = rates.filter(|_| problem.element() == Element::F32).chain(self.rate).reduce(f64::max);
        Ok(timings::of(engine, &problem, times))
    }

    /// Halves the longest side until the problem suits the device's speed and memory.
    fn shrunk(&self, mut problem: Geometry) -> Result<Geometry> {
        let session = self.bench.session;
        let engine = self.bench.engine;
        let is_slow = |problem: &Geometry| self.rate.is_some_and(|rate| problem.flops() / rate > LONGEST_CALL);
        while is_slow(&problem) || session.check_room(engine, &[problem]).is_err() {
            let mut sizes = [problem.m(), problem.n(), problem.k()];
            let Some(longest) = sizes.iter_mut().max().filter(|longest| **longest > 1) else { break };
            *longest /= 2;
            let smaller = Geometry::builder(sizes[0], sizes[1], sizes[2]).element(problem.element());
            let transposed = |builder: gemmsmith::geometry::GeometryBuilder, operand| {
                builder.transposed(operand, problem.is_transposed(operand))
            };
            problem = [Operand::A, Operand::B].into_iter().fold(smaller, transposed).build()?;
        }
        Ok(problem)
    }

    fn candidates(&self, problem: &Geometry) -> Vec<Choice> {
        let engine = self.bench.engine;
        let selector = self.bench.engine.selector(problem);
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
