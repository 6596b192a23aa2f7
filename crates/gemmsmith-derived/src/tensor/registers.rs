//! The registers of the producer and of the consumers.

use gemmsmith_geometry::{
    DeviceProfile, Element,
    params::tensor::{Atom, Feed, Tensor},
};

use super::{Format, WARPGROUP};
use crate::NotDerivable;

/// The registers at launch, and those of the two roles if the consumers need more than that.
pub(super) fn registers(
    params: &Tensor,
    element: Element,
    format: Format,
    wide_in_registers: bool,
    profile: &DeviceProfile,
) -> Result<(usize, Option<[usize; 2]>), NotDerivable> {
    const ADDRESSES: usize = 24;
    const COMFORT: usize = 24;
    const DOUBLE_MMA: usize = 64;
    // A step of split parts, or of fp8, is summed in a second set of accumulators.
    let has_partials =
        format == Format::Halves || matches!(format, Format::Split | Format::Fp8) && params.atom == Atom::Wgmma;
    let words = if format == Format::Double || has_partials { 2 } else { 1 };
    let fragments = match format {
        _ if !wide_in_registers => 0,
        // Each `wgmma` of mirrored products needs its own group of four, and all twelve are in flight at once.
        Format::Split if params.atom == Atom::Wgmma && element == Element::F32 => 48,
        Format::Split => 24,
        // The next step's values are read while the units have this step's.
        Format::Halves => 32,
        Format::Tf32 | Format::ScaledTf32 | Format::Short | Format::Double | Format::Integer | Format::Fp8 => 16,
    };
    let needed = params.row_blocks * (params.columns / 2 * words + fragments) + ADDRESSES;

    let warpgroups = params.consumers + 1;
    let launch =
        (profile.architecture().core.register_file / (WARPGROUP * warpgroups * params.resident_groups)).min(255) / 8
            * 8;
    if params.atom == Atom::Wgmma {
        // The assembler wants room for one whole instruction before the roles trade registers.
        NotDerivable::unless_within("registers for one wgmma (lower COL)", params.columns / 2 + ADDRESSES + 2, launch)?;
    }
    if format == Format::Double && profile.compute_capability >= Some(90) {
        // The same goes for the larger f64 instruction of these architectures.
        NotDerivable::unless_within("registers for one f64 mma (lower WGS or RES)", DOUBLE_MMA, launch)?;
    }
    let consumers_get =
        |producer: usize| ((launch * warpgroups).saturating_sub(producer) / params.consumers).min(240) / 8 * 8;
    // Packed operands come by bulk copies, which take one work-item and few registers.
    let generous_shares: &[usize] = if params.feeds() == [Feed::Packed; 2] { &[] } else { &[88, 72, 56] };
    // f64 fragments are loaded ahead where there is room.
    let comfortable = needed + COMFORT + if format == Format::Double { 24 } else { 0 };
    let producer =
        generous_shares.iter().copied().find(|&producer| consumers_get(producer) >= comfortable).unwrap_or(40);
    let can_trade = profile.nvidia_units.is_some_and(|units| units.has_wgmma);
    let rebalance = can_trade && needed + COMFORT > launch && consumers_get(producer) > launch;
    let rebalanced = rebalance.then_some([producer, consumers_get(producer)]);
    NotDerivable::unless_within(
        "registers for each work-item",
        needed,
        rebalanced.map_or(launch, |[_, consumers]| consumers),
    )?;
    Ok((launch, rebalanced))
}
