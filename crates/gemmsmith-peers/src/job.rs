use std::{ffi::c_void, fmt::Debug};

use gemmsmith_geometry::{
    Accuracy, Complex, Element, Geometry, Operand, Signature, Slot, Value,
    codes::cblas,
    routine::{self, Transpose},
};
use gemmsmith_runtime::{Buffer, Queue};

use crate::Error;

/// Where a job's operands are.
pub trait Buffers: Debug {
    /// The length of a slot's buffer.
    fn bytes(&self, slot: Slot) -> usize;

    /// Copies from a byte offset of it.
    ///
    /// # Errors
    /// If it does not have those bytes, or the driver refuses.
    fn read(&self, slot: Slot, offset: usize, bytes: &mut [u8]) -> Result<(), Error>;

    /// The buffer itself and its queue, if those are OpenCL's. CLBlast works on them with no copy.
    fn in_opencl(&self, _slot: Slot) -> Option<(&Buffer<u8>, &Queue)> {
        None
    }

    /// The `CUstream` on which cuBLAS is to run, which lives as long as these do. By default it is the default stream.
    fn cuda_stream(&self) -> *mut c_void {
        std::ptr::null_mut()
    }
}

/// A, B and C in the host's memory.
impl Buffers for [&[u8]; 3] {
    fn bytes(&self, slot: Slot) -> usize {
        self.get(slot as usize).map_or(0, |buffer| buffer.len())
    }

    fn read(&self, slot: Slot, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        copy_from(self.get(slot as usize).copied().unwrap_or_default(), offset, bytes)
    }
}

/// Fills `bytes` from a byte offset of a buffer on the host.
pub(crate) fn copy_from(buffer: &[u8], offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
    let part = buffer.get(offset..).and_then(|rest| rest.get(..bytes.len()));
    bytes.copy_from_slice(part.ok_or(Error::Unsupported("past the end of a buffer"))?);
    Ok(())
}

/// What a peer is to compute.
#[derive(Clone, Copy, Debug)]
pub enum Problem {
    /// A product.
    Product(Geometry),
    /// GEMV, or a level-3 routine.
    Routine(routine::Problem),
}

/// A problem and its operands.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Job<'a> {
    pub(crate) problem: Problem,
    pub(crate) buffers: &'a dyn Buffers,
    /// α; 1 by default.
    pub alpha: Complex<f64>,
    /// β; 0 by default.
    pub beta: Complex<f64>,
    /// The offsets of A, B and C, in elements. D, the bias and any scales take that of C.
    pub offsets: [usize; 3],
    /// The mode that the peer should match.
    pub accuracy: Accuracy,
    /// An input, and the number of its copies that calls are to take in turn.
    pub rotation: Option<(Slot, usize)>,
}

/// One matrix of a job, in BLAS's column-major terms.
#[derive(Clone, Copy)]
pub(crate) struct Argument {
    /// Where the job has it.
    pub slot: Slot,
    pub element: Element,
    pub offset: usize,
    pub operation: Transpose,
    pub leading: usize,
    pub stride: usize,
}

impl<'a> Job<'a> {
    /// A job with the default factors, and no offsets.
    pub fn new(problem: Problem, buffers: &'a dyn Buffers) -> Self {
        Self {
            problem,
            buffers,
            alpha: Complex::ONE,
            beta: Complex::ZERO,
            offsets: [0; 3],
            accuracy: Accuracy::Standard,
            rotation: None,
        }
    }

    pub(crate) fn factors(&self) -> [Complex<f64>; 2] {
        [self.alpha, self.beta]
    }

    /// The contents of a slot's buffer, on the host.
    pub(crate) fn copy_of<T: Value>(&self, slot: Slot) -> Result<Vec<T>, Error> {
        let mut values = bytemuck::zeroed_vec(self.buffers.bytes(slot) / size_of::<T>());
        if !values.is_empty() {
            self.buffers.read(slot, 0, bytemuck::cast_slice_mut(&mut values))?;
        }
        Ok(values)
    }

    /// The slot that takes the result.
    pub(crate) fn output_slot(&self) -> Slot {
        match &self.problem {
            Problem::Product(geometry) => geometry.output_slot(),
            Problem::Routine(problem) => problem.variant.routine.output().into(),
        }
    }

    /// The job's product in canonical form, and its matrices, once they are known to be inside their buffers and within an `int`.
    pub(crate) fn arguments(&self, given: &Geometry) -> Result<(Geometry, [Argument; 3]), Error> {
        let geometry = given.canonical();
        let offset = |slot: Slot| self.offsets[slot.follows().unwrap_or(Operand::C) as usize];
        let fits = given.bindings().all(|binding| {
            binding.footprint.end().saturating_add(offset(binding.slot))
                <= binding.element.values_in(self.buffers.bytes(binding.slot))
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
            let slot = slots[operand as usize];
            let storage = geometry.signature().storage[operand as usize];
            Argument {
                slot,
                element: storage.element,
                offset: offset(slot),
                operation: match (geometry.is_transposed(operand), storage.conjugated) {
                    (false, _) => Transpose::No,
                    (true, false) => Transpose::Yes,
                    (true, true) => Transpose::Conjugate,
                },
                leading: geometry.leading_dimension(operand),
                stride: geometry.batch_stride(operand),
            }
        };
        Ok((geometry, Operand::ALL.map(argument)))
    }

    /// The same, for a peer that has only BLAS's own GEMM.
    pub(crate) fn plain_arguments(&self, given: &Geometry) -> Result<(Geometry, [Argument; 3]), Error> {
        let signature @ Signature { epilogue, triangle, .. } = given.signature();
        Error::refuse_any([
            (signature.elements() != [signature.accumulator(); 3], "types that are narrower than their sums"),
            (*epilogue != Default::default(), "an epilogue"),
            (triangle.is_some(), "a triangle of a general product"),
            (self.rotation.is_some(), "cold operands"),
        ])?;
        self.arguments(given)
    }
}

impl Argument {
    /// CBLAS's number for its transpose, which CLBlast shares.
    pub fn transpose_code(&self) -> i32 {
        cblas::TRANSPOSES.encode(self.operation)
    }
}
