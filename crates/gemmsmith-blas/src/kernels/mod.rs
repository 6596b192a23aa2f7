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
    RoutineProblem,
    matrix::Matrix,
    operation::{Helper, Operation},
};

/// Some of NVIDIA's GPUs hold no more than this many groups on a compute unit.
const MOST_RESIDENT_GROUPS: usize = 16;

/// All that a helper's program depends on, beside the device.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct HelperKey {
    element: Element,
    tiling: Tiling,
    helper: Helper,
    /// Whether B is the f32 copy in which a 16-bit routine keeps its sums.
    b_holds_sums: bool,
    /// Whether C is that copy.
    c_holds_sums: bool,
}

impl HelperKey {
    pub fn new(element: Element, tiling: Tiling, helper: Helper, operation: &Operation) -> Self {
        let [_, b_holds_sums, c_holds_sums] = operation.operands.map(|matrix| matrix.start.element != element);
        Self { element, tiling, helper, b_holds_sums, c_holds_sums }
    }

    /// That of a kernel whose operands all have the routine's type.
    fn plain(profile: &DeviceProfile, element: Element, helper: Helper) -> Self {
        Self { element, tiling: Tiling::new(profile, element), helper, b_holds_sums: false, c_holds_sums: false }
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
        let tiling = self.tiling;
        let resident_items = if self.element.accumulator().bytes() > 4 { 512 } else { 1024 };
        let resident_groups = (resident_items / tiling.group).min(MOST_RESIDENT_GROUPS);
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

    fn entry_points(&self, _: &DeviceProfile) -> Vec<EntryPoint> {
        let (name, _) = self.kernel();
        vec![EntryPoint::plain(name, self.tiling.group)]
    }
}

/// All of a helper's launch that depends on its matrices.
pub(crate) struct HelperLaunch {
    pub groups: usize,
    /// The words of the kernels' `Job`.
    pub job: Vec<u64>,
}

impl HelperLaunch {
    pub fn new(problem: &RoutineProblem, tiling: Tiling, helper: Helper, operation: &Operation) -> Self {
        let Operation { alpha, beta, operands: [a, b, c], .. } = *operation;
        let batch = c.layout.batch;
        let sharers = tiling.sharers(c.columns(), batch);
        let matrix_groups = match helper {
            Helper::MakeDiagonalReal => tiling.sharers(c.rows(), batch),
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
        let factors = [alpha.re, alpha.im, beta.re, beta.im].map(|part| real_bits(problem.element, part));
        let is_unit = diagonal == Diagonal::Unit;
        let is_hermitian = helper == Helper::MultiplySymmetric { is_hermitian: true };
        let counts = [c.rows(), c.columns(), sharers, matrix_groups].map(|count| count as u64);
        let flags = [is_unit, is_hermitian, problem.has_pointers].map(u64::from);
        Self { groups: matrix_groups * batch, job: [places.as_flattened(), &factors, &counts, &flags].concat() }
    }
}

/// The programs that the routines need on a device, beside those of their products.
pub fn programs(profile: &DeviceProfile, element: Element) -> Vec<Program> {
    let triangle = Triangle::Lower;
    let diagonal = Diagonal::NonUnit;
    let is_narrow = element != element.accumulator();
    let plain = |helper| HelperKey::plain(profile, element, helper);
    let into_sums = |helper| HelperKey { c_holds_sums: is_narrow, ..plain(helper) };
    let out_of_sums = |helper| HelperKey { b_holds_sums: is_narrow, ..plain(helper) };
    let within_sums = |helper| HelperKey { b_holds_sums: is_narrow, ..into_sums(helper) };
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
    let key = HelperKey::plain(profile, element, Helper::MakeDiagonalReal);
    element.is_complex().then(|| key.generate(profile))
}

/// The programs that batches of small solves need on a GPU, in a type of 32 bits or more.
pub fn batch_programs(profile: &DeviceProfile, element: Element) -> Vec<Program> {
    let key = HelperKey::plain(profile, element, Helper::Solve(Triangle::Lower, Diagonal::NonUnit));
    key.tiling.for_all_batches().map(|tiling| HelperKey { tiling, ..key }.generate(profile)).collect()
}

/// The words of a `Place`. A side that is reversed has a step that wraps round.
fn place(matrix: Matrix, is_reversed: [bool; 2]) -> [u64; 5] {
    let [row, column] = [0, 1].map(|side| if is_reversed[side] { matrix.layout.shape[side] - 1 } else { 0 });
    let steps = matrix.layout.steps().map(|step| step as u64);
    let [down, across] = [0, 1].map(|side| if is_reversed[side] { steps[side].wrapping_neg() } else { steps[side] });
    let start = matrix.start.offset + matrix.layout.offset_of(row, column);
    [start as u64, down, across, matrix.layout.stride as u64, matrix.layout.is_conjugated.into()]
}
