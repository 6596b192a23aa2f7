//! Decoding the calls of cuBLAS.

use std::ptr::null_mut;

use gemmsmith::{
    Complex, Element, Layout,
    geometry::{
        Side,
        codes::cublas::{COMPUTE_32F, DEFAULT_ALGORITHM, DIAGONALS, FILL_MODES, OPERATIONS, POINTER_MODE_HOST, SIDES},
        routine::{Problem, Routine, Variant},
    },
};
use gemmsmith_blas::RoutineProblem;
use gemmsmith_tally::Outcome;

use crate::{
    basics::{Pointer, require},
    call::{Call, product_of},
    decode::{self, Decoded, Matrix, option, size},
    description::Description,
    handles, margin,
    original::{Library, original},
    pass_on::RealCall,
    server::{Refusal, serve, solve},
    settings::SETTINGS,
};

/// `CUBLAS_GEMM_DEFAULT_TENSOR_OP`, which now means the same as the default algorithm.
const DEFAULT_TENSOR_ALGORITHM: i32 = 99;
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
    /// For an update of a triangle, its `cublasFillMode_t`.
    pub fill: Option<i32>,
}

/// The arguments of `cublasStrsm_v2_64` and `cublasCtrsm_v2_64`.
pub struct Trsm {
    pub handle: Pointer,
    /// The side, the fill mode, the operation and the diagonal.
    pub options: [i32; 4],
    pub sizes: [i64; 2],
    pub alpha: Pointer,
    pub matrices: [Matrix; 2],
}

/// Asks a handle for one of its settings.
macro_rules! setting {
    ($library:expr, $handle:expr, $getter:literal -> $type:ty) => {{
        let getter = original!($library, $getter, (Pointer, *mut $type));
        let mut value = <$type>::default();
        // SAFETY: the types are those of `cublas_api.h`, and the program vouches for its handle.
        let status = getter.map(|get| unsafe { get($handle, &raw mut value) });
        require(status == Some(0), Outcome::Invalid).map(|()| value)
    }};
}

/// Whether the program has asked to be told of each call.
fn has_logger(library: &Library) -> bool {
    let mut callback = null_mut();
    // SAFETY: the type is that of `cublas_api.h`, and it only writes the result.
    original!(library, "cublasGetLoggerCallback", (*mut Pointer)).map(|get| unsafe { get(&raw mut callback) });
    !callback.is_null()
}

/// The factors of a call, and its stream, if the handle's settings are the usual ones.
///
/// # Safety
/// The pointers must be what cuBLAS takes, with factors of this type.
unsafe fn read_handle(
    library: &Library,
    handle: Pointer,
    factors: [Pointer; 2],
    element: Element,
) -> Result<([Complex<f64>; 2], Pointer), Outcome> {
    require(
        setting!(library, handle, "cublasGetMathMode" -> i32)? & !FULL_PRECISION_REDUCTION == 0,
        Outcome::OtherMath,
    )?;
    require(
        setting!(library, handle, "cublasGetPointerMode_v2" -> i32)? == POINTER_MODE_HOST,
        Outcome::FactorsOnDevice,
    )?;
    // Versions before 11.4 have no such target.
    let multiprocessors = setting!(library, handle, "cublasGetSmCountTarget" -> i32).unwrap_or(0);
    require(multiprocessors == 0 && !has_logger(library), Outcome::Restricted)?;
    SETTINGS.screen_workspace(handles::workspace_bytes(handle))?;
    // SAFETY: in this pointer mode they are on the host.
    Ok((
        unsafe { decode::read_factors(factors, element) }?,
        setting!(library, handle, "cublasGetStream_v2" -> Pointer)?,
    ))
}

impl Call for Gemm {
    unsafe fn multiply_adds(&self) -> u64 {
        product_of(self.sizes) / if self.fill.is_some() { 2 } else { 1 }
    }

    unsafe fn attempt(&self, real: &RealCall<'_>) -> Result<(), Refusal> {
        // SAFETY: the caller vouches for the pointers.
        unsafe { serve(&self.decode(real.library)?, || true, real) }
    }
}

impl Call for Trsm {
    unsafe fn multiply_adds(&self) -> u64 {
        let [m, n] = self.sizes;
        let order = if SIDES.decode(self.options[0]) == Some(Side::Right) { n } else { m };
        product_of([m, n, order]) / 2
    }

    unsafe fn attempt(&self, real: &RealCall<'_>) -> Result<(), Refusal> {
        // SAFETY: the caller vouches for the pointers.
        unsafe { solve(&self.decode(real.library)?, real) }
    }
}

impl Gemm {
    /// # Safety
    /// The pointers must be what cuBLAS takes.
    unsafe fn decode(&self, library: &Library) -> Result<Decoded<Description>, Outcome> {
        let Self { handle, operations, sizes: [m, n, k, batch], matrices: matrices @ [a, b, c], fill, .. } = *self;
        let input = decode::element(a.storage.data)?;
        SETTINGS.screen_type(input)?;
        let sizes = [size(m)?, size(n)?, size(k)?, size(batch)?];
        SETTINGS.screen_sizes(sizes)?;

        let sums = input.accumulator();
        decode::check_compute(self.compute, sums)?;
        require([DEFAULT_ALGORITHM, DEFAULT_TENSOR_ALGORITHM].contains(&self.algorithm), Outcome::UnknownOption)?;
        // SAFETY: the caller vouches for them, and with this compute type the factors have the sums' type.
        let (factors, stream) = unsafe { read_handle(library, handle, self.factors, sums) }?;
        let problem = Description {
            sizes,
            operations,
            storage: matrices.map(|matrix| matrix.storage),
            output: None,
            fill,
            epilogue: None,
            has_one_input: a.address == b.address,
            reads_c: factors[1] != Complex::ZERO,
        };
        Ok(Decoded { problem, factors, addresses: [a.address, b.address, c.address, null_mut(), null_mut()], stream })
    }
}

impl Trsm {
    /// # Safety
    /// The pointers must be what cuBLAS takes.
    unsafe fn decode(&self, library: &Library) -> Result<Decoded<RoutineProblem>, Outcome> {
        let Self { handle, options: [side, fill, operation, diagonal], sizes: [m, n], alpha, matrices: [a, b] } = *self;
        let problem = Problem {
            variant: Variant {
                routine: Routine::Trsm,
                side: option(&SIDES, side)?,
                triangle: option(&FILL_MODES, fill)?,
                diagonal: option(&DIAGONALS, diagonal)?,
            },
            element: decode::element(a.storage.data)?,
            layout: Layout::ColumnMajor,
            transpose: option(&OPERATIONS, operation)?,
            sizes: [size(m)?, size(n)?],
            leading: [Some(size(a.storage.leading)?), Some(size(b.storage.leading)?), None],
        };
        SETTINGS.screen_type(problem.element)?;
        margin::screen_trsm(&problem)?;
        require(
            a.storage.leading >= if problem.variant.side == Side::Left { m } else { n } && b.storage.leading >= m,
            Outcome::Invalid,
        )?;
        decode::check_compute(COMPUTE_32F, problem.element)?;
        // SAFETY: the caller vouches for them.
        let ([alpha, _], stream) = unsafe { read_handle(library, handle, [alpha; 2], problem.element) }?;
        let addresses = [a.address, b.address, null_mut(), null_mut(), null_mut()];
        Ok(Decoded { problem: RoutineProblem::from(&problem), factors: [alpha, Complex::ZERO], addresses, stream })
    }
}
