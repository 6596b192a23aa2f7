//! What the GPU families' models share: groups run in waves, each bound by issue, by latency or by memory.

use gemmsmith_derived::{Derived, Grid, Input, Reduction};
use gemmsmith_geometry::{Dialect, Element, architecture::Vendor};

use crate::{
    Estimate,
    machine::{Machine, operand_bytes},
};

/// GPU kernels crawl on a CPU, where barriers cut their loops apart.
const CPU_PENALTY: f64 = 30.0;

/// The time of two costs that overlap, though never perfectly: their 4-norm.
pub(crate) fn overlapped(one: f64, other: f64) -> f64 {
    (one.powi(4) + other.powi(4)).sqrt().sqrt()
}

/// A stretch of one group's work, in cycles.
#[derive(Clone, Copy)]
pub(crate) struct Phase {
    /// How long it occupies its compute unit's pipelines.
    pub issue: f64,
    /// How long it takes even when it has the unit to itself.
    pub latency: f64,
}

/// Whether vector loads of `width` elements work on every line of an operand.
pub(crate) fn is_aligned(input: &Input, width: usize) -> bool {
    input.leading.is_multiple_of(width) && input.stride.is_multiple_of(width)
}

/// The instructions that unpack one value of fp8, or one weight of a block, as counted in the kernels.
pub(crate) fn unpacking_issue(input: &Input) -> f64 {
    if input.element.is_quantized() { 4.0 } else { 0.0 }
}

/// The instructions that put the levels of a block format together, over those of `q4_0`, as counted in the kernels.
pub(crate) fn level_work(format: Element) -> f64 {
    match format {
        Element::Q4_0 | Element::Q4_1 | Element::Q4K => 1.0,
        Element::Q8_0 => 1.25,
        _ => 1.7,
    }
}

/// The neighbouring bytes of an input that a group reads in one step.
pub(crate) fn run_bytes(derived: &Derived, side: usize, along_k: bool) -> f64 {
    let run = if along_k { derived.grid.depth } else { derived.grid.tile[side] };
    run as f64 * derived.product.inputs[side].element.mean_bytes()
}

/// The groups that fit on a compute unit.
pub(crate) fn resident_groups(derived: &Derived, machine: &Machine, registers: f64) -> f64 {
    let core = machine.architecture.core;
    let items = machine.occupied_lanes(&derived.grid);
    // Intel's threads have all of their registers, whether they use them or not.
    let registers = match machine.architecture.vendor {
        Vendor::Intel => machine.most_registers(derived),
        _ => registers,
    };
    let limits = [
        core.register_file as f64 / (registers * items),
        core.local_bytes as f64 / (derived.local_bytes + 1024) as f64,
        core.resident_items as f64 / items,
        32.0,
    ];
    limits.into_iter().fold(f64::MAX, f64::min).floor().max(1.0)
}

/// Cycles on the busiest compute unit, for a kernel with one group for each slice of each tile.
pub(crate) fn cycles(derived: &Derived, machine: &Machine, resident: f64, step: Phase, ends: Phase) -> f64 {
    cycles_of_steps(derived, machine, resident, steps_of_group(&derived.grid), step, ends)
}

/// The steps of the longest slice.
pub(crate) fn steps_of_group(grid: &Grid) -> f64 {
    grid.steps.div_ceil(grid.slices) as f64
}

/// Like [`cycles`], for groups that take this many steps.
pub(crate) fn cycles_of_steps(
    derived: &Derived,
    machine: &Machine,
    resident: f64,
    steps: f64,
    step: Phase,
    ends: Phase,
) -> f64 {
    let dispatch = machine.coefficients.waves.dispatch_cycles;
    let wave = |groups: f64| {
        overlapped(groups * (steps * step.issue + ends.issue + dispatch), steps * step.latency + ends.latency)
    };
    let groups = (derived.grid.groups as f64 / machine.units).ceil();
    let full = (groups / resident).floor();
    let rest = groups - full * resident;
    full * wave(resident) + if rest > 0.0 { wave(rest) } else { 0.0 }
}

