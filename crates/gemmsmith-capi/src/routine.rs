//! GEMV and the level-3 routines.

use std::ffi::c_void;

use facade::{
    Layout, Triangle,
    cuda::StreamRef,
    engine::Problem as _,
    geometry::{
        Diagonal, Side,
        routine::{Problem, Routine, Transpose, Variant},
    },
    runtime::Arguments,
};
use gemmsmith_blas::RoutineProblem;

use crate::{
    GEMMSMITH_LOWER, gemmsmith_cuda_operands, gemmsmith_engine, gemmsmith_operands, gemmsmith_status,
    handles::{ENGINES, for_cuda, for_opencl},
    operands::{cl_command_queue, cl_event, whole_factors},
    problem::element,
    reading::{deliver_event, pick, queue_from, read},
    status::{Failure, guarded},
};

/// y = alpha * op(A) * x + beta * y, where A is m by n. x and y take the places of B and C.
pub const GEMMSMITH_GEMV: i32 = 1;
/// C = alpha * A * B + beta * C, or with B * A on the right side. A is symmetric, and C is m by n.
pub const GEMMSMITH_SYMM: i32 = 2;
/// The same, for a Hermitian A.
pub const GEMMSMITH_HEMM: i32 = 3;
/// A triangle of C = alpha * op(A) * op(A)^T + beta * C, where op(A) is n by k.
pub const GEMMSMITH_SYRK: i32 = 4;
/// The same with conjugate transposes. The imaginary parts of alpha and beta are ignored.
pub const GEMMSMITH_HERK: i32 = 5;
/// A triangle of C = alpha * op(A) * op(B)^T + alpha * op(B) * op(A)^T + beta * C, where op(A) and op(B) are n by k.
pub const GEMMSMITH_SYR2K: i32 = 6;
/// The same with conjugate transposes, and the second alpha conjugated. The imaginary part of beta is ignored.
pub const GEMMSMITH_HER2K: i32 = 7;
/// B = alpha * op(A) * B, or with B * op(A) on the right side. A is triangular, and B is m by n.
pub const GEMMSMITH_TRMM: i32 = 8;
/// The same, with the inverse of op(A).
pub const GEMMSMITH_TRSM: i32 = 9;

/// op(A) is the transpose of A.
pub const GEMMSMITH_TRANSPOSE: i32 = 1;
/// op(A) is the conjugate transpose of A.
pub const GEMMSMITH_CONJUGATE_TRANSPOSE: i32 = 2;

/// A BLAS routine, with the arguments that BLAS gives it. It ignores the fields that it does not have.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gemmsmith_routine {
    /// `sizeof(gemmsmith_routine)`.
    pub size: usize,
    /// BLAS's m.
    pub m: usize,
    /// BLAS's n.
    pub n: usize,
    /// BLAS's k.
    pub k: usize,
    /// The leading dimensions of A, B and C, or the increments of x and y; 0 means tightly packed.
    pub leading: [usize; 3],
    /// `GEMMSMITH_GEMV`, `GEMMSMITH_SYMM` and so on.
    pub kind: i32,
    /// The type of all operands, as in `gemmsmith_problem`.
    pub element: i32,
    /// Whether rows are contiguous, and not columns.
    pub row_major: i32,
    /// 0 for none, `GEMMSMITH_TRANSPOSE` or `GEMMSMITH_CONJUGATE_TRANSPOSE`.
    pub transpose: i32,
    /// `GEMMSMITH_LOWER` or `GEMMSMITH_UPPER`: what is stored of a square A, or written of C.
    pub triangle: i32,
    /// Whether a square A is on the right side.
    pub right_side: i32,
    /// Whether the diagonal of a triangular A is all ones, and is not read.
    pub unit_diagonal: i32,
    /// Must be 0.
    pub reserved: i32,
    /// For TRSM, the number of solves; 0 means one.
    pub batch: usize,
    /// The distances between the matrices of A, and of B, in a batch. With 0 for A, the batch shares one triangle.
    pub strides: [usize; 2],
}

