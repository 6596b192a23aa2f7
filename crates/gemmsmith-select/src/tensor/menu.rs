//! The tensor kernels that the model chooses from.

use std::collections::HashSet;

use gemmsmith_derived::{Product, residues::Pass};
use gemmsmith_geometry::{
    Accuracy, DeviceProfile, Dialect, Element, HyperParams, NvidiaUnits,
    params::tensor::{
        Atom,
        Feed::{self, Direct, Mapped, Packed},
        Tensor,
    },
};

use super::mma_sync_menu;
use crate::Policy;

/// A kernel with a tile of `[rows, columns]`, as it would be on sm_90.
pub(super) fn tile([rows, columns]: [usize; 2], [wide_feed, narrow_feed]: [Feed; 2]) -> Tensor {
    let mut params = Tensor::default();
    params.consumers = rows / 64;
    params.row_blocks = 1;
    params.columns = columns;
    params.wide_feed = wide_feed;
    params.narrow_feed = narrow_feed;
    params.atom = Atom::Wgmma;
    params.band = 8;
    params
}

pub(super) fn tiles<const N: usize>(shapes: [[usize; 2]; N], feeds: [Feed; 2]) -> impl Iterator<Item = Tensor> {
    shapes.into_iter().map(move |shape| tile(shape, feeds))
}

pub(super) fn changed(mut params: Tensor, change: impl FnOnce(&mut Tensor)) -> Tensor {
    change(&mut params);
    params
}

/// A kernel whose warps have two blocks of rows each.
pub(super) fn tall([rows, columns]: [usize; 2], feeds: [Feed; 2]) -> Tensor {
    changed(tile([rows / 2, columns], feeds), |params| params.row_blocks = 2)
}

/// Its results leave through TMA. Three consumers have room for less.
fn staged(params: Tensor) -> Tensor {
    changed(params, |params| params.staging_kibibytes = if params.consumers > 2 { 8 } else { 16 })
}

/// A kernel that needs no workspace, of which this many groups share a compute unit.
pub(super) fn crowded(shape: [usize; 2], groups: usize) -> Tensor {
    changed(tile(shape, [Direct; 2]), |params| params.resident_groups = groups)
}

/// These need no workspace, and serve every type.
fn direct() -> impl Iterator<Item = Tensor> {
    let alone = tiles([[128, 32], [128, 40], [128, 64], [128, 128]], [Direct; 2]);
    [crowded([128, 16], 2), crowded([64, 16], 3)].into_iter().chain(alone)
}

/// The kernels of f32 and c32, which make 18 programs. A kernel needs a program for each layout of each operand that is not packed.
fn for_single_precision(accuracy: Accuracy) -> Vec<Tensor> {
    const LARGE: [[usize; 2]; 2] = [[128, 128], [128, 160]];
    let large = tiles(LARGE, [Mapped, Packed]).chain(tiles(LARGE, [Packed; 2]));
    let mut kernels = vec![crowded([64, 32], 2), tile([128, 64], [Direct; 2]), tile([128, 64], [Mapped, Packed])];
    if accuracy == Accuracy::Fast {
        kernels.push(tile([128, 128], [Mapped, Packed]));
        kernels.extend(large.map(|params| changed(params, |params| params.halves = true)));
    } else {
        kernels.push(tile([192, 64], [Mapped, Packed]));
        kernels.extend(large);
    }
    kernels
}

/// A complex fragment takes two loads, so those kernels gain from warps that use each for two blocks of rows.
fn for_double_precision(element: Element) -> Vec<Tensor> {
    let mut kernels: Vec<_> = direct().chain([tile([128, 96], [Direct; 2])]).collect();
    kernels.extend(element.is_complex().then(|| tall([256, 64], [Direct; 2])));
    kernels
}

fn for_tf32() -> impl Iterator<Item = Tensor> {
    let rounded_by_tma = tiles([[128, 128], [128, 192], [128, 256]], [Mapped; 2]);
    let narrow_packed = tiles([[128, 128], [128, 256]], [Mapped, Packed]);
    rounded_by_tma.chain(narrow_packed).chain(tiles([[128, 256]], [Packed; 2])).map(staged)
}

