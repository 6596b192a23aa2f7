//! Blocks of weights, byte for byte as GGUF stores them. Their `dequantize` is the reference for the kernels.

use std::{array::from_fn, ops::Range};

use bytemuck::{Pod, Zeroable};
use half::f16;

use crate::Element;

/// Where a block has its scales, in bytes from its start. Any bits may lie elsewhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BlockScales {
    /// They are f16 values that serve the whole block.
    Plain {
        /// The scale, and any offset.
        factors: Range<usize>,
    },
    /// Each group of weights multiplies the block's f16 values by small integers of its own.
    Grouped {
        /// The f16 values.
        factors: Range<usize>,
        /// The integers.
        multipliers: Range<usize>,
    },
    /// The first byte is a biased exponent, and each weight's nibble has its sign in its top bit.
    Exponent,
}

/// The low four bits of a weight, in bytes that each hold those of two weights that lie `apart` from each other.
fn nibble(quants: &[u8], apart: usize, index: usize) -> u8 {
    let byte = quants[index / (2 * apart) * apart + index % apart];
    if index % (2 * apart) < apart { byte & 15 } else { byte >> 4 }
}

/// The five bits of a weight of `q5_0` or `q5_1`.
fn five_bits(quants: &[u8; 16], high_bits: [u8; 4], index: usize) -> u8 {
    nibble(quants, 16, index) | (high_bits[index / 8] >> (index % 8) & 1) << 4
}

/// 32 weights of [`Element::Q4_0`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockQ4_0 {
    /// What each weight is a multiple of.
    pub scale: f16,
    /// Those multiples, plus 8. Byte `i` has that of weight `i` in its low half, and that of `i + 16` in its high half.
    pub quants: [u8; 16],
}

impl BlockQ4_0 {
    /// The weights, which are exact in f32.
    pub fn dequantize(&self) -> [f32; 32] {
        from_fn(|index| self.scale.to_f32() * (f32::from(nibble(&self.quants, 16, index)) - 8.0))
    }
}

/// 32 weights of [`Element::Q4_1`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockQ4_1 {
    /// The distance between the values that a weight can have.
    pub scale: f16,
    /// The first of those values.
    pub offset: f16,
    /// Which of them each weight has, in the order of [`BlockQ4_0::quants`].
    pub quants: [u8; 16],
}

impl BlockQ4_1 {
    /// The weights, each rounded once.
    pub fn dequantize(&self) -> [f32; 32] {
        from_fn(|index| self.scale.to_f32() * f32::from(nibble(&self.quants, 16, index)) + self.offset.to_f32())
    }
}

/// 32 weights of [`Element::Q5_0`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockQ5_0 {
    /// What each weight is a multiple of.
    pub scale: f16,
    /// The fifth bit of each of those multiples plus 16, from the lowest bit of the first byte on.
    pub high_bits: [u8; 4],
    /// Their other bits, in the order of [`BlockQ4_0::quants`].
    pub quants: [u8; 16],
}

impl BlockQ5_0 {
    /// The weights, which are exact in f32.
    pub fn dequantize(&self) -> [f32; 32] {
        from_fn(|index| self.scale.to_f32() * (f32::from(five_bits(&self.quants, self.high_bits, index)) - 16.0))
    }
}

/// 32 weights of [`Element::Q5_1`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockQ5_1 {
    /// The distance between the values that a weight can have.
    pub scale: f16,
    /// The first of those values.
    pub offset: f16,
    /// The fifth bit of the number of each weight's value, as in [`BlockQ5_0::high_bits`].
    pub high_bits: [u8; 4],
    /// Its other bits, in the order of [`BlockQ4_0::quants`].
    pub quants: [u8; 16],
}

impl BlockQ5_1 {
    /// The weights, each rounded once.
    pub fn dequantize(&self) -> [f32; 32] {
        let level = |index| f32::from(five_bits(&self.quants, self.high_bits, index));
        from_fn(|index| self.scale.to_f32() * level(index) + self.offset.to_f32())
    }
}

/// 32 weights of [`Element::Q8_0`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockQ8_0 {
    /// What each weight is a multiple of.
    pub scale: f16,
    /// Those multiples.
    pub quants: [i8; 32],
}

impl BlockQ8_0 {
    /// The weights, which are exact in f32.
    pub fn dequantize(&self) -> [f32; 32] {
        self.quants.map(|multiple| self.scale.to_f32() * f32::from(multiple))
    }
}

/// The scales and the minimums of the eight groups of 32 weights in a [`BlockQ4K`] or a [`BlockQ5K`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct GroupScales {
    /// What each group's scale is a multiple of.
    pub scale: f16,
    /// What each group's minimum is a multiple of. The minimum is subtracted from its weights.
    pub minimum: f16,
    /// Those multiples, of six bits. The first eight bytes have the first four groups' scales and then their minimums. Their
    /// top two bits belong to the other four groups, whose low four bits are the nibbles of the last four bytes.
    pub multipliers: [u8; 12],
}

