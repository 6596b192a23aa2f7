use std::{fmt::Debug, panic::RefUnwindSafe};

use gemmsmith_geometry::{Accuracy, Complex, Element, Geometry, Operand, Signature, Slot};
use gemmsmith_runtime::{Buffer, Queue};

use crate::Error;

/// Where a job's operands are.
#[doc(hidden)]
pub trait Source: Debug + Sync + RefUnwindSafe {
    /// The length of a slot's buffer.
    fn bytes(&self, slot: Slot) -> usize;

    /// Copies from a byte offset of it.
    ///
    /// # Errors
    /// If the driver refuses.
    fn read(&self, slot: Slot, offset: usize, bytes: &mut [u8]) -> Result<(), Error>;
}

/// A problem and its operands, as bytes on the device.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Job<'a> {
    geometry: Geometry,
    /// A, B and C, if they are in OpenCL's memory.
    #[doc(hidden)]
    pub opencl: Option<(&'a [Buffer<u8>; 3], &'a Queue)>,
    source: Option<&'a dyn Source>,
    /// α; 1 by default.
    pub alpha: f64,
    /// β; 0 by default.
    pub beta: f64,
    /// The imaginary parts of α and β.
    pub imaginary: [f64; 2],
    /// The offsets of A, B and C, in elements. D, the bias and any scales take that of C.
    pub offsets: [usize; 3],
    /// The mode that the peer should match.
    pub accuracy: Accuracy,
    /// An input, and the number of its copies that calls are to take in turn.
    #[doc(hidden)]
    pub rotation: Option<(Slot, usize)>,
}

/// One matrix of a job, in BLAS's column-major terms.
#[derive(Clone, Copy)]
pub(crate) struct Argument {
    /// Where the job has it.
    pub slot: Slot,
    pub element: Element,
    pub offset: usize,
    /// 0 for N, 1 for T and 2 for C, as cuBLAS numbers them.
    pub operation: i32,
    pub leading: usize,
    pub stride: usize,
}

impl<'a> Job<'a> {
    /// A job on the buffers of A, B and C.
    pub fn new(geometry: &Geometry, buffers: &'a [Buffer<u8>; 3], queue: &'a Queue) -> Self {
        Self { opencl: Some((buffers, queue)), ..Self::blank(geometry) }
    }

    /// A job on buffers of any back end.
    #[doc(hidden)]
    pub fn from_source(geometry: &Geometry, source: &'a dyn Source) -> Self {
        Self { source: Some(source), ..Self::blank(geometry) }
    }

    fn blank(geometry: &Geometry) -> Self {
        let (alpha, beta, imaginary, accuracy) = (1.0, 0.0, [0.0; 2], Accuracy::Standard);
        Self {
            geometry: *geometry,
            opencl: None,
            source: None,
            alpha,
            beta,
            imaginary,
            offsets: [0; 3],
            accuracy,
            rotation: None,
        }
    }

    pub(crate) fn factors(&self) -> [Complex<f64>; 2] {
        [Complex::new(self.alpha, self.imaginary[0]), Complex::new(self.beta, self.imaginary[1])]
    }

    pub(crate) fn bytes(&self, slot: Slot) -> usize {
        let in_opencl = || Some(self.opencl?.0.get(slot as usize)?.len());
        self.source.map(|source| source.bytes(slot)).or_else(in_opencl).unwrap_or(0)
    }

    pub(crate) fn read(&self, slot: Slot, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        match (self.source, self.opencl) {
            (Some(source), _) => source.read(slot, offset, bytes),
            (None, Some((buffers, queue))) => Ok(buffers[slot as usize].read(queue, offset, bytes)?),
            (None, None) => unreachable!("each constructor sets one of them"),
        }
    }

    /// The canonical problem and its matrices, once they are known to be inside their buffers and within an `int`.
    pub(crate) fn arguments(&self) -> Result<(Geometry, [Argument; 3]), Error> {
        let (given, geometry) = (&self.geometry, self.geometry.canonical());
        let offset = |slot: Slot| self.offsets[slot.follows().unwrap_or(Operand::C) as usize];
        let fits = given.bindings().all(|binding| {
            binding.footprint.end().saturating_add(offset(binding.slot))
                <= binding.element.values_in(self.bytes(binding.slot))
        });
        let leading = Operand::ALL.map(|operand| given.leading_dimension(operand));
        let sizes = [given.m(), given.n(), given.k(), given.batch(), given.output_leading_dimension()];
        Error::refuse_any([
            (given.is_listed(), "listed batches"),
            (!fits, "past the end of a buffer"),
            (
                sizes.into_iter().chain(leading).any(|size| size == 0 || size > i32::MAX as usize),
                "sizes of 0, or of 2^31 and more",
            ),
            (Operand::ALL.iter().any(|&operand| geometry.letter(operand) == 'R'), "a conjugate with no transpose"),
        ])?;

        let slots = if given.is_reflected() { [Slot::B, Slot::A, Slot::C] } else { [Slot::A, Slot::B, Slot::C] };
        let argument = |operand: Operand| {
            let (slot, storage) = (slots[operand as usize], geometry.signature().storage[operand as usize]);
            Argument {
                slot,
                element: storage.element,
                offset: offset(slot),
                operation: i32::from(geometry.is_transposed(operand)) + i32::from(storage.conjugated),
                leading: geometry.leading_dimension(operand),
                stride: geometry.batch_stride(operand),
            }
        };
        Ok((geometry, Operand::ALL.map(argument)))
    }

    /// The same, for a peer that has only BLAS's own GEMM.
    pub(crate) fn plain_arguments(&self) -> Result<(Geometry, [Argument; 3]), Error> {
        let signature @ Signature { epilogue, triangle, .. } = self.geometry.signature();
        Error::refuse_any([
            (signature.elements() != [signature.accumulator(); 3], "types that are narrower than their sums"),
            (*epilogue != Default::default(), "an epilogue"),
            (triangle.is_some(), "a triangle of a general product"),
            (self.rotation.is_some(), "cold operands"),
        ])?;
        self.arguments()
    }
}

impl Argument {
    /// CBLAS's number for its transpose, which CLBlast shares.
    pub fn transpose_code(&self) -> i32 {
        111 + self.operation
    }
}

/// CBLAS's number for column-major, which CLBlast shares.
pub(crate) const COLUMN_MAJOR: i32 = 102;
