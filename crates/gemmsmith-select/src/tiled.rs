//! The tiled family's menu and cost.

use gemmsmith_derived::{Derived, Product, tiled::Kernel};
use gemmsmith_geometry::{
    DeviceProfile, Element, HyperParams,
    architecture::Vendor,
    params::tiled::{
        Buffering::{self, Asynchronous, Double, Pipelined, Single},
        Order, Source, Tiled,
    },
};

use crate::{
    Estimate,
    machine::{Machine, operand_bytes},
    waves::{self, Demand, Phase},
};

/// The micro tile, the work-items along A and along B, the depth, the groups to keep resident, and the buffering.
type Shape = ([usize; 2], [usize; 2], usize, usize, Buffering);

/// For f32, on devices that copy to local memory asynchronously: these for large products, and the next for all. Each is
/// four programs, one for each pair of transposes.
const LARGE_SHAPES: &[Shape] = &[
    ([8, 12], [16, 8], 16, 3, Asynchronous),
    ([12, 8], [8, 16], 16, 3, Asynchronous),
    ([8, 8], [16, 8], 16, 3, Asynchronous),
];
const ASYNCHRONOUS_SHAPES: &[Shape] = &[
    ([4, 8], [16, 8], 16, 4, Asynchronous),
    ([4, 4], [16, 8], 16, 6, Asynchronous),
    ([4, 4], [8, 16], 32, 4, Asynchronous),
    ([4, 4], [8, 8], 32, 0, Asynchronous),
    ([2, 2], [8, 8], 32, 0, Asynchronous),
];
/// For c32, where matrix units take the large products.
const SMALL_COMPLEX_SHAPES: &[Shape] = &[
    ([8, 4], [8, 16], 16, 4, Double),
    ([5, 8], [8, 16], 16, 4, Double),
    ([4, 4], [8, 8], 16, 0, Double),
    ([2, 2], [8, 8], 16, 0, Double),
];
/// For other types on NVIDIA's devices.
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
/// For other vendors', whose compilers spill where the operands of two multiplies are held at once.
const PORTABLE_SHAPES: &[Shape] = &[
    ([8, 8], [16, 16], 16, 0, Double),
    ([8, 8], [16, 16], 16, 0, Single),
    ([8, 8], [16, 8], 16, 0, Single),
    ([8, 4], [16, 16], 16, 0, Double),
    ([8, 4], [8, 16], 16, 0, Double),
    ([4, 8], [16, 8], 16, 0, Double),
    ([4, 4], [16, 16], 16, 0, Double),
    ([4, 4], [16, 8], 16, 0, Double),
    ([4, 2], [16, 16], 16, 0, Double),
    ([2, 2], [8, 8], 16, 0, Double),
];
/// These fit any device.
const LAST_RESORTS: &[Shape] = &[([2, 2], [4, 4], 4, 0, Double), ([2, 2], [1, 1], 2, 0, Double)];

/// Whether these are one of the last resorts, which serve only where no other kernel fits or builds.
pub(crate) fn is_last_resort(params: &HyperParams) -> bool {
    let HyperParams::Tiled(tiled) = params else { return false };
    // No other shape has so small a group.
    LAST_RESORTS.iter().any(|(_, lanes, ..)| tiled.c.group_size == lanes[0] * lanes[1])
}

/// The depth of most of the menu's kernels.
pub(crate) fn usual_depth(product: &Product) -> usize {
    scaled_depth(16, product)
}

/// Wider sums take the same room at half of the depth.
fn scaled_depth(depth: usize, product: &Product) -> usize {
    if product.sum_bytes() >= 8 { depth / 2 } else { depth }
}

/// `is_outrun` says that matrix units will take the large products.
pub(crate) fn menu(product: &Product, profile: &DeviceProfile, is_outrun: bool) -> Vec<HyperParams> {
    let can_send =
        profile.compute_capability >= Some(80) && product.inputs.iter().all(|input| input.element == Element::F32);
    let large = if can_send && !is_outrun { LARGE_SHAPES } else { &[] };
    let usual = match profile.architecture().vendor {
        Vendor::Nvidia if can_send => ASYNCHRONOUS_SHAPES,
        Vendor::Nvidia if is_outrun && product.element == Element::C32 => SMALL_COMPLEX_SHAPES,
        Vendor::Nvidia => STAGED_SHAPES,
        _ => PORTABLE_SHAPES,
    };
    let shapes = [large, usual, LAST_RESORTS];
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
    let mut params = Tiled::default();
    let group = lanes[0] * lanes[1];
    let depth = scaled_depth(depth, product);
    // Each work-item loads whole quads of weights in blocks.
    let depth = product.blocked_side().map_or(depth, |side| {
        let rows = micro[side] * lanes[side];
        depth.max(4).max(4 * group / (1 << rows.trailing_zeros()))
    });
    for (index, side) in [&mut params.a, &mut params.b].into_iter().enumerate() {
        let tile = micro[index] * lanes[index];
        let along_k = product.inputs[index].along_k && !packed[index];
        let fits = |width: &usize| {
            (tile * depth).is_multiple_of(width * group) && if along_k { depth } else { tile }.is_multiple_of(*width)
        };
        side.micro_tile = micro[index];
        side.source = if packed[index] { Source::NormalForm } else { Source::InPlace };
        side.vector_width =
            [4, 2].into_iter().filter(|width| width * product.sum_bytes() <= 16).find(fits).unwrap_or(1);
        side.padding = along_k.into();
        side.piece_along_k = !along_k;
        side.interleaved_loads = true;
        side.interleaved_micro_tiles = true;
    }
    let schedule = &mut params.c;
    schedule.depth = depth;
    schedule.group_size = group;
    schedule.unroll = true;
    schedule.buffering = buffering;
    schedule.skew = (10 + lanes[1].ilog2() - group.ilog2() / 2) as usize;
    schedule.order = Order::SuperColumns;
    schedule.active_groups = 256;
    schedule.a_first = micro[0] >= micro[1];
    schedule.warp_width = if lanes[0] >= 16 { 8 } else { 0 };
    schedule.fused_reduction = profile.has_coherent_groups;
    schedule.resident_groups =
        if profile.compute_capability.is_some() && product.sum_bytes() == 4 { resident } else { 0 };
    HyperParams::Tiled(params)
}

