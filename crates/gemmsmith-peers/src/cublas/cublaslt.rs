//! Products with an epilogue, or of 8 bits, through cuBLASLt.

use std::ptr::null_mut;

use gemmsmith_geometry::{
    Bias, Epilogue, Scales,
    codes::cublas::{
        EPILOGUES,
        layout_attribute::{BATCH_COUNT, STRIDED_BATCH_OFFSET},
        matmul_attribute::*,
    },
};

use super::{
    WORKSPACE_BYTES,
    operands::{Factor, Matrix, Operands, data_type},
};
use crate::{
    Error,
    library::{Call, Handle, Shared, bind},
};

/// `CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F`.
const OUTER_VECTOR: i32 = 3;

/// A description that cuBLASLt has made.
struct Descriptor {
    library: Shared,
    raw: Handle,
    setter: &'static str,
    destructor: &'static str,
}

impl Descriptor {
    fn of_product(library: Shared, compute: i32, factors: i32) -> Result<Self, Error> {
        let mut raw = null_mut();
        let place = &raw mut raw;
        // SAFETY: the types are those of `cublasLt.h`, and the place outlives the call.
        unsafe {
            bind!(library, "cublasLtMatmulDescCreate", (place => *mut Handle, compute => i32, factors => i32))?()
        }?;
        Ok(Self { library, raw, setter: "cublasLtMatmulDescSetAttribute", destructor: "cublasLtMatmulDescDestroy" })
    }

    /// `shape` is that of op(matrix).
    fn of_matrix(library: Shared, matrix: Matrix, mut shape: [usize; 2], batch: usize) -> Result<Self, Error> {
        if matrix.operation != 0 {
            shape.reverse();
        }
        let mut raw = null_mut();
        let place = &raw mut raw;
        // SAFETY: the types are those of `cublasLt.h`, and the place outlives the call.
        unsafe {
            bind!(library, "cublasLtMatrixLayoutCreate", (
                place => *mut Handle, matrix.data => i32, shape[0] => u64, shape[1] => u64, matrix.leading => i64,
            ))?()
        }?;
        let layout = Self {
            library,
            raw,
            setter: "cublasLtMatrixLayoutSetAttribute",
            destructor: "cublasLtMatrixLayoutDestroy",
        };
        layout.set(BATCH_COUNT, batch as i32)?;
        layout.set(STRIDED_BATCH_OFFSET, matrix.stride as i64).map(|()| layout)
    }

    fn set<T: Copy>(&self, attribute: i32, value: T) -> Result<(), Error> {
        let raw = self.raw;
        // SAFETY: the types are those of `cublasLt.h`, and the library checks the value's size.
        unsafe {
            bind!(self.library, self.setter, (raw => Handle, attribute => i32, &raw const value => *const T, size_of::<T>() => usize))?(
            )
        }
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        let raw = self.raw;
        // SAFETY: nothing uses it after this. A failure leaves nothing to do.
        unsafe { bind!(self.library, self.destructor, (raw => Handle)).and_then(|destroy| destroy()) }.ok();
    }
}

/// Its `cublasLtEpilogue_t`.
fn code_of(epilogue: Epilogue) -> Result<i32, Error> {
    Error::refuse_any([(epilogue.bias == Some(Bias::Columns), "a bias across the contiguous lines of C")])?;
    let code = EPILOGUES.find((epilogue.activation, epilogue.bias.is_some()));
    code.ok_or(Error::Unsupported("activations other than relu and gelutanh"))
}

/// # Safety
/// The handle, the stream, the workspace and the operands' memory must outlive the call.
pub(super) unsafe fn bind_matmul(
    handle: Handle,
    operands: Operands,
    workspace: u64,
    stream: Handle,
) -> Result<Call<'static>, Error> {
    let library = Shared::open(&["libcublasLt.so.13", "libcublasLt.so.12", "cublasLt64_13.dll", "cublasLt64_12.dll"])?;
    let Operands { geometry, matrices: [a, b, c, d], bias, scales, factors: [alpha, beta], compute } = operands;
    let signature = geometry.signature();
    let [m, n, k] = [geometry.m(), geometry.n(), geometry.k()];
    let product = Descriptor::of_product(library, compute, data_type(signature.accumulator())?)?;
    product.set(TRANSA, a.operation)?;
    product.set(TRANSB, b.operation)?;
    product.set(EPILOGUE, code_of(signature.epilogue)?)?;
    signature.epilogue.bias.map_or(Ok(()), |_| product.set(BIAS_POINTER, bias))?;
    for side in (0..2).filter(|_| signature.scales().is_some()) {
        product.set([A_SCALE_POINTER, B_SCALE_POINTER][side], scales[side])?;
        if signature.scales() == Some(Scales::Rows) {
            product.set([A_SCALE_MODE, B_SCALE_MODE][side], OUTER_VECTOR)?;
        }
    }
    let layout = |(matrix, shape)| Descriptor::of_matrix(library, matrix, shape, geometry.batch());
    let layouts =
        [(a, [m, k]), (b, [k, n]), (c, [m, n]), (d, [m, n])].into_iter().map(layout).collect::<Result<Vec<_>, _>>()?;

    // The call owns these, which keeps them alive.
    let held = std::rc::Rc::new((product, layouts));
    // SAFETY: the types are those of `cublasLt.h`, and the caller vouches for the rest. A cuBLAS handle serves as a
    // cuBLASLt one, and with no algorithm the library takes its heuristic's first.
    Ok(Box::new(unsafe {
        bind!(library, "cublasLtMatmul", (
            handle => Handle, held.0.raw => Handle, &raw const alpha => *const Factor, a.address => u64, held.1[0].raw => Handle,
            b.address => u64, held.1[1].raw => Handle, &raw const beta => *const Factor, c.address => u64, held.1[2].raw => Handle,
            d.address => u64, held.1[3].raw => Handle, null_mut::<()>() => Handle, workspace => u64, WORKSPACE_BYTES => usize,
            stream => Handle,
        ))
    }?))
}
