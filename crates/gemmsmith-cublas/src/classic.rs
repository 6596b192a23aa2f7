//! Decoding the calls of cuBLAS.

use std::ptr::null_mut;

use gemmsmith_boundary::tally::Outcome;

use crate::{
    call::{self, Call, Matrix, Pointer, require, size},
    original::original,
    settings::SETTINGS,
};

/// `CUBLAS_GEMM_DEFAULT`, and `CUBLAS_GEMM_DEFAULT_TENSOR_OP`, which now means the same.
pub const DEFAULT_ALGORITHMS: [i32; 2] = [-1, 99];
const POINTER_MODE_HOST: i32 = 0;
/// `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`, a flag that we always obey.
const FULL_PRECISION_REDUCTION: i32 = 16;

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
}

/// Asks a handle for one of its settings.
macro_rules! setting {
    ($handle:expr, $getter:literal -> $type:ty) => {{
        let (getter, mut value) = (original!($getter, (Pointer, *mut $type)), <$type>::default());
        // SAFETY: the types are those of `cublas_api.h`, and the program vouches for its handle.
        let status = getter.map(|get| unsafe { get($handle, &raw mut value) });
        require(status == Some(0), Outcome::Invalid).map(|()| value)
    }};
}

impl Gemm {
    /// # Safety
    /// The pointers must be what cuBLAS takes.
    pub unsafe fn decode(&self) -> Result<Call, Outcome> {
        let Self { handle, sizes: [m, n, k, batch], matrices: matrices @ [a, b, c], .. } = *self;
        SETTINGS.screen_type(call::element(a.data)?)?;
        let sizes = [size(m)?, size(n)?, size(k)?, size(batch)?];
        SETTINGS.screen_sizes(sizes)?;

        let problem = call::builder(sizes, self.operations, matrices)?.build().map_err(|_| Outcome::Invalid)?;
        let sums = problem.signature().accumulator();
        call::check_compute(self.compute, sums)?;
        require(DEFAULT_ALGORITHMS.contains(&self.algorithm), Outcome::UnknownOption)?;
        require(setting!(handle, "cublasGetMathMode" -> i32)? & !FULL_PRECISION_REDUCTION == 0, Outcome::OtherMath)?;
        require(setting!(handle, "cublasGetPointerMode_v2" -> i32)? == POINTER_MODE_HOST, Outcome::FactorsOnDevice)?;
        Ok(Call {
            problem,
            // SAFETY: in this pointer mode they are on the host, and with this compute type they have the sums' type.
            factors: unsafe { call::read_factors(self.factors, sums) }?,
            addresses: [a.address, b.address, c.address, null_mut(), null_mut()],
            stream: setting!(handle, "cublasGetStream_v2" -> Pointer)?,
        })
    }
}
