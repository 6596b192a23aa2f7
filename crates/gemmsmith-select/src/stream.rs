//! The stream family's menu and cost.

use gemmsmith_derived::{Derived, Product, stream::Kernel};
use gemmsmith_geometry::{Element, HyperParams, params::stream::Stream};

use crate::{
    Estimate,
    costs::StreamCosts,
    machine::Machine,
    waves::{self, Demand, Phase, overlapped},
};

/// Columns, row atoms, row warps, depth warps, depth and stages.
type Shape = [usize; 6];

const FOR_16_BITS: &[Shape] = &[[8, 1, 1, 4, 512, 3], [16, 3, 1, 4, 512, 3]];
const FOR_BLOCKS: &[Shape] = &[
    [1, 1, 1, 8, 2048, 4],
    [1, 2, 1, 8, 2048, 2],
    [1, 3, 1, 8, 1024, 3],
    [1, 2, 2, 4, 1024, 2],
    [8, 3, 1, 8, 1024, 4],
    [8, 2, 2, 4, 512, 3],
    [8, 4, 2, 4, 512, 3],
    [16, 2, 1, 8, 1024, 4],
    [16, 3, 1, 8, 1024, 3],
    [16, 4, 1, 8, 1024, 3],
    [16, 3, 2, 4, 512, 4],
    [16, 4, 2, 4, 512, 4],
    [16, 4, 2, 4, 512, 2],
    [16, 1, 7, 2, 512, 4],
    [32, 3, 2, 4, 512, 3],
    [32, 4, 2, 4, 512, 3],
];

pub(crate) fn menu(product: &Product, fits: &dyn Fn(&HyperParams) -> bool) -> Vec<HyperParams> {
    let build = |&[columns, row_atoms, row_warps, depth_warps, depth, most_stages]: &Shape| {
        let mut params = Stream::default();
        // Larger blocks take the same room at half of the depth.
        let has_large_blocks = product.inputs.iter().any(|input| input.element == Element::Q8_0);
        params.depth = if has_large_blocks && depth > 512 { depth / 2 } else { depth };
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
    let shapes = if product.blocked_side().is_some() { FOR_BLOCKS } else { FOR_16_BITS };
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
            (true, _) if derived.target.compute_capability >= Some(90) => lines * costs.line_cycles,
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
    // For every 32 values of k, a lane has 16 weights of each atom, which go into two instructions for each eight columns.
    let wide = match (product.blocked_side(), product.element) {
        (None, _) => 2.0 * costs.fragment_issue,
        (_, Element::Bf16) => 16.0 * costs.bf16_weight_issue,
        _ => 16.0 * costs.f16_weight_issue,
    };
    let rows = params.row_atoms as f64;
    let columns = params.columns.div_ceil(8) as f64;
    let multiplying = rows * wide + columns * (costs.fragment_issue + 2.0 * rows * costs.atom_issue);
    (params.depth / params.depth_warps / 32) as f64 * multiplying + costs.step_issue
}
