//! The cpu family: blocks that fit the caches and keep every core busy.

use gemmsmith_geometry::{DeviceProfile, Dialect, params::cpu::Cpu};

use crate::{Grid, NotDerivable, Product, draft::Draft};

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
    /// Whether sums go from local memory to C in vectors, and not one by one.
    pub stores_vectors: bool,
    /// The local memory that it declares. That is all there is, so that one program serves blocks of every size.
    pub arena_bytes: usize,
}

pub(crate) fn derive(product: Product, params: Cpu, profile: &DeviceProfile) -> Result<Draft<Kernel>, NotDerivable> {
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

    let slices = Grid::new(&product, tile, params.depth, params.slices, 1).slices;
    let block = balanced_block(&product, tile, [panel_rows, params.columns], slices, profile.compute_units);
    let grid = Grid { tile, ..Grid::new(&product, block, params.depth, slices, 1) };
    let (reduction, needs) = grid.ordered_reduction(&product, false)?;
    let stores_vectors = !product.c_transposed && slices == 1 && product.has_plain_output();
    let arena_bytes = profile.local_bytes.saturating_sub(ALIGNMENT_BYTES);
    let kernel = Kernel { params, panel_rows, staged_columns, stores_vectors, arena_bytes };
    Ok(Draft {
        product,
        grid,
        reduction,
        workspace: needs.aligned(&product),
        local_bytes: profile.local_bytes.max(operand_bytes + tile[0] * tile[1] * product.sum_bytes()),
        local_limit: profile.local_bytes,
        live_registers: 0,
        wide_indices: true,
        baked_sizes: params.baked_sizes,
        kernel,
    })
}

/// The block, within `tile` and in whole register tiles, with which the busiest core finishes soonest.
fn balanced_block(product: &Product, tile: [usize; 2], unit: [usize; 2], slices: usize, cores: usize) -> [usize; 2] {
    // Fetching a row of A, or a column of B, costs about as much as multiplying it by this many of the other.
    const FETCH_COST: [usize; 2] = [24, 16];
    let shape = product.shape().map(|length| length.max(1));
    // Blocks on the diagonal of a triangle do work that is thrown away, so there they should be small.
    let choices = if product.triangle().is_some() { 16 } else { cores.clamp(1, 32) };
    let sizes = |side: usize| {
        let fewest = shape[side].div_ceil(tile[side]);
        (fewest..fewest + choices).map(move |count| shape[side].div_ceil(count).next_multiple_of(unit[side]))
    };
    let blocks = sizes(0).flat_map(|rows| sizes(1).map(move |columns| [rows, columns]));
    let time = |&[rows, columns]: &[usize; 2]| {
        let groups = Grid::new(product, [rows, columns], 1, 1, 1).tile_count * slices;
        groups.div_ceil(cores.max(1)).saturating_mul(rows * columns + rows * FETCH_COST[0] + columns * FETCH_COST[1])
    };
    blocks.min_by_key(time).unwrap_or(tile)
}
