//! Parameters of the stream family.

use super::key::{FLAG, SLICES, keyed};

keyed! {
    /// NVIDIA's matrix units, for weights by a few tokens: a group reads long runs of a few rows, and its warps split k.
    Stream {
        /// Whether B is the wide operand. Rows and columns below then mean those of Cᵀ.
        wide_is_b: bool = "SID" in FLAG;
        /// Atoms of 16 rows that one warp computes.
        row_atoms: usize = "ROW" in [1, 2, 3, 4];
        /// Columns that one group, and each of its warps, computes.
        columns: usize = "COL" in [1, 2, 4, 8, 16, 24, 32, 48, 64];
        /// Warps side by side along the rows.
        row_warps: usize = "RSG" in [1, 2, 3, 4, 5, 6, 7, 8];
        /// Warps side by side along k, whose sums meet in local memory.
        depth_warps: usize = "KSG" in [1, 2, 4, 8, 16];
        /// Values of k in a step.
        depth: usize = "UNR" in [64, 128, 256, 512, 1024, 2048, 4096];
        /// Stages in the ring.
        stages: usize = "STG" in [2, 3, 4, 5, 6, 8];
        /// Groups among which k is split.
        slices: usize = "ICE" in SLICES, any true;
        /// Whether the sizes are compiled into the kernel.
        baked_sizes: bool = "BAK" in FLAG, or 0;
        /// Whether the scales of weights in blocks are applied to the sum of each group, and not to each weight.
        scales_sums: bool = "SSM" in FLAG, or 0;
    }
}
