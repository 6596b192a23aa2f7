use gemmsmith_geometry::{Accuracy, Geometry, Operand};
use gemmsmith_runtime::{Buffer, Queue};

use crate::Error;

/// A problem and its operands, as bytes on the OpenCL device.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Job<'a> {
    geometry: Geometry,
    buffers: &'a [Buffer<u8>; 3],
    pub(crate) queue: &'a Queue,
    /// α; 1 by default.
    pub alpha: f64,
    /// β; 0 by default.
    pub beta: f64,
    /// The offsets of A, B and C, in elements.
    pub offsets: [usize; 3],
    /// The mode that the peer should match.
    pub accuracy: Accuracy,
}

/// One matrix of a job, in BLAS's column-major terms.
#[derive(Clone, Copy)]
pub(crate) struct Argument<'a> {
    pub buffer: &'a Buffer<u8>,
    pub offset: usize,
    pub transposed: bool,
    pub leading: usize,
    pub stride: usize,
}

impl<'a> Job<'a> {
    /// A job on the buffers of A, B and C.
    pub fn new(geometry: &Geometry, buffers: &'a [Buffer<u8>; 3], queue: &'a Queue) -> Self {
        Self {
            geometry: *geometry,
            buffers,
            queue,
            alpha: 1.0,
            beta: 0.0,
            offsets: [0; 3],
            accuracy: Accuracy::Standard,
        }
    }

    /// The canonical problem and its matrices, once they are known to be inside their buffers and within an `int`.
    pub(crate) fn arguments(&self) -> Result<(Geometry, [Argument<'a>; 3]), Error> {
        let (given, geometry) = (&self.geometry, self.geometry.canonical());
        let fits = |operand: Operand| {
            given.footprint(operand, self.offsets[operand as usize]).end()
                <= self.buffers[operand as usize].len() / given.element().bytes()
        };
        let sizes = [given.m(), given.n(), given.k(), given.batch()]
            .into_iter()
            .chain(Operand::ALL.map(|operand| given.leading_dimension(operand)));
        let refusals = [
            (given.is_listed(), "listed batches"),
            (!Operand::ALL.into_iter().all(fits), "past the end of a buffer"),
            (sizes.into_iter().any(|size| size == 0 || size > i32::MAX as usize), "sizes of 0, or of 2^31 and more"),
        ];
        refusals
            .into_iter()
            .try_for_each(|(refused, what)| if refused { Err(Error::Unsupported(what)) } else { Ok(()) })?;

        let order = if given.is_reflected() { [1, 0, 2] } else { [0, 1, 2] };
        let argument = |operand: Operand| Argument {
            buffer: &self.buffers[order[operand as usize]],
            offset: self.offsets[order[operand as usize]],
            transposed: geometry.is_transposed(operand),
            leading: geometry.leading_dimension(operand),
            stride: geometry.batch_stride(operand),
        };
        Ok((geometry, Operand::ALL.map(argument)))
    }
}

impl Argument<'_> {
    /// CBLAS's number for its transpose, which CLBlast shares.
    pub fn transpose_code(&self) -> i32 {
        111 + i32::from(self.transposed)
    }
}

/// CBLAS's number for column-major, which CLBlast shares.
pub(crate) const COLUMN_MAJOR: i32 = 102;
