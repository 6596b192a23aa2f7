//! The kernels for what is no product: the small blocks on the diagonal of a square matrix.

mod tiling;

use gemmsmith::{
    Element, Triangle,
    codegen::{Program, real_bits},
    geometry::{DeviceProfile, Diagonal},
    runtime::{
        Error, Runtime,
        driver::{Argument, Driver, KernelShape, Token},
    },
};
pub(crate) use tiling::Tiling;

use crate::{
    matrix::Matrix,
    step::{Helper, Step},
};

/// A helper, and whether its B and its C hold whole sums where A is of a narrower type.
type Variety = (Helper, [bool; 2]);

/// The kernels of one call.
pub(crate) struct Kernels<'a, D: Driver> {
    runtime: &'a Runtime<D>,
    element: Element,
    tiling: Tiling,
    is_captured: bool,
    built: Vec<(Variety, D::Kernel)>,
}

impl<'a, D: Driver> Kernels<'a, D> {
    pub fn new(runtime: &'a Runtime<D>, element: Element, tiling: Tiling, is_captured: bool) -> Self {
        Self { runtime, element, tiling, is_captured, built: Vec::new() }
    }

    /// Builds a step's kernel, unless it is at hand.
    pub fn kernel(&mut self, helper: Helper, step: &Step) -> Result<&mut D::Kernel, Error> {
        let variety = (helper, [1, 2].map(|operand| step.operands[operand].start.element != self.element));
        let index = self.built.iter().position(|(built, _)| *built == variety).unwrap_or(self.built.len());
        if index == self.built.len() {
            self.built.push((variety, self.build(variety)?));
        }
        Ok(&mut self.built[index].1)
    }

    fn build(&self, variety: Variety) -> Result<D::Kernel, Error> {
        let (name, program) = program(self.runtime.profile(), self.element, variety);
        let program = self.runtime.build(&program)?;
        let shape = KernelShape::plain(name, self.tiling.group);
        let kernel = self.runtime.driver().kernel(&program, shape)?;
        if self.is_captured {
            D::keep_for_capture(&kernel);
        }
        Ok(kernel)
    }

    /// # Safety
    /// The step's buffers must be alive and hold its matrices, and the events must be alive.
    pub unsafe fn launch(
        &mut self,
        queue: D::QueueRef<'_>,
        helper: Helper,
        step: &Step,
        waits: &[Token],
        wants_event: bool,
    ) -> Result<Option<D::Event>, Error> {
        let (driver, [rows, columns]) = (self.runtime.driver(), step.operands[2].layout.shape);
        let sharers = self.tiling.sharers(columns);
        let groups = match helper {
            Helper::MakeDiagonalReal => self.tiling.sharers(rows),
            Helper::MultiplySymmetric { .. } | Helper::Convert { .. } => rows.div_ceil(self.tiling.block) * sharers,
            Helper::Multiply(..) | Helper::Solve(..) => sharers,
        };
        let job = self.job(helper, step, sharers);
        let [a, b, c] = step.operands.map(|matrix| Argument::Memory(matrix.start.memory.token));
        let arguments = [a, b, c, Argument::Bytes(bytemuck::cast_slice(&job))];
        // SAFETY: every kernel takes these arguments, and stays within the matrices that the job describes.
        unsafe { driver.launch(queue, self.kernel(helper, step)?, groups, &arguments, waits, wants_event) }
    }

