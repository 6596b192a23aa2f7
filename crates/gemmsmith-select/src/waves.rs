//! What the GPU families' models share: groups run in waves, each bound by issue, by latency or by memory.

use gemmsmith_derived::{Derived, Input, Reduction};

use crate::machine::{Machine, operand_bytes};

/// How sharply the larger of two overlapping costs hides the smaller.
const OVERLAP: f64 = 4.0;
/// Cycles for a group to publish its partial sums and count itself in.
const ARRIVAL_CYCLES: f64 = 2000.0;
/// Cycles for each round of loads in a reduction, and for each byte that its one group reads.
const REDUCTION_ROUND_CYCLES: f64 = 600.0;
const REDUCTION_BYTE_CYCLES: f64 = 0.02;
/// Partial sums are written and read again, mostly in the cache.
const PARTIAL_TRAFFIC: f64 = 2.0;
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

/// Seconds for the whole bundle, given the main kernel's cycles and the bytes that its groups fetch.
pub(crate) fn seconds(derived: &Derived, machine: &Machine, cycles: f64, fetched_bytes: f64) -> f64 {
    let grid = &derived.grid;
    let tile_bytes = (grid.tile[0] * grid.tile[1] * derived.product.sum_bytes()) as f64;
    let partial_bytes = if grid.slices > 1 { grid.groups as f64 * tile_bytes } else { 0.0 };
    let memory = machine.stream(operand_bytes(&derived.product).iter().sum()).max(fetched_bytes / machine.cache_rate);
    let read_bytes = grid.slices as f64 * tile_bytes;
    let rounds = (grid.slices as f64 / 8.0).ceil();
    let reduction = match derived.reduction {
        _ if grid.slices == 1 => 0.0,
        Reduction::Fused => {
            (ARRIVAL_CYCLES + rounds * REDUCTION_ROUND_CYCLES + read_bytes * REDUCTION_BYTE_CYCLES) / machine.hertz
        }
        _ => machine.launch + rounds * REDUCTION_ROUND_CYCLES / machine.hertz,
    };
    let compute = cycles / machine.hertz * if machine.is_cpu { CPU_PENALTY } else { 1.0 };
    machine.launch + overlapped(compute, memory) + reduction + PARTIAL_TRAFFIC * partial_bytes / machine.cache_rate
}

/// The bytes of A and B that all groups fetch together.
pub(crate) fn fetched_bytes(derived: &Derived) -> f64 {
    let (product, tiles) = (&derived.product, derived.grid.tiles);
    let rows = product.inputs[0].rows as f64 * tiles[1] as f64 + product.inputs[1].rows as f64 * tiles[0] as f64;
    rows * product.k as f64 * (product.batch * product.element.bytes()) as f64
}