/// What a bundle asks of the device.
#[derive(Default)]
pub(crate) struct Demand {
    /// Cycles of the main kernel on the busiest compute unit.
    pub cycles: f64,
    /// The bytes that its groups fetch.
    pub fetched_bytes: f64,
    /// The length of the runs in which they read the larger operand.
    pub run_bytes: f64,
    /// Kernels that prepare operands, and the bytes that those move.
    pub preparations: usize,
    pub prepared_bytes: f64,
    /// The groups that store partial sums if k is split, unless all do.
    pub sharers: Option<usize>,
    /// The share of the gap between kernels that its dependent launches leave, if the family has a figure of its own.
    pub dependent_launch_share: Option<f64>,
}

/// The time of the whole bundle.
pub(crate) fn estimate(derived: &Derived, machine: &Machine, demand: &Demand) -> Estimate {
    let costs = &machine.coefficients.waves;
    let grid = &derived.grid;
    let busy_share = grid.groups as f64 / (grid.groups as f64 / machine.units).ceil() / machine.units;
    let fetching = demand.fetched_bytes / machine.cache_rate / (busy_share * costs.lone_unit_speedup).min(1.0);
    let writing = costs.write_traffic * operand_bytes(&derived.product)[2] / machine.cache_rate;
    let streaming = machine.stream_operands(&derived.product) + writing;
    let memory = overlapped(streaming * (1.0 + costs.run_overhead_bytes / demand.run_bytes), fetching);
    let compute = demand.cycles / machine.hertz * if machine.is_cpu { CPU_PENALTY } else { 1.0 };

    let tile_bytes = (grid.tile[0] * grid.tile[1] * derived.product.sum_bytes()) as f64;
    let slices = grid.slices as f64;
    let is_fused = derived.reduction == Reduction::Fused;
    let last_group =
        if is_fused { costs.arrival_cycles + slices * tile_bytes * costs.reduction_byte_cycles } else { 0.0 };
    let partials =
        costs.partial_traffic * demand.sharers.unwrap_or(grid.groups) as f64 * tile_bytes / machine.cache_rate;
    let reduction = partials + (last_group + (slices / 8.0).ceil() * costs.reduction_round_cycles) / machine.hertz;

    let launches = (1 + demand.preparations + usize::from(grid.slices > 1 && !is_fused)) as f64;
    let preparation = costs.preparation_slowness * machine.stream(demand.prepared_bytes);
    let kernels = preparation + overlapped(compute, memory) + if grid.slices > 1 { reduction } else { 0.0 };
    let dependent_share = demand.dependent_launch_share.unwrap_or(costs.dependent_launch_share);
    let gap = machine.launch * if derived.target.has_dependent_launches() { dependent_share } else { 1.0 };
    // The host enqueues the next call meanwhile, and for small problems it is the slower of the two.
    let host = match derived.target.dialect {
        Dialect::Cuda => costs.cuda_call + launches * costs.cuda_launch,
        Dialect::OpenCl => launches * costs.opencl_launch,
    };
    Estimate {
        in_stream: overlapped(kernels + launches * gap, host),
        in_graph: kernels + launches * costs.graph_launch,
    }
}

/// The bytes of A and B that all groups fetch together.
pub(crate) fn fetched_bytes(derived: &Derived) -> f64 {
    let product = &derived.product;
    let of_side = |side: usize| {
        let input = product.inputs[side];
        input.rows as f64 * product.k as f64 * input.element.mean_bytes() * readers(derived, side)
    };
    of_side(0) + of_side(1)
}

/// The tiles of the whole batch that read each row of an input.
pub(crate) fn readers(derived: &Derived, side: usize) -> f64 {
    derived.grid.tile_count as f64 / derived.grid.tiles[side].max(1) as f64
}
