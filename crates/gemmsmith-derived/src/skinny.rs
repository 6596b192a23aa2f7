//! The skinny family: the narrow operand's local tile, and the passes that join the lanes' sums.

use gemmsmith_geometry::{DeviceProfile, params::skinny::Skinny};

use crate::{
    NotDerivable, Product,
    draft::{Division, Draft, ShapeToDivide, Tiling},
};

/// The values of k in one run.
const RUN: usize = 4;
/// Joining more sums than this at once would cost resident groups, and save little.
const PASS_BYTES: usize = 17 << 10;
/// One work-item adds this many lanes' sums in less time than sharing the work and a second barrier would take.
const SERIAL_LANES: usize = 32;

/// A skinny kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// The parameters, for the canonical problem.
    pub params: Skinny,
    /// The columns whose sums meet in local memory at once.
    pub pass_columns: usize,
    /// The partial sums of each element that one work-item adds up last. If the depth lanes are more, a first stage
    /// brings them down to this.
    pub last_lanes: usize,
    /// The elements of local memory, which holds the narrow operand and later the sums.
    pub local_elements: usize,
    /// The values that a work-item keeps in registers.
    pub live_values: usize,
}

pub(crate) fn draft(product: Product, params: Skinny, profile: &DeviceProfile) -> Result<Draft<Kernel>, NotDerivable> {
    let product = product.transposed_if(params.wide_is_b);
    let rows = params.row_lanes * params.rows;
    let depth = params.runs * params.depth_lanes * RUN;
    product.check_blocks_are_wide()?;
    let group_size = params.row_lanes * params.depth_lanes;

    let narrow_runs = if params.staged {
        (params.columns * depth / RUN).div_ceil(group_size)
    } else {
        2 * params.runs * params.columns
    };
    // Each run of weights in blocks has an address of its own.
    let addresses = if product.blocked_side().is_some() { 2 * params.rows * params.runs } else { 0 };
    let live_values = params.rows * params.columns + RUN * (2 * params.rows * params.runs + narrow_runs) + addresses;
    NotDerivable::unless_within("bytes of registers for each work-item", live_values * product.sum_bytes(), 224 * 4)?;

    // Each lane's sums are padded by one, so that neighbouring lanes use different banks.
    let pass_elements = |columns: usize| params.depth_lanes * (columns * rows + 1);
    let fits = |columns| pass_elements(columns) * product.sum_bytes() <= PASS_BYTES.min(profile.local_bytes / 2);
    let pass_columns =
        (1..=params.columns).rfind(|&columns| params.columns.is_multiple_of(columns) && fits(columns)).unwrap_or(1);
    let helpers = (group_size / (pass_columns * rows)).min(params.depth_lanes.isqrt());
    let last_lanes =
        if params.depth_lanes > SERIAL_LANES && helpers > 1 { 1 << helpers.ilog2() } else { params.depth_lanes };
    let staged_elements = if params.staged { 2 * params.columns * (depth + RUN) } else { 0 };
    let local_elements = staged_elements.max(pass_elements(pass_columns));
    Ok(Draft {
        product,
        tiling: Tiling { tile: [rows, params.columns], depth, group_size },
        local_bytes: local_elements * product.sum_bytes() + 16,
        local_limit: profile.local_bytes,
        live_registers: live_values * product.sum_bytes() / 4,
        baked_sizes: params.baked_sizes,
        kernel: Kernel { params, pass_columns, last_lanes, local_elements, live_values },
    })
}

#[inline]
pub(crate) fn divide(kernel: &Kernel, to_divide: &ShapeToDivide<'_>) -> Result<Division, NotDerivable> {
    to_divide.grid().with_band(8).into_division(to_divide.product, kernel.params.fused_reduction)
}
