//! The skinny family's menu and cost.

use gemmsmith_derived::{Derived, Product, skinny::Kernel};
use gemmsmith_geometry::{DeviceProfile, HyperParams, architecture::Vendor, params::skinny::Skinny};

use crate::{
    Estimate,
    machine::Machine,
    waves::{self, Demand, Phase},
};

/// Columns, rows of a work-item, row lanes, depth lanes and runs, for a wide operand that is contiguous along its rows.
const ALONG_ROWS: &[[usize; 5]] = &[[1, 4, 8, 32, 2], [2, 4, 8, 32, 2], [4, 4, 8, 32, 2], [16, 4, 8, 16, 1]];
/// The same, for one that is contiguous along k.
const ALONG_K: &[[usize; 5]] =
    &[[1, 1, 4, 64, 4], [2, 2, 4, 32, 2], [4, 4, 4, 32, 1], [8, 4, 4, 32, 1], [16, 4, 16, 8, 1]];
/// Both again, for GPUs whose work-items may have fewer registers than NVIDIA's.
const PORTABLE_ALONG_ROWS: &[[usize; 5]] = &[
    [1, 4, 8, 32, 2],
    [1, 4, 8, 32, 1],
    [1, 2, 16, 16, 1],
    [2, 4, 8, 32, 1],
    [4, 4, 8, 32, 2],
    [4, 4, 8, 16, 1],
    [8, 4, 8, 32, 2],
    [8, 2, 16, 16, 1],
    [16, 4, 8, 16, 1],
    [16, 2, 16, 8, 1],
];
const PORTABLE_ALONG_K: &[[usize; 5]] = &[
    [1, 1, 4, 64, 4],
    [1, 1, 4, 64, 2],
    [1, 1, 4, 64, 1],
    [2, 2, 4, 32, 1],
    [4, 4, 4, 32, 1],
    [8, 4, 4, 32, 1],
    [8, 2, 8, 16, 1],
    [16, 4, 16, 8, 1],
    [16, 2, 16, 8, 1],
];

pub(crate) fn menu(product: &Product, profile: &DeviceProfile) -> Vec<HyperParams> {
    let wide_is_b = product.streams_b();
    let along_k = product.inputs[usize::from(wide_is_b)].along_k;
    let is_other_gpu = profile.architecture().vendor != Vendor::Nvidia && !profile.wants_cpu_kernels();
    let menus = if is_other_gpu { [PORTABLE_ALONG_ROWS, PORTABLE_ALONG_K] } else { [ALONG_ROWS, ALONG_K] };
    let build = |shape: &[usize; 5]| {
        let mut params = Skinny::default();
        [params.columns, params.rows, params.row_lanes, params.depth_lanes, params.runs] = *shape;
        params.wide_is_b = wide_is_b;
        params.staged = params.columns > 2;
        params.fused_reduction = profile.has_coherent_groups;
        HyperParams::Skinny(params)
    };
    menus[usize::from(along_k)].iter().map(build).collect()
}

pub(crate) fn estimate(derived: &Derived, kernel: &Kernel, machine: &Machine) -> Estimate {
    let costs = &machine.coefficients.skinny;
    let product = &derived.product;
    let grid = &derived.grid;
    let params = kernel.params;
    let items = grid.group_size as f64;
    let columns = params.columns as f64;
    let wide = (4 * params.rows * params.runs) as f64;
    // A step that passes k has guarded loads, however its operand is aligned.
    let whole_share = (product.k / grid.depth) as f64 / grid.steps as f64;
    let plain_share = if waves::is_aligned(&product.inputs[0], 4) { whole_share } else { 0.0 };
    // A complex value takes twice the reads of local memory.
    let components = product.element.components() as f64;
    let narrow = if params.staged {
        columns
            * (params.runs as f64 * components * costs.staged_read_issue
                + grid.depth as f64 / items * costs.narrow_issue)
    } else {
        columns * 4.0 * params.runs as f64 * costs.narrow_issue
    };
    let products = columns * product.real_products() as f64;
    let loading = waves::unpacking_issue(&product.inputs[0])
        + plain_share * costs.wide_issue
        + (1.0 - plain_share) * costs.guarded_wide_issue;
    let step = wide * (products + loading) + narrow + costs.step_issue;
    let deliveries =
        ((grid.tile[0] * kernel.pass_columns) as f64 / items).ceil() * columns / kernel.pass_columns as f64;
    let ends = costs.setup_issue
        + params.rows as f64 * columns * components * costs.join_issue
        + deliveries * costs.deliver_issue;

    let issue = |instructions: f64| machine.issue_cycles(instructions, grid);
    let run_latency = match product.inputs[0].element.bytes() {
        4 => 0.0,
        8 | 16 => costs.long_run_latency,
        _ => costs.short_run_latency,
    };
    let loads = costs.load_latency + wide / 4.0 * run_latency;
    let step = Phase { issue: issue(step), latency: waves::overlapped(step * costs.warp_cycles, loads) };
    let join = deliveries * (kernel.last_lanes + params.depth_lanes / kernel.last_lanes - 1) as f64 * costs.lane_cycles;
    let ends = Phase { issue: issue(ends), latency: costs.setup_latency + ends * costs.warp_cycles + join };
    let registers = derived.live_registers as f64 + costs.spare_registers;
    let cycles = waves::cycles(derived, machine, waves::resident_groups(derived, machine, registers), step, ends);
    let run_bytes = waves::run_bytes(derived, 0, product.inputs[0].along_k);
    waves::estimate(
        derived,
        machine,
        &Demand { cycles, fetched_bytes: waves::fetched_bytes(derived), run_bytes, ..Demand::default() },
    )
}
