//! Checks a call of a routine as a whole, loads the kernels of all its steps, and hands those to the launcher.

use std::borrow::Cow;

use gemmsmith::{
    Complex, Element, Engine, Error,
    engine::{PlannedProduct, Problem},
    geometry::{Side, Slot, routine::Form},
    runtime::{
        Arguments, FallBack, Kernels,
        arguments::BoundBuffer,
        driver::{Argument, Driver, RawHandle},
        step::{Launcher, Step, Work},
    },
};

use crate::{
    RoutineProblem,
    compose::{compose, compose_through},
    kernels::{HelperKey, HelperLaunch, Tiling},
    operation::{Kind, Operation},
};

impl Problem for RoutineProblem {
    fn element_of(&self, slot: Slot) -> Option<Element> {
        self.given_operands().any(|operand| Slot::from(operand) == slot).then_some(self.element)
    }

    unsafe fn launch<D: Driver>(
        &self,
        engine: &Engine<D>,
        queue: D::QueueRef<'_>,
        arguments: &Arguments<'_>,
    ) -> Result<Option<D::Event>, Error> {
        // SAFETY: the caller vouches for the buffers and the events.
        unsafe { self.launch_with(engine, queue, arguments, None) }
    }
}

impl RoutineProblem {
    /// Like [`Problem::launch`]. A rank-k update has one product. If that goes by residues, `fall_back` takes the place of its
    /// own, and may compute the whole routine. The other routines have several, and ignore it.
    ///
    /// # Errors
    /// As for `launch`, and those of `fall_back`.
    ///
    /// # Safety
    /// As for `launch`.
    pub unsafe fn launch_with<D: Driver>(
        &self,
        engine: &Engine<D>,
        queue: D::QueueRef<'_>,
        arguments: &Arguments<'_>,
        fall_back: Option<FallBack<'_>>,
    ) -> Result<Option<D::Event>, Error> {
        let Self { variant, element, .. } = *self;
        let driver = engine.runtime().driver();
        let launcher = Launcher::new(driver, queue)?;
        let bindings = self.bindings()?;
        self.check_device(engine.profile())?;
        if self.is_idle() {
            // SAFETY: there are no steps, and the caller vouches for the events.
            return Ok(unsafe { launcher.launch(std::iter::empty(), arguments.waits, arguments.wants_event) }?);
        }
        let factors @ [alpha, beta] = variant.routine.factors(element, [arguments.alpha, arguments.beta]);
        if self.has_pointers {
            self.check_pointers(engine.profile(), alpha)?;
        } else {
            let checked = Arguments { beta, slots: arguments.slots, ..Arguments::default() };
            // SAFETY: the caller vouches for the buffers.
            unsafe { engine.runtime().check_bindings(&bindings, &checked) }?;
        }

        // A result that is added up in several steps must not be rounded to a narrow type in each of them.
        let matrices @ [a, _, output] = self.matrices(arguments);
        let has_steps = matches!(variant.routine.form(), Form::Rank2K | Form::Symmetric | Form::Triangular);
        let has_terms = alpha != Complex::ZERO && a.columns() > 0;
        let needs_sums = element != element.accumulator() && has_steps && has_terms;
        let sum_bytes = element.accumulator().bytes_of(output.rows() * output.columns() * output.layout.batch);
        let sums = match needs_sums {
            true if launcher.is_captured() => Some(driver.allocate_for_capture(sum_bytes)?),
            true => Some(driver.allocate(sum_bytes, Some(queue))?),
            false => None,
        };

        let tiling = Tiling::new(engine.profile(), element);
        let sides = output.layout.shape[usize::from(variant.side == Side::Left)];
        let tiling = if output.layout.batch > 1 { tiling.for_batch(a.rows(), sides) } else { tiling };
        let operations = match sums.as_ref().map(D::memory) {
            Some(memory) => {
                let sums = BoundBuffer { memory, offset: 0, element: element.accumulator() };
                compose_through(sums, variant, factors, matrices, tiling)
            }
            None => compose(variant, factors, matrices, tiling),
        };
        // Whatever cannot be compiled is found before anything is written.
        let fall_back = fall_back.filter(|_| variant.routine.form() == Form::RankK);
        let loaded: Result<Vec<_>, _> =
            operations.iter().map(|step| load(engine, self, tiling, step, fall_back)).collect();
        let outcome = loaded.and_then(|loaded| {
            let steps = loaded.iter().zip(&operations).enumerate().map(|(index, (loaded, operation))| Step {
                work: loaded.work(),
                waits_for: index.saturating_sub(1)..index,
                writes_output: operation.operands[2].start.memory == output.start.memory,
            });
            // SAFETY: every step lies within the sums, or within the operands, which have passed the check.
            Ok(unsafe { launcher.launch(steps, arguments.waits, arguments.wants_event) }?)
        });
        if let Some(buffer) = sums {
            driver.free(buffer, queue);
        }
        outcome.inspect(|_| tracing::info!(routine = %variant, %element, steps = operations.len(), "composed"))
    }
}

/// An operation whose kernels are loaded.
#[expect(clippy::large_enum_variant, reason = "most operations are products, so to box them would save nothing")]
enum Loaded<'a, D: Driver> {
    Product(PlannedProduct<'a, D>),
    Helper { kernels: Kernels<D>, buffers: [RawHandle; 3], launch: HelperLaunch },
}

fn load<'a, D: Driver>(
    engine: &'a Engine<D>,
    problem: &RoutineProblem,
    tiling: Tiling,
    operation: &Operation,
    fall_back: Option<FallBack<'a>>,
) -> Result<Loaded<'a, D>, Error> {
    Ok(match operation.kind {
        Kind::Product(triangle) => {
            let product = PlannedProduct::new(engine, &operation.geometry(triangle)?, operation.arguments())?;
            Loaded::Product(product.falling_back_on(fall_back))
        }
        Kind::Helper(helper) => Loaded::Helper {
            kernels: engine.runtime().kernels(&HelperKey::new(problem.element, tiling, helper, operation))?,
            buffers: operation.operands.map(|matrix| matrix.start.memory.raw),
            launch: HelperLaunch::new(problem, tiling, helper, operation),
        },
    })
}

impl<D: Driver> Loaded<'_, D> {
    fn work(&self) -> Work<'_, D> {
        match self {
            Self::Product(product) => Work::Product(product),
            Self::Helper { kernels, buffers, launch } => {
                let [a, b, c] = buffers.map(Argument::Memory);
                let arguments = vec![a, b, c, Argument::Bytes(bytemuck::cast_slice(&launch.job))];
                Work::Kernel { kernel: &kernels[0], groups: launch.groups, arguments: Cow::Owned(arguments) }
            }
        }
    }
}