impl gemmsmith_routine {
    fn problem(&self) -> Result<RoutineProblem, Failure> {
        use Routine::{Gemv, Hemm, Her2k, Herk, Symm, Syr2k, Syrk, Trmm, Trsm};
        pick(&[()], self.reserved, "reserved")?;
        let routine = pick_from_one(&[Gemv, Symm, Hemm, Syrk, Herk, Syr2k, Her2k, Trmm, Trsm], self.kind, "kind")?;
        let triangle = if routine == Gemv { GEMMSMITH_LOWER } else { self.triangle };
        let variant = Variant {
            routine,
            side: if self.right_side == 0 { Side::Left } else { Side::Right },
            triangle: pick_from_one(&[Triangle::Lower, Triangle::Upper], triangle, "triangle")?,
            diagonal: if self.unit_diagonal == 0 { Diagonal::NonUnit } else { Diagonal::Unit },
        };
        let problem = Problem {
            variant,
            element: element(self.element, "element")?,
            layout: if self.row_major == 0 { Layout::ColumnMajor } else { Layout::RowMajor },
            transpose: pick(&[Transpose::No, Transpose::Yes, Transpose::Conjugate], self.transpose, "transpose")?,
            sizes: if routine.is_update() { [self.n, self.k] } else { [self.m, self.n] },
            leading: self.leading.map(|leading| (leading != 0).then_some(leading)),
        };
        let [of_a, of_b] = self.strides;
        Ok(RoutineProblem::from(&problem).batched(self.batch.max(1), [of_a, of_b, 0]))
    }
}

/// For a field that has no default.
fn pick_from_one<T: Copy>(choices: &[T], code: i32, name: &str) -> Result<T, Failure> {
    pick(choices, code.saturating_sub(1), name).map_err(|_| Failure::argument(format!("{name} cannot be {code}")))
}

fn refuse_extras(extras: [*const c_void; 4]) -> Result<(), Failure> {
    let mut named = ["output", "bias", "workspace", "list"].into_iter().zip(extras);
    named
        .find(|(_, extra)| !extra.is_null())
        .map_or(Ok(()), |(name, _)| Err(Failure::argument(format!("a routine takes no {name}"))))
}

/// Enqueues a BLAS routine. Its operands have no output, bias, workspace or list. `event` is as for `gemmsmith_gemm`.
///
/// # Safety
/// Every pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmsmith_blas(
    engine: *const gemmsmith_engine,
    queue: cl_command_queue,
    routine: *const gemmsmith_routine,
    operands: *const gemmsmith_operands,
    event: *mut cl_event,
) -> gemmsmith_status {
    // SAFETY: the caller vouches for what is not null, and null is refused before it is used.
    guarded(|| unsafe {
        let engine = ENGINES.get(engine)?;
        let problem = read(routine, "routine")?.problem()?;
        let operands = read(operands, "operands")?;
        refuse_extras([operands.output, operands.bias, operands.workspace, operands.list.cast()])?;
        let [alpha, beta] = whole_factors([operands.alpha, operands.beta], operands.imaginary);
        let slots = problem.bind(|slot| operands.start_of(slot));
        let engine = for_opencl(&engine)?;
        let queue = queue_from(queue)?;
        let waits = operands.waits()?;
        deliver_event(event, |wants_event| {
            let arguments = Arguments { alpha, beta, slots, waits, wants_event, ..Arguments::default() };
            Ok(problem.launch(engine, queue, &arguments)?)
        })
    })
}

/// The same, on CUDA. `stream` is as for `gemmsmith_cuda_gemm`.
///
/// # Safety
/// Every pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmsmith_cuda_blas(
    engine: *const gemmsmith_engine,
    stream: *mut c_void,
    routine: *const gemmsmith_routine,
    operands: *const gemmsmith_cuda_operands,
) -> gemmsmith_status {
    // SAFETY: the caller vouches for what is not null, and null is refused before it is used.
    guarded(|| unsafe {
        let engine = ENGINES.get(engine)?;
        let problem = read(routine, "routine")?.problem()?;
        let operands = read(operands, "operands")?;
        refuse_extras([operands.output, operands.bias, operands.workspace, operands.list.cast()])?;
        let [alpha, beta] = whole_factors([operands.alpha, operands.beta], operands.imaginary);
        let slots = problem.bind(|slot| operands.start_of(slot));
        let arguments = Arguments { alpha, beta, slots, ..Arguments::default() };
        problem.launch(for_cuda(&engine)?, StreamRef::from_raw(stream), &arguments)?;
        Ok(())
    })
}
