use std::marker::PhantomData;

use gemmsmith::{
    Complex, Engine, Error, EventRef,
    engine::Problem,
    geometry::{Slot, routine::Variant},
    runtime::{Arguments, OpenCl, driver::Driver},
};

use crate::{RoutineProblem, matrix::Matrix};

/// One call of a routine, with all of its operands. It may be enqueued any number of times.
#[derive(Debug)]
#[must_use = "nothing is computed until it is enqueued"]
pub struct Call<'a, D = OpenCl> {
    problem: RoutineProblem,
    arguments: Arguments<'a>,
    driver: PhantomData<fn() -> D>,
}

impl<'a, D: Driver> Call<'a, D> {
    /// The matrices are the two factors and the output. Their buffers must be null, or alive for `'a`.
    pub(crate) fn new(variant: Variant, [alpha, beta]: [Complex<f64>; 2], matrices: [Matrix; 3]) -> Self {
        let problem = RoutineProblem::new(variant, matrices[0].start.element, matrices.map(|matrix| matrix.layout));
        let slots = Slot::ALL.map(|slot| problem.element_of(slot).map(|_| matrices[slot as usize].start));
        Self { problem, arguments: Arguments { alpha, beta, slots, ..Arguments::default() }, driver: PhantomData }
    }

    /// Checks the operands, and enqueues the routine. The event covers all of its kernels.
    ///
    /// # Errors
    /// If the shapes do not agree, or as for [`Engine::gemm`]. The output is then untouched, unless the error is
    /// [`Interrupted`](gemmsmith::runtime::Error::Interrupted).
    pub fn enqueue<'q>(&self, engine: &Engine<D>, queue: impl Into<D::QueueRef<'q>>) -> Result<D::Event, Error> {
        let arguments = Arguments { wants_event: true, ..self.arguments };
        // SAFETY: a call borrows its buffers and events.
        let event = unsafe { self.problem.launch(engine, queue.into(), &arguments) }?;
        Ok(event.expect("an event was asked for"))
    }

    /// Like [`enqueue`](Self::enqueue), with no event, which makes small calls faster on some drivers.
    ///
    /// # Errors
    /// As for `enqueue`.
    pub fn submit<'q>(&self, engine: &Engine<D>, queue: impl Into<D::QueueRef<'q>>) -> Result<(), Error> {
        // SAFETY: a call borrows its buffers and events.
        unsafe { self.problem.launch(engine, queue.into(), &self.arguments) }.map(drop)
    }
}

impl<'a> Call<'a> {
    /// Starts only after these events.
    pub fn after(self, events: &'a [EventRef<'a>]) -> Self {
        Self { arguments: Arguments { waits: EventRef::tokens(events), ..self.arguments }, ..self }
    }
}
