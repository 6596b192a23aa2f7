//! Decoding the functions of cuBLAS that we compose of several steps.

use std::ptr::null_mut;

use gemmsmith::{
    Element, Layout,
    geometry::{
        Side,
        codes::cublas::{DIAGONALS, FILL_MODES, OPERATIONS, SIDES, plain_compute_type},
        routine::{Form, Problem, Routine, Transpose, Variant},
    },
    select::CublasMath,
};
use gemmsmith_blas::RoutineProblem;
use gemmsmith_tally::Outcome;

use crate::{
    basics::{Pointer, require},
    call::{Call, product_of},
    decode::{self, Decoded, Factors, Matrix, PointerMode, option, size},
    handle_settings, handles, margin,
    original::Library,
    pass_on::RealCall,
    refusal::Refusal,
    serve::{serve_batched_trsm, serve_routine},
    settings::SETTINGS,
};

/// The value of an option that a routine does not have. It is valid for each of them.
pub const NO_OPTION: i32 = 0;

/// The arguments of a level-3 routine, with 64-bit sizes.
pub struct RoutineCall {
    pub handle: Pointer,
    pub routine: Routine,
    /// The side, the fill mode, the operation and the diagonal.
    pub options: [i32; 4],
    /// n and k for an update, and else m and n.
    pub sizes: [i64; 2],
    /// A triangular routine has no β, and repeats α.
    pub factors: [Pointer; 2],
    /// A, B and C. HERK repeats A, and TRSM repeats B.
    pub matrices: [Matrix; 3],
}

impl Call for RoutineCall {
    unsafe fn multiply_adds(&self) -> u64 {
        let [first, second] = self.sizes;
        let is_on_right = SIDES.decode(self.options[0]) == Some(Side::Right);
        let whole = product_of([first, second, if is_on_right { second } else { first }]);
        if matches!(self.routine.form(), Form::RankK | Form::Triangular) { whole / 2 } else { whole }
    }

    unsafe fn attempt(&self, real: &RealCall<'_>) -> Result<(), Refusal> {
        let problem = self.problem()?;
        self.screen(&problem, margin::screen_routine)?;
        // SAFETY: the caller vouches for the pointers.
        unsafe { serve_routine(&problem, &self.decode(&problem, real.library)?, real) }
    }
}

/// The arguments of `trsmBatched`, whose matrices are arrays of addresses.
pub struct BatchedTrsm {
    pub solve: RoutineCall,
    pub batch: i64,
}

impl Call for BatchedTrsm {
    unsafe fn multiply_adds(&self) -> u64 {
        // SAFETY: the caller vouches for the pointers.
        unsafe { self.solve.multiply_adds() }.saturating_mul(product_of([self.batch]))
    }

    unsafe fn attempt(&self, real: &RealCall<'_>) -> Result<(), Refusal> {
        let problem = self.solve.problem()?;
        let batch = size(self.batch)?;
        self.solve.screen(&problem, |problem| margin::screen_batched_trsm(problem, batch))?;
        require(self.solve.matrices.iter().all(|array| !array.address.is_null()), Outcome::Invalid)?;
        // SAFETY: the caller vouches for the pointers.
        let call = unsafe { self.solve.decode(&problem, real.library) }?;
        // SAFETY: the same.
        unsafe { serve_batched_trsm(&problem, &Decoded { problem: call.problem.batched_by_pointers(batch), ..call }) }
    }
}

impl RoutineCall {
    /// Refuses a routine that `screen_speed` expects to lose, unless the user has asked for invariant results.
    fn screen(
        &self,
        problem: &Problem,
        screen_speed: impl FnOnce(&Problem) -> Result<(), Outcome>,
    ) -> Result<(), Outcome> {
        let workspace_bytes = handles::workspace_bytes(self.handle);
        SETTINGS.screen(workspace_bytes).check_type(problem.element)?;
        if SETTINGS.is_invariant() {
            return Ok(());
        }
        screen_speed(problem)?;
        // A routine's products go by the engine's own policy, and so would split k.
        require(!SETTINGS.is_denied(workspace_bytes), Outcome::Restricted)
    }

    fn problem(&self) -> Result<Problem, Outcome> {
        let Self { routine, options: [side, fill, operation, diagonal], sizes: [first, second], matrices, .. } = *self;
        let [a, b, c] = matrices.map(|matrix| size(matrix.storage.leading));
        let problem = Problem {
            variant: Variant {
                routine,
                side: option(&SIDES, side)?,
                triangle: option(&FILL_MODES, fill)?,
                diagonal: option(&DIAGONALS, diagonal)?,
            },
            element: decode::element(matrices[0].storage.data)?,
            layout: Layout::ColumnMajor,
            transpose: option(&OPERATIONS, operation)?,
            sizes: [size(first)?, size(second)?],
            leading: [Some(a?), Some(b?), Some(c?)],
        };
        // A complex update is conjugated just if it is Hermitian, and cuBLAS takes no other operation for it.
        let has_fixed_operation =
            routine.is_update() && problem.element.is_complex() && problem.transpose != Transpose::No;
        require(!has_fixed_operation || problem.transpose == problem.operation(), Outcome::Invalid)?;
        Ok(problem)
    }

    /// # Safety
    /// The pointers must be what cuBLAS takes.
    unsafe fn decode(&self, problem: &Problem, library: &Library) -> Result<Decoded<RoutineProblem>, Outcome> {
        let Self { handle, routine, matrices: [a, b, c], .. } = *self;
        let element = problem.element;
        // SAFETY: the caller vouches for the handle.
        let asks_for_tf32 = unsafe { handle_settings::asks_for_tf32(library, handle) }?;
        let math = decode::math(plain_compute_type(element), asks_for_tf32, element)?;
        require(math == CublasMath::Plain || SETTINGS.is_invariant(), Outcome::OtherMath)?;
        // SAFETY: the caller vouches for the handle.
        let (mode, stream) = unsafe { handle_settings::pointer_mode_and_stream(library, handle) }?;
        // Which steps a routine takes depends on its factors.
        require(mode == PointerMode::Host, Outcome::FactorsOnDevice)?;
        // SAFETY: the caller vouches for the factors, which have these types.
        let mut factors = unsafe { Factors::read(mode, self.factors, types_of_factors(routine, element)) }?;

        let mut decoded = RoutineProblem::from(problem);
        if routine.form() == Form::Triangular {
            factors = factors.without_beta();
            // cuBLAS's TRMM has a C, which may be B.
            if c != b {
                decoded = decoded.with_separate_output(size(c.storage.leading)?);
            }
        }
        Ok(Decoded {
            problem: decoded,
            factors,
            addresses: [a.address, b.address, c.address, null_mut(), null_mut()],
            stream,
            exclusion_key: None,
        })
    }
}

/// Those of α and β. A factor is real where the result must stay Hermitian.
fn types_of_factors(routine: Routine, element: Element) -> [Element; 2] {
    match routine {
        Routine::Herk => [element.component(); 2],
        Routine::Her2k => [element, element.component()],
        _ => [element; 2],
    }
}
