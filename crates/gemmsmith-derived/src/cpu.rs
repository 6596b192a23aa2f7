//! The cpu family: blocks that fit the caches and keep every core busy.

use gemmsmith_geometry::{DeviceProfile, Dialect, params::cpu::Cpu};

use crate::{
    Form, Grid, NotDerivable, Product, Reduction,
    draft::{Division, Draft, ShapeToDivide, Tiling},
};

/// Room for the driver to align the local array.
const ALIGNMENT_BYTES: usize = 256;

/// A cpu kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// The parameters, for the canonical problem.
    pub params: Cpu,
    /// The rows of the register tile.
    pub panel_rows: usize,
    /// The columns of the narrow operand that are copied together.
    pub staged_columns: usize,
    /// The local memory that it declares. That is all there is, so that one program serves blocks of every size.
    pub arena_bytes: usize,
}

/// Whether sums go from local memory to C in vectors, and not one by one.
pub fn stores_vectors(form: &Form, reduction: Reduction) -> bool {
    !form.c_transposed && reduction == Reduction::None && form.has_plain_output()
}

pub(crate) fn draft(product: Product, params: Cpu, profile: &DeviceProfile) -> Result<Draft<Kernel>, NotDerivable> {
    let product = product.transposed_if(params.wide_is_b);
    product.check_streamed_blocks(params.depth)?;
    NotDerivable::conflict_if(params.streaming && !params.staged, "STR1 needs STG1")?;
    NotDerivable::conflict_if(
        params.vector_width * product.element.components() > 16,
        "complex vectors need VEW8 or less",
    )?;
    NotDerivable::conflict_if(profile.dialect != Dialect::OpenCl, "the cpu family needs OpenCL's vectors")?;
    let panel_rows = params.vector_width * if params.streaming { 1 } else { params.vectors };
    let rows = params.block_rows.next_multiple_of(panel_rows);
    let panels = if params.streaming { 0 } else { rows * params.depth };
    // Across k, a few columns would use a fraction of each cache line, so several register tiles are copied at once.
    let mut strips = (8 * params.columns..).step_by(params.columns);
    let strip = strips.find(|columns| columns.is_multiple_of(params.vector_width));
    let staged_columns = strip.filter(|_| !params.streaming && !product.inputs[1].along_k).unwrap_or(params.columns);
    let sliver = if params.staged { staged_columns * params.depth } else { 0 };
    let operand_bytes = (panels + sliver) * product.sum_bytes() + ALIGNMENT_BYTES;

    // The block is no wider than the local memory that is left for its sums.
    let room = profile.local_bytes.saturating_sub(operand_bytes) / (rows * product.sum_bytes());
    let register_tiles = if params.streaming { 1 } else { params.block_columns.div_ceil(params.columns) };
    let tile = [rows, register_tiles.min(room / params.columns).max(1) * params.columns];

    let arena_bytes = profile.local_bytes.saturating_sub(ALIGNMENT_BYTES);
    let kernel = Kernel { params, panel_rows, staged_columns, arena_bytes };
    Ok(Draft {
        product,
        tiling: Tiling { tile, depth: params.depth, group_size: 1 },
        local_bytes: profile.local_bytes.max(operand_bytes + tile[0] * tile[1] * product.sum_bytes()),
        local_limit: profile.local_bytes,
        live_registers: 0,
        baked_sizes: params.baked_sizes,
        kernel,
    })
}

pub(crate) fn divide(kernel: &Kernel, to_divide: &ShapeToDivide<'_>) -> Result<Division, NotDerivable> {
    let ShapeToDivide { product, tiling, .. } = *to_divide;
    let slices = to_divide.grid().slices;
    let block = balanced_block(to_divide, [kernel.panel_rows, kernel.params.columns], slices);
    let grid = Grid { tile: tiling.tile, ..Grid::new(product, Tiling { tile: block, ..tiling }, slices) };
    Ok(Division { wide_indices: true, ..grid.into_division(product, false)? })
}

/// The block, within the tile and in whole register tiles of `unit`, with which the busiest core finishes soonest.
fn balanced_block(to_divide: &ShapeToDivide<'_>, unit: [usize; 2], slices: usize) -> [usize; 2] {
    // Fetching a row of A, or a column of B, costs about as much as multiplying it by this many of the other.
    const FETCH_COST: [usize; 2] = [24, 16];
    // How many more blocks than the fewest are tried down C.
    const EXTRA_BLOCKS: [usize; 10] = [0, 1, 2, 3, 5, 7, 11, 15, 23, 31];
    let ShapeToDivide { product, tiling, .. } = *to_divide;
    let cores = to_divide.compute_units.max(1);
    let shape = product.shape().map(|length| length.max(1));
    let fewest = [0, 1].map(|side| shape[side].div_ceil(tiling.tile[side]));
    let length = |side: usize, count: usize| shape[side].div_ceil(count).next_multiple_of(unit[side]);
    let is_triangle = product.triangle().is_some();

    let blocks_of_height = |rows: usize| {
        let down = shape[0].div_ceil(rows);
        let in_column = (down * slices).saturating_mul(product.batch.max(1));
        let waves = in_column.saturating_mul(fewest[1]).div_ceil(cores);
        let filling = |waves: usize| (waves * cores / in_column).max(fewest[1]);
        // Blocks on the diagonal of a triangle do work that is thrown away, so there they should be about square.
        let second = if is_triangle { down.max(fewest[1]) } else { filling(waves + 1) };
        [filling(waves), second].map(|across| [rows, length(1, across)])
    };
    let time = |&[rows, columns]: &[usize; 2]| {
        let groups = Grid::new(product, Tiling { tile: [rows, columns], ..tiling }, 1).tile_count * slices;
        groups.div_ceil(cores).saturating_mul(rows * columns + rows * FETCH_COST[0] + columns * FETCH_COST[1])
    };
    let choices = if is_triangle { cores.max(16) } else { cores };
    let heights =
        EXTRA_BLOCKS.into_iter().take_while(|&extra| extra < choices).map(|extra| length(0, fewest[0] + extra));
    heights.flat_map(blocks_of_height).min_by_key(time).unwrap_or(tiling.tile)
}
