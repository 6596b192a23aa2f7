//! The types of elements, and the one table of their properties.

use std::{fmt, str::FromStr};

use half::{bf16, f16};

use crate::{BlockScales, Error, error::choose};

/// The type of a matrix's elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Element {
    /// IEEE single precision.
    #[default]
    F32,
    /// IEEE double precision.
    F64,
    /// IEEE half precision, accumulated in f32.
    F16,
    /// The upper half of an f32, accumulated in f32.
    Bf16,
    /// A complex number: two f32, with the real part first.
    C32,
    /// A complex number: two f64, with the real part first.
    C64,
    /// A signed byte. Two matrices of it give one of i32, exactly.
    I8,
    /// The result of a product of i8. Its arithmetic wraps.
    I32,
    /// OCP's 8-bit floating point with 3 bits of fraction. It reaches 448, and has NaN but no Inf.
    E4m3,
    /// OCP's 8-bit floating point with 2 bits of fraction: the upper half of an f16.
    E5m2,
    /// GGUF's blocks of 32 weights of 4 bits, with an f16 scale.
    Q4_0,
    /// GGUF's blocks of 32 weights of 8 bits, with an f16 scale.
    Q8_0,
    /// GGUF's blocks of 32 weights of 4 bits, with an f16 scale and an f16 offset.
    Q4_1,
    /// GGUF's blocks of 32 weights of 5 bits, with an f16 scale.
    Q5_0,
    /// GGUF's blocks of 32 weights of 5 bits, with an f16 scale and an f16 offset.
    Q5_1,
    /// GGUF's blocks of 256 weights of 4 bits, with a scale and a minimum for every 32.
    Q4K,
    /// GGUF's blocks of 256 weights of 5 bits, with a scale and a minimum for every 32.
    Q5K,
    /// GGUF's blocks of 256 weights of 6 bits, with a scale for every 16.
    Q6K,
    /// GGUF's blocks of 32 floating-point weights of 4 bits, whose scale is a power of two.
    Mxfp4,
}

struct Properties {
    /// Ours, and then those that other libraries use.
    names: &'static [&'static str],
    /// The size of what is stored as one: a value, or a block of `1 << block_shift` of them.
    bytes: usize,
    block_shift: u32,
    block_scales: Option<BlockScales>,
    accumulator: Element,
    /// The type of its real part.
    component: Element,
    epsilon: f64,
    smallest_normal: f64,
}

impl Element {
    /// Every type that this version knows. Later ones may add more.
    pub const KNOWN: &[Self] = &[
        Self::F32,
        Self::F64,
        Self::F16,
        Self::Bf16,
        Self::C32,
        Self::C64,
        Self::I8,
        Self::I32,
        Self::E4m3,
        Self::E5m2,
        Self::Q4_0,
        Self::Q8_0,
        Self::Q4_1,
        Self::Q5_0,
        Self::Q5_1,
        Self::Q4K,
        Self::Q5K,
        Self::Q6K,
        Self::Mxfp4,
    ];

    /// The types that A, B and C may all have at once, as the operands of a routine do.
    pub const UNIFORM: &[Self] = &[Self::F32, Self::F64, Self::F16, Self::Bf16, Self::C32, Self::C64];

