//! The symbols. They have no version, so they stand in front of any cuBLAS.

use std::cell::Cell;

use gemmsmith_boundary::tally::{self, Outcome};

use crate::{
    call::{COMPLEX_32F, COMPUTE_32F, Matrix, Pointer, REAL_32F},
    classic::{DEFAULT_ALGORITHMS, Gemm, Trsm},
    light::Matmul,
    original::original,
    server::{Refusal, failed, serve, solve},
};

/// Values of `cublasStatus_t`.
const SUCCESS: i32 = 0;
const NOT_INITIALIZED: i32 = 1;
const EXECUTION_FAILED: i32 = 13;

thread_local! {
    /// cuBLAS does some of its work through `cublasLtMatmul`, which must not bring a call back to us.
    static IS_PASSING_ON: Cell<bool> = const { Cell::new(false) };
}

/// `pass_on` gives `None` if the real library is not loaded.
fn stand_in(attempt: impl FnOnce() -> Result<(), Refusal>, pass_on: impl FnOnce() -> Option<i32>) -> i32 {
    if IS_PASSING_ON.get() {
        return pass_on().unwrap_or(NOT_INITIALIZED);
    }
    match gemmsmith_boundary::guarded(attempt).unwrap_or_else(|| Err(failed("gemmsmith panicked").into())) {
        Ok(()) => {
            tally::count(Outcome::ServedForCublas);
            SUCCESS
        }
        Err(Refusal::Broken) => EXECUTION_FAILED,
        Err(Refusal::PassOn(outcome)) => {
            tally::count(outcome);
            tracing::debug!("{}", outcome.description());
            IS_PASSING_ON.set(true);
            let status = pass_on();
            IS_PASSING_ON.set(false);
            status.unwrap_or(NOT_INITIALIZED)
        }
    }
}

/// Exports a function that tries `$attempt`, and else calls the real one with the same arguments.
macro_rules! export {
    ($name:expr, ($($argument:ident: $type:ty),* $(,)?) => $attempt:expr) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            unsafe extern "C" fn exported($($argument: $type),*) -> i32 {
                // SAFETY: the program passes what the real function takes, which has this type.
                stand_in(|| unsafe { $attempt }, || original!($name, ($($type),*)).map(|real| unsafe { real($($argument),*) }))
            }
        };
    };
}

fn matrix(address: Pointer, data: i32, leading: impl Into<i64>, stride: i64) -> Matrix {
    Matrix { address, data, is_row_major: false, leading: leading.into(), stride }
}

/// Those of A and of its mirror image, in a symmetric update. Only a real one may be asked to conjugate.
fn operations_of_update(operation: i32, data: i32) -> Result<[i32; 2], Outcome> {
    match (operation, data) {
        (0, _) => Ok([0, 1]),
        (1, _) | (2, REAL_32F) => Ok([1, 0]),
        _ => Err(Outcome::Invalid),
    }
}

/// # Safety
/// The pointers must be what cuBLAS takes.
unsafe fn attempt(gemm: Gemm) -> Result<(), Refusal> {
    // SAFETY: the caller vouches for them.
    unsafe { serve(&gemm.decode()?, || true) }
}

