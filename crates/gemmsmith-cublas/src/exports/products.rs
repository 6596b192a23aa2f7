//! The functions that multiply general matrices.
//!
//! Each macro exports one list of arguments under a name. `$treat` turns the call into what is attempted: `identity` tries to
//! serve it, and `Unserved::like` only counts it.

use std::convert::identity;

use gemmsmith::geometry::codes::cublas::{
    COMPLEX_32F, COMPLEX_64F, COMPUTE_32F, COMPUTE_64F, DEFAULT_ALGORITHM, REAL_32F, REAL_64F,
};

use super::*;
use crate::{
    call::Unserved,
    gemm::{Gemm, Gemv, Kind},
};

/// `CUDA_R_16F`, and `CUBLAS_COMPUTE_16F`.
const REAL_16F: i32 = 2;
const COMPUTE_16F: i32 = 64;

/// A vector, as a matrix of one column. Unless it is contiguous, that matrix is row-major.
fn vector(address: Pointer, data: i32, length: impl Into<i64>, increment: impl Into<i64>) -> Matrix {
    let increment = increment.into();
    let is_row_major = increment != 1;
    let leading = if is_row_major { increment } else { length.into().max(1) };
    Matrix { address, storage: Storage { data, is_row_major, leading, stride: 0 } }
}

/// A function whose name says its type, with its strided batch and its batch by pointers.
macro_rules! export_typed {
    ($single:expr, $stem:expr, $suffix:literal, $int:ty, $data:expr, $compute:expr, $treat:path) => {
        export_single!(concat!($single, $suffix), $int, $data, $compute, $treat);

        export_product!(concat!($stem, "StridedBatched", $suffix), (
            handle: Pointer, a_operation: i32, b_operation: i32, m: $int, n: $int, k: $int, alpha: Pointer,
            a: Pointer, lda: $int, a_stride: i64, b: Pointer, ldb: $int, b_stride: i64, beta: Pointer,
            c: Pointer, ldc: $int, c_stride: i64, batch: $int,
        ) |library| $treat(Gemm {
            handle, operations: [a_operation, b_operation], sizes: [m, n, k, batch].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, $data, lda, a_stride), matrix(b, $data, ldb, b_stride), matrix(c, $data, ldc, c_stride)],
            compute: $compute, algorithm: DEFAULT_ALGORITHM, kind: Kind::Strided,
        }));

        export_product!(concat!($stem, "Batched", $suffix), (
            handle: Pointer, a_operation: i32, b_operation: i32, m: $int, n: $int, k: $int, alpha: Pointer,
            a: Pointer, lda: $int, b: Pointer, ldb: $int, beta: Pointer, c: Pointer, ldc: $int, batch: $int,
        ) |library| $treat(Gemm {
            handle, operations: [a_operation, b_operation], sizes: [m, n, k, batch].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, $data, lda, 0), matrix(b, $data, ldb, 0), matrix(c, $data, ldc, 0)],
            compute: $compute, algorithm: DEFAULT_ALGORITHM, kind: Kind::ByPointers,
        }));
    };
}

macro_rules! export_single {
    ($name:expr, $int:ty, $data:expr, $compute:expr, $treat:path) => {
        export_product!($name, (
            handle: Pointer, a_operation: i32, b_operation: i32, m: $int, n: $int, k: $int, alpha: Pointer,
            a: Pointer, lda: $int, b: Pointer, ldb: $int, beta: Pointer, c: Pointer, ldc: $int,
        ) |library| $treat(Gemm {
            handle, operations: [a_operation, b_operation], sizes: [m, n, k, 1].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, $data, lda, 0), matrix(b, $data, ldb, 0), matrix(c, $data, ldc, 0)],
            compute: $compute, algorithm: DEFAULT_ALGORITHM, kind: Kind::Strided,
        }));
    };
}