    /// The words of the kernels' `Job`.
    fn job(&self, helper: Helper, step: &Step, sharers: usize) -> Vec<u64> {
        let (triangle, is_unit) = match helper {
            Helper::Multiply(triangle, diagonal) | Helper::Solve(triangle, diagonal) => {
                (triangle, diagonal == Diagonal::Unit)
            }
            Helper::MultiplySymmetric { .. } | Helper::MakeDiagonalReal | Helper::Convert { .. } => {
                (Triangle::Lower, false)
            }
        };
        // With its rows and columns reversed, an upper triangle is a lower one.
        let ([a, b, c], is_reversed) = (step.operands, triangle == Triangle::Upper);
        let places = [place(a, [is_reversed; 2]), place(b, [is_reversed, false]), place(c, [is_reversed, false])];
        let factors =
            [step.alpha.re, step.alpha.im, step.beta.re, step.beta.im].map(|part| real_bits(self.element, part));
        let is_hermitian = helper == Helper::MultiplySymmetric { is_hermitian: true };
        let counts = [c.rows(), c.columns(), sharers, is_unit.into(), is_hermitian.into()].map(|count| count as u64);
        [places.as_flattened(), &factors, &counts].concat()
    }
}

/// The programs that the routines need on a device, beside those of their products.
pub fn programs(profile: &DeviceProfile, element: Element) -> Vec<Program> {
    let (triangle, diagonal) = (Triangle::Lower, Diagonal::NonUnit);
    let is_narrow = element != element.accumulator();
    let mut varieties = vec![
        (Helper::Multiply(triangle, diagonal), [false, is_narrow]),
        (Helper::Solve(triangle, diagonal), [is_narrow; 2]),
        (Helper::MultiplySymmetric { is_hermitian: false }, [false, is_narrow]),
    ];
    if element.is_complex() {
        varieties.push((Helper::MakeDiagonalReal, [false; 2]));
    }
    if is_narrow {
        varieties.push((Helper::Convert { is_lower_only: false }, [false, true]));
        varieties.extend([false, true].map(|is_lower_only| (Helper::Convert { is_lower_only }, [true, false])));
    }
    varieties.into_iter().map(|variety| program(profile, element, variety).1).collect()
}

/// A helper's program, and the name of its kernel.
fn program(profile: &DeviceProfile, element: Element, (helper, holds_sums): Variety) -> (&'static str, Program) {
    let (name, code) = match helper {
        Helper::Multiply(..) | Helper::MultiplySymmetric { .. } => ("multiply_blocks", include_str!("multiply.cl")),
        Helper::Solve(..) => ("solve_block", include_str!("solve.cl")),
        Helper::MakeDiagonalReal => ("make_diagonal_real", include_str!("real_diagonal.cl")),
        Helper::Convert { .. } => ("convert_blocks", include_str!("convert.cl")),
    };
    let tiling = Tiling::new(profile, element);
    let resident_groups = if element.accumulator().bytes() > 4 { 2 } else { 4 };
    let own = [
        ("SYMMETRIC", matches!(helper, Helper::MultiplySymmetric { .. }).into()),
        ("LOWER_ONLY", matches!(helper, Helper::Convert { is_lower_only: true }).into()),
        ("B_HOLDS_SUMS", holds_sums[0].into()),
        ("C_HOLDS_SUMS", holds_sums[1].into()),
        ("RESIDENT_GROUPS", resident_groups),
    ];
    let (constants, code) = ([&tiling.constants()[..], &own].concat(), [include_str!("blocks.cl"), code].join("\n"));
    let mut program = Program::for_element(profile, element, &constants, &code);
    program.cap_registers(profile.dialect, profile.compute_capability, (64 << 10) / (tiling.group * resident_groups));
    (name, program)
}

/// The words of a `Place`. A side that is reversed has a step that wraps round.
fn place(matrix: Matrix, is_reversed: [bool; 2]) -> [u64; 4] {
    let [row, column] = [0, 1].map(|side| if is_reversed[side] { matrix.layout.shape[side] - 1 } else { 0 });
    let steps = matrix.layout.steps().map(|step| step as u64);
    let [down, across] = [0, 1].map(|side| if is_reversed[side] { steps[side].wrapping_neg() } else { steps[side] });
    let start = matrix.start.offset + matrix.layout.offset_of(row, column);
    [start as u64, down, across, matrix.layout.is_conjugated.into()]
}
