//! A job, in the terms that cuBLAS and cuBLASLt share.

use gemmsmith_geometry::{Accuracy, Complex, Element, Geometry, Slot, Value, codes::cublas, with_value};

use crate::{Error, Job, job::Argument};

#[derive(Clone, Copy)]
pub(super) struct Matrix {
    pub address: u64,
    /// Its `cudaDataType`.
    pub data: i32,
    /// Its `cublasOperation_t`.
    pub operation: i32,
    pub leading: usize,
    pub stride: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Operands {
    /// In canonical form.
    pub geometry: Geometry,
    /// A, B, C and D.
    pub matrices: [Matrix; 4],
    pub bias: u64,
    /// The scales of A and of B.
    pub scales: [u64; 2],
    /// The bytes of α and β, in the type of the sums.
    pub factors: [Factor; 2],
    pub compute: i32,
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Factor([u8; 16]);

impl Factor {
    pub fn new(element: Element, value: Complex<f64>) -> Self {
        let mut bytes = [0; 16];
        with_value!(element, T => bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&T::from_complex(value))));
        Self(bytes)
    }
}

pub(super) fn data_type(element: Element) -> Result<i32, Error> {
    cublas::DATA_TYPES.find(element).ok_or(Error::Unsupported("this type"))
}

impl Operands {
    /// `addresses` are those of copies of the job's slots.
    pub fn new(job: &Job<'_>, given: &Geometry, addresses: [u64; Slot::ALL.len()]) -> Result<Self, Error> {
        let (geometry, [a, b, c]) = job.arguments(given)?;
        let signature = geometry.signature();
        let is_fp8 = a.element.is_fp8() && b.element.is_fp8();
        let mixes = a.element != b.element || ![a.element, signature.accumulator()].contains(&c.element);
        let has_many_scales = signature.scales().is_some() && geometry.batch() > 1;
        Error::refuse_any([(mixes && !is_fp8, "this mix of types"), (has_many_scales, "a batch with scales")])?;

        let address =
            |slot: Slot, matrix: Argument| addresses[slot as usize] + (matrix.offset * matrix.element.bytes()) as u64;
        let matrix = |argument @ Argument { slot, element, operation, leading, stride, .. }| {
            Ok::<_, Error>(Matrix {
                address: address(slot, argument),
                data: data_type(element)?,
                operation: cublas::OPERATIONS.encode(operation),
                leading,
                stride,
            })
        };
        let leading = geometry.output_leading_dimension();
        let stride = geometry.output_batch_stride();
        let d = Argument { slot: geometry.output_slot(), leading, stride, ..c };
        let scales_of = |input: Argument| {
            let slot = if input.slot == Slot::A { Slot::ScalesA } else { Slot::ScalesB };
            address(slot, Argument { element: Element::F32, ..c })
        };
        let factors = job.factors().map(|factor| Factor::new(signature.accumulator(), factor));
        let allows_tf32 = a.element.component() == Element::F32 && job.accuracy == Accuracy::Tf32;
        let compute =
            if allows_tf32 { cublas::COMPUTE_TF32 } else { cublas::plain_compute_type(signature.accumulator()) };
        Ok(Self {
            geometry,
            matrices: [matrix(a)?, matrix(b)?, matrix(c)?, matrix(d)?],
            bias: address(Slot::Bias, c),
            scales: [a, b].map(scales_of),
            factors,
            compute,
        })
    }
}
