//! A BLAS routine to be timed.

use gemmsmith_geometry::{
    Complex, Element, Layout, Operand, Triangle,
    routine::{Problem, Routine},
};
use gemmsmith_runtime::Queue;

use crate::Error;

/// A routine and its operands, which each peer copies.
#[derive(Clone, Copy, Debug)]
pub struct RoutineJob<'a> {
    /// The routine and its sizes.
    pub problem: Problem,
    /// α and β.
    pub factors: [Complex<f64>; 2],
    /// The bytes of the buffers.
    pub buffers: [&'a [u8]; 3],
    /// The elements at which the operands start.
    pub offsets: [usize; 3],
    /// A queue on the device, if that is one of OpenCL's.
    pub queue: Option<&'a Queue>,
}

/// A job's arguments, once they are known to be inside its buffers and within an `int`.
#[derive(Clone, Copy)]
pub(crate) struct Arguments {
    pub routine: Routine,
    pub element: Element,
    pub sizes: [usize; 2],
    pub leading: [usize; 3],
    /// These are numbered as cuBLAS does.
    pub side: i32,
    pub triangle: i32,
    pub transpose: i32,
    pub diagonal: i32,
    pub is_row_major: bool,
}

/// The options, as CBLAS and CLBlast number them.
#[derive(Clone, Copy)]
pub(crate) struct Codes {
    pub layout: i32,
    pub side: i32,
    pub triangle: i32,
    pub transpose: i32,
    pub diagonal: i32,
}

impl RoutineJob<'_> {
    pub(crate) fn arguments(&self) -> Result<Arguments, Error> {
        let (Problem { variant, element, sizes, .. }, layouts) = (self.problem, self.problem.operands());
        let leading = layouts.map(|layout| layout.map_or(1, |layout| layout.leading));
        let leading = if variant.routine == Routine::Gemv { self.with_increments(leading) } else { leading };
        let fits = Operand::ALL.into_iter().zip(layouts).all(|(operand, layout)| {
            let room =
                (self.buffers[operand as usize].len() / element.bytes()).saturating_sub(self.offsets[operand as usize]);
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
        Ok(Arguments {
            routine: variant.routine,
            element,
            sizes,
            leading,
            side: variant.side as i32,
            triangle: (variant.triangle == Triangle::Upper).into(),
            transpose: self.problem.operation() as i32,
            diagonal: variant.diagonal as i32,
            is_row_major: self.problem.layout == Layout::RowMajor,
        })
    }

    fn with_increments(&self, [a, ..]: [usize; 3]) -> [usize; 3] {
        let [_, x, y] = self.problem.leading.map(|increment| increment.unwrap_or(1));
        [a, x, y]
    }

    pub(crate) fn output(&self) -> usize {
        self.problem.variant.routine.output() as usize
    }
}

impl Arguments {
    /// BLAS's name for the routine, such as `zherk`.
    pub fn name(&self) -> String {
        let is_double = self.element.component() == Element::F64;
        let letter = [["s", "d"], ["c", "z"]][usize::from(self.element.is_complex())][usize::from(is_double)];
        format!("{letter}{}", self.routine)
    }

    /// The same, as in `Zherk`.
    pub fn capitalised_name(&self) -> String {
        let mut name = self.name();
        name[..1].make_ascii_uppercase();
        name
    }

    pub fn codes(&self) -> Codes {
        Codes {
            layout: 102 - i32::from(self.is_row_major),
            transpose: 111 + self.transpose,
            triangle: 122 - self.triangle,
            diagonal: 131 + self.diagonal,
            side: 141 + self.side,
        }
    }
}