pub(crate) fn estimate(derived: &Derived, kernel: &Kernel, machine: &Machine) -> Estimate {
    let costs = &machine.coefficients.tiled;
    let product = &derived.product;
    let grid = &derived.grid;
    let sides = [kernel.params.a, kernel.params.b];
    let depth = grid.depth as f64;
    let items = grid.group_size as f64;
    let sums = (sides[0].micro_tile * sides[1].micro_tile) as f64;
    let conversion = |element: Element| if element == element.accumulator() { 0.0 } else { costs.conversion_issue };

    // Instructions of one work-item in one step.
    let is_sent = kernel.params.c.buffering == Asynchronous;
    let mut step = depth * sums * product.real_products() as f64 + costs.step_issue;
    let mut demand = Demand::default();
    let mut is_plain = true;
    for (index, (side, loader)) in sides.iter().zip(&kernel.loaders).enumerate() {
        let input = &product.inputs[index];
        let moved = grid.tile[index] as f64 * depth / items;
        let plain =
            side.vector_width > 1 && (side.source == Source::NormalForm || waves::is_aligned(input, side.vector_width));
        let moving = match (is_sent, loader.along_k, plain) {
            (true, true, _) => costs.transposed_send_issue,
            (true, false, true) => costs.send_issue,
            (true, false, false) => costs.unaligned_send_issue,
            (false, along_k, _) => {
                (if plain { costs.load_issue } else { costs.guarded_load_issue })
                    + if along_k { costs.transpose_issue } else { 0.0 }
            }
        };
        step += depth * (side.micro_tile / loader.run) as f64 * costs.read_issue
            + moved * (moving + conversion(input.element) + waves::unpacking_issue(input));
        is_plain &= plain || side.vector_width == 1;
        if side.source != Source::InPlace {
            demand.preparations += 1;
            demand.prepared_bytes += costs.preparation_traffic * operand_bytes(product)[index];
        }
    }
    if is_sent {
        step *= costs.asynchronous_gain;
    } else if kernel.params.c.buffering == Pipelined {
        step *= if is_plain { costs.pipelined_gain } else { costs.unpipelined_loss };
    }
    let wanted = derived.live_registers as f64 + costs.spare_registers;
    let registers = wanted.min(kernel.register_cap.map_or(machine.most_registers(derived), |cap| cap as f64));
    step *= 1.0 + costs.spill_cost * (wanted / registers - 1.0);

    let storing = if product.ldc.is_multiple_of(4) { costs.store_issue } else { costs.unaligned_store_issue };
    let (reading, waiting) = if machine.reads_c { (costs.read_c_issue, costs.read_c_latency) } else { (0.0, 0.0) };
    let activating = product.signature.epilogue.activation.map_or(0.0, |_| costs.activation_issue);
    let ends = costs.setup_issue + sums * (storing + reading + activating + conversion(product.output_element()));
    let issue = |instructions: f64| costs.issue_cycles * machine.issue_cycles(instructions, grid);
    let exposed = if kernel.params.c.buffering == Single {
        step * costs.warp_cycles + costs.load_latency
    } else {
        (step * costs.warp_cycles).max(if is_sent { costs.send_latency } else { costs.load_latency })
    };
    let step = Phase { issue: issue(step), latency: exposed };
    let ends = Phase { issue: issue(ends), latency: costs.setup_latency + sums * waiting + ends * costs.warp_cycles };
    // Where k is split, only one slice has the last step, and it is not the slowest.
    let trimmed_steps = product.k.next_multiple_of(kernel.tail_run).max(1) as f64 / depth;
    let steps =
        if grid.slices == 1 && kernel.tail_run < grid.depth { trimmed_steps } else { waves::steps_of_group(grid) };
    demand.cycles = waves::cycles_of_steps(
        derived,
        machine,
        waves::resident_groups(derived, machine, registers),
        steps,
        step,
        ends,
    );
    let larger = usize::from(product.inputs[1].rows > product.inputs[0].rows);
    demand.fetched_bytes = waves::fetched_bytes(derived);
    demand.run_bytes = waves::run_bytes(derived, larger, kernel.loaders[larger].along_k);
    waves::estimate(derived, machine, &demand)
}