/// Exports the functions of one type, with one width of sizes.
macro_rules! export_typed {
    ($letter:literal, $data:expr, $suffix:literal, $int:ty) => {
        export!(concat!("cublas", $letter, "gemm_v2", $suffix), (
            handle: Pointer, a_operation: i32, b_operation: i32, m: $int, n: $int, k: $int, alpha: Pointer,
            a: Pointer, lda: $int, b: Pointer, ldb: $int, beta: Pointer, c: Pointer, ldc: $int,
        ) => attempt(Gemm {
            handle, operations: [a_operation, b_operation], sizes: [m, n, k, 1].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, $data, lda, 0), matrix(b, $data, ldb, 0), matrix(c, $data, ldc, 0)],
            compute: COMPUTE_32F, algorithm: DEFAULT_ALGORITHMS[0], fill: None,
        }));

        export!(concat!("cublas", $letter, "gemmStridedBatched", $suffix), (
            handle: Pointer, a_operation: i32, b_operation: i32, m: $int, n: $int, k: $int, alpha: Pointer,
            a: Pointer, lda: $int, a_stride: i64, b: Pointer, ldb: $int, b_stride: i64, beta: Pointer,
            c: Pointer, ldc: $int, c_stride: i64, batch: $int,
        ) => attempt(Gemm {
            handle, operations: [a_operation, b_operation], sizes: [m, n, k, batch].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, $data, lda, a_stride), matrix(b, $data, ldb, b_stride), matrix(c, $data, ldc, c_stride)],
            compute: COMPUTE_32F, algorithm: DEFAULT_ALGORITHMS[0], fill: None,
        }));

        export!(concat!("cublas", $letter, "syrk_v2", $suffix), (
            handle: Pointer, fill: i32, operation: i32, n: $int, k: $int, alpha: Pointer, a: Pointer, lda: $int,
            beta: Pointer, c: Pointer, ldc: $int,
        ) => attempt(Gemm {
            handle, operations: operations_of_update(operation, $data)?, sizes: [n, n, k, 1].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, $data, lda, 0), matrix(a, $data, lda, 0), matrix(c, $data, ldc, 0)],
            compute: COMPUTE_32F, algorithm: DEFAULT_ALGORITHMS[0], fill: Some(fill),
        }));

        export!(concat!("cublas", $letter, "trsm_v2", $suffix), (
            handle: Pointer, side: i32, fill: i32, operation: i32, diagonal: i32, m: $int, n: $int, alpha: Pointer,
            a: Pointer, lda: $int, b: Pointer, ldb: $int,
        ) => solve(&Trsm {
            handle, options: [side, fill, operation, diagonal], sizes: [m, n].map(i64::from), alpha,
            matrices: [matrix(a, $data, lda, 0), matrix(b, $data, ldb, 0)],
        }.decode()?));
    };
}

/// Exports all the functions of one width of sizes.
macro_rules! export_all {
    ($suffix:literal, $int:ty) => {
        export_typed!("S", REAL_32F, $suffix, $int);
        export_typed!("C", COMPLEX_32F, $suffix, $int);

        export!(concat!("cublasGemmEx", $suffix), (
            handle: Pointer, a_operation: i32, b_operation: i32, m: $int, n: $int, k: $int, alpha: Pointer,
            a: Pointer, a_data: i32, lda: $int, b: Pointer, b_data: i32, ldb: $int, beta: Pointer,
            c: Pointer, c_data: i32, ldc: $int, compute: i32, algorithm: i32,
        ) => attempt(Gemm {
            handle, operations: [a_operation, b_operation], sizes: [m, n, k, 1].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, a_data, lda, 0), matrix(b, b_data, ldb, 0), matrix(c, c_data, ldc, 0)],
            compute, algorithm, fill: None,
        }));

        export!(concat!("cublasGemmStridedBatchedEx", $suffix), (
            handle: Pointer, a_operation: i32, b_operation: i32, m: $int, n: $int, k: $int, alpha: Pointer,
            a: Pointer, a_data: i32, lda: $int, a_stride: i64, b: Pointer, b_data: i32, ldb: $int, b_stride: i64, beta: Pointer,
            c: Pointer, c_data: i32, ldc: $int, c_stride: i64, batch: $int, compute: i32, algorithm: i32,
        ) => attempt(Gemm {
            handle, operations: [a_operation, b_operation], sizes: [m, n, k, batch].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, a_data, lda, a_stride), matrix(b, b_data, ldb, b_stride), matrix(c, c_data, ldc, c_stride)],
            compute, algorithm, fill: None,
        }));
    };
}

export_all!("", i32);
export_all!("_64", i64);

export!("cublasLtMatmul", (
    handle: Pointer, operation: Pointer, alpha: Pointer, a: Pointer, a_layout: Pointer, b: Pointer, b_layout: Pointer,
    beta: Pointer, c: Pointer, c_layout: Pointer, d: Pointer, d_layout: Pointer,
    algorithm: Pointer, workspace: Pointer, workspace_bytes: usize, stream: Pointer,
) => {
    crate::call::require(!handle.is_null(), Outcome::Invalid)?;
    let layouts = [a_layout, b_layout, c_layout, d_layout];
    let matmul = Matmul { operation, factors: [alpha, beta], addresses: [a, b, c, d], layouts, stream };
    serve(&matmul.decode()?, || matmul.is_understood())
});
