//! Parameters of the tensor family.

use super::key::{FLAG, SLICES, choices, keyed};

choices! {
    /// The matrix instruction.
    Atom {
        /// `mma.sync`, on sm_80 and later.
        MmaSync = 0,
        /// `wgmma`, on sm_90.
        Wgmma = 1,
    }
}

choices! {
    /// How an operand reaches local memory.
    Feed {
        /// The producer's work-items copy it from where it lies.
        Direct = 0,
        /// The tensor memory accelerator (TMA) fetches it from where it lies. Misaligned and listed operands are fed as `Direct`.
        Mapped = 1,
        /// A kernel first packs it into the workspace, in the form that the instruction reads.
        Packed = 2,
    }
}

keyed! {
    /// NVIDIA's matrix units: one warpgroup fills a ring of local tiles, and the others multiply them.
    Tensor {
        /// Whether B is the wide operand. Rows and columns below then mean those of Cᵀ.
        wide_is_b: bool = "SID" in FLAG;
        /// The matrix instruction.
        atom: Atom = "ATM" in [0, 1];
        /// Whether f32 operands are rounded to TF32, or split exactly into three bf16 parts.
        tf32: bool = "TFM" in FLAG;
        /// Warpgroups that multiply.
        consumers: usize = "WGS" in [1, 2, 3, 4];
        /// Blocks of 64 rows for each of them.
        row_blocks: usize = "ROW" in [1, 2];
        /// Columns of the tile. A complex column takes two.
        columns: usize = "COL" in [8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128, 144, 160, 176, 192, 208, 224, 256];
        /// Stages in the ring.
        stages: usize = "STG" in [2, 3, 4, 5, 6, 7, 8, 10, 12];
        /// Stages that are handed to the consumers, while direct copies fill the rest.
        ready_stages: usize = "RDY" in [1, 2, 3, 4];
        /// How the wide operand arrives.
        wide_feed: Feed = "WFE" in [0, 1, 2];
        /// How the narrow operand arrives.
        narrow_feed: Feed = "NFE" in [0, 1, 2];
        /// Groups on each compute unit.
        resident_groups: usize = "RES" in [1, 2, 3];
        /// The width, in tiles, of the bands in which C is covered.
        band: usize = "BND" in [1, 2, 4, 8, 12, 16, 32, 64];
        /// The most slices of each tile, where tiles are too few to fill a wave. Above 1, it also allows stream-k.
        slices: usize = "ICE" in SLICES, any true;
        /// Whether the sizes are compiled into the kernel.
        baked_sizes: bool = "BAK" in FLAG, or 0;
        /// Whether f32 operands are scaled, and become f16: two parts, as `Accuracy::Fast` allows; or with `TFM1`, one.
        halves: bool = "HLF" in FLAG, or 0;
        /// KiB of local memory through which each multiplying warpgroup hands its results to TMA; 0 stores from registers.
        staging_kibibytes: usize = "OUT" in [0, 8, 16, 32], or 0;
        /// Groups in a cluster, which share the narrow operand by multicast. Only CUDA can launch more than one.
        cluster: usize = "CLU" in [1, 2], or 1;
        /// Whether the units multiply i8 or fp8 as it is. Otherwise fp8 is packed into a wider type.
        bytes: bool = "BYT" in FLAG, or 0;
    }
}

impl Tensor {
    /// How the wide operand arrives, and the narrow one.
    pub fn feeds(&self) -> [Feed; 2] {
        [self.wide_feed, self.narrow_feed]
    }
}
