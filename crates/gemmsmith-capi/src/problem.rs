use facade::{Activation, Bias, Element, Geometry, Layout, Operand, Scales, Triangle};

use crate::{reading::pick, status::Failure};

/// `float`.
pub const GEMMSMITH_F32: i32 = 0;
/// `double`.
pub const GEMMSMITH_F64: i32 = 1;
/// `cl_half`, summed in `float`.
pub const GEMMSMITH_F16: i32 = 2;
/// The upper half of a `float`, summed in `float`.
pub const GEMMSMITH_BF16: i32 = 3;
/// Two `float`s, with the real part first.
pub const GEMMSMITH_C32: i32 = 4;
/// Two `double`s, with the real part first.
pub const GEMMSMITH_C64: i32 = 5;
/// `int8_t`. Both A and B have it, and C has `GEMMSMITH_I32`.
pub const GEMMSMITH_I8: i32 = 16;
/// `int32_t`, whose arithmetic wraps. Alpha and beta must be values of it.
pub const GEMMSMITH_I32: i32 = 17;
/// fp8 with 3 bits of fraction, and no Inf. Only A and B may have it.
pub const GEMMSMITH_E4M3: i32 = 18;
/// fp8 with 2 bits of fraction. Only A and B may have it.
pub const GEMMSMITH_E5M2: i32 = 19;
/// GGUF's blocks of 32 weights in 18 bytes, for one of A and B, which must be contiguous along k. Its leading dimension,
/// stride and offsets count weights, in whole blocks.
pub const GEMMSMITH_Q4_0: i32 = 20;
/// The same, with 32 weights in 34 bytes.
pub const GEMMSMITH_Q8_0: i32 = 21;
/// The same, with 32 weights in 20 bytes.
pub const GEMMSMITH_Q4_1: i32 = 22;
/// The same, with 32 weights in 22 bytes.
pub const GEMMSMITH_Q5_0: i32 = 23;
/// The same, with 32 weights in 24 bytes.
pub const GEMMSMITH_Q5_1: i32 = 24;
/// The same, with 256 weights in 144 bytes.
pub const GEMMSMITH_Q4_K: i32 = 25;
/// The same, with 256 weights in 176 bytes.
pub const GEMMSMITH_Q5_K: i32 = 26;
/// The same, with 256 weights in 210 bytes.
pub const GEMMSMITH_Q6_K: i32 = 27;
/// The same, with 32 weights in 17 bytes.
pub const GEMMSMITH_MXFP4: i32 = 28;

/// Each matrix of fp8 is multiplied by one `float`.
pub const GEMMSMITH_MATRIX_SCALES: i32 = 1;
/// Each row of op(A), and each column of op(B), is multiplied by a `float` of its own, if it is fp8.
pub const GEMMSMITH_ROW_SCALES: i32 = 2;

/// One product.
pub const GEMMSMITH_SINGLE: i32 = 0;
/// `batch` products, whose matrices are a stride apart.
pub const GEMMSMITH_STRIDED: i32 = 1;
/// `batch` products, whose offsets and factors each call lists.
pub const GEMMSMITH_LISTED: i32 = 2;
/// `batch` products, for which A, B and C are arrays on the device of 64-bit addresses. Their offsets count addresses.
/// Nothing checks the matrices, so those of C must overlap no other. There is no separate output.
pub const GEMMSMITH_POINTERS: i32 = 3;

/// A bias with a value for each of the m rows.
pub const GEMMSMITH_ROW_BIAS: i32 = 1;
/// A bias with a value for each of the n columns.
pub const GEMMSMITH_COLUMN_BIAS: i32 = 2;

/// max(x, 0).
pub const GEMMSMITH_RELU: i32 = 1;
/// GELU, by erf.
pub const GEMMSMITH_GELU: i32 = 2;
/// GELU by tanh, as cuBLASLt has it.
pub const GEMMSMITH_GELU_TANH: i32 = 3;
/// x / (1 + exp(-x)).
pub const GEMMSMITH_SILU: i32 = 4;

/// The elements whose row is at least their column.
pub const GEMMSMITH_LOWER: i32 = 1;
/// The elements whose row is at most their column.
pub const GEMMSMITH_UPPER: i32 = 2;

