//! The stream family: the layout of a stage, and each warp's share of it.

use gemmsmith_geometry::{DeviceProfile, Element, params::stream::Stream};

use crate::{
    NotDerivable, Product,
    draft::{Division, Draft, ShapeToDivide, Tiling},
    tensor::DEEPEST_TRUNCATED_SUM,
};

/// The warps that only fill the stages.
pub const PRODUCER_WARPS: usize = 4;
const WARP: usize = 32;
/// The rows and columns of one `mma.sync`.
const ATOM: [usize; 2] = [16, 8];
/// The values of k that a warp takes at a time: two instructions.
const WARP_STRIDE: usize = 32;
/// The bytes that one asynchronous copy moves.
const CHUNK: usize = 16;
/// Added to each column of sums, so that neighbouring columns use different banks.
const SUM_PADDING: usize = 4;
/// Registers beside the sums and the fragments, for addresses.
const ADDRESSES: usize = 32;

/// A stream kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// The parameters, for the canonical problem.
    pub params: Stream,
    /// The chunks that are copied for each line of the wide and of the narrow operand.
    pub chunks: [usize; 2],
    /// The bytes from one such line to the next in a stage.
    pub pitches: [usize; 2],
    /// The sums from one column to the next, where the warps' sums meet.
    pub sum_pitch: usize,
    /// The local memory that holds the stages, and later the sums.
    pub buffer_bytes: usize,
}

pub(crate) fn draft(product: Product, params: Stream, profile: &DeviceProfile) -> Result<Draft<Kernel>, NotDerivable> {
    let units = profile.nvidia_units.ok_or(NotDerivable::Unsupported("NVIDIA's matrix units"))?;
    let product = product.transposed_if(params.wide_is_b);
    check_operands(&product, &params)?;

    let tile = [ATOM[0] * params.row_atoms * params.row_warps, params.columns];
    let group_size = WARP * (PRODUCER_WARPS + params.row_warps * params.depth_warps);
    let sums_of_atom = 4 * params.columns.div_ceil(ATOM[1]);
    // Scaling the sums takes a second set of them, and the narrow operand's fragments and sums.
    let scaled_registers = if params.scales_sums { (params.row_atoms + 2) * sums_of_atom } else { 0 };
    let live_registers = params.row_atoms * (sums_of_atom + 8) + scaled_registers;
    NotDerivable::unless_within(
        "registers for each work-item",
        live_registers + ADDRESSES,
        profile.architecture().core.register_file / group_size,
    )?;

    let chunks = product.inputs.map(|input| input.chunks_of_step(params.depth));
    // An odd number of chunks spreads the lines over the banks.
    let pitches = chunks.map(|count| CHUNK * (count | 1));
    let stage_bytes = tile[0] * pitches[0] + tile[1] * pitches[1];
    let sum_pitch = tile[0] + SUM_PADDING;
    let sum_bytes = params.depth_warps * params.columns * sum_pitch * product.sum_bytes();
    let buffer_bytes = sum_bytes.max(params.stages * stage_bytes);
    Ok(Draft {
        product,
        tiling: Tiling { tile, depth: params.depth, group_size },
        // The buffer starts on a whole KiB, after the mbarriers.
        local_bytes: buffer_bytes + 1024,
        local_limit: units.local_bytes,
        live_registers,
        baked_sizes: params.baked_sizes,
        kernel: Kernel { params, chunks, pitches, sum_pitch, buffer_bytes },
    })
}

#[inline]
pub(crate) fn divide(kernel: &Kernel, to_divide: &ShapeToDivide<'_>) -> Result<Division, NotDerivable> {
    let grid = to_divide.grid().with_band(8);
    let depth_of_warp = to_divide.product.k / grid.slices / kernel.params.depth_warps;
    NotDerivable::unless_within("values of k in one truncating sum (raise ICE)", depth_of_warp, DEEPEST_TRUNCATED_SUM)?;
    grid.into_division(to_divide.product, true)
}

fn check_operands(product: &Product, params: &Stream) -> Result<(), NotDerivable> {
    product.check_streamed_blocks(params.depth)?;
    let [wide, narrow] = product.inputs;
    let has_types = matches!(narrow.element, Element::F16 | Element::Bf16)
        && (wide.element == narrow.element || wide.element.is_blocked());
    // Each repeat of the columns in an atom takes a group of weights of its own.
    let round = WARP_STRIDE * ATOM[1].div_ceil(params.columns);
    let conflicts = [
        (!has_types, "the stream family needs A and B both in f16 or in bf16, unless one is in blocks"),
        (!wide.along_k || !narrow.along_k, "the stream family needs A and B both contiguous along k"),
        (params.depth < WARP_STRIDE * params.depth_warps, "UNR must be at least 32 times KSG"),
        (params.scales_sums && !wide.element.is_blocked(), "SSM1 is for weights in blocks"),
        (
            params.scales_sums && params.depth / params.depth_warps < round,
            "SSM1 needs UNR times COL to be at least 256 times KSG",
        ),
    ];
    conflicts.into_iter().try_for_each(|(conflict, message)| NotDerivable::conflict_if(conflict, message))
}
