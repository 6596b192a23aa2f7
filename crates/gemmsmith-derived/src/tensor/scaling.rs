//! How groups divide an operand in order to find a scale for each row. For two f16 parts, a kernel does that before the
//! operand is packed. For scaled TF32, the kernel that packs does it too.

use super::Format;
use crate::{COUNTER_BYTES, Grid, Product, workspace::bytes};

/// The groups that keep a compute unit's loads in flight.
const GROUPS_PER_UNIT: usize = 8;
/// Shorter stretches of k are not worth a group of their own.
const SHORTEST_SPAN: usize = 512;
/// In one pass, the groups of a bundle wait for each other. They must be few beside those that run at once.
const MOST_WAITING_SPANS: usize = 32;
/// The bundles of one operand that can have a counter.
const COUNTED_BUNDLES: usize = COUNTER_BYTES / size_of::<u32>() / 2;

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
    /// The rows in a bundle of scaled TF32.
    pub const ONE_PASS_ROWS: usize = 32;
    /// The steps of those rows that a group holds in its registers.
    pub const STRETCH_STEPS: usize = 8;

    /// The rows in a bundle of two f16 parts. They are such that a warp reads neighbours in memory.
    pub fn bundle_rows(is_along_k: bool) -> usize {
        if is_along_k { 8 } else { 32 }
    }

    pub(crate) fn new(side: usize, format: Format, product: &Product, grid: &Grid, compute_units: usize) -> Self {
        let input = product.inputs[side];
        let is_one_pass = format == Format::ScaledTf32;
        let rows = if is_one_pass { Self::ONE_PASS_ROWS } else { Self::bundle_rows(input.along_k) };
        let bundles = (grid.tiles[side] * grid.block[side]).div_ceil(rows);
        if is_one_pass {
            let has_counters = bundles.saturating_mul(input.matrices) <= COUNTED_BUNDLES;
            let most_spans = if has_counters { MOST_WAITING_SPANS.min(compute_units / 2).max(1) } else { 1 };
            let stretches = grid.steps.div_ceil(Self::STRETCH_STEPS).max(1);
            return Self { rows, bundles, spans: stretches.div_ceil(stretches.div_ceil(most_spans)) };
        }
        let wanted = GROUPS_PER_UNIT * compute_units / (bundles * input.matrices).max(1);
        Self { rows, bundles, spans: wanted.min(product.k / SHORTEST_SPAN).max(1) }
    }

    /// The scale of each row, its loss, and its largest and least magnitude in each span.
    pub(super) fn workspace_bytes(&self, matrices: usize) -> usize {
        bytes([matrices, self.bundles, self.rows, 2 + 2 * self.spans, size_of::<f32>()])
    }
}
