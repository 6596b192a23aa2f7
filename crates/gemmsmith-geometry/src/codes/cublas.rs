//! The enums of `library_types.h`, `cublas_api.h` and `cublasLt.h`.

use super::Codes;
use crate::{Activation, Diagonal, Element, Layout, Side, Triangle, routine::Transpose};

/// `CUDA_R_32F`.
pub const REAL_32F: i32 = 0;
/// `CUDA_R_64F`.
pub const REAL_64F: i32 = 1;
/// `CUDA_C_32F`.
pub const COMPLEX_32F: i32 = 4;
/// `CUDA_C_64F`.
pub const COMPLEX_64F: i32 = 5;

/// `cudaDataType`.
pub const DATA_TYPES: Codes<Element> = Codes(&[
    (REAL_32F, Element::F32),
    (REAL_64F, Element::F64),
    (2, Element::F16),
    (3, Element::I8),
    (COMPLEX_32F, Element::C32),
    (COMPLEX_64F, Element::C64),
    (10, Element::I32),
    (14, Element::Bf16),
    (28, Element::E4m3),
    (29, Element::E5m2),
]);

/// `CUBLAS_COMPUTE_32F`.
pub const COMPUTE_32F: i32 = 68;
/// `CUBLAS_COMPUTE_64F`.
pub const COMPUTE_64F: i32 = 70;
/// `CUBLAS_COMPUTE_32I`.
pub const COMPUTE_32I: i32 = 72;
/// `CUBLAS_COMPUTE_32F_FAST_TF32`.
pub const COMPUTE_TF32: i32 = 77;

/// The compute type that sums in this type, and takes no short cut.
pub fn plain_compute_type(sums: Element) -> i32 {
    match sums.component() {
        Element::F64 => COMPUTE_64F,
        Element::I32 => COMPUTE_32I,
        _ => COMPUTE_32F,
    }
}

/// `CUBLAS_GEMM_DEFAULT`.
pub const DEFAULT_ALGORITHM: i32 = -1;
/// `CUBLAS_POINTER_MODE_HOST`, and `CUBLASLT_POINTER_MODE_HOST`.
pub const POINTER_MODE_HOST: i32 = 0;
/// `CUBLAS_POINTER_MODE_DEVICE`, and `CUBLASLT_POINTER_MODE_DEVICE`.
pub const POINTER_MODE_DEVICE: i32 = 1;

/// `cublasOperation_t`.
pub const OPERATIONS: Codes<Transpose> = Codes(&[(0, Transpose::No), (1, Transpose::Yes), (2, Transpose::Conjugate)]);
/// `cublasFillMode_t`.
pub const FILL_MODES: Codes<Triangle> = Codes(&[(0, Triangle::Lower), (1, Triangle::Upper)]);
/// `cublasSideMode_t`.
pub const SIDES: Codes<Side> = Codes(&[(0, Side::Left), (1, Side::Right)]);
/// `cublasDiagType_t`.
pub const DIAGONALS: Codes<Diagonal> = Codes(&[(0, Diagonal::NonUnit), (1, Diagonal::Unit)]);
/// `cublasLtOrder_t`.
pub const ORDERS: Codes<Layout> = Codes(&[(0, Layout::ColumnMajor), (1, Layout::RowMajor)]);

/// `cublasLtEpilogue_t`: an activation, and whether there is a bias.
pub const EPILOGUES: Codes<(Option<Activation>, bool)> = Codes(&[
    (1, (None, false)),
    (2, (Some(Activation::Relu), false)),
    (4, (None, true)),
    (6, (Some(Activation::Relu), true)),
    (32, (Some(Activation::GeluTanh), false)),
    (36, (Some(Activation::GeluTanh), true)),
]);

/// `cublasLtMatmulDescAttributes_t`.
pub mod matmul_attribute {
    /// `CUBLASLT_MATMUL_DESC_COMPUTE_TYPE`.
    pub const COMPUTE_TYPE: i32 = 0;
    /// `CUBLASLT_MATMUL_DESC_SCALE_TYPE`.
    pub const SCALE_TYPE: i32 = 1;
    /// `CUBLASLT_MATMUL_DESC_POINTER_MODE`.
    pub const POINTER_MODE: i32 = 2;
    /// `CUBLASLT_MATMUL_DESC_TRANSA`.
    pub const TRANSA: i32 = 3;
    /// `CUBLASLT_MATMUL_DESC_TRANSB`.
    pub const TRANSB: i32 = 4;
    /// `CUBLASLT_MATMUL_DESC_EPILOGUE`.
    pub const EPILOGUE: i32 = 7;
    /// `CUBLASLT_MATMUL_DESC_BIAS_POINTER`.
    pub const BIAS_POINTER: i32 = 8;
    /// `CUBLASLT_MATMUL_DESC_A_SCALE_POINTER`.
    pub const A_SCALE_POINTER: i32 = 17;
    /// `CUBLASLT_MATMUL_DESC_B_SCALE_POINTER`.
    pub const B_SCALE_POINTER: i32 = 18;
    /// `CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE`.
    pub const BIAS_DATA_TYPE: i32 = 26;
    /// `CUBLASLT_MATMUL_DESC_A_SCALE_MODE`.
    pub const A_SCALE_MODE: i32 = 31;
    /// `CUBLASLT_MATMUL_DESC_B_SCALE_MODE`.
    pub const B_SCALE_MODE: i32 = 32;
}

/// `cublasLtMatrixLayoutAttribute_t`.
pub mod layout_attribute {
    /// `CUBLASLT_MATRIX_LAYOUT_TYPE`.
    pub const TYPE: i32 = 0;
    /// `CUBLASLT_MATRIX_LAYOUT_ORDER`.
    pub const ORDER: i32 = 1;
    /// `CUBLASLT_MATRIX_LAYOUT_ROWS`.
    pub const ROWS: i32 = 2;
    /// `CUBLASLT_MATRIX_LAYOUT_COLS`.
    pub const COLS: i32 = 3;
    /// `CUBLASLT_MATRIX_LAYOUT_LD`.
    pub const LD: i32 = 4;
    /// `CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT`.
    pub const BATCH_COUNT: i32 = 5;
    /// `CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET`.
    pub const STRIDED_BATCH_OFFSET: i32 = 6;
}
