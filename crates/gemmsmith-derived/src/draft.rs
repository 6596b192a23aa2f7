use crate::{Grid, Product, Reduction, Workspace};

/// Indices below this leave a 32-bit kernel room to step a tile past the edge.
pub(crate) const NARROW_INDEX_LIMIT: usize = 1 << 31;

/// What a family works out, before the checks that all families share. The fields are those of [`Values`](crate::Values).
pub(crate) struct Draft<K> {
    pub product: Product,
    pub grid: Grid,
    pub reduction: Reduction,
    pub workspace: Workspace,
    pub local_bytes: usize,
    /// The most that `local_bytes` may be.
    pub local_limit: usize,
    pub live_registers: usize,
    pub wide_indices: bool,
    pub baked_sizes: bool,
    pub kernel: K,
}

impl<K> Draft<K> {
    /// The same draft, with its family's kernel inside the enum of all families.
    pub fn wrapped<W>(self, wrap: fn(K) -> W) -> Draft<W> {
        Draft {
            product: self.product,
            grid: self.grid,
            reduction: self.reduction,
            workspace: self.workspace,
            local_bytes: self.local_bytes,
            local_limit: self.local_limit,
            live_registers: self.live_registers,
            wide_indices: self.wide_indices,
            baked_sizes: self.baked_sizes,
            kernel: wrap(self.kernel),
        }
    }
}
