//! Decoding the functions of cuBLAS that are one product.

use std::{ops::RangeInclusive, ptr::null_mut};

use gemmsmith_tally::Outcome;

use crate::{
    basics::{Pointer, require},
    call::{Call, product_of},
    decode::{self, Decoded, Factors, Matrix, size},
    description::Description,
    handle_settings, handles,
    original::Library,
    pass_on::RealCall,
    refusal::Refusal,
    serve::serve,
    settings::SETTINGS,
};

/// The values of `cublasGemmAlgo_t`, without and with `TENSOR_OP`. From sm_80 on, cuBLAS takes each as the default.
const ALGORITHMS_WITH_NO_EFFECT: [RangeInclusive<i32>; 2] = [-1..=23, 99..=115];

/// The arguments of `cublasGemmStridedBatchedEx_64`, of which the other functions are cases.
pub struct Gemm {
    pub handle: Pointer,
    pub operations: [i32; 2],
    /// m, n, k and the batch.
    pub sizes: [i64; 4],
    pub factors: [Pointer; 2],
    pub matrices: [Matrix; 3],
    pub compute: i32,
    pub algorithm: i32,
    pub kind: Kind,
}

/// How a function finds its matrices, and how much of C it computes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// One product, or a batch whose matrices are evenly spaced.
    Strided,
    /// Each matrix is an array of addresses, on the device.
    ByPointers,
    /// Only the triangle of this `cublasFillMode_t` is computed.
    Triangle(i32),
}

impl Call for Gemm {
    unsafe fn multiply_adds(&self) -> u64 {
        product_of(self.sizes) / if matches!(self.kind, Kind::Triangle(_)) { 2 } else { 1 }
    }

    unsafe fn attempt(&self, real: &RealCall<'_>) -> Result<(), Refusal> {
        // SAFETY: the caller vouches for the pointers.
        unsafe { serve(&self.decode(real.library)?, || true, real) }
    }
}

/// GEMV, as a product with one column. cuBLAS's own is as fast, so it is served only for the sake of invariant results.
pub struct Gemv(pub Gemm);

impl Call for Gemv {
    unsafe fn multiply_adds(&self) -> u64 {
        product_of(self.0.sizes)
    }

    unsafe fn attempt(&self, real: &RealCall<'_>) -> Result<(), Refusal> {
        // With no terms, GEMV leaves y as it is, where a product would scale it.
        let [_, _, k, _] = self.0.sizes;
        require(
            k > 0 && SETTINGS.screen(handles::workspace_bytes(self.0.handle)).is_invariant,
            Outcome::OtherFunction,
        )?;
        // SAFETY: the caller vouches for the pointers.
        unsafe { self.0.attempt(real) }
    }
}

impl Gemm {
    /// # Safety
    /// The pointers must be what cuBLAS takes.
    unsafe fn decode(&self, library: &Library) -> Result<Decoded<Description>, Outcome> {
        let Self { handle, operations, sizes: [m, n, k, batch], matrices: matrices @ [a, b, c], kind, .. } = *self;
        let input = decode::element(a.storage.data)?;
        let screen = SETTINGS.screen(handles::workspace_bytes(handle));
        screen.check_type(input)?;
        let sizes = [size(m)?, size(n)?, size(k)?, size(batch)?];
        screen.check_sizes(sizes)?;

        // SAFETY: the caller vouches for the handle.
        let math = decode::math(self.compute, unsafe { handle_settings::asks_for_tf32(library, handle) }?, input)?;
        screen.check_math(math, input, sizes)?;
        require(ALGORITHMS_WITH_NO_EFFECT.iter().any(|range| range.contains(&self.algorithm)), Outcome::UnknownOption)?;
        // SAFETY: the caller vouches for the handle.
        let (mode, stream) = unsafe { handle_settings::pointer_mode_and_stream(library, handle) }?;
        // SAFETY: the caller vouches for them, and with this compute type they have the sums' type.
        let factors = unsafe { Factors::read(mode, self.factors, [input.accumulator(); 2]) }?;
        let problem = Description {
            sizes,
            operations,
            storage: matrices.map(|matrix| matrix.storage),
            output: None,
            fill: if let Kind::Triangle(fill) = kind { Some(fill) } else { None },
            epilogue: None,
            math,
            has_pointers: kind == Kind::ByPointers,
            has_device_factors: factors.are_on_device(),
            has_one_input: a.address == b.address,
            reads_c: factors.may_read_c(),
            is_invariant: screen.is_invariant,
        };
        Ok(Decoded {
            problem,
            factors,
            addresses: [a.address, b.address, c.address, null_mut(), null_mut()],
            stream,
            exclusion_key: None,
        })
    }
}
