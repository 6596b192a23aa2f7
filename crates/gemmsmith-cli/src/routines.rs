//! Times and verifies the routines that are built on GEMM.

use anyhow::Result;
use gemmsmith::{
    Engine, Geometry, Operand,
    geometry::{
        Signature,
        routine::{Form, Problem, Transpose, Variant},
    },
    runtime::{driver::Driver, timing::Contender},
    tune::{CountedProblem, Fixture},
    verify::Conditioning,
};
use gemmsmith_blas::RoutineProblem;

use crate::{exit::bad_input, measure::Bench, peers::PeerOperands, row::Row, session::Session, turns::Timer};

/// One routine, at one size.
pub struct Task {
    problem: Problem,
    /// The product that it is nearest to, which names it.
    product: CountedProblem,
}

/// Each routine at each problem's sizes, type, layout and transpose of A.
pub fn tasks(session: &Session, variants: &[Variant], problems: &[CountedProblem]) -> Result<Vec<Task>> {
    let pairs = variants.iter().flat_map(|&variant| problems.iter().map(move |given| (variant, given)));
    let task = |(variant, counted): (Variant, &CountedProblem)| {
        let task = Task::new(variant, counted)?;
        let given = &counted.geometry;
        let asked = session.settings_for(counted).factors();
        let used = variant.routine.factors(given.element(), asked);
        if asked.iter().zip(used).any(|(asked, used)| asked.im != 0.0 && used.im == 0.0) {
            return Err(bad_input(format!("{variant} keeps C Hermitian, so it cannot take this complex factor")));
        }
        if task.product.geometry != *given {
            session.note(format_args!("{variant} cannot be {given:#}, so it runs as {:#}", task.product.geometry));
        }
        Ok(task)
    };
    pairs.map(task).collect()
}

impl Task {
    fn new(variant: Variant, counted: &CountedProblem) -> Result<Self> {
        let given = &counted.geometry;
        let element = given.element();
        let Signature { epilogue, triangle, .. } = *given.signature();
        if given.signature().elements() != [element; 3]
            || epilogue != Default::default()
            || triangle.is_some()
            || given.batch() != 1
        {
            return Err(bad_input(format!("{given:#}: {variant} takes one type, and no epilogue, triangle or batch")));
        }
        let transpose = match given.letter(Operand::A) {
            'T' => Transpose::Yes,
            'C' => Transpose::Conjugate,
            _ => Transpose::No,
        };
        let sizes = match variant.routine.form() {
            Form::Vector if transpose == Transpose::No => [given.m(), given.k()],
            Form::Vector => [given.k(), given.m()],
            Form::RankK | Form::Rank2K => [given.m(), given.k()],
            Form::Symmetric | Form::Triangular => [given.m(), given.n()],
        };
        let problem = Problem { variant, element, layout: given.layout(), transpose, sizes, leading: [None; 3] };
        let [m, n, k] = problem.product_sizes();
        let operation = problem.operation();
        let product = Geometry::builder(m, n, k)
            .element(element)
            .layout(given.layout())
            .transposed(Operand::A, operation != Transpose::No)
            .conjugated(Operand::A, operation == Transpose::Conjugate);
        Ok(Self { problem, product: CountedProblem { geometry: product.build()?, ..*counted } })
    }

    /// A row that has no results yet.
    pub fn row(&self, engine: &Engine<impl Driver>) -> Row {
        let row = Row::new(engine, &self.product.geometry, None).counted_as(&self.product);
        row.of_routine(self.problem.variant, self.problem.flops())
    }

    pub fn check(&self, session: &Session, engine: &Engine<impl Driver>) -> Result<Row> {
        let settings = session.settings_for(&self.product).guarded();
        let fixture = Fixture::of_routine(engine.runtime(), &self.problem, &settings, Conditioning::Good)?;
        engine.running(&RoutineProblem::from(&self.problem), &fixture).time(1)?;
        Ok(Row { ok: Some(true), ..self.row(engine).timed(None, Some(fixture.check()?)) })
    }

    pub fn bench(&self, bench: &Bench<'_, impl Driver>) -> Result<Row> {
        let Bench { engine, session, .. } = bench;
        let settings = session.settings_for(&self.product);
        let fixture = Fixture::of_routine(engine.runtime(), &self.problem, &settings, Conditioning::Repeatable)?;
        let routine = RoutineProblem::from(&self.problem);
        let mut running = engine.running(&routine, &fixture);
        running.time(1)?;
        let error = fixture.check()?;

        let mut row = self.row(engine);
        let operands = PeerOperands { problem: gemmsmith_peers::Problem::Routine(self.problem), fixture: &fixture };
        let (timings, peers) =
            bench.time_beside_peers(&row.label(), row.flops, vec![Timer::of_ours(running)], &fixture, &operands)?;
        row.peers = peers;
        row.spread = timings[0].spread;
        bench.warn_of_spread(&row);
        Ok(row.timed(Some(timings[0].seconds), Some(error)))
    }
}
