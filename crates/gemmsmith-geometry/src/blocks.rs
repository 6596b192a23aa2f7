//! Blocks of weights, byte for byte as GGUF stores them.

use half::f16;

use crate::Element;

/// 32 weights of [`Element::Q4_0`].
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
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
        let multiple = |index: usize| f32::from(self.quants[index % 16] >> (index / 16 * 4) & 15) - 8.0;
        std::array::from_fn(|index| self.scale.to_f32() * multiple(index))
    }
}

/// 32 weights of [`Element::Q8_0`].
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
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

impl Element {
    /// Appends the weights of one block of this format.
    ///
    /// # Panics
    /// If it is no block format, or the bytes are not one block.
    pub fn dequantize(self, block: &[u8], weights: &mut Vec<f64>) {
        crate::with_type!(self, T => {
            weights.extend(bytemuck::pod_read_unaligned::<T>(block).dequantize().map(f64::from));
        }; Q4_0: BlockQ4_0, Q8_0: BlockQ8_0);
    }
}