impl GroupScales {
    /// The value of a weight that has this level.
    fn weight(&self, index: usize, level: u8) -> f32 {
        let group = index / 32;
        // Field 0 is the scale's, and field 1 the minimum's.
        let multiplier = |field: usize| {
            let own = self.multipliers[4 * field + group % 4];
            let shared = self.multipliers[8 + group % 4];
            f32::from(if group < 4 { own & 63 } else { own >> 6 << 4 | shared >> (4 * field) & 15 })
        };
        self.scale.to_f32() * multiplier(0) * f32::from(level) - self.minimum.to_f32() * multiplier(1)
    }
}

/// 256 weights of [`Element::Q4K`].
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockQ4K {
    /// Those of its groups.
    pub scales: GroupScales,
    /// What each weight multiplies its group's scale by. Every 32 bytes have one group in their low halves, and the next in
    /// their high halves.
    pub quants: [u8; 128],
}

impl BlockQ4K {
    /// The weights, each rounded once.
    pub fn dequantize(&self) -> [f32; 256] {
        from_fn(|index| self.scales.weight(index, nibble(&self.quants, 32, index)))
    }
}

/// 256 weights of [`Element::Q5K`].
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockQ5K {
    /// Those of its groups.
    pub scales: GroupScales,
    /// The fifth bit of what each weight multiplies its group's scale by. Bit `g` of every byte belongs to group `g`.
    pub high_bits: [u8; 32],
    /// The other bits, in the order of [`BlockQ4K::quants`].
    pub quants: [u8; 128],
}

impl BlockQ5K {
    /// The weights, each rounded once.
    pub fn dequantize(&self) -> [f32; 256] {
        let high_bit = |index: usize| self.high_bits[index % 32] >> (index / 32) & 1;
        from_fn(|index| self.scales.weight(index, nibble(&self.quants, 32, index) | high_bit(index) << 4))
    }
}

/// 256 weights of [`Element::Q6K`]. Each is a level from −32 to 31, times the scale of its group of 16.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockQ6K {
    /// The low four bits of each level plus 32. Every 64 bytes have 64 weights in their low halves, and the next 64 in their
    /// high halves.
    pub quants: [u8; 128],
    /// The other two bits. Every 32 bytes have those of four runs of 32 weights, from their lowest bits on.
    pub high_bits: [u8; 64],
    /// Each group's scale, as a multiple of the block's.
    pub multipliers: [i8; 16],
    /// The block's scale.
    pub scale: f16,
}

impl BlockQ6K {
    /// The weights, which are exact in f32.
    pub fn dequantize(&self) -> [f32; 256] {
        from_fn(|index| {
            let high_bits = self.high_bits[index / 128 * 32 + index % 32] >> (index % 128 / 32 * 2) & 3;
            let level = f32::from(nibble(&self.quants, 64, index) | high_bits << 4) - 32.0;
            self.scale.to_f32() * f32::from(self.multipliers[index / 16]) * level
        })
    }
}

/// 32 weights of [`Element::Mxfp4`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockMxfp4 {
    /// The scale is 2 to the power of this less 127. As in ggml, 255 is no NaN.
    pub exponent: u8,
    /// What each weight multiplies the scale by, as OCP's E2M1, in the order of [`BlockQ4_0::quants`].
    pub quants: [u8; 16],
}

impl BlockMxfp4 {
    /// The weights, which are exact in f32 unless they overflow.
    pub fn dequantize(&self) -> [f32; 32] {
        const MAGNITUDES: [f64; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];
        let scale = 2f64.powi(i32::from(self.exponent) - 127);
        from_fn(|index| {
            let bits = usize::from(nibble(&self.quants, 16, index));
            let sign = if bits < 8 { 1.0 } else { -1.0 };
            (sign * scale * MAGNITUDES[bits % 8]) as f32
        })
    }
}

impl Element {
    /// Appends the weights of one block of this format.
    ///
    /// # Panics
    /// If it is no block format, or the bytes are not one block.
    pub fn dequantize(self, block: &[u8], weights: &mut Vec<f64>) {
        crate::with_type!(self, T => {
            weights.extend(bytemuck::pod_read_unaligned::<T>(block).dequantize().map(f64::from));
        }; Q4_0: BlockQ4_0, Q4_1: BlockQ4_1, Q5_0: BlockQ5_0, Q5_1: BlockQ5_1, Q8_0: BlockQ8_0,
           Q4K: BlockQ4K, Q5K: BlockQ5K, Q6K: BlockQ6K, Mxfp4: BlockMxfp4);
    }
}
