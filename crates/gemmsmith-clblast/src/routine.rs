//! One call of a routine other than GEMM.

use std::ptr::null_mut;

use gemmsmith::{
    Complex, Element,
    geometry::routine::{Problem, Routine, Variant},
    runtime::{
        OpenCl,
        driver::{Memory, Token},
    },
};
use gemmsmith_blas::Call;
use gemmsmith_boundary::tally::{self, Outcome};

use crate::{
    call::{Handle, queue_at},
    engines,
    options::{DIAGONALS, LAYOUTS, SIDES, TRANSPOSES, TRIANGLES},
    status::{INVALID_INCREMENT, INVALID_MATRIX, Status},
};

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
            layout: LAYOUTS.first,
            side: SIDES.first,
            triangle: TRIANGLES.first,
            transpose: TRANSPOSES.first,
            diagonal: DIAGONALS.first,
        }
    }
}

pub struct Request {
    pub routine: Routine,
    pub element: Element,
    pub options: Options,
    pub sizes: [usize; 2],
    pub factors: [Complex<f64>; 2],
    /// For each operand that the routine has: its buffer, its offset, and its leading dimension or increment.
    pub operands: [Option<(Handle, usize, usize)>; 3],
}

impl Request {
    /// # Safety
    /// The pointers and handles must be null or valid.
    pub unsafe fn serve(&self, queue: *const Handle, event: *mut Handle) -> Result<(), Status> {
        // SAFETY: the caller vouches for them.
        let outcome = unsafe { self.enqueue(queue, event) };
        outcome.map_err(|status| if self.routine == Routine::Gemv { status.for_vectors() } else { status })
    }

    /// # Safety
    /// As for [`serve`](Self::serve).
    unsafe fn enqueue(&self, queue: *const Handle, event: *mut Handle) -> Result<(), Status> {
        // SAFETY: the caller vouches for both.
        let (queue, event) = unsafe { (queue_at(queue)?, event.as_mut()) };
        let problem = self.problem()?;
        self.check_operands()?;
        let starts = self.operands.map(|operand| {
            let (buffer, offset, _) = operand.unwrap_or((null_mut(), 0, 0));
            // The driver knows how long a buffer is.
            (Memory { token: Token(buffer), bytes: 0 }, offset)
        });
        // SAFETY: the caller vouches for the buffers.
        let call = unsafe { Call::<OpenCl>::of_problem(&problem, self.factors, starts, &[]) };
        let engine = engines::of(queue)?;
        match event {
            Some(event) => *event = call.enqueue(&engine, queue)?.into_raw(),
            None => call.submit(&engine, queue)?,
        }
        tally::count(Outcome::ServedForClblast);
        Ok(())
    }

    fn problem(&self) -> Result<Problem, Status> {
        let Self { routine, element, sizes, ref options, .. } = *self;
        let variant = Variant {
            routine,
            side: SIDES.decode(options.side)?,
            triangle: TRIANGLES.decode(options.triangle)?,
            diagonal: DIAGONALS.decode(options.diagonal)?,
        };
        let (layout, transpose) = (LAYOUTS.decode(options.layout)?, TRANSPOSES.decode(options.transpose)?);
        let leading = self.operands.map(|operand| operand.map(|(_, _, leading)| leading));
        Ok(Problem { variant, element, layout, transpose, sizes, leading })
    }

    /// The faults for which CLBlast has a status of their own, and we do not.
    fn check_operands(&self) -> Result<(), Status> {
        let given = (0..).zip(self.operands).filter_map(|(index, operand)| Some((index, operand?)));
        for (index, (buffer, _, leading)) in given {
            if buffer.is_null() && !self.sizes.contains(&0) {
                return Err(Status(INVALID_MATRIX + index));
            }
            if self.routine == Routine::Gemv && index > 0 && leading == 0 {
                return Err(Status(INVALID_INCREMENT + index - 1));
            }
        }
        Ok(())
    }
}
