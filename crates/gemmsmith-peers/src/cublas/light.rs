//! Products with an epilogue, or of 8 bits, through cuBLASLt.

use std::ptr::null_mut;

use gemmsmith_geometry::{Activation, Bias, Epilogue, Scales};

use super::{
    memory::Allocation,
    operands::{Factor, Matrix, Operands, data_type},
};
use crate::{
    Error,
    library::{Call, Handle, Shared, bind},
};

/// What NVIDIA recommends for Hopper.
const WORKSPACE_BYTES: usize = 32 << 20;
/// `cublasLtMatmulDescAttributes_t`.
const TRANSPOSE_A: i32 = 3;
const TRANSPOSE_B: i32 = 4;
const EPILOGUE: i32 = 7;
const BIAS_POINTER: i32 = 8;
const SCALE_POINTERS: [i32; 2] = [17, 18];
const SCALE_MODES: [i32; 2] = [31, 32];
/// `CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F`.
const OUTER_VECTOR: i32 = 3;
/// `cublasLtMatrixLayoutAttribute_t`.
const BATCH_COUNT: i32 = 5;
const BATCH_STRIDE: i32 = 6;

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
        layout.set(BATCH_STRIDE, matrix.stride as i64).map(|()| layout)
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
fn code_of(epilogue: Epilogue) -> Result<u32, Error> {
    let activation = match epilogue.activation {
        None => 0,
        Some(Activation::Relu) => 2,
        Some(Activation::GeluTanh) => 32,
        Some(_) => return Err(Error::Unsupported("activations other than relu and gelutanh")),
    };
    Error::refuse_any([(epilogue.bias == Some(Bias::Columns), "a bias across the contiguous lines of C")])?;
    Ok((activation + 4 * u32::from(epilogue.bias.is_some())).max(1))
}

/// # Safety
/// The handle and the operands' memory must outlive the call.
pub(super) unsafe fn bind_matmul(driver: Shared, handle: Handle, operands: Operands) -> Result<Call<'static>, Error> {
    let library = Shared::open(&["libcublasLt.so.13", "libcublasLt.so.12", "cublasLt64_13.dll", "cublasLt64_12.dll"])?;
    let Operands { geometry, matrices: [a, b, c, d], bias, scales, factors: [alpha, beta], compute } = operands;
    let (signature, [m, n, k]) = (geometry.signature(), [geometry.m(), geometry.n(), geometry.k()]);
    let product = Descriptor::of_product(library, compute, data_type(signature.accumulator())?)?;
    product.set(TRANSPOSE_A, a.operation)?;
    product.set(TRANSPOSE_B, b.operation)?;
    product.set(EPILOGUE, code_of(signature.epilogue)?)?;
    signature.epilogue.bias.map_or(Ok(()), |_| product.set(BIAS_POINTER, bias))?;
    for side in (0..2).filter(|_| signature.scales().is_some()) {
        product.set(SCALE_POINTERS[side], scales[side])?;
        if signature.scales() == Some(Scales::Rows) {
            product.set(SCALE_MODES[side], OUTER_VECTOR)?;
        }
    }
    let layout = |(matrix, shape)| Descriptor::of_matrix(library, matrix, shape, geometry.batch());
    let layouts =
        [(a, [m, k]), (b, [k, n]), (c, [m, n]), (d, [m, n])].into_iter().map(layout).collect::<Result<Vec<_>, _>>()?;

    // The call owns these, which keeps them alive.
    let held = std::rc::Rc::new((product, layouts, Allocation::new(driver, WORKSPACE_BYTES)?));
    // SAFETY: the types are those of `cublasLt.h`, and the caller vouches for the rest. A cuBLAS handle serves as a
    // cuBLASLt one, and with no algorithm the library takes its heuristic's first.
    Ok(Box::new(unsafe {
        bind!(library, "cublasLtMatmul", (
            handle => Handle, held.0.raw => Handle, &raw const alpha => *const Factor, a.address => u64, held.1[0].raw => Handle,
            b.address => u64, held.1[1].raw => Handle, &raw const beta => *const Factor, c.address => u64, held.1[2].raw => Handle,
            d.address => u64, held.1[3].raw => Handle, null_mut::<()>() => Handle, held.2.address => u64, WORKSPACE_BYTES => usize,
            null_mut::<()>() => Handle,
        ))
    }?))
}
