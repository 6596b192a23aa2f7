//! The stream family's menu and cost.

use gemmsmith_derived::{Derived, Product, stream::Kernel};
use gemmsmith_geometry::{Element, HyperParams, params::stream::Stream};
use serde::{Deserialize, Serialize};

use crate::{
    machine::Machine,
    waves::{self, Demand, Phase},
};

/// Columns, row atoms, row warps, depth warps, depth and stages.
type Shape = [usize; 6];

const FOR_16_BITS: &[Shape] = &[[1, 1, 1, 8, 512, 4], [16, 2, 1, 8, 256, 4]];
const FOR_BLOCKS: &[Shape] = &[[1, 1, 1, 8, 1024, 4], [16, 2, 1, 8, 512, 4]];

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Costs {
    /// Issue slots for each chunk that a work-item copies, and for each value where it must copy those singly.
    chunk_issue: f64,
    value_issue: f64,
    /// Issue slots to unpack a weight into f16, and into bf16.
    f16_weight_issue: f64,
    bf16_weight_issue: f64,
    /// Issue slots for each `ldmatrix` and each `mma.sync`, and for the rest of a step.
    fragment_issue: f64,
    atom_issue: f64,
    step_issue: f64,
    /// Issue slots for each sum that meets others in local memory, for each that is stored, and for the rest of a tile.
    join_issue: f64,
    deliver_issue: f64,
    setup_issue: f64,
    /// Cycles that a lone warp takes for each instruction.
    warp_cycles: f64,
    /// Cycles from a request to its data, which the stages in flight share.
    fetch_latency: f64,
    /// Cycles before the first step and after the last.
    setup_latency: f64,
    /// Registers beside the values that are live.
    spare_registers: f64,
    /// The share of the gap between kernels that a dependent launch leaves.
    dependent_launch_share: f64,
    /// Asynchronous copies reach further than the cache's rate for ordinary loads.
    fetch_discount: f64,
}

pub(crate) fn menu(product: &Product, fits: &dyn Fn(&HyperParams) -> bool) -> Vec<HyperParams> {
    let build = |&[columns, row_atoms, row_warps, depth_warps, depth, most_stages]: &Shape| {
        let mut params = Stream::default();
        (params.wide_is_b, params.columns, params.depth) = (product.streams_b(), columns, depth);
        (params.row_atoms, params.row_warps, params.depth_warps) = (row_atoms, row_warps, depth_warps);
        (2..=most_stages).rev().find_map(|stages| {
            params.stages = stages;
            Some(HyperParams::Stream(params)).filter(fits)
        })
    };
    let shapes = if product.blocked_side().is_some() { FOR_BLOCKS } else { FOR_16_BITS };
    shapes.iter().filter_map(build).collect()
}

pub(crate) fn seconds(derived: &Derived, kernel: &Kernel, machine: &Machine) -> f64 {
    let (costs, grid, params) = (&machine.coefficients.stream, &derived.grid, kernel.params);
    let step = step_issue(derived, kernel, costs);
    let step = Phase {
        issue: machine.issue_cycles(step, grid),
        latency: waves::overlapped(step * costs.warp_cycles, costs.fetch_latency / (params.stages - 1) as f64),
    };

    let deliveries = (grid.tile[0] * grid.tile[1]).div_ceil(grid.group_size) as f64;
    let ends = costs.setup_issue + deliveries * (params.depth_warps as f64 * costs.join_issue + costs.deliver_issue);
    let ends =
        Phase { issue: machine.issue_cycles(ends, grid), latency: costs.setup_latency + ends * costs.warp_cycles };

    let resident = waves::resident_groups(derived, machine, derived.live_registers as f64 + costs.spare_registers);
    let demand = Demand {
        cycles: waves::cycles(derived, machine, resident, step, ends),
        fetched_bytes: costs.fetch_discount * waves::fetched_bytes(derived),
        run_bytes: waves::run_bytes(derived, 0, true),
        launch_share: derived.has_dependent_launches().then_some(costs.dependent_launch_share),
        ..Demand::default()
    };
    waves::seconds(derived, machine, &demand)
}

/// The issue slots of one work-item in one step.
fn step_issue(derived: &Derived, kernel: &Kernel, costs: &Costs) -> f64 {
    let (product, grid, params) = (&derived.product, &derived.grid, kernel.params);
    let copying = |side: usize| {
        let input = &product.inputs[side];
        if input.element.is_blocked() || waves::is_aligned(input, 8) {
            (grid.tile[side] * kernel.chunks[side]).div_ceil(grid.group_size) as f64 * costs.chunk_issue
        } else {
            (grid.tile[side].min(input.rows) * grid.depth).div_ceil(grid.group_size) as f64 * costs.value_issue
        }
    };
    // For every 32 values of k, a lane has 16 weights of each atom, which go into two instructions for each eight columns.
    let wide = match (product.blocked_side(), product.element) {
        (None, _) => 2.0 * costs.fragment_issue,
        (_, Element::Bf16) => 16.0 * costs.bf16_weight_issue,
        _ => 16.0 * costs.f16_weight_issue,
    };
    let (rows, columns) = (params.row_atoms as f64, params.columns.div_ceil(8) as f64);
    let multiplying = rows * wide + columns * (costs.fragment_issue + 2.0 * rows * costs.atom_issue);
    copying(0) + copying(1) + (grid.depth / params.depth_warps / 32) as f64 * multiplying + costs.step_issue
}
