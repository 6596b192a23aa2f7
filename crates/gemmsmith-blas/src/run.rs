//! Enqueues the steps of a call, one after another.

use gemmsmith::{
    Engine, Error,
    runtime::{
        self,
        arguments::Bound,
        driver::{Driver, Token},
    },
};

use crate::{
    call::Request,
    check::check,
    compose::{compose, compose_through},
    kernels::{Kernels, Tiling},
    step::{Step, Work},
};

/// Returns the event of the last step, if there is one and it is wanted.
///
/// # Safety
/// The buffers must be null or alive, and the events alive.
pub(crate) unsafe fn run<D: Driver>(
    engine: &Engine<D>,
    queue: D::QueueRef<'_>,
    request: &Request,
    waits: &[Token],
    wants_event: bool,
) -> Result<Option<D::Event>, Error> {
    let driver = engine.runtime().driver();
    let state = driver.state(queue)?;
    // SAFETY: the caller vouches for the buffers.
    unsafe { check(engine.runtime(), request) }?;
    let element = request.operands[0].start.element;
    let tiling = Tiling::new(engine.profile(), element);

    let output = request.operands[2];
    let sum_bytes = element.accumulator().bytes_of(output.rows() * output.columns());
    let allocate = || {
        if state.is_captured { driver.allocate_for_capture(sum_bytes) } else { driver.allocate(sum_bytes, Some(queue)) }
    };
    let sums = request.would_round_repeatedly().then(allocate).transpose()?;
    let steps = match sums.as_ref().map(D::memory) {
        Some(memory) => compose_through(Bound { memory, offset: 0, element: element.accumulator() }, request, tiling),
        None => compose(request, tiling),
    };
    let mut kernels = Kernels::new(engine.runtime(), element, tiling, state.is_captured);
    // SAFETY: every step lies within the sums, or within the operands, which have passed the check.
    let outcome = unsafe { enqueue_all(engine, &mut kernels, queue, state.is_in_order, &steps, waits, wants_event) };
    if let Some(buffer) = sums {
        driver.free(buffer, queue);
    }
    outcome.inspect(|_| tracing::info!(routine = %request.variant, %element, steps = steps.len(), "composed"))
}

/// # Safety
/// The steps' buffers must be alive and hold their matrices, and the events must be alive.
unsafe fn enqueue_all<D: Driver>(
    engine: &Engine<D>,
    kernels: &mut Kernels<'_, D>,
    queue: D::QueueRef<'_>,
    is_in_order: bool,
    steps: &[Step],
    waits: &[Token],
    wants_event: bool,
) -> Result<Option<D::Event>, Error> {
    // Whatever cannot be compiled is found before anything is written.
    for step in steps {
        match step.work {
            Work::Product(triangle) => engine.plan_call(&step.geometry(triangle)?, &step.arguments(&[]))?,
            Work::Helper(helper) => drop(kernels.kernel(helper, step)?),
        }
    }

    let mut last: Option<D::Event> = None;
    for (index, step) in steps.iter().enumerate() {
        let before = last.as_ref().map(D::token);
        let waits = if index == 0 { waits } else { before.as_slice() };
        let wants_event = if index + 1 == steps.len() { wants_event } else { !is_in_order };
        // SAFETY: the caller vouches for the buffers and the events.
        let outcome = unsafe { enqueue(engine, kernels, queue, step, waits, wants_event) };
        last = outcome.map_err(|error| if index == 0 { error } else { interrupted(error) })?;
    }
    Ok(last)
}

/// # Safety
/// The step's buffers must be alive and hold its matrices, and the events must be alive.
unsafe fn enqueue<D: Driver>(
    engine: &Engine<D>,
    kernels: &mut Kernels<'_, D>,
    queue: D::QueueRef<'_>,
    step: &Step,
    waits: &[Token],
    wants_event: bool,
) -> Result<Option<D::Event>, Error> {
    // SAFETY: the caller vouches for the buffers and the events.
    unsafe {
        match step.work {
            Work::Helper(helper) => Ok(kernels.launch(queue, helper, step, waits, wants_event)?),
            Work::Product(triangle) => {
                engine.launch_arguments(queue, &step.geometry(triangle)?, &step.arguments(waits), wants_event)
            }
        }
    }
}

fn interrupted(error: Error) -> Error {
    let cause = match error {
        Error::Runtime(runtime::Error::Interrupted(cause)) => cause,
        Error::Runtime(cause) => cause.into(),
        other => runtime::Error::Build(other.to_string()).into(),
    };
    runtime::Error::Interrupted(cause).into()
}
