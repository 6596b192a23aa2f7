//! Parameters of the cpu family.

use super::key::{FLAG, SLICES, keyed};

keyed! {
    /// Work-groups of one item, each multiplying a cache-sized block with vector registers.
    Cpu {
        /// Whether vectors run along B. Rows and columns below then mean those of Cᵀ.
        wide_is_b: bool = "SID" in FLAG;
        /// Whether the wide operand is read where it lies, which suits very few columns, or packed into panels.
        streaming: bool = "STR" in FLAG;
        /// Elements in a vector.
        vector_width: usize = "VEW" in [2, 4, 8, 16];
        /// Vectors in the height of the register tile; when streaming, the lines read at once.
        vectors: usize = "VEC" in [1, 2, 3, 4, 6, 8];
        /// Columns of the register tile.
        columns: usize = "COL" in [1, 2, 3, 4, 5, 6, 8, 10, 12, 14];
        /// The most rows in a group's block.
        block_rows: usize = "BLM" in [16, 32, 64, 96, 128, 192, 256, 384, 512, 1024, 2048];
        /// The most columns in a group's block.
        block_columns: usize = "BLN" in [16, 48, 96, 192, 384, 768, 1536, 3072];
        /// Depth in k of a block.
        depth: usize = "UNR" in [16, 32, 64, 128, 192, 256, 384, 512, 1024, 2048];
        /// Whether the register tile's columns of the narrow operand are copied together first.
        staged: bool = "STG" in FLAG;
        /// Groups among which k is split.
        slices: usize = "ICE" in SLICES, any true;
        /// Whether the sizes are compiled into the kernel.
        baked_sizes: bool = "BAK" in FLAG, or 0;
    }
}
