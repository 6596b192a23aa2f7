//! The arguments of a BLAS routine, as the peers take them.

use gemmsmith_geometry::{
    Element, Operand,
    codes::{cblas, cublas},
    routine::{Problem, Routine, Variant},
};

use crate::{Error, Job};

/// A routine's arguments, once they are known to be inside its buffers and within an `int`.
#[derive(Clone, Copy)]
pub(crate) struct Arguments {
    pub problem: Problem,
    /// The leading dimensions, or the increments of vectors.
    pub leading: [usize; 3],
}

/// A routine's options, as one library numbers them.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub side: i32,
    pub triangle: i32,
    pub transpose: i32,
    pub diagonal: i32,
}

impl Arguments {
    pub fn new(job: &Job<'_>, problem: &Problem) -> Result<Self, Error> {
        let Problem { variant, element, sizes, .. } = *problem;
        let layouts = problem.operands();
        let mut leading = layouts.map(|layout| layout.map_or(1, |layout| layout.leading));
        if variant.routine == Routine::Gemv {
            leading[1] = problem.leading[1].unwrap_or(1);
            leading[2] = problem.leading[2].unwrap_or(1);
        }
        let fits = Operand::ALL.into_iter().zip(layouts).all(|(operand, layout)| {
            let length = job.buffers.bytes(operand.into()) / element.bytes();
            let room = length.saturating_sub(job.offsets[operand as usize]);
            layout.is_none_or(|layout| layout.footprint(operand).is_ok_and(|footprint| footprint.end() <= room))
        });
        Error::refuse_any([
            (element != element.accumulator(), "16-bit types with f32 sums"),
            (variant.routine.is_hermitian() && !element.is_complex(), "Hermitian routines of real types"),
            (!fits, "past the end of a buffer"),
            (
                sizes.into_iter().chain(leading).any(|size| size == 0 || size > i32::MAX as usize),
                "sizes of 0, or of 2^31 and more",
            ),
        ])?;
        Ok(Self { problem: *problem, leading })
    }

    pub fn routine(&self) -> Routine {
        self.problem.variant.routine
    }

    /// BLAS's name for the routine, such as `zherk`.
    pub fn name(&self) -> String {
        let letter = match self.problem.element {
            Element::F64 => 'd',
            Element::C32 => 'c',
            Element::C64 => 'z',
            _ => 's',
        };
        format!("{letter}{}", self.routine())
    }

    /// The same, as in `Zherk`.
    pub fn capitalised_name(&self) -> String {
        let mut name = self.name();
        name[..1].make_ascii_uppercase();
        name
    }

    pub fn cblas_layout(&self) -> i32 {
        cblas::LAYOUTS.encode(self.problem.layout)
    }

    pub fn cblas_options(&self) -> Options {
        let Variant { side, triangle, diagonal, .. } = self.problem.variant;
        Options {
            side: cblas::SIDES.encode(side),
            triangle: cblas::TRIANGLES.encode(triangle),
            transpose: cblas::TRANSPOSES.encode(self.problem.operation()),
            diagonal: cblas::DIAGONALS.encode(diagonal),
        }
    }

    pub fn cublas_options(&self) -> Options {
        let Variant { side, triangle, diagonal, .. } = self.problem.variant;
        Options {
            side: cublas::SIDES.encode(side),
            triangle: cublas::FILL_MODES.encode(triangle),
            transpose: cublas::OPERATIONS.encode(self.problem.operation()),
            diagonal: cublas::DIAGONALS.encode(diagonal),
        }
    }
}
