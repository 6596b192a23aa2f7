//! The tiled family's menu and cost.

use gemmsmith_derived::{Derived, Product, tiled::Kernel};
use gemmsmith_geometry::{
    DeviceProfile, HyperParams,
    params::tiled::{Buffering, Order, Source, Tiled},
};

use crate::{
    machine::{Machine, operand_bytes},
    waves::{self, Demand, Phase},
};

/// The micro tile, the work-items along A and along B, the depth, and the groups to keep resident.
const SHAPES: &[([usize; 2], [usize; 2], usize, usize)] = &[
    ([8, 16], [16, 16], 8, 1),
    ([8, 8], [16, 8], 16, 3),
    ([8, 8], [8, 16], 16, 3),
    ([8, 4], [8, 16], 16, 4),
    ([8, 4], [16, 8], 16, 4),
    ([4, 8], [8, 16], 16, 4),
    ([5, 8], [8, 16], 16, 4),
    ([4, 4], [8, 8], 16, 0),
    ([2, 2], [8, 8], 16, 0),
    // These two fit any device.
    ([2, 2], [4, 4], 4, 0),
    ([2, 2], [1, 1], 2, 0),
];

/// Issue slots for a vector read from local memory, and for moving one value from global to local memory.
const READ_ISSUE: f64 = 0.66;
const LOAD_ISSUE: f64 = 4.4;
const GUARDED_LOAD_ISSUE: f64 = 13.0;
const TRANSPOSE_ISSUE: f64 = 1.05;
const STEP_ISSUE: f64 = 30.0;
const STORE_ISSUE: f64 = 15.0;
const UNALIGNED_STORE_ISSUE: f64 = 10.0;
const SETUP_ISSUE: f64 = 160.0;
/// Cycles that a lone warp takes for each instruction.
const WARP_CYCLES: f64 = 2.3;
const LOAD_LATENCY: f64 = 1500.0;
const SETUP_LATENCY: f64 = 1800.0;
/// Registers beside the sums, the operands of one multiply and the loads in flight.
const SPARE_REGISTERS: f64 = 48.0;
/// What a step costs more for each register file's worth of values that does not fit.
const SPILL_COST: f64 = 1.43;
/// A pipelined kernel's step, in its fast loop and in the one that misaligned operands take.
const PIPELINED_GAIN: f64 = 0.89;
const UNPIPELINED_LOSS: f64 = 0.9;
/// Cycles of the multiply-add lanes for each issue slot.
const TILED_RATE: f64 = 1.4;

pub(crate) fn menu(product: &Product, profile: &DeviceProfile) -> Vec<HyperParams> {
    let build = |&(micro, lanes, depth, resident): &([usize; 2], [usize; 2], usize, usize)| {
        let (mut params, group) = (Tiled::default(), lanes[0] * lanes[1]);
        let depth = if product.sum_bytes() == 8 { depth / 2 } else { depth };
        for (index, side) in [&mut params.a, &mut params.b].into_iter().enumerate() {
            let (tile, along_k) = (micro[index] * lanes[index], product.inputs[index].along_k);
            let fits = |width: &usize| {
                (tile * depth).is_multiple_of(width * group)
                    && if along_k { depth } else { tile }.is_multiple_of(*width)
            };
            side.micro_tile = micro[index];
            side.vector_width =
                [4, 2].into_iter().filter(|width| width * product.sum_bytes() <= 16).find(fits).unwrap_or(1);
            (side.padding, side.piece_along_k) = (along_k.into(), !along_k);
            (side.interleaved_loads, side.interleaved_micro_tiles) = (true, true);
        }
        let schedule = &mut params.c;
        (schedule.depth, schedule.group_size, schedule.unroll) = (depth, group, true);
        schedule.skew = (10 + lanes[1].ilog2() - group.ilog2() / 2) as usize;
        (schedule.order, schedule.active_groups) = (Order::SuperColumns, 256);
        schedule.buffering = if micro[0] * micro[1] >= 64 { Buffering::Pipelined } else { Buffering::Double };
        schedule.a_first = micro[0] >= micro[1];
        schedule.warp_width = if lanes[0] >= 16 { 8 } else { 0 };
        schedule.fused_reduction = profile.has_coherent_groups;
        schedule.resident_groups =
            if profile.compute_capability.is_some() && product.sum_bytes() == 4 { resident } else { 0 };
        HyperParams::Tiled(params)
    };
    // With both operands along k, the tall tile of 8 × 8 sums runs an eighth slower than the wide one, which the
    // estimate cannot tell from it.
    let both_along_k = product.inputs.iter().all(|input| input.along_k);
    SHAPES.iter().filter(|shape| !both_along_k || (shape.0, shape.1) != ([8, 8], [16, 8])).map(build).collect()
}

