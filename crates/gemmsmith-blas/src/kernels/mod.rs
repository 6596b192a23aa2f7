//! The kernels for what is no product: the small blocks on the diagonal of a square matrix.

mod tiling;

use gemmsmith::{
    Element, Triangle,
    codegen::Program,
    derived::{EntryPoint, real_bits},
    geometry::{DeviceProfile, Diagonal},
    runtime::{
        Error, Runtime,
        driver::{Argument, Driver, Token},
    },
};
pub(crate) use tiling::Tiling;

use crate::{
    matrix::Matrix,
    step::{Helper, Step},
};

/// What decides a helper's program, besides the type.
#[derive(Clone, Copy, PartialEq)]
struct KernelKey {
    helper: Helper,
    /// Whether B is the f32 copy in which a 16-bit routine keeps its sums.
    b_holds_sums: bool,
    /// Whether C is that copy.
    c_holds_sums: bool,
}

/// The kernels of one call.
pub(crate) struct Kernels<'a, D: Driver> {
    runtime: &'a Runtime<D>,
    element: Element,
    tiling: Tiling,
    is_captured: bool,
    built: Vec<(KernelKey, D::Kernel)>,
}

impl<'a, D: Driver> Kernels<'a, D> {
    pub fn new(runtime: &'a Runtime<D>, element: Element, tiling: Tiling, is_captured: bool) -> Self {
        Self { runtime, element, tiling, is_captured, built: Vec::new() }
    }

    /// Builds a step's kernel, unless it is at hand.
    pub fn kernel(&mut self, helper: Helper, step: &Step) -> Result<&mut D::Kernel, Error> {
        let [_, b_holds_sums, c_holds_sums] = step.operands.map(|matrix| matrix.start.element != self.element);
        let key = KernelKey { helper, b_holds_sums, c_holds_sums };
        let index = match self.built.iter().position(|(built, _)| *built == key) {
            Some(index) => index,
            None => {
                self.built.push((key, self.build(key)?));
                self.built.len() - 1
            }
        };
        Ok(&mut self.built[index].1)
    }

    fn build(&self, key: KernelKey) -> Result<D::Kernel, Error> {
        let (name, program) = program(self.runtime.profile(), self.element, key);
        let program = self.runtime.build(&program)?;
        let shape = EntryPoint::plain(name, self.tiling.group);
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
    let plain = |helper| KernelKey { helper, b_holds_sums: false, c_holds_sums: false };
    let into_sums = |helper| KernelKey { c_holds_sums: is_narrow, ..plain(helper) };
    let out_of_sums = |helper| KernelKey { b_holds_sums: is_narrow, ..plain(helper) };
    let within_sums = |helper| KernelKey { helper, b_holds_sums: is_narrow, c_holds_sums: is_narrow };
    let mut keys = vec![
        into_sums(Helper::Multiply(triangle, diagonal)),
        within_sums(Helper::Solve(triangle, diagonal)),
        into_sums(Helper::MultiplySymmetric { is_hermitian: false }),
    ];
    if element.is_complex() {
        keys.push(plain(Helper::MakeDiagonalReal));
    }
    if is_narrow {
        keys.push(into_sums(Helper::Convert { is_lower_only: false }));
        keys.extend([false, true].map(|is_lower_only| out_of_sums(Helper::Convert { is_lower_only })));
    }
    keys.into_iter().map(|key| program(profile, element, key).1).collect()
}

/// A helper's program, and the name of its kernel.
fn program(profile: &DeviceProfile, element: Element, key: KernelKey) -> (&'static str, Program) {
    let KernelKey { helper, b_holds_sums, c_holds_sums } = key;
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
        ("B_HOLDS_SUMS", b_holds_sums.into()),
        ("C_HOLDS_SUMS", c_holds_sums.into()),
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
