//! The kernels for what is no product: the small blocks on the diagonal of a square matrix.

mod tiling;

use gemmsmith::{
    Element, Triangle,
    codegen::Program,
    derived::{EntryPoint, real_bits},
    geometry::{DeviceProfile, Diagonal},
    runtime::ProgramSource,
};
pub(crate) use tiling::Tiling;

use crate::{
    matrix::Matrix,
    operation::{Helper, Operation},
};

/// All that a helper's program depends on, beside the device.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct HelperKey {
    element: Element,
    helper: Helper,
    /// Whether B is the f32 copy in which a 16-bit routine keeps its sums.
    b_holds_sums: bool,
    /// Whether C is that copy.
    c_holds_sums: bool,
}

impl HelperKey {
    pub fn new(element: Element, helper: Helper, operation: &Operation) -> Self {
        let [_, b_holds_sums, c_holds_sums] = operation.operands.map(|matrix| matrix.start.element != element);
        Self { element, helper, b_holds_sums, c_holds_sums }
    }

    /// The name and the text of its kernel.
    fn kernel(&self) -> (&'static str, &'static str) {
        match self.helper {
            Helper::Multiply(..) | Helper::MultiplySymmetric { .. } => ("multiply_blocks", include_str!("multiply.cl")),
            Helper::Solve(..) => ("solve_block", include_str!("solve.cl")),
            Helper::MakeDiagonalReal => ("make_diagonal_real", include_str!("real_diagonal.cl")),
            Helper::Convert { .. } => ("convert_blocks", include_str!("convert.cl")),
        }
    }
}

impl ProgramSource for HelperKey {
    fn generate(&self, profile: &DeviceProfile) -> Program {
        let tiling = Tiling::new(profile, self.element);
        let resident_groups = if self.element.accumulator().bytes() > 4 { 2 } else { 4 };
        let own = [
            ("SYMMETRIC", matches!(self.helper, Helper::MultiplySymmetric { .. }).into()),
            ("LOWER_ONLY", matches!(self.helper, Helper::Convert { is_lower_only: true }).into()),
            ("B_HOLDS_SUMS", self.b_holds_sums.into()),
            ("C_HOLDS_SUMS", self.c_holds_sums.into()),
            ("RESIDENT_GROUPS", resident_groups),
        ];
        let constants = [&tiling.constants()[..], &own].concat();
        let (_, kernel) = self.kernel();
        let code = [include_str!("blocks.cl"), kernel].join("\n");
        let mut program = Program::for_element(profile, self.element, &constants, &code);
        let registers = profile.architecture().register_cap(resident_groups, tiling.group);
        program.cap_registers(profile.dialect, profile.compute_capability, registers);
        program
    }

    fn entry_points(&self, profile: &DeviceProfile) -> Vec<EntryPoint> {
        let (name, _) = self.kernel();
        vec![EntryPoint::plain(name, Tiling::new(profile, self.element).group)]
    }
}

/// All of a helper's launch that depends on its matrices.
pub(crate) struct HelperLaunch {
    pub groups: usize,
    /// The words of the kernels' `Job`.
    pub job: Vec<u64>,
}

impl HelperLaunch {
    pub fn new(element: Element, tiling: Tiling, helper: Helper, operation: &Operation) -> Self {
        let Operation { alpha, beta, operands: [a, b, c], .. } = *operation;
        let sharers = tiling.sharers(c.columns());
        let groups = match helper {
            Helper::MakeDiagonalReal => tiling.sharers(c.rows()),
            Helper::MultiplySymmetric { .. } | Helper::Convert { .. } => c.rows().div_ceil(tiling.block) * sharers,
            Helper::Multiply(..) | Helper::Solve(..) => sharers,
        };
        let (triangle, diagonal) = match helper {
            Helper::Multiply(triangle, diagonal) | Helper::Solve(triangle, diagonal) => (triangle, diagonal),
            Helper::MultiplySymmetric { .. } | Helper::MakeDiagonalReal | Helper::Convert { .. } => {
                (Triangle::Lower, Diagonal::NonUnit)
            }
        };
        // With its rows and columns reversed, an upper triangle is a lower one.
        let is_reversed = triangle == Triangle::Upper;
        let places = [place(a, [is_reversed; 2]), place(b, [is_reversed, false]), place(c, [is_reversed, false])];
        let factors = [alpha.re, alpha.im, beta.re, beta.im].map(|part| real_bits(element, part));
        let is_unit = diagonal == Diagonal::Unit;
        let is_hermitian = helper == Helper::MultiplySymmetric { is_hermitian: true };
        let counts = [c.rows(), c.columns(), sharers, is_unit.into(), is_hermitian.into()].map(|count| count as u64);
        Self { groups, job: [places.as_flattened(), &factors, &counts].concat() }
    }
}

/// The programs that the routines need on a device, beside those of their products.
pub fn programs(profile: &DeviceProfile, element: Element) -> Vec<Program> {
    let triangle = Triangle::Lower;
    let diagonal = Diagonal::NonUnit;
    let is_narrow = element != element.accumulator();
    let plain = |helper| HelperKey { element, helper, b_holds_sums: false, c_holds_sums: false };
    let into_sums = |helper| HelperKey { c_holds_sums: is_narrow, ..plain(helper) };
    let out_of_sums = |helper| HelperKey { b_holds_sums: is_narrow, ..plain(helper) };
    let within_sums = |helper| HelperKey { element, helper, b_holds_sums: is_narrow, c_holds_sums: is_narrow };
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
    keys.iter().map(|key| key.generate(profile)).collect()
}

/// The one program that the updates of a triangle need beside their products, in a type of 32 bits or more. Real types need none.
pub fn update_program(profile: &DeviceProfile, element: Element) -> Option<Program> {
    let key = HelperKey { element, helper: Helper::MakeDiagonalReal, b_holds_sums: false, c_holds_sums: false };
    element.is_complex().then(|| key.generate(profile))
}

/// The words of a `Place`. A side that is reversed has a step that wraps round.
fn place(matrix: Matrix, is_reversed: [bool; 2]) -> [u64; 4] {
    let [row, column] = [0, 1].map(|side| if is_reversed[side] { matrix.layout.shape[side] - 1 } else { 0 });
    let steps = matrix.layout.steps().map(|step| step as u64);
    let [down, across] = [0, 1].map(|side| if is_reversed[side] { steps[side].wrapping_neg() } else { steps[side] });
    let start = matrix.start.offset + matrix.layout.offset_of(row, column);
    [start as u64, down, across, matrix.layout.is_conjugated.into()]
}
