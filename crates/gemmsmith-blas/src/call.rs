use std::marker::PhantomData;

use gemmsmith::{
    Complex, Engine, Error, EventRef,
    geometry::routine::{Form, Problem, Routine, Variant},
    runtime::{
        OpenCl,
        arguments::Bound,
        driver::{Driver, Memory, Token},
    },
};

use crate::{matrix::Matrix, run::run};

/// One call of a routine, with all of its operands. It may be enqueued any number of times.
#[derive(Debug)]
#[must_use = "nothing is computed until it is enqueued"]
pub struct Call<'a, D = OpenCl> {
    request: Request,
    waits: &'a [Token],
    driver: PhantomData<fn() -> D>,
}

/// What a call asks for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    /// Its triangle is that of the operand as it is seen, and not as it is stored.
    pub variant: Variant,
    pub alpha: Complex<f64>,
    pub beta: Complex<f64>,
    /// A, B or x, and C or y. One that the routine lacks repeats A for an update, and B otherwise.
    pub operands: [Matrix; 3],
}

impl Request {
    /// Whether its sizes leave it nothing to do, so that it needs no buffers.
    pub fn is_idle(&self) -> bool {
        let [a, _, output] = self.operands.map(|matrix| matrix.layout.shape);
        output.contains(&0) || self.variant.routine == Routine::Gemv && a.contains(&0)
    }

    /// Whether its result is added up in several steps, in a type that is narrower than the sums.
    pub fn would_round_repeatedly(&self) -> bool {
        let element = self.operands[2].start.element;
        let has_steps = matches!(self.variant.routine.form(), Form::Rank2K | Form::Symmetric | Form::Triangular);
        let has_terms = self.alpha != Complex::ZERO && self.operands[0].columns() > 0;
        element != element.accumulator() && has_steps && has_terms && !self.is_idle()
    }
}

impl<'a, D: Driver> Call<'a, D> {
    /// The operands' buffers must be null, or alive for `'a`.
    pub(crate) fn new(variant: Variant, factors: [Complex<f64>; 2], operands: [Matrix; 3]) -> Self {
        let ([a, x, y], routine) = (operands, variant.routine);
        let operands = if routine == Routine::Gemv { [a, x.into_column(), y.into_column()] } else { operands };
        let [alpha, beta] = routine.factors(a.start.element, factors);
        Self { request: Request { variant, alpha, beta, operands }, waits: &[], driver: PhantomData }
    }

    /// A call in BLAS's own terms. Each operand is a buffer and an offset.
    ///
    /// # Safety
    /// The buffers must be null or alive, and the events alive, for `'a`.
    pub unsafe fn of_problem(
        problem: &Problem,
        factors: [Complex<f64>; 2],
        starts: [(Memory, usize); 3],
        waits: &'a [Token],
    ) -> Self {
        let layouts = problem.operands();
        let operand = |index: usize| {
            let given = (0..=index).rev().find_map(|index| Some((starts[index], layouts[index]?)));
            let ((memory, offset), layout) = given.expect("every routine has an A");
            Matrix { start: Bound { memory, offset, element: problem.element }, layout }
        };
        Self { waits, ..Self::new(problem.variant_of_operands(), factors, [0, 1, 2].map(operand)) }
    }

    /// Checks the operands, and enqueues the routine. The event covers all of its kernels.
    ///
    /// # Errors
    /// If the shapes do not agree, or as for [`Engine::gemm`]. The output is then untouched, unless the error is
    /// [`Interrupted`](gemmsmith::runtime::Error::Interrupted).
    pub fn enqueue<'q>(&self, engine: &Engine<D>, queue: impl Into<D::QueueRef<'q>>) -> Result<D::Event, Error> {
        let queue = queue.into();
        // SAFETY: a call borrows its buffers and events.
        unsafe {
            let last = run(engine, queue, &self.request, self.waits, true)?;
            Ok(last.map_or_else(|| engine.runtime().driver().marker(queue, self.waits), Ok)?)
        }
    }

    /// Like [`enqueue`](Self::enqueue), with no event, which makes small calls faster on some drivers.
    ///
    /// # Errors
    /// As for `enqueue`.
    pub fn submit<'q>(&self, engine: &Engine<D>, queue: impl Into<D::QueueRef<'q>>) -> Result<(), Error> {
        // SAFETY: a call borrows its buffers and events.
        unsafe { run(engine, queue.into(), &self.request, self.waits, false) }.map(drop)
    }
}

impl<'a> Call<'a> {
    /// Starts only after these events.
    pub fn after(self, events: &'a [EventRef<'a>]) -> Self {
        Self { waits: EventRef::tokens(events), ..self }
    }
}
