//! The functions for symmetric, Hermitian and triangular matrices. Each macro exports one list of arguments under a name.

use std::convert::identity;

use gemmsmith::geometry::{
    codes::cublas::{COMPLEX_32F, COMPLEX_64F, COMPUTE_32F, COMPUTE_64F, DEFAULT_ALGORITHM, REAL_32F, REAL_64F},
    routine::Routine,
};

use super::*;
use crate::{
    call::{Unserved, product_of},
    gemm::{Gemm, Kind},
    routine::{BatchedTrsm, NO_OPTION, RoutineCall},
};

/// Those of A and of its mirror image, in a symmetric update. Only a real one may be asked to conjugate.
fn operations_of_update(operation: i32, data: i32) -> [i32; 2] {
    const INVALID_OPERATION: i32 = -1;
    match (operation, data) {
        (0, _) => [0, 1],
        (1, _) | (2, REAL_32F | REAL_64F) => [1, 0],
        _ => [INVALID_OPERATION; 2],
    }
}

macro_rules! export_syrk {
    ($name:expr, $int:ty, $data:expr, $compute:expr) => {
        export_product!($name, (
            handle: Pointer, fill: i32, operation: i32, n: $int, k: $int, alpha: Pointer, a: Pointer, lda: $int,
            beta: Pointer, c: Pointer, ldc: $int,
        ) |library| Gemm {
            handle, operations: operations_of_update(operation, $data), sizes: [n, n, k, 1].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, $data, lda, 0), matrix(a, $data, lda, 0), matrix(c, $data, ldc, 0)],
            compute: $compute, algorithm: DEFAULT_ALGORITHM, kind: Kind::Triangle(fill),
        });
    };
}

/// One triangle of a product of two matrices. `$treat` is `identity` to try to serve it, or `Unserved::like`.
macro_rules! export_syrkx {
    ($name:expr, $int:ty, $data:expr, $compute:expr, $treat:path) => {
        export_product!($name, (
            handle: Pointer, fill: i32, operation: i32, n: $int, k: $int, alpha: Pointer, a: Pointer, lda: $int,
            b: Pointer, ldb: $int, beta: Pointer, c: Pointer, ldc: $int,
        ) |library| $treat(Gemm {
            handle, operations: operations_of_update(operation, $data), sizes: [n, n, k, 1].map(i64::from), factors: [alpha, beta],
            matrices: [matrix(a, $data, lda, 0), matrix(b, $data, ldb, 0), matrix(c, $data, ldc, 0)],
            compute: $compute, algorithm: DEFAULT_ALGORITHM, kind: Kind::Triangle(fill),
        }));
    };
}

macro_rules! export_herk {
    ($name:expr, $int:ty, $data:expr) => {
        export_product!($name, (
            handle: Pointer, fill: i32, operation: i32, n: $int, k: $int, alpha: Pointer, a: Pointer, lda: $int,
            beta: Pointer, c: Pointer, ldc: $int,
        ) |library| RoutineCall {
            handle, routine: Routine::Herk, options: [NO_OPTION, fill, operation, NO_OPTION], sizes: [n, k].map(i64::from),
            factors: [alpha, beta], matrices: [matrix(a, $data, lda, 0), matrix(a, $data, lda, 0), matrix(c, $data, ldc, 0)],
        });
    };
}

/// SYR2K or HER2K.
macro_rules! export_rank_2k {
    ($name:expr, $int:ty, $data:expr, $routine:expr) => {
        export_product!($name, (
            handle: Pointer, fill: i32, operation: i32, n: $int, k: $int, alpha: Pointer, a: Pointer, lda: $int,
            b: Pointer, ldb: $int, beta: Pointer, c: Pointer, ldc: $int,
        ) |library| RoutineCall {
            handle, routine: $routine, options: [NO_OPTION, fill, operation, NO_OPTION], sizes: [n, k].map(i64::from),
            factors: [alpha, beta], matrices: [matrix(a, $data, lda, 0), matrix(b, $data, ldb, 0), matrix(c, $data, ldc, 0)],
        });
    };
}

/// SYMM or HEMM.
macro_rules! export_symmetric {
    ($name:expr, $int:ty, $data:expr, $routine:expr) => {
        export_product!($name, (
            handle: Pointer, side: i32, fill: i32, m: $int, n: $int, alpha: Pointer, a: Pointer, lda: $int,
            b: Pointer, ldb: $int, beta: Pointer, c: Pointer, ldc: $int,
        ) |library| RoutineCall {
            handle, routine: $routine, options: [side, fill, NO_OPTION, NO_OPTION], sizes: [m, n].map(i64::from),
            factors: [alpha, beta], matrices: [matrix(a, $data, lda, 0), matrix(b, $data, ldb, 0), matrix(c, $data, ldc, 0)],
        });
    };
}

