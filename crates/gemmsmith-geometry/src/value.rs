//! The Rust types of elements.

use std::fmt;

use half::{bf16, f16};
use num_complex::{Complex, Complex64};

use crate::{
    BlockMxfp4, BlockQ4_0, BlockQ4_1, BlockQ4K, BlockQ5_0, BlockQ5_1, BlockQ5K, BlockQ6K, BlockQ8_0, E4m3, E5m2,
    Element,
};

mod sealed {
    pub trait Sealed {}
}

/// The Rust type in which an [`Element`] is stored: a [`Value`], or a block of weights.
pub trait Stored: sealed::Sealed + bytemuck::Pod + PartialEq + fmt::Debug + Send + Sync {
    /// The element that this type holds.
    const TYPE: Element;
    /// The type of the sums, and of α and β. Types that share it may be mixed in one product.
    type Sum: Value;
}

/// The Rust type of one number: real, complex or whole.
pub trait Value: Stored {
    /// Rounds to the nearest value. A real type drops the imaginary part, and a whole one wraps.
    fn from_complex(value: Complex64) -> Self;
    /// Widens exactly.
    fn to_complex(self) -> Complex64;
}

macro_rules! stored {
    ($name:ty, $element:ident, $sum:ty) => {
        impl sealed::Sealed for $name {}

        impl Stored for $name {
            const TYPE: Element = Element::$element;
            type Sum = $sum;
        }
    };
}

macro_rules! value {
    ($name:ty, $element:ident, $sum:ty, $round:expr, $widen:expr) => {
        stored!($name, $element, $sum);

        impl Value for $name {
            #[inline]
            fn from_complex(value: Complex64) -> Self {
                $round(value)
            }

            #[inline]
            fn to_complex(self) -> Complex64 {
                $widen(self)
            }
        }
    };
}

value!(f32, F32, f32, |value: Complex64| value.re as f32, |value| f64::from(value).into());
value!(f64, F64, f64, |value: Complex64| value.re, Complex64::from);
value!(f16, F16, f32, |value: Complex64| Self::from_f64(value.re), |value| f64::from(value).into());
value!(bf16, Bf16, f32, |value: Complex64| Self::from_f64(value.re), |value| f64::from(value).into());
value!(Complex<f32>, C32, Self, |Complex64 { re, im }| Self::new(re as f32, im as f32), |Self { re, im }| {
    Complex64::new(f64::from(re), f64::from(im))
});
value!(Complex<f64>, C64, Self, |value| value, |value| value);
value!(i8, I8, i32, |value: Complex64| value.re.round_ties_even() as i64 as i8, |value| f64::from(value).into());
value!(i32, I32, i32, |value: Complex64| value.re.round_ties_even() as i64 as i32, |value| f64::from(value).into());
value!(E4m3, E4m3, f32, |value: Complex64| Self::from_f64(value.re), |value: Self| f64::from(value.to_f32()).into());
value!(E5m2, E5m2, f32, |value: Complex64| Self::from_f64(value.re), |value: Self| f64::from(value.to_f32()).into());
stored!(BlockQ4_0, Q4_0, f32);
stored!(BlockQ8_0, Q8_0, f32);
stored!(BlockQ4_1, Q4_1, f32);
stored!(BlockQ5_0, Q5_0, f32);
stored!(BlockQ5_1, Q5_1, f32);
stored!(BlockQ4K, Q4K, f32);
stored!(BlockQ5K, Q5K, f32);
stored!(BlockQ6K, Q6K, f32);
stored!(BlockMxfp4, Mxfp4, f32);

impl Element {
    /// The nearest value of this type, which is no block format.
    pub fn round(self, value: Complex64) -> Complex64 {
        crate::with_value!(self, T => T::from_complex(value).to_complex())
    }
}

/// Evaluates an expression with a type name bound to the [`Value`] of an [`Element`] known only at run time.
///
/// ```
/// use gemmsmith_geometry::{Element, with_value};
/// assert_eq!(with_value!(Element::Bf16, T => size_of::<T>()), 2);
/// ```
///
/// # Panics
/// If the element is a block format.
#[macro_export]
macro_rules! with_value {
    ($element:expr, $name:ident => $body:expr) => {
        $crate::with_type!($element, $name => $body;
            F32: f32, F64: f64, F16: $crate::f16, Bf16: $crate::bf16, C32: $crate::Complex<f32>, C64: $crate::Complex<f64>,
            I8: i8, I32: i32, E4m3: $crate::E4m3, E5m2: $crate::E5m2)
    };
}

/// The body of [`with_value!`]. It is exported only so that the other macro can expand to it.
#[doc(hidden)]
#[macro_export]
macro_rules! with_type {
    ($element:expr, $name:ident => $body:expr; $($variant:ident: $type:ty),*) => {
        match $element {
            $($crate::Element::$variant => {
                type $name = $type;
                $body
            })*
            #[allow(unreachable_patterns)]
            other => ::core::panic!("{other} is not one of the types that this code handles", other = other),
        }
    };
}
