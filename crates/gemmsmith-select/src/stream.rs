//! The stream family's menu and cost.

use gemmsmith_derived::{Derived, Product, stream::Kernel};
use gemmsmith_geometry::{BlockScales, Element, HyperParams, params::stream::Stream};

use crate::{
    Estimate,
    costs::StreamCosts,
    machine::Machine,
    waves::{self, Demand, Phase, overlapped},
};

/// Columns, row atoms, row warps, depth warps, depth and stages.
type Shape = [usize; 6];

const FOR_16_BITS: &[Shape] = &[[8, 1, 1, 4, 512, 3], [16, 3, 1, 4, 512, 3]];
/// The heights of their tiles let most matrices fill the device in one wave.
const FOR_BLOCKS: &[Shape] = &[
    [1, 1, 1, 8, 2048, 4],
    [1, 2, 1, 8, 2048, 3],
    [1, 1, 2, 4, 1024, 3],
    [1, 1, 3, 4, 1024, 3],
    [1, 2, 2, 4, 1024, 2],
    [1, 1, 5, 4, 1024, 2],
    [1, 2, 3, 4, 1024, 2],
    [1, 1, 7, 2, 512, 3],
    [1, 2, 4, 4, 1024, 2],
    [4, 1, 1, 8, 2048, 3],
    [4, 2, 1, 8, 2048, 3],
    [4, 1, 3, 4, 1024, 3],
    [4, 2, 2, 4, 1024, 2],
    [4, 2, 3, 4, 1024, 2],
    [8, 1, 1, 8, 2048, 3],
    [8, 2, 1, 8, 2048, 2],
    [8, 1, 3, 4, 1024, 3],
    [8, 2, 3, 4, 1024, 2],
    [8, 2, 4, 2, 512, 4],
    [16, 2, 1, 8, 2048, 2],
    [16, 1, 3, 4, 1024, 3],
    [16, 2, 2, 4, 1024, 3],
    [16, 2, 3, 4, 1024, 2],
    [16, 2, 4, 2, 512, 4],
    [16, 2, 4, 4, 1024, 2],
    [32, 2, 2, 4, 1024, 2],
    [32, 2, 4, 2, 512, 3],
];
/// With more columns than this, to scale every sum costs more than to scale every weight.
const MOST_COLUMNS_FOR_SCALED_SUMS: usize = 16;

/// One warp takes all of k, in the order of the other families.
const FOR_INVARIANT_RESULTS: &[Shape] = &[
    [8, 1, 1, 1, 512, 4],
    [8, 1, 2, 1, 512, 3],
    [8, 1, 4, 1, 256, 3],
    [16, 1, 2, 1, 512, 4],
    [16, 1, 4, 1, 256, 3],
    [32, 1, 2, 1, 256, 4],
];

pub(crate) fn menu(product: &Product, is_invariant: bool, fits: &dyn Fn(&HyperParams) -> bool) -> Vec<HyperParams> {
    let build = |&[columns, row_atoms, row_warps, depth_warps, depth, most_stages]: &Shape| {
        let mut params = Stream::default();
        params.depth = depth;
        params.scales_sums =
            product.blocked_side().is_some() && !is_invariant && columns <= MOST_COLUMNS_FOR_SCALED_SUMS;
        params.wide_is_b = product.streams_b();
        params.columns = columns;
        params.row_atoms = row_atoms;
        params.row_warps = row_warps;
        params.depth_warps = depth_warps;
        (2..=most_stages).rev().find_map(|stages| {
            params.stages = stages;
            Some(HyperParams::Stream(params)).filter(fits)
        })
    };
    let shapes = match product.blocked_side() {
        _ if is_invariant => FOR_INVARIANT_RESULTS,
        Some(_) => FOR_BLOCKS,
        None => FOR_16_BITS,
    };
    shapes.iter().filter_map(build).collect()
}

