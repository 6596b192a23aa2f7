//! Products through cuBLAS's own functions.

use gemmsmith_geometry::{
    Element, Triangle,
    codes::cublas::{COMPUTE_32F, DEFAULT_ALGORITHM, FILL_MODES},
};

use super::operands::{Factor, Operands};
use crate::{
    Error,
    library::{Call, Handle, Shared, bind},
};

/// # Safety
/// The handle and the operands' memory must outlive the call.
pub(super) unsafe fn bind_gemm(blas: Shared, handle: Handle, operands: Operands) -> Result<Call<'static>, Error> {
    let Operands { geometry, matrices: [a, b, c, _], factors: [alpha, beta], compute, .. } = operands;
    let m = geometry.m();
    let n = geometry.n();
    let k = geometry.k();
    let batch = geometry.batch();
    let is_single = geometry.signature().elements() == [Element::F32; 3] && compute == COMPUTE_32F;
    // SAFETY: the types are those of `cublas_api.h`, and the caller vouches for the rest.
    Ok(unsafe {
        if batch == 1 && is_single {
            Box::new(bind!(blas, "cublasSgemm_v2", (
                handle => Handle, a.operation => i32, b.operation => i32, m => i32, n => i32, k => i32, &raw const alpha => *const Factor,
                a.address => u64, a.leading => i32, b.address => u64, b.leading => i32, &raw const beta => *const Factor,
                c.address => u64, c.leading => i32,
            ))?)
        } else if batch == 1 {
            Box::new(bind!(blas, "cublasGemmEx", (
                handle => Handle, a.operation => i32, b.operation => i32, m => i32, n => i32, k => i32, &raw const alpha => *const Factor,
                a.address => u64, a.data => i32, a.leading => i32, b.address => u64, b.data => i32, b.leading => i32,
                &raw const beta => *const Factor, c.address => u64, c.data => i32, c.leading => i32, compute => i32, DEFAULT_ALGORITHM => i32,
            ))?)
        } else {
            Box::new(bind!(blas, "cublasGemmStridedBatchedEx", (
                handle => Handle, a.operation => i32, b.operation => i32, m => i32, n => i32, k => i32, &raw const alpha => *const Factor,
                a.address => u64, a.data => i32, a.leading => i32, a.stride => i64, b.address => u64, b.data => i32, b.leading => i32,
                b.stride => i64, &raw const beta => *const Factor, c.address => u64, c.data => i32, c.leading => i32, c.stride => i64,
                batch => i32, compute => i32, DEFAULT_ALGORITHM => i32,
            ))?)
        }
    })
}

/// A triangle of A·Bᵀ or Aᵀ·B is what `syrkx` computes.
///
/// # Safety
/// As for [`bind_gemm`].
pub(super) unsafe fn bind_triangle(
    blas: Shared,
    handle: Handle,
    operands: Operands,
    triangle: Triangle,
) -> Result<Call<'static>, Error> {
    let Operands { geometry, matrices: [a, b, c, _], factors: [alpha, beta], .. } = operands;
    let name = match geometry.signature().elements() {
        [Element::F32, Element::F32, Element::F32] => "cublasSsyrkx",
        [Element::F64, ..] => "cublasDsyrkx",
        [Element::C32, ..] => "cublasCsyrkx",
        [Element::C64, ..] => "cublasZsyrkx",
        _ => return Err(Error::Unsupported("a triangle of this type")),
    };
    Error::refuse_any([(
        a.operation + b.operation != 1 || geometry.batch() != 1,
        "triangles but single ones of NT and TN",
    )])?;
    let fill = FILL_MODES.encode(triangle);
    let n = geometry.n();
    let k = geometry.k();
    // SAFETY: the types are those of `cublas_api.h`, and the caller vouches for the rest.
    Ok(Box::new(unsafe {
        bind!(blas, name, (
            handle => Handle, fill => i32, a.operation => i32, n => i32, k => i32, &raw const alpha => *const Factor, a.address => u64,
            a.leading => i32, b.address => u64, b.leading => i32, &raw const beta => *const Factor, c.address => u64, c.leading => i32,
        ))
    }?))
}