/// A function that is given the types of its matrices, and whose name says that of its factors: `$factors`.
macro_rules! export_mixed {
    ($name:expr, $int:ty, $factors:expr, $treat:path) => {
        export_product!($name, (
            handle: Pointer, a_operation: i32, b_operation: i32, m: $int, n: $int, k: $int, alpha: Pointer,
            a: Pointer, a_data: i32, lda: $int, b: Pointer, b_data: i32, ldb: $int, beta: Pointer,
            c: Pointer, c_data: i32, ldc: $int,
        ) |library| $treat(Gemm {
            handle, operations: [a_operation, b_operation], sizes: [m, n, k, 1].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, a_data, lda, 0), matrix(b, b_data, ldb, 0), matrix(c, c_data, ldc, 0)],
            compute: compute_of_mixed($factors, a_data), algorithm: DEFAULT_ALGORITHM, kind: Kind::Strided,
        }));
    };
}

/// Such a function sums in f32. It is an error to give a real one complex matrices, or the other way round.
fn compute_of_mixed(factors: i32, input: i32) -> i32 {
    const INVALID_COMPUTE: i32 = -1;
    if (factors == COMPLEX_32F) == (input == COMPLEX_32F) { COMPUTE_32F } else { INVALID_COMPUTE }
}

/// The functions that are given every type, and an algorithm.
macro_rules! export_extended {
    ($suffix:literal, $int:ty) => {
        export_product!(concat!("cublasGemmEx", $suffix), (
            handle: Pointer, a_operation: i32, b_operation: i32, m: $int, n: $int, k: $int, alpha: Pointer,
            a: Pointer, a_data: i32, lda: $int, b: Pointer, b_data: i32, ldb: $int, beta: Pointer,
            c: Pointer, c_data: i32, ldc: $int, compute: i32, algorithm: i32,
        ) |library| Gemm {
            handle, operations: [a_operation, b_operation], sizes: [m, n, k, 1].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, a_data, lda, 0), matrix(b, b_data, ldb, 0), matrix(c, c_data, ldc, 0)],
            compute, algorithm, kind: Kind::Strided,
        });

        export_product!(concat!("cublasGemmStridedBatchedEx", $suffix), (
            handle: Pointer, a_operation: i32, b_operation: i32, m: $int, n: $int, k: $int, alpha: Pointer,
            a: Pointer, a_data: i32, lda: $int, a_stride: i64, b: Pointer, b_data: i32, ldb: $int, b_stride: i64, beta: Pointer,
            c: Pointer, c_data: i32, ldc: $int, c_stride: i64, batch: $int, compute: i32, algorithm: i32,
        ) |library| Gemm {
            handle, operations: [a_operation, b_operation], sizes: [m, n, k, batch].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, a_data, lda, a_stride), matrix(b, b_data, ldb, b_stride), matrix(c, c_data, ldc, c_stride)],
            compute, algorithm, kind: Kind::Strided,
        });

        export_product!(concat!("cublasGemmBatchedEx", $suffix), (
            handle: Pointer, a_operation: i32, b_operation: i32, m: $int, n: $int, k: $int, alpha: Pointer,
            a: Pointer, a_data: i32, lda: $int, b: Pointer, b_data: i32, ldb: $int, beta: Pointer,
            c: Pointer, c_data: i32, ldc: $int, batch: $int, compute: i32, algorithm: i32,
        ) |library| Gemm {
            handle, operations: [a_operation, b_operation], sizes: [m, n, k, batch].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, a_data, lda, 0), matrix(b, b_data, ldb, 0), matrix(c, c_data, ldc, 0)],
            compute, algorithm, kind: Kind::ByPointers,
        });

        export_product!(concat!("cublasGemmGroupedBatchedEx", $suffix), (
            handle: Pointer, a_operations: Pointer, b_operations: Pointer, m: Pointer, n: Pointer, k: Pointer, alphas: Pointer,
            a: Pointer, a_data: i32, lda: Pointer, b: Pointer, b_data: i32, ldb: Pointer, betas: Pointer,
            c: Pointer, c_data: i32, ldc: Pointer, groups: $int, batches: Pointer, compute: i32,
        ) |library| Unserved::of_groups([m, n, k, batches], groups));
    };
}