    #[inline]
    const fn properties(self) -> Properties {
        const SINGLE: Properties = Properties {
            names: &["f32", "float32", "fp32", "float", "single"],
            bytes: 4,
            block_shift: 0,
            block_scales: None,
            accumulator: Element::F32,
            component: Element::F32,
            epsilon: f32::EPSILON as f64,
            smallest_normal: f32::MIN_POSITIVE as f64,
        };
        const DOUBLE: Properties = Properties {
            names: &["f64", "float64", "fp64", "double"],
            bytes: 8,
            block_shift: 0,
            block_scales: None,
            accumulator: Element::F64,
            component: Element::F64,
            epsilon: f64::EPSILON,
            smallest_normal: f64::MIN_POSITIVE,
        };
        const HALF: Properties = Properties {
            names: &["f16", "float16", "fp16", "half"],
            bytes: 2,
            component: Element::F16,
            epsilon: f16::EPSILON.to_f64_const(),
            smallest_normal: f16::MIN_POSITIVE.to_f64_const(),
            ..SINGLE
        };
        const INTEGER: Properties = Properties {
            names: &["i32", "int32"],
            accumulator: Element::I32,
            component: Element::I32,
            epsilon: 1.0,
            smallest_normal: 1.0,
            ..SINGLE
        };
        const fn blocks(
            format: Element,
            names: &'static [&'static str],
            length: usize,
            bytes: usize,
            scales: BlockScales,
        ) -> Properties {
            Properties {
                names,
                bytes,
                block_shift: length.ilog2(),
                block_scales: Some(scales),
                component: format,
                ..HALF
            }
        }
        use BlockScales::{Exponent, Grouped, Plain};
        match self {
            Self::F32 => SINGLE,
            Self::F64 => DOUBLE,
            Self::F16 => HALF,
            Self::Bf16 => Properties {
                names: &["bf16", "bfloat16"],
                bytes: 2,
                component: self,
                epsilon: bf16::EPSILON.to_f64_const(),
                ..SINGLE
            },
            Self::C32 => Properties { names: &["c32", "complex64"], bytes: 8, accumulator: self, ..SINGLE },
            Self::C64 => Properties { names: &["c64", "complex128"], bytes: 16, accumulator: self, ..DOUBLE },
            Self::I8 => Properties { names: &["i8", "int8"], bytes: 1, component: self, ..INTEGER },
            Self::I32 => INTEGER,
            Self::E4m3 => Properties {
                names: &["e4m3", "float8_e4m3fn"],
                bytes: 1,
                component: self,
                epsilon: 0.125,
                smallest_normal: 1.0 / 64.0,
                ..SINGLE
            },
            Self::E5m2 => {
                Properties { names: &["e5m2", "float8_e5m2"], bytes: 1, component: self, epsilon: 0.25, ..HALF }
            }
            Self::Q4_0 => blocks(self, &["q4_0", "q40"], 32, 18, Plain { factors: 0..2 }),
            Self::Q8_0 => blocks(self, &["q8_0", "q80"], 32, 34, Plain { factors: 0..2 }),
            Self::Q4_1 => blocks(self, &["q4_1", "q41"], 32, 20, Plain { factors: 0..4 }),
            Self::Q5_0 => blocks(self, &["q5_0", "q50"], 32, 22, Plain { factors: 0..2 }),
            Self::Q5_1 => blocks(self, &["q5_1", "q51"], 32, 24, Plain { factors: 0..4 }),
            Self::Q4K => blocks(self, &["q4_k", "q4k"], 256, 144, Grouped { factors: 0..4, multipliers: 4..16 }),
            Self::Q5K => blocks(self, &["q5_k", "q5k"], 256, 176, Grouped { factors: 0..4, multipliers: 4..16 }),
            Self::Q6K => blocks(self, &["q6_k", "q6k"], 256, 210, Grouped { factors: 208..210, multipliers: 192..208 }),
            Self::Mxfp4 => blocks(self, &["mxfp4"], 32, 17, Exponent),
        }
    }

    /// The size in bytes of one element; for a block format, of one block.
    #[inline]
    pub const fn bytes(self) -> usize {
        self.properties().bytes
    }

    /// The values in a block, which lie along k; 1 unless it is a block format.
    #[inline]
    pub const fn block_length(self) -> usize {
        1 << self.properties().block_shift
    }

    /// The whole blocks in this many values.
    #[inline]
    pub const fn blocks_in(self, values: usize) -> usize {
        values >> self.properties().block_shift
    }

    /// The bytes of those blocks. Saturates.
    #[inline]
    pub const fn bytes_of(self, values: usize) -> usize {
        self.blocks_in(values).saturating_mul(self.bytes())
    }

    /// The values that this many bytes hold. Saturates.
    #[inline]
    pub const fn values_in(self, bytes: usize) -> usize {
        (bytes / self.bytes()).saturating_mul(self.block_length())
    }

    /// The bytes that each value takes, on average.
    pub fn mean_bytes(self) -> f64 {
        self.bytes() as f64 / self.block_length() as f64
    }

    /// What its address must be a multiple of.
    #[inline]
    pub const fn alignment(self) -> usize {
        1 << self.bytes().trailing_zeros()
    }

    /// The block formats.
    pub fn block_formats() -> impl Iterator<Item = Self> {
        Self::KNOWN.iter().copied().filter(|element| element.is_blocked())
    }

    /// Where a block has its scales; `None` unless it is a block format.
    pub fn block_scales(self) -> Option<BlockScales> {
        self.properties().block_scales
    }

    /// Whether it is a block format.
    #[inline]
    pub const fn is_blocked(self) -> bool {
        self.block_length() > 1
    }

    /// Whether it is i8 or i32.
    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self.accumulator(), Self::I32)
    }

    /// Whether it is e4m3 or e5m2.
    pub const fn is_fp8(self) -> bool {
        matches!(self, Self::E4m3 | Self::E5m2)
    }

    /// Whether it is fp8 or a block format: an input alone, which is unpacked to the type of what it meets.
    pub const fn is_quantized(self) -> bool {
        self.is_fp8() || self.is_blocked()
    }

    /// The type in which sums are kept, and in which α and β are given.
    #[inline]
    pub const fn accumulator(self) -> Self {
        self.properties().accumulator
    }

    /// The type of a complex element's parts; for a real one, itself.
    pub const fn component(self) -> Self {
        self.properties().component
    }

    /// Whether it is complex.
    pub const fn is_complex(self) -> bool {
        self.components() == 2
    }

    /// Whether it is f64 or c64.
    pub const fn is_double(self) -> bool {
        matches!(self.component(), Self::F64)
    }

    /// The real numbers in one element.
    pub const fn components(self) -> usize {
        self.bytes() / self.component().bytes()
    }

    /// The distance from 1 to the next larger value; for a block format, that of f16.
    pub fn epsilon(self) -> f64 {
        self.properties().epsilon
    }

    /// The smallest positive normal value; for a block format, that of f16.
    pub fn smallest_normal(self) -> f64 {
        self.properties().smallest_normal
    }

    pub(crate) fn name(self) -> &'static str {
        self.properties().names[0]
    }
}

impl fmt::Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Element {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // As in `torch.float32` and `np.float32`.
        let bare = text.trim().rsplit('.').next().unwrap_or_default();
        let is_named = |element: &Self| element.properties().names.iter().any(|name| name.eq_ignore_ascii_case(bare));
        Self::KNOWN
            .iter()
            .copied()
            .find(is_named)
            .map_or_else(|| choose("an element type", text, Self::KNOWN, Self::name), Ok)
    }
}
