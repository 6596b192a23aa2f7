//! Parameters of the matrix family.

use super::key::{FLAG, SLICES, choices, keyed};

choices! {
    /// The instruction with which a sub-group multiplies small matrices.
    Atom {
        /// NVIDIA's `mma.sync.m16n8k16`, on sm_80 and later.
        MmaSync16 = 0,
        /// NVIDIA's `mma.sync.m16n8k8`, on sm_75 and later. It has no bf16 on sm_75, so that is not used.
        MmaSync8 = 1,
        /// AMD's `v_mfma_f32_16x16x16`, on CDNA.
        Mfma = 2,
        /// AMD's `v_wmma_f32_16x16x16`, on RDNA 3.
        Wmma11 = 3,
        /// The same on RDNA 4, whose lanes hold other values.
        Wmma12 = 4,
        /// Intel's DPAS in sub-groups of 8, on Xe-HPG.
        Dpas8 = 5,
        /// Intel's DPAS in sub-groups of 16, on Xe-HPC, Xe2 and later.
        Dpas16 = 6,
    }
}

/// What one use of an [`Atom`] computes, in one or more instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AtomShape {
    /// The vendor's name for the instruction.
    pub name: &'static str,
    /// The work-items that issue it together.
    pub sub_group: usize,
    /// The rows and columns of C.
    pub tile: [usize; 2],
    /// The values of k.
    pub depth: usize,
    /// The 32-bit words of A and of B that each work-item holds.
    pub words: [usize; 2],
    /// Whether it takes bf16, as well as f16 and i8.
    pub has_bf16: bool,
}

impl Atom {
    /// What one use of it computes.
    pub fn shape(self) -> AtomShape {
        let (name, sub_group, tile, depth, words) = match self {
            Self::MmaSync16 | Self::MmaSync8 => ("mma.sync", 32, [16, 16], 32, [8, 8]),
            Self::Mfma => ("MFMA", 64, [16, 16], 32, [4, 4]),
            Self::Wmma11 => ("WMMA", 32, [16, 16], 16, [8, 8]),
            Self::Wmma12 => ("WMMA", 32, [16, 16], 16, [4, 4]),
            Self::Dpas8 => ("DPAS", 8, [8, 8], 16, [8, 8]),
            Self::Dpas16 => ("DPAS", 16, [8, 16], 16, [4, 8]),
        };
        AtomShape { name, sub_group, tile, depth, words, has_bf16: self != Self::MmaSync8 }
    }
}

keyed! {
    /// Any vendor's matrix units, for f16, bf16 and i8: a group stages tiles in local memory, and its sub-groups multiply them.
    Matrix {
        /// Whether A and B change places. Rows and columns below then mean those of Cᵀ.
        wide_is_b: bool = "SID" in FLAG;
        /// The matrix instruction.
        atom: Atom = "ATM" in [0, 1, 2, 3, 4, 5, 6];
        /// Atoms down the rows that one sub-group computes.
        row_atoms: usize = "ROW" in [1, 2, 4, 8];
        /// Atoms across its columns.
        column_atoms: usize = "COL" in [1, 2, 4, 8];
        /// Sub-groups side by side along the rows.
        row_sub_groups: usize = "RSG" in [1, 2, 4, 8, 16];
        /// Sub-groups side by side along the columns.
        column_sub_groups: usize = "CSG" in [1, 2, 4, 8];
        /// Values of k in a step; twice as many of i8.
        depth: usize = "UNR" in [32, 64];
        /// The width, in tiles, of the bands in which C is covered.
        band: usize = "BND" in [1, 2, 4, 8, 16, 32];
        /// Groups among which k is split.
        slices: usize = "ICE" in SLICES, any true;
        /// Whether the last slice to finish sums them all, which saves a launch.
        fused_reduction: bool = "FUS" in FLAG;
        /// Whether the sizes are compiled into the kernel.
        baked_sizes: bool = "BAK" in FLAG, or 0;
    }
}
