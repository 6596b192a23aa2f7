//! The two parts of a family's derivation: that of the program, and that of a shape.

use crate::{Grid, Product, Reduction, Workspace};

/// Indices below this leave a 32-bit kernel room to step a tile past the edge.
pub(crate) const NARROW_INDEX_LIMIT: usize = 1 << 31;

/// What a family works out from its parameters and a problem's form, whatever the sizes. The fields that
/// [`Values`](crate::Values) also has mean the same there.
pub(crate) struct Draft<K> {
    pub product: Product,
    pub tiling: Tiling,
    pub local_bytes: usize,
    /// The most that `local_bytes` may be.
    pub local_limit: usize,
    pub live_registers: usize,
    pub baked_sizes: bool,
    pub kernel: K,
}

impl<K> Draft<K> {
    /// The same draft, with its family's kernel inside the enum of all families.
    pub fn wrapped<W>(self, wrap: fn(K) -> W) -> Draft<W> {
        Draft {
            product: self.product,
            tiling: self.tiling,
            local_bytes: self.local_bytes,
            local_limit: self.local_limit,
            live_registers: self.live_registers,
            baked_sizes: self.baked_sizes,
            kernel: wrap(self.kernel),
        }
    }
}

/// The fields of a [`Grid`] that do not depend on the sizes.
#[derive(Clone, Copy)]
pub(crate) struct Tiling {
    pub tile: [usize; 2],
    pub depth: usize,
    pub group_size: usize,
}

/// One shape, as a family is asked to divide it.
pub(crate) struct ShapeToDivide<'a> {
    pub product: &'a Product,
    pub tiling: Tiling,
    /// The most groups that may share a tile.
    pub slices: usize,
    pub compute_units: usize,
    pub workspace_cap: usize,
}

impl ShapeToDivide<'_> {
    /// One group for each slice of each tile.
    #[inline]
    pub fn grid(&self) -> Grid {
        Grid::new(self.product, self.tiling, self.slices)
    }
}

/// What a family works out for one shape. The fields are those of [`Values`](crate::Values).
pub(crate) struct Division {
    pub grid: Grid,
    pub reduction: Reduction,
    pub workspace: Workspace,
    pub wide_indices: bool,
}