/// D = activation(alpha * op(A) * op(B) + beta * C + bias), where C is m by n, and D is C unless the output is separate.
/// Sizes and strides count elements.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gemmsmith_problem {
    /// `sizeof(gemmsmith_problem)`.
    pub size: usize,
    /// The rows of C.
    pub m: usize,
    /// The columns of C.
    pub n: usize,
    /// The length of each sum.
    pub k: usize,
    /// The leading dimensions of A, B and C; 0 means tightly packed.
    pub leading: [usize; 3],
    /// The number of products, unless `batching` is `GEMMSMITH_SINGLE`.
    pub batch: usize,
    /// For `GEMMSMITH_STRIDED`, the distances between the matrices of A, B and C; 0 shares one A or B.
    pub strides: [usize; 3],
    /// `GEMMSMITH_F32`, `GEMMSMITH_F64` and so on.
    pub element: i32,
    /// Whether rows are contiguous, and not columns.
    pub row_major: i32,
    /// Whether A, B and C are stored transposed.
    pub transposed: [i32; 3],
    /// `GEMMSMITH_SINGLE`, `GEMMSMITH_STRIDED`, `GEMMSMITH_LISTED` or `GEMMSMITH_POINTERS`.
    pub batching: i32,
    /// Whether `input_elements` gives the types of A and B, and `element` only that of C, D and the bias.
    pub mixed: i32,
    /// The types of A and B. `GEMMSMITH_F16`, `GEMMSMITH_BF16` and `GEMMSMITH_F32` may be mixed in any way, and may
    /// meet fp8 or blocks.
    pub input_elements: [i32; 2],
    /// Whether A and B are conjugated.
    pub conjugated: [i32; 2],
    /// 0 for none, `GEMMSMITH_ROW_BIAS` or `GEMMSMITH_COLUMN_BIAS`.
    pub bias: i32,
    /// 0 for none, `GEMMSMITH_RELU`, `GEMMSMITH_GELU`, `GEMMSMITH_GELU_TANH` or `GEMMSMITH_SILU`.
    pub activation: i32,
    /// 0 for all of C, `GEMMSMITH_LOWER` or `GEMMSMITH_UPPER`.
    pub triangle: i32,
    /// Whether the result goes to D, and C is only read.
    pub separate_output: i32,
    /// 0 for none, `GEMMSMITH_MATRIX_SCALES` or `GEMMSMITH_ROW_SCALES`.
    pub scales: i32,
    /// The leading dimension of D; 0 means that of C.
    pub output_leading: usize,
    /// The distance between the matrices of D; 0 means that of C, or tightly packed if D does not lie as C does.
    pub output_stride: usize,
    /// Whether alpha and beta lie on the device, where the operands' `factors` say.
    pub device_factors: i32,
    /// Must be 0.
    pub reserved: i32,
}

pub(crate) fn element(code: i32, name: &str) -> Result<Element, Failure> {
    Ok(match code {
        GEMMSMITH_F32 => Element::F32,
        GEMMSMITH_F64 => Element::F64,
        GEMMSMITH_F16 => Element::F16,
        GEMMSMITH_BF16 => Element::Bf16,
        GEMMSMITH_C32 => Element::C32,
        GEMMSMITH_C64 => Element::C64,
        GEMMSMITH_I8 => Element::I8,
        GEMMSMITH_I32 => Element::I32,
        GEMMSMITH_E4M3 => Element::E4m3,
        GEMMSMITH_E5M2 => Element::E5m2,
        GEMMSMITH_Q4_0 => Element::Q4_0,
        GEMMSMITH_Q8_0 => Element::Q8_0,
        GEMMSMITH_Q4_1 => Element::Q4_1,
        GEMMSMITH_Q5_0 => Element::Q5_0,
        GEMMSMITH_Q5_1 => Element::Q5_1,
        GEMMSMITH_Q4_K => Element::Q4K,
        GEMMSMITH_Q5_K => Element::Q5K,
        GEMMSMITH_Q6_K => Element::Q6K,
        GEMMSMITH_MXFP4 => Element::Mxfp4,
        _ => return Err(Failure::argument(format!("{name} cannot be {code}"))),
    })
}

impl gemmsmith_problem {
    pub(crate) fn geometry(&self) -> Result<Geometry, Failure> {
        let c = element(self.element, "element")?;
        let [a, b] =
            self.input_elements.map(|code| if self.mixed == 0 { Ok(c) } else { element(code, "input_elements") });
        let activations =
            [None, Some(Activation::Relu), Some(Activation::Gelu), Some(Activation::GeluTanh), Some(Activation::Silu)];
        let single = Geometry::builder(self.m, self.n, self.k)
            .elements([a?, b?, c])
            .layout(if self.row_major == 0 { Layout::ColumnMajor } else { Layout::RowMajor })
            .conjugated(Operand::A, self.conjugated[0] != 0)
            .conjugated(Operand::B, self.conjugated[1] != 0)
            .scales(pick(&[None, Some(Scales::Matrix), Some(Scales::Rows)], self.scales, "scales")?)
            .bias(pick(&[None, Some(Bias::Rows), Some(Bias::Columns)], self.bias, "bias")?)
            .activation(pick(&activations, self.activation, "activation")?)
            .triangle(pick(&[None, Some(Triangle::Lower), Some(Triangle::Upper)], self.triangle, "triangle")?)
            .separate_output(self.separate_output != 0)
            .device_factors(self.device_factors != 0);
        // A list of one choice admits only 0.
        pick(&[()], self.reserved, "reserved")?;
        let batchings =
            [single, single.batch(self.batch), single.listed_batch(self.batch), single.pointer_batch(self.batch)];
        let mut builder = pick(&batchings, self.batching, "batching")?;
        for (index, operand) in Operand::ALL.into_iter().enumerate() {
            builder =
                builder.transposed(operand, self.transposed[index] != 0).batch_stride(operand, self.strides[index]);
            if self.leading[index] != 0 {
                builder = builder.leading_dimension(operand, self.leading[index]);
            }
        }
        if self.output_leading != 0 {
            builder = builder.output_leading_dimension(self.output_leading);
        }
        if self.output_stride != 0 {
            builder = builder.output_batch_stride(self.output_stride);
        }
        builder.build().map_err(Failure::argument)
    }
}
