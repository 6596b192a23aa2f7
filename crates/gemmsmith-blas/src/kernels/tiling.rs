//! How the kernels divide their work on a device.

use gemmsmith::{Element, geometry::DeviceProfile};

/// Room for the driver to align each local array.
const ALIGNMENT_BYTES: usize = 512;
/// The rows that a work-item sums at once.
const ROWS: usize = 4;
/// Larger blocks would move more of the work out of the products, which are faster.
const LARGEST_BLOCK: usize = 64;

/// The blocks of a batch of small triangles are at least this large, which keeps their programs few.
const SMALLEST_BLOCK: usize = 8;
/// On a GPU, only as many work-items substitute as a strip has columns. The others of a small group only load.
const SMALL_GROUP: usize = 32;

/// On a GPU, products smaller than this many blocks cost more to launch than to compute.
const PANEL_BLOCKS: usize = 4;

/// A group holds one block of A in local memory, and applies it to strips of B.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

    /// The tiling for a batch of triangles of an order, with this many sides. Small ones get small groups, of which many
    /// fit a compute unit. The order of their sums stays the same.
    pub fn for_batch(self, order: usize, sides: usize) -> Self {
        if order > self.block {
            return self;
        }
        let block = order.next_power_of_two().max(SMALLEST_BLOCK).min(self.block);
        let small = Self { block, panel: block, group: self.group.min(SMALL_GROUP.max(block)), ..self };
        // A CPU's lanes are in one vector, and cost their time whether or not they have a side.
        let lanes = sides.next_power_of_two().min(self.lanes);
        if self.group == 1 { Self { strip: lanes, lanes, ..small } } else { small }
    }

    /// All of those for a GPU.
    pub fn for_all_batches(self) -> impl Iterator<Item = Self> {
        (SMALLEST_BLOCK.ilog2()..=self.block.ilog2()).map(move |power| self.for_batch(1 << power, 1))
    }

    /// The groups that share the strips of one block, in each matrix of a batch.
    pub fn sharers(&self, columns: usize, batch: usize) -> usize {
        columns.div_ceil(self.strip).min(self.most_sharers.div_ceil(batch))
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
