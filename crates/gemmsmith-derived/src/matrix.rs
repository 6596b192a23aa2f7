//! The matrix family: the sub-groups' tiles, and the layout of local memory.

use gemmsmith_geometry::{DeviceKind, DeviceProfile, Element, params::matrix::Matrix};

use crate::{
    Input, NotDerivable, Product,
    draft::{Division, Draft, ShapeToDivide, Tiling},
};

/// The 16-bit values in the 16 bytes that are moved at once.
const CHUNK: usize = 8;
/// Rows that are left empty after each tile's, so that the chunks of one row lie in different banks.
const PADDING: usize = 2;
/// The most words that a work-item gives to an emulated instruction.
const EXCHANGED_WORDS: usize = 16;

/// A matrix kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// The parameters, for the canonical problem.
    pub params: Matrix,
    /// Whether OpenCL C stands in for the instruction, which the device lacks.
    pub is_emulated: bool,
    /// The rows from one chunk of k to the next in the local tiles of A and B.
    pub pitches: [usize; 2],
}

pub(crate) fn draft(product: Product, params: Matrix, profile: &DeviceProfile) -> Result<Draft<Kernel>, NotDerivable> {
    let product = product.transposed_if(params.wide_is_b);
    let atom = params.atom.shape();
    let is_bf16 = product.element == Element::Bf16;
    NotDerivable::conflict_if(
        ![Element::F16, Element::Bf16, Element::I8].contains(&product.element),
        "the matrix family needs A and B both in f16, in bf16 or in i8, unless one is fp8 or in blocks",
    )?;
    NotDerivable::conflict_if(is_bf16 && !atom.has_bf16, "this ATM has no bf16")?;
    let is_emulated = !profile.has_atom(params.atom);
    if is_emulated && profile.kind != DeviceKind::Cpu && !profile.is_imitation {
        return Err(NotDerivable::Unsupported("the matrix instruction that ATM names"));
    }

    let tile = [
        atom.tile[0] * params.row_atoms * params.row_sub_groups,
        atom.tile[1] * params.column_atoms * params.column_sub_groups,
    ];
    let group_size = atom.sub_group * params.row_sub_groups * params.column_sub_groups;
    let depth = params.depth * 2 / product.element.bytes();

    let loaded_words = |side: usize| {
        let (values, words) = piece(&product.inputs[side]);
        (tile[side] * depth / values).div_ceil(group_size) * words
    };
    let fragment_words = params.row_atoms * atom.words[0] + atom.words[1];
    let live_registers = tile[0] * tile[1] / group_size + loaded_words(0) + loaded_words(1) + fragment_words;
    NotDerivable::unless_within("registers for each work-item", live_registers, 224)?;

    let pitches = tile.map(|rows| rows + PADDING);
    let tile_bytes = (pitches[0] + pitches[1]) * depth * product.element.bytes();
    let exchange_bytes = if is_emulated { 4 * EXCHANGED_WORDS * group_size } else { 0 };
    Ok(Draft {
        product,
        tiling: Tiling { tile, depth, group_size },
        local_bytes: 2 * tile_bytes + exchange_bytes + 16,
        local_limit: profile.local_bytes,
        live_registers,
        baked_sizes: params.baked_sizes,
        kernel: Kernel { params, is_emulated, pitches },
    })
}

#[inline]
pub(crate) fn divide(kernel: &Kernel, to_divide: &ShapeToDivide<'_>) -> Result<Division, NotDerivable> {
    to_divide.grid().with_band(kernel.params.band).into_division(to_divide.product, kernel.params.fused_reduction)
}

/// The values that a work-item loads together, and the registers in which they wait.
fn piece(input: &Input) -> (usize, usize) {
    match input.element {
        element if element.is_blocked() => (CHUNK, 8),
        Element::I8 => (2 * CHUNK, 4),
        element if element.is_fp8() => (CHUNK, 2),
        _ if input.along_k => (CHUNK, 4),
        // Across k, it takes two rows at a time.
        _ => (2 * CHUNK, 8),
    }
}
