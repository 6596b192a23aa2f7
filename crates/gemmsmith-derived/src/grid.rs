use gemmsmith_geometry::Triangle;

use crate::{
    COUNTER_BYTES, NotDerivable, Product,
    draft::{Division, Tiling},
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
    /// The groups of a tile add them in order, once the last has finished.
    Fused,
    /// A first kernel scales C, and each group adds to it atomically. The result depends on timing.
    Atomic,
}

/// The sum of `(first + i·step) / divisor` over `i` in `0..count`, each rounded down. Like Euclid's algorithm, it takes a
/// few rounds however many terms there are.
fn sum_of_quotients(count: usize, first: usize, step: usize, divisor: usize) -> usize {
    let whole = count * (first / divisor) + count * count.saturating_sub(1) / 2 * (step / divisor);
    let step = step % divisor;
    let end = first % divisor + count * step;
    // What is left counts the lattice points under a line, which may as well be counted along the other axis.
    if end < divisor { whole } else { whole + sum_of_quotients(end / divisor, end % divisor, divisor, step) }
}

/// The kernels' `locate` counts in the same way, column by column.
#[inline]
fn tiles_of_one_matrix(triangle: Option<Triangle>, [height, width]: [usize; 2], [down, across]: [usize; 2]) -> usize {
    match triangle {
        None => down * across,
        Some(Triangle::Lower) => down * across - sum_of_quotients(across, 0, width, height),
        // The last column is cut off by the edge, and has all the tiles.
        Some(Triangle::Upper) => down + sum_of_quotients(across.saturating_sub(1), width + height - 1, width, height),
    }
}

impl Grid {
    /// The tiles along one side, counting each group of a cluster apart.
    pub fn group_tiles(&self, side: usize) -> usize {
        self.tiles[side] * (self.block[side] / self.tile[side])
    }

    /// One group for each slice of each tile, covered column by column.
    #[inline]
    pub(crate) fn new(product: &Product, Tiling { tile, depth, group_size }: Tiling, slices: usize) -> Self {
        let [m, n] = product.shape();
        let tiles = [m.div_ceil(tile[0]), n.div_ceil(tile[1])];
        let tile_count = tiles_of_one_matrix(product.triangle(), tile, tiles) * product.batch;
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

    /// The division of a product by a kernel that needs workspace only for its partial sums.
    #[inline]
    pub(crate) fn into_division(self, product: &Product, fused: bool) -> Result<Division, NotDerivable> {
        let (reduction, needs) = self.ordered_reduction(product, fused)?;
        Ok(Division { grid: self, reduction, workspace: needs.aligned(product), wide_indices: false })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triangle_has_the_tiles_that_hold_any_of_its_elements() {
        for side in [0usize, 1, 7, 40, 128, 333] {
            for tile @ [height, width] in [[1, 1], [16, 16], [128, 40], [24, 64], [7, 3], [192, 160]] {
                let tiles = tile.map(|length| side.div_ceil(length));
                for triangle in [Triangle::Lower, Triangle::Upper] {
                    let elements = (0..side * side).map(|at| (at % side, at / side));
                    let inside = elements.filter(|&(row, column)| triangle.contains(row, column));
                    let met: std::collections::HashSet<_> =
                        inside.map(|(row, column)| (row / height, column / width)).collect();
                    assert_eq!(
                        tiles_of_one_matrix(Some(triangle), tile, tiles),
                        met.len(),
                        "{side} {tile:?} {triangle}"
                    );
                }
            }
        }
    }
}
