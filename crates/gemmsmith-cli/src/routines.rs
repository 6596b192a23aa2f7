//! Times and verifies the routines that are built on GEMM.

use std::collections::BTreeMap;

use anyhow::Result;
use gemmsmith::{
    Engine, Geometry, Operand, Value,
    geometry::{
        Signature,
        routine::{Form, Problem, Transpose, Variant},
        with_value,
    },
    runtime::driver::Driver,
    verify::Conditioning,
};
use gemmsmith_blas::Fixture;
use gemmsmith_peers::{Library, RoutineJob, Run};

use crate::{
    backend::Backend,
    exit::bad_input,
    measure::{Bench, error_of_peer, first_call},
    row::{Measurement, Row},
    session::Session,
    turns::{Timer, Timing},
};

/// One routine, at one size.
pub struct Task {
    problem: Problem,
    /// The product that it is nearest to, which names it.
    product: Geometry,
}

/// Each routine at each problem's sizes, type, layout and transpose of A.
pub fn tasks(session: &Session, variants: &[Variant], problems: &[Geometry]) -> Result<Vec<Task>> {
    let pairs = variants.iter().flat_map(|&variant| problems.iter().map(move |given| (variant, given)));
    let task = |(variant, given): (Variant, &Geometry)| {
        let task = Task::new(variant, given)?;
        let asked = session.settings.factors();
        let used = variant.routine.factors(given.element(), asked);
        if asked.iter().zip(used).any(|(asked, used)| asked.im != 0.0 && used.im == 0.0) {
            return Err(bad_input(format!("{variant} keeps C Hermitian, so it cannot take this complex factor")));
        }
        if task.product != *given {
            session.note(format_args!("{variant} cannot be {given:#}, so it runs as {:#}", task.product));
        }
        Ok(task)
    };
    pairs.map(task).collect()
}

impl Task {
    fn new(variant: Variant, given: &Geometry) -> Result<Self> {
        let (element, Signature { epilogue, triangle, .. }) = (given.element(), *given.signature());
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
        let ([m, n, k], operation) = (problem.product_sizes(), problem.operation());
        let product = Geometry::builder(m, n, k)
            .element(element)
            .layout(given.layout())
            .transposed(Operand::A, operation != Transpose::No)
            .conjugated(Operand::A, operation == Transpose::Conjugate);
        Ok(Self { problem, product: product.build()? })
    }

    /// A row that has no results yet.
    pub fn row(&self, engine: &Engine<impl Driver>) -> Row {
        Row::new(engine, &self.product, None).of_routine(self.problem.variant, self.problem.flops())
    }

    pub fn check(&self, session: &Session, engine: &Engine<impl Driver>) -> Result<Row> {
        let settings = session.settings.guarded();
        let error = with_value!(self.problem.element, T => Fixture::<T, _>::new(engine, &self.problem, &settings, Conditioning::Good)?.verify()?);
        Ok(Row { ok: Some(true), ..self.row(engine).timed(None, Some(error)) })
    }

    pub fn bench<D: Backend>(&self, bench: &Bench<'_, D>) -> Result<Row> {
        with_value!(self.problem.element, T => self.bench_as::<T, D>(bench))
    }

    fn bench_as<T: Value, D: Backend>(&self, bench: &Bench<'_, D>) -> Result<Row> {
        let fixture =
            Fixture::<T, D>::new(bench.engine, &self.problem, &bench.session.settings, Conditioning::Repeatable)?;
        let (row, error, mut theirs) = (self.row(bench.engine), fixture.verify()?, Vec::new());
        for (peer, library) in &bench.peers {
            match warm_up_peer(&fixture, library.as_ref()) {
                Ok((run, error)) => theirs.push((peer.to_string(), error, run)),
                Err(error) => bench.session.note(format_args!("{peer} is left out of {}: {error}", row.label())),
            }
        }
        let their_timers = theirs.iter_mut().map(|(_, _, run)| Timer::of_peer(run.as_mut()));
        let times =
            bench.turns.take(row.flops, [Timer::of_ours(&fixture)].into_iter().chain(their_timers).collect())?;
        let measured = |((name, error, _), &Timing { seconds, spread })| (name, Measurement { seconds, spread, error });
        let peers: BTreeMap<_, _> = theirs.into_iter().zip(&times[1..]).map(measured).collect();
        let row = Row { peers, spread: times[0].spread, ..row };
        bench.warn_of_spread(&row);
        Ok(row.timed(Some(times[0].seconds), Some(error)))
    }
}

fn warm_up_peer<'a, T: Value, D: Backend>(
    fixture: &'a Fixture<'_, T, D>,
    library: &'a dyn Library,
) -> Result<(Box<dyn Run + 'a>, Option<f64>)> {
    let case = fixture.case();
    let job = RoutineJob {
        problem: *case.problem(),
        factors: case.factors(),
        buffers: case.buffers().each_ref().map(|values| bytemuck::cast_slice(values)),
        offsets: case.offsets(),
        queue: D::opencl_queue(fixture.queue()),
    };
    let (run, mut output) = (first_call(library.prepare_routine(&job)?)?, case.output().to_vec());
    run.read_c(0, bytemuck::cast_slice_mut(&mut output))?;
    Ok((run, error_of_peer(case.check(&output))))
}