/// TF32 by scaled f16. Both operands are packed, so each of these is one program.
fn for_scaled_tf32(profile: &DeviceProfile) -> Vec<Tensor> {
    let kernels = if profile.nvidia_units.is_some_and(|units| units.has_wgmma) {
        let cluster = if profile.dialect == Dialect::Cuda { 2 } else { 1 };
        vec![staged(changed(tile([128, 256], [Packed; 2]), |params| params.cluster = cluster))]
    } else {
        mma_sync_menu::for_scaled_tf32()
    };
    let scaled = |mut params: Tensor| {
        params.tf32 = true;
        params.halves = true;
        params
    };
    kernels.into_iter().map(scaled).collect()
}

/// To share tiles costs much beside their short steps, so there are many shapes, of which one may fill the last wave.
fn for_16_bits() -> impl Iterator<Item = Tensor> {
    let small = [[64, 64], [128, 64], [128, 96]];
    let large = [[128, 128], [128, 160], [128, 192], [128, 224], [128, 256], [192, 128]];
    let in_clusters =
        tiles([[128, 192], [128, 256]], [Mapped; 2]).map(|params| changed(params, |params| params.cluster = 2));
    let packed = tiles([[128, 64], [128, 128], [128, 256]], [Packed; 2]);
    let by_tma = tiles(small, [Mapped; 2]).chain(tiles(large, [Mapped; 2])).chain(in_clusters).chain(packed);
    tiles([[64, 64]], [Direct; 2]).chain(by_tma.map(staged))
}

/// The smaller type is packed, and a 16-bit operand beside it is read where it lies.
fn for_converted_to_16_bits() -> impl Iterator<Item = Tensor> {
    tiles([[128, 64], [128, 128], [128, 192], [128, 256]], [Packed, Mapped]).map(staged)
}

/// Unpacking a weight costs the same however many tokens it meets, so a tile takes as many of those as it can.
fn for_weights_in_registers() -> impl Iterator<Item = Tensor> {
    tiles([[128, 64], [128, 128], [128, 192], [128, 256]], [Direct, Mapped]).map(staged)
}

/// Those of 16 bits, with the same bytes in each step. fp8 has registers for no more than 208 columns.
fn for_bytes() -> impl Iterator<Item = Tensor> {
    let one_packed = tiles([[128, 128], [128, 256]], [Packed, Mapped]).map(staged);
    let all = direct().chain(for_16_bits()).chain(one_packed).chain(tiles([[128, 208]], [Mapped; 2]).map(staged));
    all.map(|params| changed(params, |params| params.bytes = true))
}

/// Invariant results never split k, so a few tokens need the most groups, each with as many bytes in flight as fit.
fn for_few_invariant_tokens(product: &Product) -> impl Iterator<Item = Tensor> + use<> {
    const SHAPES: [[usize; 2]; 5] = [[64, 16], [64, 32], [64, 64], [128, 16], [128, 32]];
    let narrow_feed = if product.element.bytes() == 2 { Mapped } else { Packed };
    tiles(SHAPES, [Mapped, narrow_feed])
}

/// The kernel for the i8 products of residues, on a device with `wgmma`. Bytes can be staged only with B as the wide operand.
pub(crate) fn for_planes(profile: &DeviceProfile, pass: Pass) -> Option<HyperParams> {
    profile.nvidia_units.filter(|units| units.has_wgmma && units.has_tensor_maps)?;
    let mut params = staged(tile([128, 256], [Mapped; 2]));
    params.bytes = true;
    params.wide_is_b = pass == Pass::Residues;
    params.cluster = if profile.dialect == Dialect::Cuda { 2 } else { 1 };
    params.stages = 4;
    params.ready_stages = 2;
    Some(HyperParams::Tensor(params))
}

/// Does without what a device or a type lacks.
fn adapt(params: &mut Tensor, units: NvidiaUnits, component: Element) {
    if !units.has_wgmma || component == Element::F64 {
        params.atom = Atom::MmaSync;
    }
    if !units.has_tensor_maps {
        let unmapped = |feed| if feed == Mapped { Direct } else { feed };
        params.wide_feed = unmapped(params.wide_feed);
        params.narrow_feed = unmapped(params.narrow_feed);
        params.staging_kibibytes = 0;
    }
}

