//! The kernel that finds a scale for each row of an operand, before it is packed as f16.

use crate::{Grid, Product, workspace::bytes};

/// The groups that keep a compute unit's loads in flight.
const GROUPS_PER_UNIT: usize = 8;
/// Shorter stretches of k are not worth a group of their own.
const SHORTEST_SPAN: usize = 512;

/// A group measures a bundle of rows, over one span of k.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scaling {
    /// Rows in a bundle.
    pub rows: usize,
    /// Bundles in one matrix. They cover its tiles, edges included.
    pub bundles: usize,
    /// The spans that k is cut into.
    pub spans: usize,
}

impl Scaling {
    /// The rows in a bundle of an operand. They are such that a warp reads neighbours in memory.
    pub fn bundle_rows(is_along_k: bool) -> usize {
        if is_along_k { 8 } else { 32 }
    }

    pub(crate) fn new(side: usize, product: &Product, grid: &Grid, compute_units: usize) -> Self {
        let input = product.inputs[side];
        let rows = Self::bundle_rows(input.along_k);
        let bundles = (grid.tiles[side] * grid.block[side]).div_ceil(rows);
        let wanted = GROUPS_PER_UNIT * compute_units / (bundles * input.matrices).max(1);
        Self { rows, bundles, spans: wanted.min(product.k / SHORTEST_SPAN).max(1) }
    }

    /// The scale of each row, its loss, and its largest and least magnitude in each span.
    pub(super) fn workspace_bytes(&self, matrices: usize) -> usize {
        bytes([matrices, self.bundles, self.rows, 2 + 2 * self.spans, size_of::<f32>()])
    }
}