pub(crate) fn estimate(derived: &Derived, kernel: &Kernel, machine: &Machine) -> Estimate {
    let costs = &machine.coefficients.stream;
    let grid = &derived.grid;
    let params = kernel.params;
    let instructions = step_issue(derived, kernel, costs);
    let feeding = feeding_cycles(derived, kernel, costs);
    let consumers = (32 * params.row_warps * params.depth_warps) as f64;
    let step = Phase {
        issue: overlapped(instructions * consumers / machine.lanes, feeding),
        latency: overlapped(instructions * costs.warp_cycles, costs.fetch_latency / params.stages as f64),
    };

    let deliveries = (grid.tile[0] * grid.tile[1]) as f64 / grid.group_size as f64;
    let ends = costs.setup_issue + deliveries * (params.depth_warps as f64 * costs.join_issue + costs.deliver_issue);
    let ends = Phase {
        issue: machine.issue_cycles(ends, grid),
        latency: costs.setup_latency + ends * costs.warp_cycles + costs.ramp_steps * step.issue,
    };

    let resident = waves::resident_groups(derived, machine, derived.live_registers as f64 + costs.spare_registers);
    let demand = Demand {
        cycles: waves::cycles(
            derived,
            machine,
            resident,
            Phase { latency: step.latency.max(step.issue), ..step },
            ends,
        ),
        fetched_bytes: costs.fetch_discount * waves::fetched_bytes(derived),
        run_bytes: waves::run_bytes(derived, 0, true),
        dependent_launch_share: Some(costs.dependent_launch_share),
        ..Demand::default()
    };
    waves::estimate(derived, machine, &demand)
}

/// Cycles for a stage to be asked for and to arrive.
fn feeding_cycles(derived: &Derived, kernel: &Kernel, costs: &StreamCosts) -> f64 {
    let mut asking = 0.0;
    let mut arriving = 0.0;
    for (side, input) in derived.product.inputs.iter().enumerate() {
        let lines = derived.grid.tile[side].min(input.rows) as f64;
        let chunks = lines * kernel.chunks[side] as f64;
        let is_aligned = waves::is_aligned(input, 8 * input.element.block_length());
        asking += match (is_aligned, input.element.is_blocked()) {
            (true, _) | (_, true) if derived.target.compute_capability >= Some(90) => lines * costs.line_cycles,
            (false, false) => chunks * costs.misaligned_chunk_cycles,
            _ => chunks * costs.chunk_cycles,
        };
        arriving += chunks * costs.arrival_chunk_cycles;
    }
    overlapped(asking, arriving)
}

/// The issue slots of one consumer's work-item in one step.
fn step_issue(derived: &Derived, kernel: &Kernel, costs: &StreamCosts) -> f64 {
    let product = &derived.product;
    let params = kernel.params;
    let rows = params.row_atoms as f64;
    let columns = params.columns.div_ceil(8) as f64;
    // For every 32 values of k, a lane has 16 weights of each atom, which go into two instructions for each eight columns.
    let format = product.inputs[0].element;
    let wide = match format.block_scales() {
        None => 2.0 * costs.fragment_issue,
        Some(scales) if params.scales_sums => {
            let decoding = if matches!(scales, BlockScales::Grouped { .. }) { costs.group_issue } else { 0.0 };
            let slots = 8usize.div_ceil(params.columns) as f64;
            16.0 * waves::level_work(format) * costs.level_issue + (decoding + columns * costs.scaling_issue) / slots
        }
        Some(BlockScales::Plain { .. }) if product.element == Element::F16 => {
            16.0 * waves::level_work(format) * costs.f16_weight_issue
        }
        Some(_) => 16.0 * waves::level_work(format).sqrt() * costs.bf16_weight_issue,
    };
    let multiplying = rows * wide + columns * (costs.fragment_issue + 2.0 * rows * costs.atom_issue);
    (params.depth / params.depth_warps / 32) as f64 * multiplying + costs.step_issue
}
