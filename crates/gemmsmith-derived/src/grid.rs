use gemmsmith_geometry::Triangle;

use crate::{
    COUNTER_BYTES, NotDerivable, Product,
    workspace::{Needs, bytes},
};

/// How the groups of the main kernel divide a [`Product`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grid {
    /// The rows and columns of C that a group has room for.
    pub tile: [usize; 2],
    /// Those that it takes: the same, except on a CPU, where blocks shrink to balance the cores. Groups in a cluster
    /// take a block together.
    pub block: [usize; 2],
    /// Tiles down and across one C.
    pub tiles: [usize; 2],
    /// Tiles in the whole batch, without those that lie outside a triangle.
    pub tile_count: usize,
    /// C is covered in bands this many tiles wide, so that the tiles in flight share operands.
    pub band: usize,
    /// The values of k in one step.
    pub depth: usize,
    /// Steps in all of k; at least 1.
    pub steps: usize,
    /// The most groups that share a tile.
    pub slices: usize,
    /// The slices of tiles whose steps the groups divide evenly. Only the tensor family [relays](crate::tensor::Schedule) any.
    pub relayed_units: usize,
    /// Groups that are launched.
    pub groups: usize,
    /// Work-items in each.
    pub group_size: usize,
}

/// How the partial sums of a split k become C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// k is not split.
    None,
    /// A second kernel adds them in order.
    Separate,
    /// The last group to finish a tile adds them in order.
    Fused,
    /// A first kernel scales C, and each group adds to it atomically. The result depends on timing.
    Atomic,
}

/// The kernels' `locate` counts in the same way.
fn tiles_of_one_matrix(product: &Product, [height, width]: [usize; 2]) -> usize {
    let [m, n] = product.shape();
    let down = m.div_ceil(height);
    let first_columns = (0..n).step_by(width);
    match product.triangle() {
        None => down * n.div_ceil(width),
        Some(Triangle::Lower) => first_columns.map(|first| down - first / height).sum(),
        Some(Triangle::Upper) => first_columns.map(|first| (first + width).min(n).div_ceil(height)).sum(),
    }
}

impl Grid {
    /// One group for each slice of each tile, covered column by column.
    pub(crate) fn new(product: &Product, tile: [usize; 2], depth: usize, slices: usize, group_size: usize) -> Self {
        let [m, n] = product.shape();
        let tiles = [m.div_ceil(tile[0]), n.div_ceil(tile[1])];
        let tile_count = tiles_of_one_matrix(product, tile) * product.batch;
        let steps = product.k.div_ceil(depth).max(1);
        let slices = slices.min(steps);
        Self {
            tile,
            block: tile,
            tiles,
            tile_count,
            band: 1,
            depth,
            steps,
            slices,
            relayed_units: 0,
            groups: tile_count * slices,
            group_size,
        }
    }

    pub(crate) fn with_band(self, band: usize) -> Self {
        Self { band: band.min(self.tiles[1]).max(1), ..self }
    }

    /// The ordered reduction of this grid, and the workspace for it.
    pub(crate) fn ordered_reduction(&self, product: &Product, fused: bool) -> Result<(Reduction, Needs), NotDerivable> {
        // A fused kernel asks at run time whether k is split, so that one program serves both cases.
        let unsplit = if fused { Reduction::Fused } else { Reduction::None };
        if self.slices == 1 {
            return Ok((unsplit, Needs::default()));
        }
        if fused {
            NotDerivable::unless_within("arrival counters (set FUS0)", self.tile_count, COUNTER_BYTES / 4)?;
        }
        let partials = bytes([self.groups, self.tile[0], self.tile[1], product.sum_bytes()]);
        Ok((
            if fused { Reduction::Fused } else { Reduction::Separate },
            Needs { counters: fused, partials, ..Needs::default() },
        ))
    }
}