pub(crate) fn seconds(derived: &Derived, kernel: &Kernel, machine: &Machine) -> f64 {
    let (product, grid, sides) = (&derived.product, &derived.grid, [kernel.params.a, kernel.params.b]);
    let (depth, items, words) = (grid.depth as f64, grid.group_size as f64, product.sum_bytes() as f64 / 4.0);
    let sums = (sides[0].micro_tile * sides[1].micro_tile) as f64;

    // Instructions of one work-item in one step.
    let (mut step, mut live, mut demand) = (depth * sums + STEP_ISSUE, sums, Demand::default());
    let mut is_plain = true;
    for (index, (side, loader)) in sides.iter().zip(&kernel.loaders).enumerate() {
        let (input, held) = (&product.inputs[index], grid.tile[index] as f64 * depth / items);
        let plain = if side.vector_width > 1 && waves::is_aligned(input, side.vector_width) { 1.0 } else { 0.0 };
        step += depth * (side.micro_tile / loader.run) as f64 * READ_ISSUE
            + held * (plain * LOAD_ISSUE + (1.0 - plain) * GUARDED_LOAD_ISSUE);
        step += if loader.along_k { held * TRANSPOSE_ISSUE } else { 0.0 };
        is_plain &= plain > 0.0 || side.vector_width == 1;
        live += held + side.micro_tile as f64;
        if side.source != Source::InPlace {
            demand.preparations += 1;
            demand.prepared_bytes += 3.0 * operand_bytes(product)[index];
        }
    }
    if kernel.params.c.buffering == Buffering::Pipelined {
        live += (sides[0].micro_tile + sides[1].micro_tile) as f64;
        step *= if is_plain { PIPELINED_GAIN } else { UNPIPELINED_LOSS };
    }
    let wanted = live * words + SPARE_REGISTERS;
    let registers = wanted.min(kernel.register_cap.unwrap_or(255) as f64);
    step *= 1.0 + SPILL_COST * (wanted / registers - 1.0);

    let ends = SETUP_ISSUE + sums * if product.ldc.is_multiple_of(4) { STORE_ISSUE } else { UNALIGNED_STORE_ISSUE };
    let issue = |instructions: f64| TILED_RATE * instructions * items.max(32.0) / machine.lanes;
    let exposed = if kernel.params.c.buffering == Buffering::Single {
        step * WARP_CYCLES + LOAD_LATENCY
    } else {
        (step * WARP_CYCLES).max(LOAD_LATENCY)
    };
    let (step, ends) = (
        Phase { issue: issue(step), latency: exposed },
        Phase { issue: issue(ends), latency: SETUP_LATENCY + ends * WARP_CYCLES },
    );
    demand.cycles = waves::cycles(derived, machine, waves::resident_groups(derived, machine, registers), step, ends);
    let larger = usize::from(product.inputs[1].rows > product.inputs[0].rows);
    let run = if kernel.loaders[larger].along_k { grid.depth } else { grid.tile[larger] };
    (demand.fetched_bytes, demand.run_bytes) = (waves::fetched_bytes(derived), (run * product.element.bytes()) as f64);
    waves::seconds(derived, machine, &demand)
}
