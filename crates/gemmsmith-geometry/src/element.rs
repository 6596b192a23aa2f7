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
}

impl Element {
    /// Every type.
    pub const ALL: &[Self] = &[Self::F32, Self::F64, Self::F16, Self::Bf16];

    /// The size of one element in bytes.
    pub const fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 => 8,
            Self::F16 | Self::Bf16 => 2,
        }
    }

    /// The type in which sums are kept, and in which α and β are given.
    pub const fn accumulator(self) -> Self {
        match self {
            Self::F64 => Self::F64,
            _ => Self::F32,
        }
    }

    /// The distance from 1 to the next larger value.
    pub fn epsilon(self) -> f64 {
        match self {
            Self::F32 => f32::EPSILON.into(),
            Self::F64 => f64::EPSILON,
            Self::F16 => f16::EPSILON.into(),
            Self::Bf16 => bf16::EPSILON.into(),
        }
    }

    /// The smallest positive normal value.
    pub fn smallest_normal(self) -> f64 {
        match self {
            Self::F32 | Self::Bf16 => f32::MIN_POSITIVE.into(),
            Self::F64 => f64::MIN_POSITIVE,
            Self::F16 => f16::MIN_POSITIVE.into(),
        }
    }

    fn other_names(self) -> &'static [&'static str] {
        match self {
            Self::F32 => &["float32", "fp32", "float", "single"],
            Self::F64 => &["float64", "fp64", "double"],
            Self::F16 => &["float16", "fp16", "half"],
            Self::Bf16 => &["bfloat16"],
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
        }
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
        let lower = text.trim().to_lowercase();
        // As in `torch.float32` and `np.float32`.
        let bare = lower.rsplit_once('.').map_or(&*lower, |(_, name)| name);
        let known = Self::ALL.iter().copied().find(|element| element.other_names().contains(&bare));
        known.map_or_else(|| choose("an element type", text, Self::ALL, Self::name), Ok)
    }
}

mod sealed {
    pub trait Sealed {}
}

/// The Rust type of an [`Element`].
pub trait Scalar: sealed::Sealed + bytemuck::Pod + PartialEq + fmt::Debug + Send + Sync {
    /// The element that this type holds.
    const ELEMENT: Element;
    /// The type of α and β: f64 for f64, and f32 for the rest.
    type Factor: Scalar;

    /// Rounds to the nearest value.
    fn from_f64(value: f64) -> Self;
    /// Widens exactly.
    fn to_f64(self) -> f64;
}

macro_rules! scalar {
    ($name:ty, $element:ident, $factor:ty, $round:expr) => {
        impl sealed::Sealed for $name {}

        impl Scalar for $name {
            const ELEMENT: Element = Element::$element;
            type Factor = $factor;

            #[inline]
            fn from_f64(value: f64) -> Self {
                $round(value)
            }

            #[inline]
            fn to_f64(self) -> f64 {
                self.into()
            }
        }
    };
}

scalar!(f32, F32, f32, |value| value as f32);
scalar!(f64, F64, f64, |value| value);
scalar!(f16, F16, f32, f16::from_f64);
scalar!(bf16, Bf16, f32, bf16::from_f64);

/// Evaluates an expression with a type name bound to the [`Scalar`] of an [`Element`] known only at run time.
///
/// ```
/// use gemmsmith_geometry::{Element, with_scalar};
/// assert_eq!(with_scalar!(Element::Bf16, T => size_of::<T>()), 2);
/// ```
#[macro_export]
macro_rules! with_scalar {
    ($element:expr, $name:ident => $body:expr) => {
        match $element {
            $crate::Element::F64 => {
                type $name = f64;
                $body
            }
            $crate::Element::F16 => {
                type $name = $crate::f16;
                $body
            }
            $crate::Element::Bf16 => {
                type $name = $crate::bf16;
                $body
            }
            _ => {
                type $name = f32;
                $body
            }
        }
    };
}
