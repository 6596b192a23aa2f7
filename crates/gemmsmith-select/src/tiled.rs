//! The tiled family's menu and cost.

use gemmsmith_derived::{Derived, Product, tiled::Kernel};
use gemmsmith_geometry::{
    DeviceProfile, Element, HyperParams,
    params::tiled::{
        Buffering::{self, Asynchronous, Double, Pipelined, Single},
        Order, Source, Tiled,
    },
};

use crate::{
    machine::{Machine, operand_bytes},
    waves::{self, Demand, Phase},
};

/// The micro tile, the work-items along A and along B, the depth, the groups to keep resident, and the buffering.
type Shape = ([usize; 2], [usize; 2], usize, usize, Buffering);

/// For f32, on devices that copy to local memory asynchronously: these for large products, and the next for all.
const LARGE_SHAPES: &[Shape] = &[
    ([8, 12], [16, 8], 16, 3, Asynchronous),
    ([12, 8], [8, 16], 16, 3, Asynchronous),
    ([8, 8], [8, 16], 16, 3, Asynchronous),
    ([8, 8], [16, 8], 16, 3, Pipelined),
];
const ASYNCHRONOUS_SHAPES: &[Shape] = &[
    ([8, 8], [16, 8], 16, 3, Asynchronous),
    ([4, 8], [16, 8], 16, 4, Asynchronous),
    ([8, 4], [16, 8], 16, 4, Double),
    ([5, 8], [8, 16], 16, 4, Asynchronous),
    ([4, 4], [8, 16], 32, 4, Asynchronous),
    ([4, 4], [8, 8], 32, 0, Asynchronous),
    ([2, 2], [8, 8], 32, 0, Asynchronous),
];
/// For other types and devices.
const STAGED_SHAPES: &[Shape] = &[
    ([8, 16], [16, 16], 8, 1, Pipelined),
    ([8, 8], [16, 8], 16, 3, Pipelined),
    ([8, 8], [8, 16], 16, 3, Pipelined),
    ([8, 4], [8, 16], 16, 4, Double),
    ([8, 4], [16, 8], 16, 4, Double),
    ([4, 8], [8, 16], 16, 4, Double),
    ([5, 8], [8, 16], 16, 4, Double),
    ([4, 4], [8, 8], 16, 0, Double),
    ([2, 2], [8, 8], 16, 0, Double),
];
/// These fit any device.
const LAST_RESORTS: &[Shape] = &[([2, 2], [4, 4], 4, 0, Double), ([2, 2], [1, 1], 2, 0, Double)];

/// Issue slots for a vector read from local memory.
const READ_ISSUE: f64 = 1.85;
/// Issue slots for moving one value from global to local memory, through a register and straight.
const LOAD_ISSUE: f64 = 9.2;
const GUARDED_LOAD_ISSUE: f64 = 14.3;
const TRANSPOSE_ISSUE: f64 = 1.3;
const SEND_ISSUE: f64 = 6.7;
const UNALIGNED_SEND_ISSUE: f64 = 9.0;
const TRANSPOSED_SEND_ISSUE: f64 = 20.9;
/// What a 16-bit value costs more, on its way in or out.
const CONVERSION_ISSUE: f64 = 16.0;
const STEP_ISSUE: f64 = 30.0;
const STORE_ISSUE: f64 = 15.0;
const UNALIGNED_STORE_ISSUE: f64 = 12.7;
const SETUP_ISSUE: f64 = 240.0;
/// Cycles that a lone warp takes for each instruction.
const WARP_CYCLES: f64 = 1.9;
/// The shortest step, when operands are fetched one step ahead and when they are sent two.
const LOAD_LATENCY: f64 = 1280.0;
const SEND_LATENCY: f64 = 830.0;
const SETUP_LATENCY: f64 = 800.0;
/// Registers beside the sums, the operands of one multiply and the loads in flight.
const SPARE_REGISTERS: f64 = 48.0;
/// What a step costs more for each register file's worth of values that does not fit.
const SPILL_COST: f64 = 1.43;
/// A pipelined kernel's step, in its fast loop and in the one that misaligned operands take; and an asynchronous one's.
const PIPELINED_GAIN: f64 = 0.89;
const UNPIPELINED_LOSS: f64 = 0.96;
const ASYNCHRONOUS_GAIN: f64 = 0.844;
/// What copying an operand costs, in passes over its bytes.
const PREPARATION_TRAFFIC: f64 = 3.25;
/// Cycles of the multiply-add lanes for each issue slot.
const TILED_RATE: f64 = 1.117;

/// `is_outrun` says that matrix units will take the large products.
pub(crate) fn menu(product: &Product, profile: &DeviceProfile, is_outrun: bool) -> Vec<HyperParams> {
    let can_send =
        profile.compute_capability >= Some(80) && product.inputs.iter().all(|input| input.element == Element::F32);
    let large = if can_send && !is_outrun { LARGE_SHAPES } else { &[] };
    let shapes = [large, if can_send { ASYNCHRONOUS_SHAPES } else { STAGED_SHAPES }, LAST_RESORTS];
    let in_place = shapes.into_iter().flatten().map(|shape| (shape, [false; 2]));
    // Transposing is the dearest way to send. For an operand that many groups read, it pays to do it once, beforehand.
    let packed = [[true, false], [false, true], [true, true]]
        .into_iter()
        .filter(|packed| product.inputs.iter().zip(packed).all(|(input, packed)| input.along_k || !packed))
        .filter_map(|packed| Some((large.first()?, packed)));
    in_place.chain(packed).map(|(shape, packed)| build(product, profile, shape, packed)).collect()
}

