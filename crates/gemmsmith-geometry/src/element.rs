//! The types of elements, and the one table of their properties.

use std::{fmt, str::FromStr};

use half::{bf16, f16};

use crate::{Error, error::choose};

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
}

struct Properties {
    /// Ours, and then those that other libraries use.
    names: &'static [&'static str],
    bits: usize,
    accumulator: Element,
    /// The type of its real part.
    component: Element,
    epsilon: f64,
    smallest_normal: f64,
}

impl Element {
    /// The real types: those that [`with_scalar!`](crate::with_scalar) takes.
    pub const ALL: &[Self] = &[Self::F32, Self::F64, Self::F16, Self::Bf16];

    /// Every type that this version knows. Later ones may add more.
    pub const KNOWN: &[Self] = &[Self::F32, Self::F64, Self::F16, Self::Bf16, Self::C32, Self::C64];

    const fn properties(self) -> Properties {
        const SINGLE: Properties = Properties {
            names: &["f32", "float32", "fp32", "float", "single"],
            bits: 32,
            accumulator: Element::F32,
            component: Element::F32,
            epsilon: f32::EPSILON as f64,
            smallest_normal: f32::MIN_POSITIVE as f64,
        };
        const DOUBLE: Properties = Properties {
            names: &["f64", "float64", "fp64", "double"],
            bits: 64,
            accumulator: Element::F64,
            component: Element::F64,
            epsilon: f64::EPSILON,
            smallest_normal: f64::MIN_POSITIVE,
        };
        match self {
            Self::F32 => SINGLE,
            Self::F64 => DOUBLE,
            Self::F16 => Properties {
                names: &["f16", "float16", "fp16", "half"],
                bits: 16,
                component: self,
                epsilon: f16::EPSILON.to_f64_const(),
                smallest_normal: f16::MIN_POSITIVE.to_f64_const(),
                ..SINGLE
            },
            Self::Bf16 => Properties {
                names: &["bf16", "bfloat16"],
                bits: 16,
                component: self,
                epsilon: bf16::EPSILON.to_f64_const(),
                ..SINGLE
            },
            Self::C32 => Properties { names: &["c32", "complex64"], bits: 64, accumulator: self, ..SINGLE },
            Self::C64 => Properties { names: &["c64", "complex128"], bits: 128, accumulator: self, ..DOUBLE },
        }
    }

    /// The size of one element in bytes.
    pub const fn bytes(self) -> usize {
        self.properties().bits / 8
    }

    /// The type in which sums are kept, and in which α and β are given.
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

    /// The real numbers in one element.
    #[doc(hidden)]
    pub const fn components(self) -> usize {
        self.bytes() / self.component().bytes()
    }

    /// The distance from 1 to the next larger value.
    pub fn epsilon(self) -> f64 {
        self.properties().epsilon
    }

    /// The smallest positive normal value.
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
