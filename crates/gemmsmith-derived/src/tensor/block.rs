//! The room that an operand takes in a stage.

use gemmsmith_geometry::params::tensor::{Feed, Tensor};

use super::{Format, LINE, PAGE};
use crate::{Product, draft::Tiling};

/// One operand's share of a stage, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Block {
    /// Its elements as they are stored.
    pub raw: usize,
    /// Its elements in the instruction's format.
    pub planes: usize,
}

impl Block {
    /// The block of input 0 or 1. `converts` says whether the producer converts the narrow operand in the stage.
    pub(super) fn new(
        side: usize,
        product: &Product,
        params: &Tensor,
        format: Format,
        tiling: Tiling,
        converts: bool,
    ) -> Self {
        let input = product.inputs[side];
        let is_packed = params.feeds()[side] == Feed::Packed;

        // An operand that lies along its rows comes in squares of `depth` lines.
        let lines = if input.along_k { tiling.tile[side] } else { tiling.tile[side].next_multiple_of(tiling.depth) };
        let line_bytes =
            if input.element.is_blocked() { weights_pitch(input.chunks_of_step(tiling.depth)) } else { LINE };

        let has_planes = is_packed || (side == 1 && converts);
        let plane_rows = if side == 0 { tiling.tile[0] } else { params.columns };
        // Three bf16 parts take half as much room again as the f32.
        let row_bytes = if format == Format::Split { LINE * 3 / 2 } else { LINE };
        Self {
            raw: if is_packed { 0 } else { lines * line_bytes },
            planes: if has_planes { plane_rows * row_bytes } else { 0 },
        }
    }

    /// Both parts, each on a page of its own.
    pub fn bytes(&self) -> usize {
        self.raw + self.planes.next_multiple_of(PAGE)
    }
}

/// The bytes from one row of weights to the next in a stage: the chunks of 16 bytes that a step may touch, and one that
/// says where it starts in them. An odd number of chunks spreads the rows over the banks.
fn weights_pitch(chunks: usize) -> usize {
    16 * ((chunks + 1) | 1)
}
