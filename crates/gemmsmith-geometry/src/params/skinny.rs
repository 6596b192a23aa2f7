//! Parameters of the skinny family.

use super::key::{FLAG, POWERS_TO_256, SLICES, keyed};

keyed! {
    /// Streams the wide operand from global memory to registers, once, against a few columns of the narrow one.
    Skinny {
        /// Whether B is the wide operand. Rows and columns below then mean those of Cᵀ.
        wide_is_b: bool = "SID" in FLAG;
        /// Rows that one work-item computes.
        rows: usize = "ROW" in [1, 2, 4, 8];
        /// Columns that one group, and each of its work-items, computes.
        columns: usize = "COL" in [1, 2, 3, 4, 6, 8, 12, 16, 20, 24, 32];
        /// Work-items side by side along the rows.
        row_lanes: usize = "RLN" in POWERS_TO_256;
        /// Work-items side by side along k, whose sums meet in local memory.
        depth_lanes: usize = "KLN" in POWERS_TO_256;
        /// Runs of four values of k that a work-item has in flight.
        runs: usize = "RUN" in [1, 2, 4, 8];
        /// Whether the narrow operand passes through local memory.
        staged: bool = "STG" in FLAG;
        /// Groups among which k is split.
        slices: usize = "ICE" in SLICES, any true;
        /// Whether the last slice to finish sums them all, which saves a launch.
        fused_reduction: bool = "FUS" in FLAG;
        /// Whether the sizes are compiled into the kernel.
        baked_sizes: bool = "BAK" in FLAG, or 0;
    }
}