fn build(product: &Product, profile: &DeviceProfile, shape: &Shape, packed: [bool; 2]) -> HyperParams {
    let &(micro, lanes, depth, resident, buffering) = shape;
    let (mut params, group) = (Tiled::default(), lanes[0] * lanes[1]);
    let depth = if product.sum_bytes() >= 8 { depth / 2 } else { depth };
    for (index, side) in [&mut params.a, &mut params.b].into_iter().enumerate() {
        let (tile, along_k) = (micro[index] * lanes[index], product.inputs[index].along_k && !packed[index]);
        let fits = |width: &usize| {
            (tile * depth).is_multiple_of(width * group) && if along_k { depth } else { tile }.is_multiple_of(*width)
        };
        side.micro_tile = micro[index];
        side.source = if packed[index] { Source::NormalForm } else { Source::InPlace };
        side.vector_width =
            [4, 2].into_iter().filter(|width| width * product.sum_bytes() <= 16).find(fits).unwrap_or(1);
        (side.padding, side.piece_along_k) = (along_k.into(), !along_k);
        (side.interleaved_loads, side.interleaved_micro_tiles) = (true, true);
    }
    let schedule = &mut params.c;
    (schedule.depth, schedule.group_size, schedule.unroll, schedule.buffering) = (depth, group, true, buffering);
    schedule.skew = (10 + lanes[1].ilog2() - group.ilog2() / 2) as usize;
    (schedule.order, schedule.active_groups) = (Order::SuperColumns, 256);
    schedule.a_first = micro[0] >= micro[1];
    schedule.warp_width = if lanes[0] >= 16 { 8 } else { 0 };
    schedule.fused_reduction = profile.has_coherent_groups;
    schedule.resident_groups =
        if profile.compute_capability.is_some() && product.sum_bytes() == 4 { resident } else { 0 };
    HyperParams::Tiled(params)
}

pub(crate) fn seconds(derived: &Derived, kernel: &Kernel, machine: &Machine) -> f64 {
    let (product, grid, sides) = (&derived.product, &derived.grid, [kernel.params.a, kernel.params.b]);
    let (depth, items, words) = (grid.depth as f64, grid.group_size as f64, product.sum_bytes() as f64 / 4.0);
    let sums = (sides[0].micro_tile * sides[1].micro_tile) as f64;
    let conversion = |element: Element| if element == element.accumulator() { 0.0 } else { CONVERSION_ISSUE };

    // Instructions of one work-item in one step.
    let is_sent = kernel.params.c.buffering == Asynchronous;
    let (mut step, mut live, mut demand) =
        (depth * sums * product.real_products() as f64 + STEP_ISSUE, sums, Demand::default());
    let mut is_plain = true;
    for (index, (side, loader)) in sides.iter().zip(&kernel.loaders).enumerate() {
        let (input, moved) = (&product.inputs[index], grid.tile[index] as f64 * depth / items);
        let plain =
            side.vector_width > 1 && (side.source == Source::NormalForm || waves::is_aligned(input, side.vector_width));
        let moving = match (is_sent, loader.along_k, plain) {
            (true, true, _) => TRANSPOSED_SEND_ISSUE,
            (true, false, true) => SEND_ISSUE,
            (true, false, false) => UNALIGNED_SEND_ISSUE,
            (false, along_k, _) => {
                (if plain { LOAD_ISSUE } else { GUARDED_LOAD_ISSUE }) + if along_k { TRANSPOSE_ISSUE } else { 0.0 }
            }
        };
        step +=
            depth * (side.micro_tile / loader.run) as f64 * READ_ISSUE + moved * (moving + conversion(input.element));
        is_plain &= plain || side.vector_width == 1;
        live += side.micro_tile as f64 + if is_sent { 0.0 } else { moved };
        if side.source != Source::InPlace {
            demand.preparations += 1;
            demand.prepared_bytes += PREPARATION_TRAFFIC * operand_bytes(product)[index];
        }
    }
    if is_sent {
        step *= ASYNCHRONOUS_GAIN;
    } else if kernel.params.c.buffering == Pipelined {
        live += (sides[0].micro_tile + sides[1].micro_tile) as f64;
        step *= if is_plain { PIPELINED_GAIN } else { UNPIPELINED_LOSS };
    }
    let wanted = live * words + SPARE_REGISTERS;
    let registers = wanted.min(kernel.register_cap.unwrap_or(255) as f64);
    step *= 1.0 + SPILL_COST * (wanted / registers - 1.0);

    let storing = if product.ldc.is_multiple_of(4) { STORE_ISSUE } else { UNALIGNED_STORE_ISSUE };
    let ends = SETUP_ISSUE + sums * (storing + conversion(product.output_element()));
    let issue = |instructions: f64| TILED_RATE * instructions * items.max(32.0) / machine.lanes;
    let exposed = if kernel.params.c.buffering == Single {
        step * WARP_CYCLES + LOAD_LATENCY
    } else {
        (step * WARP_CYCLES).max(if is_sent { SEND_LATENCY } else { LOAD_LATENCY })
    };
    let (step, ends) = (
        Phase { issue: issue(step), latency: exposed },
        Phase { issue: issue(ends), latency: SETUP_LATENCY + ends * WARP_CYCLES },
    );
    demand.cycles = waves::cycles(derived, machine, waves::resident_groups(derived, machine, registers), step, ends);
    let larger = usize::from(product.inputs[1].rows > product.inputs[0].rows);
    let run = if kernel.loaders[larger].along_k { grid.depth } else { grid.tile[larger] };
    (demand.fetched_bytes, demand.run_bytes) =
        (waves::fetched_bytes(derived), (run * product.inputs[larger].element.bytes()) as f64);
    waves::seconds(derived, machine, &demand)
}
