//! The kinds of values that a product is tested and timed on.

use std::{fmt, str::FromStr};

use gemmsmith_geometry::{Element, Operand};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::blocks::BlockSize;

/// The kinds with odd values among even ones have one in this many.
const RARITY: u32 = 1000;

/// The kind of values in a [`Case`](crate::Case). What a kind does not mention is uniform in (−1, 1). Values
/// of i8 are uniform in their whole range, unless they are zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Data {
    /// Small integers, whose product must come out exactly.
    Integers,
    /// Uniform in (−1, 1), whose product must meet the error bounds. Its name is `even`.
    Random,
    /// A is exp(−100·u), with u uniform in (0, 1), like the output of a softmax or a Gaussian kernel.
    Softmax,
    /// One value in 1,000 of A and B is subnormal.
    Subnormal,
    /// All of A is subnormal, and B is large enough for the sums not to be.
    AllSubnormal,
    /// A is close to underflow, and B is huge: about 2⁻¹²⁰ and 2¹⁰⁰ in f32.
    TinyHuge,
    /// A is up to half of the largest value, and B is just small enough for no sum to overflow.
    NearOverflow,
    /// One value in 1,000 of A is infinite.
    Inf,
    /// One value in 1,000 of A is NaN.
    Nan,
    /// A and B are zero.
    Zeros,
}

impl Data {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::Integers,
        Self::Random,
        Self::Softmax,
        Self::Subnormal,
        Self::AllSubnormal,
        Self::TinyHuge,
        Self::NearOverflow,
        Self::Inf,
        Self::Nan,
        Self::Zeros,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Integers => "integers",
            Self::Random => "even",
            Self::Softmax => "softmax",
            Self::Subnormal => "subnormal",
            Self::AllSubnormal => "all-subnormal",
            Self::TinyHuge => "tiny-huge",
            Self::NearOverflow => "near-overflow",
            Self::Inf => "inf",
            Self::Nan => "nan",
            Self::Zeros => "zeros",
        }
    }

    /// Draws a value for an operand whose sums have `k` terms. The first value is always one of the rare ones, so that
    /// small matrices have them too.
    pub fn draw(self, operand: Operand, element: Element, k: usize, is_first: bool, random: &mut ChaCha8Rng) -> f64 {
        if element == Element::I8 && self != Self::Zeros {
            // -128 has no negative, and is the poison.
            return random.random_range(-127..=127).into();
        }
        if self == Self::Integers || element == Element::I32 {
            // No zeros, so that leaving out any one product changes the sum.
            return [-3.0, -2.0, -1.0, 1.0, 2.0, 3.0][random.random_range(0..6)];
        }
        let even = random.random_range(-1.0..1.0f64);
        let smallest = element.smallest_normal();
        let mut is_rare = || is_first || random.random_ratio(1, RARITY);
        match (self, operand) {
            (_, Operand::C) => even,
            (Self::Softmax, Operand::A) => (-100.0 * even.abs()).exp(),
            (Self::Subnormal, _) if is_rare() => even * smallest,
            (Self::AllSubnormal, Operand::A) => even * smallest,
            (Self::AllSubnormal, Operand::B) => even / element.epsilon(),
            (Self::TinyHuge, Operand::A) => even * smallest * 64.0,
            (Self::TinyHuge, Operand::B) => even * smallest.powf(-0.79),
            // The largest value of every type is just under 4 over its smallest normal one.
            (Self::NearOverflow, Operand::A) => even * 2.0 / smallest,
            (Self::NearOverflow, Operand::B) => even / k as f64,
            (Self::Inf, Operand::A) if is_rare() => f64::INFINITY.copysign(even),
            (Self::Nan, Operand::A) if is_rare() => f64::NAN,
            (Self::Zeros, _) => 0.0,
            _ => even,
        }
    }

    /// Draws the size of a block's weights, which are then at most as large as f16 values of this kind.
    pub(crate) fn draw_block_size(
        self,
        operand: Operand,
        k: usize,
        is_first: bool,
        random: &mut ChaCha8Rng,
    ) -> BlockSize {
        if self == Self::Integers {
            return BlockSize::MultiplesOf([-2.0, -1.0, 1.0, 2.0][random.random_range(0..4)]);
        }
        BlockSize::AtMost(self.draw(operand, Element::F16, k, is_first, random))
    }
}

impl fmt::Display for Data {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Data {
    type Err = gemmsmith_geometry::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        gemmsmith_geometry::choose("a kind of data", text, Self::ALL, Self::name)
    }
}
