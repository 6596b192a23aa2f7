//! Parameters of the tiled family, which include all of MIOpenGEMM's.

use super::key::{FLAG, POWERS_TO_256, SLICES, choices, keyed};

choices! {
    /// Where the main kernel reads an operand.
    Source {
        /// In the caller's buffer.
        InPlace = 0,
        /// In a copy with a leading dimension that spreads over the memory channels.
        Copied = 1,
        /// In a copy packed tile by tile, in the order of reading.
        NormalForm = 2,
    }
}

choices! {
    /// The order in which groups take the tiles of C.
    Order {
        /// Row by row.
        ByRow = 1,
        /// Column by column.
        ByColumn = 2,
        /// Down bands that are `⌊√(active_groups / slices)⌋` tiles wide.
        SuperColumns = 3,
    }
}

choices! {
    /// How loads overlap arithmetic.
    Buffering {
        /// One local tile, and two barriers a step.
        Single = 0,
        /// Two local tiles: the next is fetched while this one is multiplied.
        Double = 1,
        /// Two local tiles, and registers are read one value of k ahead, across the barrier too.
        Pipelined = 2,
        /// Like `Pipelined`, with three local tiles that are filled directly: by `cp.async`, where a device has it.
        Asynchronous = 3,
    }
}

keyed! {
    /// How one operand reaches the registers.
    Side {
        /// Rows (A) or columns (B) of C that one work-item computes.
        micro_tile: usize = "MIC" in [1, 2, 3, 4, 5, 6, 8, 10, 12, 16];
        /// Padding of each row of the local tile, in vectors.
        padding: usize = "PAD" in [0, 1, 2];
        /// Whether the piece that a work-item loads is long along k, or across it.
        piece_along_k: bool = "PLU" in FLAG;
        /// Whether the work-items' pieces are interleaved, or contiguous blocks.
        interleaved_loads: bool = "LIW" in FLAG;
        /// Whether the micro tiles are interleaved across the macro tile, or contiguous.
        interleaved_micro_tiles: bool = "MIW" in FLAG;
        /// Where the operand is read.
        source: Source = "WOS" in [0, 1, 2];
        /// The vector width of loads, along whichever side is contiguous.
        vector_width: usize = "VEW" in [1, 2, 4];
    }
}

keyed! {
    /// How the groups divide and sum the product.
    Schedule {
        /// Depth in k of one local tile.
        depth: usize = "UNR" in [1, 2, 4, 8, 16, 32, 64, 128];
        /// The order of the groups over C.
        order: Order = "GAL" in [1, 2, 3];
        /// Whether the compiler is asked to unroll the loop over a local tile.
        unroll: bool = "PUN" in FLAG;
        /// Groups among which k is split.
        slices: usize = "ICE" in SLICES, any true;
        /// Whether those groups take interleaved steps of k, or contiguous runs.
        interleaved_slices: bool = "IWI" in FLAG;
        /// Forces 64-bit indices, which are used anyway where 32 bits would overflow.
        wide_indices: bool = "SZT" in FLAG;
        /// Whether to call `mad` in place of `a * b + c`.
        use_mad: bool = "MAD" in FLAG;
        /// Groups assumed to be active at once, for [`Order::SuperColumns`].
        active_groups: usize = "NAW" in [16, 64, 256];
        /// Whether each group starts at a different offset in k.
        stagger: bool = "UFO" in FLAG;
        /// Work-items in a group.
        group_size: usize = "MAC" in POWERS_TO_256;
        /// The shape of the group: 10 is square, and each step up halves A's side and doubles B's.
        skew: usize = "SKW" in [6, 7, 8, 9, 10, 11, 12, 13, 14];
        /// Whether A is the outer operand in loops and loads.
        a_first: bool = "AFI" in FLAG;
        /// Whether consecutive work-items run along B, or along A.
        items_along_b: bool = "MIA" in FLAG;
        /// How loads overlap arithmetic.
        buffering: Buffering = "DBL" in [0, 1, 2, 3], or 0;
        /// Warp tiling: 32 consecutive work-items form a block with this many along the consecutive side. 0 is off.
        warp_width: usize = "WRP" in [0, 2, 4, 8, 16], or 0;
        /// Whether the last slice to finish sums them all, which saves a launch.
        fused_reduction: bool = "FUS" in FLAG, or 0;
        /// Groups that must fit on a compute unit, which caps their registers on NVIDIA devices. 0 is off.
        resident_groups: usize = "RES" in [0, 1, 2, 3, 4, 5, 6, 8], or 0;
        /// Whether the sizes are compiled into the kernel.
        baked_sizes: bool = "BAK" in FLAG, or 0;
    }
}

/// Local-memory tiles and register micro tiles, for every device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Tiled {
    /// The keys of part `A`.
    pub a: Side,
    /// The keys of part `B`.
    pub b: Side,
    /// The keys of part `C`.
    pub c: Schedule,
}

impl Schedule {
    /// The work-items along A and along B, if such a group exists.
    pub fn group_shape(&self) -> Option<[usize; 2]> {
        let bits = self.group_size.checked_ilog2()? as usize;
        let along_b = (bits / 2).checked_add(self.skew)?.checked_sub(10).filter(|&along_b| along_b <= bits)?;
        Some([1 << (bits - along_b), 1 << along_b])
    }
}

impl Tiled {
    pub(super) fn reflected(self) -> Self {
        let c = self.c;
        let order = match c.order {
            Order::ByRow => Order::ByColumn,
            Order::ByColumn => Order::ByRow,
            Order::SuperColumns => Order::SuperColumns,
        };
        let skew = (20 + c.group_size.trailing_zeros() as usize % 2).saturating_sub(c.skew);
        Self {
            a: self.b,
            b: self.a,
            c: Schedule { order, skew, a_first: !c.a_first, items_along_b: !c.items_along_b, ..c },
        }
    }
}
