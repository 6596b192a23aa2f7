//! What the GPU families' models share: groups run in waves, each bound by issue, by latency or by memory.

use gemmsmith_derived::{Derived, Input, Reduction};

use crate::machine::{Machine, operand_bytes};

/// How sharply the larger of two overlapping costs hides the smaller.
const OVERLAP: f64 = 4.0;
/// Cycles for a group to publish its partial sums and count itself in.
const ARRIVAL_CYCLES: f64 = 4400.0;
/// Cycles for each round of loads in a reduction, and for each byte that its one group reads.
const REDUCTION_ROUND_CYCLES: f64 = 630.0;
const REDUCTION_BYTE_CYCLES: f64 = 0.025;
/// Partial sums are written and read again, mostly in the cache.
const PARTIAL_TRAFFIC: f64 = 1.32;
/// With others idle, a compute unit fetches this many times its share of the cache's rate.
const LONE_UNIT_SPEEDUP: f64 = 1.46;
/// Memory is read at full speed only in long runs; each costs as much as this many bytes more.
const RUN_OVERHEAD_BYTES: f64 = 12.0;
/// How much slower than a plain copy a kernel that prepares an operand moves its bytes.
const PREPARATION_SLOWNESS: f64 = 1.34;
/// Seconds that the driver takes to enqueue a kernel.
const HOST_LAUNCH: f64 = 7.0e-6;
/// GPU kernels crawl on a CPU, where barriers cut their loops apart.
const CPU_PENALTY: f64 = 30.0;

/// The time of two costs that overlap, though never perfectly.
pub(crate) fn overlapped(one: f64, other: f64) -> f64 {
    (one.powf(OVERLAP) + other.powf(OVERLAP)).powf(OVERLAP.recip())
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

/// The groups that fit on a compute unit.
pub(crate) fn resident_groups(derived: &Derived, machine: &Machine, registers: f64) -> f64 {
    let items = derived.grid.group_size.max(32) as f64;
    let limits = [
        65_536.0 / (registers * items),
        machine.local_bytes / (derived.local_bytes + 1024) as f64,
        2048.0 / items,
        32.0,
    ];
    limits.into_iter().fold(f64::MAX, f64::min).floor().max(1.0)
}

/// Cycles on the busiest compute unit, for a kernel with one group for each slice of each tile.
pub(crate) fn cycles(derived: &Derived, machine: &Machine, resident: f64, step: Phase, ends: Phase) -> f64 {
    let steps = derived.grid.steps.div_ceil(derived.grid.slices) as f64;
    let wave =
        |groups: f64| overlapped(groups * (steps * step.issue + ends.issue), steps * step.latency + ends.latency);
    let groups = (derived.grid.groups as f64 / machine.units).ceil();
    let (full, rest) = ((groups / resident).floor(), groups % resident);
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
}

/// Seconds for the whole bundle.
pub(crate) fn seconds(derived: &Derived, machine: &Machine, demand: &Demand) -> f64 {
    let grid = &derived.grid;
    let busy_share = grid.groups as f64 / (grid.groups as f64 / machine.units).ceil() / machine.units;
    let fetching = demand.fetched_bytes / machine.cache_rate / (busy_share * LONE_UNIT_SPEEDUP).min(1.0);
    let streaming = machine.stream(operand_bytes(&derived.product).iter().sum());
    let memory = overlapped(streaming * (1.0 + RUN_OVERHEAD_BYTES / demand.run_bytes), fetching);
    let compute = demand.cycles / machine.hertz * if machine.is_cpu { CPU_PENALTY } else { 1.0 };

    let tile_bytes = (grid.tile[0] * grid.tile[1] * derived.product.sum_bytes()) as f64;
    let (slices, is_fused) = (grid.slices as f64, derived.reduction == Reduction::Fused);
    let last_group = if is_fused { ARRIVAL_CYCLES + slices * tile_bytes * REDUCTION_BYTE_CYCLES } else { 0.0 };
    let partials = PARTIAL_TRAFFIC * grid.groups as f64 * tile_bytes / machine.cache_rate;
    let reduction = partials + (last_group + (slices / 8.0).ceil() * REDUCTION_ROUND_CYCLES) / machine.hertz;

    let launches = (1 + demand.preparations + usize::from(grid.slices > 1 && !is_fused)) as f64;
    let preparation = PREPARATION_SLOWNESS * machine.stream(demand.prepared_bytes);
    let device = launches * machine.launch + preparation + overlapped(compute, memory);
    // The host enqueues the next call meanwhile, and for small problems it is the slower of the two.
    overlapped(device + if grid.slices > 1 { reduction } else { 0.0 }, launches * HOST_LAUNCH)
}

/// The bytes of A and B that all groups fetch together.
pub(crate) fn fetched_bytes(derived: &Derived) -> f64 {
    let product = &derived.product;
    let of_side = |side: usize| {
        let input = product.inputs[side];
        input.rows as f64 * product.k as f64 * input.element.bytes() as f64 * readers(derived, side)
    };
    of_side(0) + of_side(1)
}

/// The tiles of the whole batch that read each row of an input.
pub(crate) fn readers(derived: &Derived, side: usize) -> f64 {
    derived.grid.tile_count as f64 / derived.grid.tiles[side].max(1) as f64
}