macro_rules! export_triangular {
    ($letter:literal, $suffix:literal, $int:ty, $data:expr) => {
        export_product!(concat!("cublas", $letter, "trmm_v2", $suffix), (
            handle: Pointer, side: i32, fill: i32, operation: i32, diagonal: i32, m: $int, n: $int, alpha: Pointer,
            a: Pointer, lda: $int, b: Pointer, ldb: $int, c: Pointer, ldc: $int,
        ) |library| RoutineCall {
            handle, routine: Routine::Trmm, options: [side, fill, operation, diagonal], sizes: [m, n].map(i64::from),
            factors: [alpha; 2], matrices: [matrix(a, $data, lda, 0), matrix(b, $data, ldb, 0), matrix(c, $data, ldc, 0)],
        });

        export_product!(concat!("cublas", $letter, "trsm_v2", $suffix), (
            handle: Pointer, side: i32, fill: i32, operation: i32, diagonal: i32, m: $int, n: $int, alpha: Pointer,
            a: Pointer, lda: $int, b: Pointer, ldb: $int,
        ) |library| RoutineCall {
            handle, routine: Routine::Trsm, options: [side, fill, operation, diagonal], sizes: [m, n].map(i64::from),
            factors: [alpha; 2], matrices: [matrix(a, $data, lda, 0), matrix(b, $data, ldb, 0), matrix(b, $data, ldb, 0)],
        });

        export_product!(concat!("cublas", $letter, "trsmBatched", $suffix), (
            handle: Pointer, side: i32, fill: i32, operation: i32, diagonal: i32, m: $int, n: $int, alpha: Pointer,
            a: Pointer, lda: $int, b: Pointer, ldb: $int, batch: $int,
        ) |library| BatchedTrsm {
            batch: batch.into(),
            solve: RoutineCall {
                handle, routine: Routine::Trsm, options: [side, fill, operation, diagonal], sizes: [m, n].map(i64::from),
                factors: [alpha; 2], matrices: [matrix(a, $data, lda, 0), matrix(b, $data, ldb, 0), matrix(b, $data, ldb, 0)],
            },
        });
    };
}

/// An update that is given the types of its matrices.
macro_rules! export_mixed_update {
    ($name:expr, $int:ty) => {
        export_product!($name, (
            handle: Pointer, fill: i32, operation: i32, n: $int, k: $int, alpha: Pointer, a: Pointer, a_data: i32, lda: $int,
            beta: Pointer, c: Pointer, c_data: i32, ldc: $int,
        ) |library| Unserved(product_of([n, n, k].map(i64::from)) / 2));
    };
}

/// The functions that every type has.
macro_rules! export_typed {
    ($letter:literal, $suffix:literal, $int:ty, $data:expr, $compute:expr) => {
        export_syrk!(concat!("cublas", $letter, "syrk_v2", $suffix), $int, $data, $compute);
        export_syrkx!(concat!("cublas", $letter, "syrkx", $suffix), $int, $data, $compute, identity);
        export_rank_2k!(concat!("cublas", $letter, "syr2k_v2", $suffix), $int, $data, Routine::Syr2k);
        export_symmetric!(concat!("cublas", $letter, "symm_v2", $suffix), $int, $data, Routine::Symm);
        export_triangular!($letter, $suffix, $int, $data);
    };
}

/// Those, and the ones that only complex types have.
macro_rules! export_complex {
    ($letter:literal, $suffix:literal, $int:ty, $data:expr, $compute:expr) => {
        export_typed!($letter, $suffix, $int, $data, $compute);
        export_herk!(concat!("cublas", $letter, "herk_v2", $suffix), $int, $data);
        export_syrkx!(concat!("cublas", $letter, "herkx", $suffix), $int, $data, $compute, Unserved::like);
        export_rank_2k!(concat!("cublas", $letter, "her2k_v2", $suffix), $int, $data, Routine::Her2k);
        export_symmetric!(concat!("cublas", $letter, "hemm_v2", $suffix), $int, $data, Routine::Hemm);
    };
}

/// Exports all the functions of one width of sizes.
macro_rules! export_all {
    ($suffix:literal, $int:ty) => {
        export_typed!("S", $suffix, $int, REAL_32F, COMPUTE_32F);
        export_typed!("D", $suffix, $int, REAL_64F, COMPUTE_64F);
        export_complex!("C", $suffix, $int, COMPLEX_32F, COMPUTE_32F);
        export_complex!("Z", $suffix, $int, COMPLEX_64F, COMPUTE_64F);
        export_mixed_update!(concat!("cublasCsyrkEx", $suffix), $int);
        export_mixed_update!(concat!("cublasCsyrk3mEx", $suffix), $int);
        export_mixed_update!(concat!("cublasCherkEx", $suffix), $int);
        export_mixed_update!(concat!("cublasCherk3mEx", $suffix), $int);
    };
}

export_all!("", i32);
export_all!("_64", i64);
