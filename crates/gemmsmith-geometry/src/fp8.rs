//! Floating-point numbers of 8 bits, as the Open Compute Project's OFP8 defines them.

use half::f16;

const SIGN: u8 = 0x80;
/// It is a NaN in both formats.
const NAN: u8 = 0x7f;

/// The bits of the nearest value, with ties going to the even one, in a format whose smallest normal value is
/// `2^least_exponent`. They pass the format's largest if the value does.
fn magnitude_bits(value: f64, fraction_bits: i32, least_exponent: i32) -> i32 {
    let exponent = (((value.abs().to_bits() >> 52) as i32) - 1023).clamp(least_exponent, 64);
    // A carry out of the fraction goes into the exponent, where it belongs.
    let steps = (value.abs() * 2f64.powi(fraction_bits - exponent)).round_ties_even() as i32;
    steps.saturating_add((exponent - least_exponent) << fraction_bits)
}

macro_rules! fp8 {
    ($(#[$doc:meta])* $name:ident: $fraction_bits:literal, $least_exponent:literal, largest $largest:literal, infinity $infinity:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            /// The value with these bits.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// Its bits.
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// Rounds to the nearest value. A finite one that is too large becomes the largest.
            pub fn from_f32(value: f32) -> Self {
                Self::from_f64(value.into())
            }

            pub(crate) fn from_f64(value: f64) -> Self {
                let magnitude = match value {
                    _ if value.is_nan() => NAN,
                    _ if value.is_infinite() => $infinity,
                    _ => magnitude_bits(value, $fraction_bits, $least_exponent).min($largest) as u8,
                };
                Self(magnitude | if value.is_sign_negative() { SIGN } else { 0 })
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.to_f32().fmt(formatter)
            }
        }
    };
}

fp8! {
    /// A value of [`Element::E4m3`](crate::Element::E4m3). It has no Inf, and makes that NaN.
    E4m3: 3, -6, largest 0x7e, infinity NAN
}

fp8! {
    /// A value of [`Element::E5m2`](crate::Element::E5m2).
    E5m2: 2, -14, largest 0x7b, infinity 0x7c
}

impl E4m3 {
    /// Widens exactly.
    pub fn to_f32(self) -> f32 {
        let sign = u16::from(self.0 & SIGN);
        let magnitude = u16::from(self.0 & !SIGN);
        // With its fields in an f16's places it is 2^8 too small, since the biases differ by 8.
        if self.0 & !SIGN == NAN { f32::NAN } else { 256.0 * f16::from_bits(sign << 8 | magnitude << 7).to_f32() }
    }
}

impl E5m2 {
    /// Widens exactly.
    pub fn to_f32(self) -> f32 {
        f16::from_bits(u16::from(self.0) << 8).to_f32()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_are_those_of_the_specification() {
        assert_eq!([0x7e, 0x08, 0x01, 0xb8].map(|bits| E4m3(bits).to_f32()), [448.0, 1.0 / 64.0, 1.0 / 512.0, -1.0]);
        assert_eq!([0x7b, 0x01, 0xfc].map(|bits| E5m2(bits).to_f32()), [57344.0, 1.0 / 65536.0, f32::NEG_INFINITY]);
        assert_eq!([1e30, -465.0, f32::INFINITY].map(|value| E4m3::from_f32(value).0), [0x7e, 0xfe, NAN]);
        assert_eq!([1e30, f32::INFINITY, f32::NAN].map(|value| E5m2::from_f32(value).0), [0x7b, 0x7c, NAN]);
    }

    #[test]
    fn every_value_comes_back_and_every_tie_goes_to_the_even_neighbour() {
        fn check(largest: u8, widen: fn(u8) -> f32, round: fn(f32) -> u8) {
            for bits in (0..largest).flat_map(|bits| [bits, bits | SIGN]) {
                let tie = (widen(bits) + widen(bits + 1)) / 2.0;
                let around = [widen(bits), tie * 0.999, tie, tie * 1.001];
                assert_eq!(around.map(round), [bits, bits, bits + bits % 2, bits + 1]);
            }
        }
        check(0x7e, |bits| E4m3(bits).to_f32(), |value| E4m3::from_f32(value).0);
        check(0x7b, |bits| E5m2(bits).to_f32(), |value| E5m2::from_f32(value).0);
    }
}
