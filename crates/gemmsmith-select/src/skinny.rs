//! The skinny family's menu and cost.

use gemmsmith_derived::{Derived, Product, skinny::Kernel};
use gemmsmith_geometry::{DeviceProfile, HyperParams, params::skinny::Skinny};

use crate::{
    machine::Machine,
    waves::{self, Demand, Phase},
};

/// Columns, rows of a work-item, row lanes, depth lanes and runs, for a wide operand that is contiguous along its rows.
const ALONG_ROWS: &[[usize; 5]] =
    &[[1, 4, 8, 32, 2], [2, 4, 8, 32, 2], [4, 4, 8, 32, 2], [8, 4, 8, 32, 2], [16, 4, 8, 16, 1]];
/// The same, for one that is contiguous along k.
const ALONG_K: &[[usize; 5]] =
    &[[1, 1, 4, 64, 4], [2, 2, 4, 32, 2], [4, 4, 4, 32, 1], [8, 4, 4, 32, 1], [16, 4, 16, 8, 1], [16, 2, 8, 16, 2]];

/// Issue slots for each value of the wide operand, for each of the narrow one, and for a read from local memory.
const WIDE_ISSUE: f64 = 1.55;
const GUARDED_WIDE_ISSUE: f64 = 12.0;
const NARROW_ISSUE: f64 = 3.5;
const STAGED_READ_ISSUE: f64 = 12.0;
const SKINNY_STEP_ISSUE: f64 = 33.0;
/// Issue slots for each sum that meets others in local memory, and for each that is stored.
const JOIN_ISSUE: f64 = 7.9;
const DELIVER_ISSUE: f64 = 40.0;
const SKINNY_SETUP_ISSUE: f64 = 520.0;
const SKINNY_WARP_CYCLES: f64 = 1.71;
const SKINNY_LOAD_LATENCY: f64 = 670.0;
/// What a step waits longer for each run of 16-bit values that it loads.
const SHORT_RUN_LATENCY: f64 = 270.0;
const SKINNY_SETUP_LATENCY: f64 = 1300.0;
/// Cycles for each depth lane that one work-item adds up.
const LANE_CYCLES: f64 = 8.1;
const SKINNY_SPARE_REGISTERS: f64 = 28.0;

pub(crate) fn menu(product: &Product, profile: &DeviceProfile) -> Vec<HyperParams> {
    let wide_is_b = product.inputs[1].rows > product.inputs[0].rows;
    let shapes = if product.inputs[usize::from(wide_is_b)].along_k { ALONG_K } else { ALONG_ROWS };
    let build = |shape: &[usize; 5]| {
        let mut params = Skinny::default();
        [params.columns, params.rows, params.row_lanes, params.depth_lanes, params.runs] = *shape;
        (params.wide_is_b, params.staged, params.fused_reduction) =
            (wide_is_b, params.columns > 2, profile.has_coherent_groups);
        HyperParams::Skinny(params)
    };
    shapes.iter().map(build).collect()
}

pub(crate) fn seconds(derived: &Derived, kernel: &Kernel, machine: &Machine) -> f64 {
    let (product, grid, params) = (&derived.product, &derived.grid, kernel.params);
    let (items, columns, wide) =
        (grid.group_size as f64, params.columns as f64, (4 * params.rows * params.runs) as f64);
    let plain = waves::is_aligned(&product.inputs[0], 4) && product.k >= grid.depth;
    // A complex value takes twice the reads of local memory.
    let components = product.element.components() as f64;
    let narrow = if params.staged {
        columns * (params.runs as f64 * components * STAGED_READ_ISSUE + grid.depth as f64 / items * NARROW_ISSUE)
    } else {
        columns * 4.0 * params.runs as f64 * NARROW_ISSUE
    };
    let products = columns * product.real_products() as f64;
    let step = wide * (products + if plain { WIDE_ISSUE } else { GUARDED_WIDE_ISSUE }) + narrow + SKINNY_STEP_ISSUE;
    let deliveries =
        ((grid.tile[0] * kernel.pass_columns) as f64 / items).ceil() * columns / kernel.pass_columns as f64;
    let ends = SKINNY_SETUP_ISSUE + params.rows as f64 * columns * components * JOIN_ISSUE + deliveries * DELIVER_ISSUE;

    let issue = |instructions: f64| instructions * items.max(32.0) / machine.lanes;
    let short_runs = if product.inputs[0].element.bytes() == 2 { wide / 4.0 } else { 0.0 };
    let loads = SKINNY_LOAD_LATENCY + short_runs * SHORT_RUN_LATENCY;
    let step = Phase { issue: issue(step), latency: waves::overlapped(step * SKINNY_WARP_CYCLES, loads) };
    let join = deliveries * (kernel.last_lanes + params.depth_lanes / kernel.last_lanes - 1) as f64 * LANE_CYCLES;
    let ends = Phase { issue: issue(ends), latency: SKINNY_SETUP_LATENCY + ends * SKINNY_WARP_CYCLES + join };
    let registers = (kernel.live_values * product.sum_bytes() / 4) as f64 + SKINNY_SPARE_REGISTERS;
    let cycles = waves::cycles(derived, machine, waves::resident_groups(derived, machine, registers), step, ends);
    let run_bytes =
        (if product.inputs[0].along_k { grid.depth } else { grid.tile[0] } * product.inputs[0].element.bytes()) as f64;
    waves::seconds(
        derived,
        machine,
        &Demand { cycles, fetched_bytes: waves::fetched_bytes(derived), run_bytes, ..Demand::default() },
    )
}