/// Gives a kernel as many stages as its device has room for, up to the number that is of use.
fn with_most_stages(mut params: Tensor, fits: &dyn Fn(&HyperParams) -> bool) -> Option<HyperParams> {
    [8, 6, 5, 4, 3, 2].into_iter().find_map(|stages| {
        params.stages = stages;
        params.ready_stages = if stages > 3 { 2 } else { 1 };
        Some(HyperParams::Tensor(params)).filter(fits)
    })
}

/// The kernels for a type, of which the mode matters only to f32.
fn for_type(product: &Product, accuracy: Accuracy) -> Vec<Tensor> {
    match product.element.component() {
        Element::F64 => for_double_precision(product.element),
        Element::F32 if accuracy == Accuracy::Tf32 => direct().chain(for_tf32()).collect(),
        Element::F32 => for_single_precision(accuracy),
        Element::F16 | Element::Bf16 => direct().chain(for_16_bits()).collect(),
        _ => direct().collect(),
    }
}

/// Those that a smaller type needs too.
fn for_small_types(product: &Product) -> Vec<Tensor> {
    let mut kernels = Vec::new();
    if product.inputs[0].element != product.inputs[1].element {
        kernels.push(tile([128, 64], [Packed; 2]));
    }
    if product.element.bytes() == 2 && (product.converts(0) || product.converts(1)) {
        kernels.extend(for_converted_to_16_bits());
    }
    if product.element.bytes() == 2 && product.blocked_side().is_some() {
        kernels.extend(for_weights_in_registers());
    }
    if product.signature.has_byte_inputs() {
        kernels.extend(for_bytes());
    }
    kernels
}

pub(crate) fn menu(
    product: &Product,
    profile: &DeviceProfile,
    policy: &Policy,
    fits: &dyn Fn(&HyperParams) -> bool,
) -> Vec<HyperParams> {
    let Some(units) = profile.nvidia_units else { return Vec::new() };
    let component = product.element.component();
    let is_single = product.inputs.iter().all(|input| input.element.component() == Element::F32);
    let accuracy = if is_single { policy.menu_accuracy() } else { Accuracy::Standard };

    let of_mma_sync = (!units.has_wgmma).then(|| mma_sync_menu::for_type(product, accuracy)).flatten();
    let mut kernels = of_mma_sync.unwrap_or_else(|| for_type(product, accuracy));
    kernels.extend(for_small_types(product));
    if policy.invariant {
        kernels.extend(for_few_invariant_tokens(product));
    }

    let build = |mut params: Tensor, wide_is_b| {
        adapt(&mut params, units, component);
        params.wide_is_b = wide_is_b;
        params.tf32 = accuracy == Accuracy::Tf32;
        // A square tile with both operands packed is its own mirror image.
        let is_square = params.columns == 64 * params.consumers * params.row_blocks * product.element.components();
        let is_repeat = wide_is_b && is_square && params.feeds() == [Packed; 2];
        with_most_stages(params, fits).filter(|_| !is_repeat)
    };
    let both_ways = kernels.into_iter().flat_map(|params| [false, true].map(|wide_is_b| build(params, wide_is_b)));
    let scaled = (accuracy == Accuracy::Tf32).then(|| scaled_tf32_menu(profile, fits));
    // Without TMA, some of these have become the same.
    let mut seen = HashSet::new();
    both_ways.flatten().chain(scaled.into_iter().flatten()).filter(|params| seen.insert(*params)).collect()
}

/// The part of `tf32`'s menu that multiplies scaled f16. It is for large products, where it matters little which operand
/// is the wide one.
pub(crate) fn scaled_tf32_menu(profile: &DeviceProfile, fits: &dyn Fn(&HyperParams) -> bool) -> Vec<HyperParams> {
    let Some(units) = profile.nvidia_units else { return Vec::new() };
    let adapted =
        for_scaled_tf32(profile).into_iter().map(|params| changed(params, |params| adapt(params, units, Element::F32)));
    adapted.filter_map(|params| with_most_stages(params, fits)).collect()
}
