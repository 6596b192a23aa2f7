//! How the kernels divide their work on a device.

use gemmsmith::{Element, geometry::DeviceProfile};

/// Room for the driver to align each local array.
const ALIGNMENT_BYTES: usize = 512;
/// The rows that a work-item sums at once.
const ROWS: usize = 4;
/// Larger blocks would move more of the work out of the products, which are faster.
const LARGEST_BLOCK: usize = 64;

/// On a GPU, products smaller than this many blocks cost more to launch than to compute.
const PANEL_BLOCKS: usize = 4;

/// A group holds one block of A in local memory, and applies it to strips of B.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiling {
    /// The rows of a block.
    pub block: usize,
    /// The rows of a triangle that one launch takes, block by block.
    pub panel: usize,
    /// The work-items of a group.
    pub group: usize,
    /// The columns of a strip, and those that one work-item takes.
    strip: usize,
    lanes: usize,
    /// Enough groups to fill the device.
    most_sharers: usize,
}

impl Tiling {
    pub fn new(profile: &DeviceProfile, element: Element) -> Self {
        let sum_bytes = element.accumulator().bytes();
        let units = profile.cores();
        let (group, strip, lanes, most_sharers) = if profile.wants_cpu_kernels() {
            // Two vectors for each row give enough independent sums to hide their latency.
            let lanes = (2 * profile.vector_bytes / sum_bytes).clamp(2, 32);
            (1, lanes, lanes, 2 * units)
        } else {
            let group = 1 << profile.largest_group.clamp(1, 256).ilog2();
            (group, group.min(16), 1, 8 * units)
        };
        let local_bytes =
            |block: usize| (block * (block + ROWS) + 2 * block * (strip + 1)) * sum_bytes + ALIGNMENT_BYTES;
        let mut blocks = std::iter::successors(Some(LARGEST_BLOCK), |block| (*block > ROWS).then_some(block / 2));
        let block = blocks.find(|&block| local_bytes(block) <= profile.local_bytes).unwrap_or(ROWS);
        let panel = if profile.wants_cpu_kernels() { block } else { PANEL_BLOCKS * block };
        Self { block, panel, group, strip, lanes, most_sharers }
    }

    /// The groups that share the strips of one block.
    pub fn sharers(&self, columns: usize) -> usize {
        columns.div_ceil(self.strip).min(self.most_sharers)
    }

    pub fn constants(&self) -> [(&'static str, usize); 6] {
        [
            ("BLOCK", self.block),
            ("PANEL", self.panel),
            ("GROUP", self.group),
            ("STRIP", self.strip),
            ("LANES", self.lanes),
            ("ROWS", ROWS),
        ]
    }
}
