//! Random blocks of weights, in any format.

use gemmsmith_geometry::{BlockScales, Element, f16};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

/// The multipliers that are left when these bits are kept give whole weights that are exact in bf16.
const SMALL_MULTIPLIER_BITS: u8 = 0x03;
/// The signs of the two weights in a byte of `mxfp4`.
const SIGN_BITS: u8 = 0x88;
/// The exponent with which the least weight of `mxfp4` is 1.
const UNIT_EXPONENT: i32 = 128;

/// How large a block's weights are to be.
#[derive(Clone, Copy)]
pub(crate) enum BlockSize {
    /// Small multiples of this power of two, which are exact in bf16.
    MultiplesOf(f64),
    /// At most this large. It may be Inf or NaN, if the format can hold those.
    AtMost(f64),
}

fn scales_of(element: Element) -> BlockScales {
    element.block_scales().expect("it is a block format")
}

/// Fills one block.
pub(crate) fn draw_block(block: &mut [u8], element: Element, size: BlockSize, random: &mut ChaCha8Rng) {
    random.fill(block);
    if let (BlockSize::MultiplesOf(_), BlockScales::Grouped { multipliers, .. }) = (size, scales_of(element)) {
        block[multipliers].iter_mut().for_each(|byte| *byte &= SMALL_MULTIPLIER_BITS);
    }
    // The second factor, which is an offset or a minimum, moves the weights across some of their range.
    let ratio = f64::from(random.random_range(-7..=7));
    let scale = match size {
        BlockSize::MultiplesOf(unit) => unit,
        BlockSize::AtMost(bound) => {
            set_scale(block, element, 1.0, ratio);
            let mut weights = Vec::new();
            element.dequantize(block, &mut weights);
            bound / weights.into_iter().map(f64::abs).fold(1.0, f64::max)
        }
    };
    set_scale(block, element, scale, ratio);
}

/// Sets the first factor to about `scale`, and any second one to `ratio` times that.
fn set_scale(block: &mut [u8], element: Element, scale: f64, ratio: f64) {
    match scales_of(element) {
        BlockScales::Plain { factors } | BlockScales::Grouped { factors, .. } => {
            for (bytes, value) in block[factors].chunks_exact_mut(2).zip([scale, ratio * scale]) {
                bytes.copy_from_slice(&f16::from_f64(value).to_ne_bytes());
            }
        }
        // Like the other formats' weights, these stay within the range of f16.
        BlockScales::Exponent => match f16::from_f64(scale.abs()).to_f64() {
            0.0 => block.fill(0),
            rounded if rounded.is_finite() => block[0] = (UNIT_EXPONENT + rounded.log2().floor() as i32) as u8,
            _ => block[0] = UNIT_EXPONENT as u8,
        },
    }
}

/// The same blocks, with their weights negated.
pub(crate) fn negated(blocks: &[u8], element: Element) -> Vec<u8> {
    let mut blocks = blocks.to_vec();
    for block in blocks.chunks_exact_mut(element.bytes()) {
        match scales_of(element) {
            BlockScales::Plain { factors } | BlockScales::Grouped { factors, .. } => {
                for bytes in block[factors].chunks_exact_mut(2) {
                    let factor = -f16::from_ne_bytes([bytes[0], bytes[1]]);
                    bytes.copy_from_slice(&factor.to_ne_bytes());
                }
            }
            BlockScales::Exponent => block[1..].iter_mut().for_each(|byte| *byte ^= SIGN_BITS),
        }
    }
    blocks
}
