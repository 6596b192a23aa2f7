//! GEMM, single and batched.

use std::ptr::null_mut;

use gemmsmith::{Complex, f16};

use super::export;
use crate::{
    call::{Handle, array},
    gemm::{Products, Shape},
};

/// Exports every function for one type, given its letter in C names and its code in mangled ones. Those refer back to
/// earlier parts of the name by number, and a complex type takes two more numbers than a real one.
macro_rules! export_type {
    ($type:ty, $letter:literal, $mangled:literal, [$s3:literal, $s4:literal, $s6:literal, $s8:literal, $s10:literal]) => {
        export! {
            $type,
            [concat!("CLBlast", $letter, "gemm")]
            (layout: i32, a_transpose: i32, b_transpose: i32, m: usize, n: usize, k: usize, alpha: $type,
             a: Handle, a_offset: usize, lda: usize, b: Handle, b_offset: usize, ldb: usize, beta: $type,
             c: Handle, c_offset: usize, ldc: usize, queue: *const Handle, event: *mut Handle) {
                let shape = Shape { layout, transposes: [a_transpose, b_transpose], sizes: [m, n, k], leading: [lda, ldb, ldc] };
                let products = Products::Strided([alpha, beta], [a_offset, b_offset, c_offset], [0; 3], 1);
                // SAFETY: CLBlast's callers pass pointers that are null or valid.
                unsafe { shape.multiply(products, [a, b, c], null_mut(), queue, event) }
            }
        }

        export! {
            $type,
            [concat!("CLBlast", $letter, "gemmWithTempBuffer"),
             concat!("_ZN7clblast4GemmI", $mangled, "EENS_10StatusCodeENS_6LayoutENS_9TransposeE", $s3, "mmmT_P7_cl_memmm", $s6, "mm", $s4, $s6, "mmPP17_cl_command_queuePP9_cl_event", $s6)]
            (layout: i32, a_transpose: i32, b_transpose: i32, m: usize, n: usize, k: usize, alpha: $type,
             a: Handle, a_offset: usize, lda: usize, b: Handle, b_offset: usize, ldb: usize, beta: $type,
             c: Handle, c_offset: usize, ldc: usize, queue: *const Handle, event: *mut Handle, workspace: Handle) {
                let shape = Shape { layout, transposes: [a_transpose, b_transpose], sizes: [m, n, k], leading: [lda, ldb, ldc] };
                let products = Products::Strided([alpha, beta], [a_offset, b_offset, c_offset], [0; 3], 1);
                // SAFETY: CLBlast's callers pass pointers that are null or valid.
                unsafe { shape.multiply(products, [a, b, c], workspace, queue, event) }
            }
        }

        export! {
            $type,
            [concat!("CLBlast", $letter, "gemmStridedBatched"),
             concat!("_ZN7clblast18GemmStridedBatchedI", $mangled, "EENS_10StatusCodeENS_6LayoutENS_9TransposeE", $s3, "mmmT_P7_cl_memmmm", $s6, "mmm", $s4, $s6, "mmmmPP17_cl_command_queuePP9_cl_event")]
            (layout: i32, a_transpose: i32, b_transpose: i32, m: usize, n: usize, k: usize, alpha: $type,
             a: Handle, a_offset: usize, lda: usize, a_stride: usize, b: Handle, b_offset: usize, ldb: usize, b_stride: usize, beta: $type,
             c: Handle, c_offset: usize, ldc: usize, c_stride: usize, count: usize, queue: *const Handle, event: *mut Handle) {
                let shape = Shape { layout, transposes: [a_transpose, b_transpose], sizes: [m, n, k], leading: [lda, ldb, ldc] };
                let products = Products::Strided([alpha, beta], [a_offset, b_offset, c_offset], [a_stride, b_stride, c_stride], count);
                // SAFETY: CLBlast's callers pass pointers that are null or valid.
                unsafe { shape.multiply(products, [a, b, c], null_mut(), queue, event) }
            }
        }

        export! {
            $type,
            [concat!("CLBlast", $letter, "gemmBatched"),
             concat!("_ZN7clblast11GemmBatchedI", $mangled, "EENS_10StatusCodeENS_6LayoutENS_9TransposeE", $s3, "mmmPKT_P7_cl_memPKmm", $s8, $s10, "m", $s6, $s8, $s10, "mmPP17_cl_command_queuePP9_cl_event")]
            (layout: i32, a_transpose: i32, b_transpose: i32, m: usize, n: usize, k: usize, alphas: *const $type,
             a: Handle, a_offsets: *const usize, lda: usize, b: Handle, b_offsets: *const usize, ldb: usize, betas: *const $type,
             c: Handle, c_offsets: *const usize, ldc: usize, count: usize, queue: *const Handle, event: *mut Handle) {
                let shape = Shape { layout, transposes: [a_transpose, b_transpose], sizes: [m, n, k], leading: [lda, ldb, ldc] };
                // SAFETY: CLBlast's callers pass pointers that are null or valid, and arrays of `count` values.
                unsafe {
                    let offsets = [array(a_offsets, count)?, array(b_offsets, count)?, array(c_offsets, count)?];
                    shape.multiply(Products::Listed([array(alphas, count)?, array(betas, count)?], offsets), [a, b, c], null_mut(), queue, event)
                }
            }
        }

        export! {
            $type,
            [concat!("CLBlast", $letter, "GemmTempBufferSize"),
             concat!("_ZN7clblast18GemmTempBufferSizeI", $mangled, "EENS_10StatusCodeENS_6LayoutENS_9TransposeE", $s3, "mmmmmmmmmPP17_cl_command_queueRm")]
            (layout: i32, a_transpose: i32, b_transpose: i32, m: usize, n: usize, k: usize,
             _a_offset: usize, lda: usize, _b_offset: usize, ldb: usize, _c_offset: usize, ldc: usize, queue: *const Handle, bytes: *mut usize) {
                let shape = Shape { layout, transposes: [a_transpose, b_transpose], sizes: [m, n, k], leading: [lda, ldb, ldc] };
                // SAFETY: CLBlast's callers pass pointers that are null or valid.
                unsafe { shape.workspace_bytes::<$type>(queue, bytes) }
            }
        }
    };
}

export_type!(f32, "S", "f", ["S3_", "S4_", "S6_", "S8_", "SA_"]);
export_type!(f64, "D", "d", ["S3_", "S4_", "S6_", "S8_", "SA_"]);
// CLBlast's half is an unsigned short, and `f16` is a transparent wrapper of one.
export_type!(f16, "H", "t", ["S3_", "S4_", "S6_", "S8_", "SA_"]);
// C's `cl_float2` and C++'s `std::complex<float>` are passed alike, as two floats.
export_type!(Complex<f32>, "C", "St7complexIfE", ["S5_", "S6_", "S8_", "SA_", "SC_"]);
export_type!(Complex<f64>, "Z", "St7complexIdE", ["S5_", "S6_", "S8_", "SA_", "SC_"]);