macro_rules! export_gemv {
    ($name:expr, $int:ty, $data:expr, $compute:expr) => {
        export_product!($name, (
            handle: Pointer, operation: i32, m: $int, n: $int, alpha: Pointer, a: Pointer, lda: $int,
            x: Pointer, x_increment: $int, beta: Pointer, y: Pointer, y_increment: $int,
        ) |library| {
            let [rows, k] = if operation == 0 { [m, n] } else { [n, m] };
            Gemv(Gemm {
                handle, operations: [operation, 0], sizes: [rows, 1, k, 1].map(i64::from), factors: [alpha, beta],
                matrices: [matrix(a, $data, lda, 0), vector(x, $data, k, x_increment), vector(y, $data, rows, y_increment)],
                compute: $compute, algorithm: DEFAULT_ALGORITHM, kind: Kind::Strided,
            })
        });
    };
}

macro_rules! export_grouped {
    ($name:expr, $int:ty) => {
        export_product!($name, (
            handle: Pointer, a_operations: Pointer, b_operations: Pointer, m: Pointer, n: Pointer, k: Pointer, alphas: Pointer,
            a: Pointer, lda: Pointer, b: Pointer, ldb: Pointer, betas: Pointer, c: Pointer, ldc: Pointer,
            groups: $int, batches: Pointer,
        ) |library| Unserved::of_groups([m, n, k, batches], groups));
    };
}

/// Exports all the functions of one width of sizes.
macro_rules! export_all {
    ($suffix:literal, $int:ty) => {
        export_typed!("cublasSgemm_v2", "cublasSgemm", $suffix, $int, REAL_32F, COMPUTE_32F, identity);
        export_typed!("cublasDgemm_v2", "cublasDgemm", $suffix, $int, REAL_64F, COMPUTE_64F, identity);
        export_typed!("cublasCgemm_v2", "cublasCgemm", $suffix, $int, COMPLEX_32F, COMPUTE_32F, identity);
        export_typed!("cublasZgemm_v2", "cublasZgemm", $suffix, $int, COMPLEX_64F, COMPUTE_64F, identity);
        export_mixed!(concat!("cublasSgemmEx", $suffix), $int, REAL_32F, identity);
        export_mixed!(concat!("cublasCgemmEx", $suffix), $int, COMPLEX_32F, identity);
        export_extended!($suffix, $int);
        export_gemv!(concat!("cublasSgemv_v2", $suffix), $int, REAL_32F, COMPUTE_32F);
        export_gemv!(concat!("cublasDgemv_v2", $suffix), $int, REAL_64F, COMPUTE_64F);
        export_gemv!(concat!("cublasCgemv_v2", $suffix), $int, COMPLEX_32F, COMPUTE_32F);
        export_gemv!(concat!("cublasZgemv_v2", $suffix), $int, COMPLEX_64F, COMPUTE_64F);

        export_typed!("cublasHgemm", "cublasHgemm", $suffix, $int, REAL_16F, COMPUTE_16F, Unserved::like);
        export_typed!("cublasCgemm3m", "cublasCgemm3m", $suffix, $int, COMPLEX_32F, COMPUTE_32F, Unserved::like);
        export_single!(concat!("cublasZgemm3m", $suffix), $int, COMPLEX_64F, COMPUTE_64F, Unserved::like);
        export_mixed!(concat!("cublasCgemm3mEx", $suffix), $int, COMPLEX_32F, Unserved::like);
        export_grouped!(concat!("cublasSgemmGroupedBatched", $suffix), $int);
        export_grouped!(concat!("cublasDgemmGroupedBatched", $suffix), $int);
    };
}

export_all!("", i32);
export_all!("_64", i64);
