//! The parameters that do not go together, or with a problem or a device.

use gemmsmith_geometry::{
    DeviceProfile, Dialect,
    params::tensor::{Atom, Feed, Tensor},
};

use super::Format;
use crate::{NotDerivable, Product};

pub(crate) fn check_choices(params: &Tensor, format: Format, profile: &DeviceProfile) -> Result<(), NotDerivable> {
    let units = profile.nvidia_units.ok_or(NotDerivable::Unsupported("NVIDIA's matrix units"))?;
    let feeds = params.feeds();
    if params.atom == Atom::Wgmma && !units.has_wgmma {
        return Err(NotDerivable::Unsupported("wgmma (set ATM0)"));
    }
    if feeds.contains(&Feed::Mapped) && !units.has_tensor_maps {
        return Err(NotDerivable::Unsupported("tensor maps (set WFE and NFE to 0 or 2)"));
    }
    if params.staging_kibibytes > 0 && !units.has_tensor_maps {
        return Err(NotDerivable::Unsupported("tensor maps (set OUT0)"));
    }
    if params.cluster > 1 && profile.dialect != Dialect::Cuda {
        return Err(NotDerivable::Unsupported("clusters, which need CUDA (set CLU1)"));
    }
    if format == Format::Fp8 && profile.compute_capability < Some(89) {
        return Err(NotDerivable::Unsupported("matrix units for fp8 (set BYT0)"));
    }
    let has_integer_shape = params.atom != Atom::Wgmma || params.columns <= 32 || params.columns.is_multiple_of(16);
    let double = format == Format::Double;
    let single = format.is_of_f32();
    let has_feeds_of_cluster = !feeds.contains(&Feed::Direct);
    let conflicts = [
        (params.tf32 && !single, "TFM1 is for f32 only"),
        (params.halves && !single, "HLF1 is for f32 only"),
        (format == Format::ScaledTf32 && params.wide_feed != Feed::Packed, "HLF1 with TFM1 needs WFE2"),
        (params.halves && params.narrow_feed != Feed::Packed, "HLF1 needs NFE2"),
        (format == Format::Halves && params.row_blocks > 1, "HLF1 with TFM0 needs ROW1"),
        (params.cluster > 1 && !has_feeds_of_cluster, "a cluster needs a WFE and an NFE of 1 or 2"),
        (params.cluster > 1 && !params.columns.is_multiple_of(16), "a cluster needs a COL that is a multiple of 16"),
        (double && params.atom == Atom::Wgmma, "wgmma has no f64 form: set ATM0"),
        (double && feeds.contains(&Feed::Packed), "f64 operands are never packed: set WFE and NFE to 0 or 1"),
        (
            single && !params.tf32 && params.narrow_feed == Feed::Mapped,
            "a narrow f32 operand must be split: set NFE to 0 or 2",
        ),
        (
            format == Format::Integer && !has_integer_shape,
            "on wgmma, i8 needs a COL of at most 32, or a multiple of 16",
        ),
        (params.ready_stages >= params.stages, "RDY must be less than STG"),
    ];
    conflicts.into_iter().try_for_each(|(conflict, message)| NotDerivable::conflict_if(conflict, message))
}

pub(super) fn check_feeds(product: &Product, params: &Tensor) -> Result<(), NotDerivable> {
    let splits_a_column = product.element.is_complex() && !params.columns.is_multiple_of(16);
    NotDerivable::conflict_if(splits_a_column, "complex types need a COL that is a multiple of 16")?;
    let scales_complex_values = params.tf32 && params.halves && product.element.is_complex();
    NotDerivable::conflict_if(scales_complex_values, "HLF1 with TFM1 is for real values only")?;
    let can_round_by_tma =
        product.inputs[1].along_k && !product.element.is_complex() && params.wide_feed != Feed::Packed;
    NotDerivable::conflict_if(
        params.tf32 && params.narrow_feed == Feed::Mapped && !can_round_by_tma,
        "TFM1 with NFE1 needs a real narrow operand that lies along k, and WFE0 or WFE1",
    )?;
    for (side, feed) in params.feeds().into_iter().enumerate() {
        let input = &product.inputs[side];
        let is_narrower = product.converts(side);
        let is_unpacked_in_registers =
            side == 0 && input.element.is_blocked() && feed == Feed::Direct && product.element.bytes() == 2;
        let conflicts = [
            (feed == Feed::Mapped && input.element.bytes() > 8, "c64 cannot be mapped: set WFE and NFE to 0"),
            (
                feed != Feed::Packed && is_narrower && !is_unpacked_in_registers,
                "an operand that is narrower than what the units multiply must be packed: set its feed to 2",
            ),
            (
                feed != Feed::Packed && params.bytes && !input.along_k,
                "the units cannot transpose bytes: set that operand's feed to 2",
            ),
            ((params.tf32 || params.halves) && is_narrower, "TFM1 and HLF1 are for f32 only"),
        ];
        conflicts.into_iter().try_for_each(|(conflict, message)| NotDerivable::conflict_if(conflict, message))?;
    }
    Ok(())
}
