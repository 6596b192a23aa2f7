//! Decodes a call of a routine other than GEMM.

use std::ptr::null_mut;

use gemmsmith::{
    Complex, Element, Layout, Triangle,
    engine::Problem as _,
    geometry::{
        Diagonal, Side,
        codes::cblas::{DIAGONALS, LAYOUTS, SIDES, TRANSPOSES, TRIANGLES},
        routine::{Problem, Routine, Transpose, Variant},
    },
    runtime::{
        Arguments,
        driver::{Memory, RawHandle},
    },
};
use gemmsmith_blas::RoutineProblem;

use crate::{
    call::{Handle, decode, launch, queue_at},
    status::{INVALID_INCREMENT, INVALID_MATRIX, Status},
};

/// For each operand that a routine has: its buffer, its offset, and its leading dimension or increment.
pub type Operands = [Option<(Handle, usize, usize)>; 3];

/// As CLBlast numbers them.
pub struct Options {
    pub layout: i32,
    pub side: i32,
    pub triangle: i32,
    pub transpose: i32,
    pub diagonal: i32,
}

/// Values that change nothing, for the options that a routine lacks.
impl Default for Options {
    fn default() -> Self {
        Self {
            layout: LAYOUTS.encode(Layout::RowMajor),
            side: SIDES.encode(Side::Left),
            triangle: TRIANGLES.encode(Triangle::Upper),
            transpose: TRANSPOSES.encode(Transpose::No),
            diagonal: DIAGONALS.encode(Diagonal::NonUnit),
        }
    }
}

impl Options {
    pub fn problem(
        &self,
        routine: Routine,
        element: Element,
        sizes: [usize; 2],
        operands: Operands,
    ) -> Result<Problem, Status> {
        Ok(Problem {
            variant: Variant {
                routine,
                side: decode(&SIDES, self.side)?,
                triangle: decode(&TRIANGLES, self.triangle)?,
                diagonal: decode(&DIAGONALS, self.diagonal)?,
            },
            element,
            layout: decode(&LAYOUTS, self.layout)?,
            transpose: decode(&TRANSPOSES, self.transpose)?,
            sizes,
            leading: operands.map(|operand| operand.map(|(_, _, leading)| leading)),
        })
    }
}

/// # Safety
/// The pointers and handles must be null or valid.
pub unsafe fn serve(
    problem: &Problem,
    [alpha, beta]: [Complex<f64>; 2],
    operands: Operands,
    queue: *const Handle,
    event: *mut Handle,
) -> Result<(), Status> {
    // SAFETY: the caller vouches for it.
    let queue = unsafe { queue_at(queue) }?;
    let routine = RoutineProblem::from(problem);
    let slots = routine.bind(|slot| {
        let (buffer, offset, _) = operands[slot as usize].unwrap_or((null_mut(), 0, 0));
        (Memory::of_handle(RawHandle(buffer)), offset)
    });
    let arguments = Arguments { alpha, beta, slots, ..Arguments::default() };
    // SAFETY: the caller vouches for the buffers and the event's place.
    let outcome = check_operands(problem, operands).and_then(|()| unsafe { launch(&routine, arguments, queue, event) });
    outcome.map_err(|status| if problem.variant.routine == Routine::Gemv { status.for_vectors() } else { status })
}

/// The faults for which CLBlast has a status of their own, and we do not.
fn check_operands(problem: &Problem, operands: Operands) -> Result<(), Status> {
    let given = (0..).zip(operands).filter_map(|(index, operand)| Some((index, operand?)));
    for (index, (buffer, _, leading)) in given {
        if buffer.is_null() && !problem.sizes.contains(&0) {
            return Err(Status(INVALID_MATRIX + index));
        }
        if problem.variant.routine == Routine::Gemv && index > 0 && leading == 0 {
            return Err(Status(INVALID_INCREMENT + index - 1));
        }
    }
    Ok(())
}
