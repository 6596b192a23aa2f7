//! The time of a tensor kernel.

use gemmsmith_derived::{
    Derived,
    tensor::{Format, Kernel},
};
use gemmsmith_geometry::{
    BlockScales, Element,
    params::tensor::{Atom, Feed},
};

use crate::{
    Estimate,
    costs::TensorCosts,
    machine::{Machine, operand_bytes},
    waves::{self, Demand, overlapped},
};

/// Fewer columns than this save the units no time.
const LEAST_COLUMNS: f64 = 16.0;

pub(crate) fn estimate(derived: &Derived, kernel: &Kernel, machine: &Machine) -> Estimate {
    let costs = &machine.coefficients.tensor;
    let product = &derived.product;
    let grid = &derived.grid;
    let params = kernel.params;
    let feeds = params.feeds();
    let start = costs.start_cycles + if feeds.contains(&Feed::Mapped) { costs.map_cycles } else { 0.0 };

    let [wide, narrow] = [0, 1].map(|side| traffic(derived, kernel, side));
    let discounts =
        feeds.map(|feed| if feed == Feed::Direct { costs.direct_fetch_discount } else { costs.fetch_discount });
    let packing_slowness = match kernel.format {
        Format::ScaledTf32 => costs.scaled_tf32_packing_slowness,
        _ => product.blocked_side().map_or(1.0, |_| costs.block_packing_slowness),
    };
    let demand = Demand {
        cycles: start + scheduled_cycles(derived, kernel, machine) + edge_cycles(derived, kernel, machine),
        fetched_bytes: discounts[0] * wide.fetched + discounts[1] * narrow.fetched,
        run_bytes: if product.inputs[0].along_k { 128.0 } else { (grid.tile[0] * product.element.bytes()) as f64 },
        preparations: usize::from(feeds.contains(&Feed::Packed)) + usize::from(kernel.format == Format::Halves),
        prepared_bytes: packing_slowness * (wide.prepared + narrow.prepared),
        sharers: Some(kernel.schedule(grid).slots() * kernel.params.cluster),
        dependent_launch_share: Some(costs.dependent_launch_share),
    };
    waves::estimate(derived, machine, &demand)
}

/// Cycles that the busiest group spends on its units.
fn scheduled_cycles(derived: &Derived, kernel: &Kernel, machine: &Machine) -> f64 {
    let costs = &machine.coefficients.tensor;
    let product = &derived.product;
    let grid = &derived.grid;
    let schedule = kernel.schedule(grid);
    let groups = schedule.groups.max(1);
    let words = (grid.tile[0] * kernel.params.columns * product.sum_bytes() / product.element.components() / 4) as f64;
    let unit = grid.steps.div_ceil(grid.slices) as f64 * step_cycles(derived, kernel, machine);
    let images = if product.is_mirrored { 2.0 } else { 1.0 };
    let finish = images * finish_cycles(derived, kernel, machine);

    let waves = schedule.uncut_units.div_ceil(groups) as f64;
    let relayed_waves = schedule.relayed_units as f64 / groups as f64;
    let relaying = if schedule.relayed_units > 0 {
        let skew = relayed_waves - 1.0;
        relayed_waves * unit * (1.0 + costs.relay_slowness * skew) + words * costs.relay_cycles
    } else {
        0.0
    };
    let ended_units = waves + relayed_waves.ceil();
    // A tile is finished once, however many groups have a slice of it.
    let ending = if grid.slices > 1 { ended_units * words * costs.part_cycles + finish } else { ended_units * finish };
    waves * unit + relaying + ending
}

/// The bytes of one operand that the main kernel fetches, and those that earlier kernels move.
struct Traffic {
    fetched: f64,
    prepared: f64,
}

fn traffic(derived: &Derived, kernel: &Kernel, side: usize) -> Traffic {
    let grid = &derived.grid;
    let stored = operand_bytes(&derived.product)[side];
    let matrices = derived.product.inputs[side].matrices.max(1) as f64;
    let readers = waves::readers(derived, side);
    if kernel.params.feeds()[side] != Feed::Packed {
        return Traffic { fetched: stored / matrices * readers, prepared: 0.0 };
    }
    let packed = grid.group_tiles(side) as f64 * grid.steps as f64 * kernel.blocks[side].planes as f64;
    let readings = if kernel.format == Format::Halves { 2.0 } else { 1.0 };
    Traffic { fetched: packed * readers, prepared: readings * stored + packed * matrices }
}

/// Cycles for one step of one tile: the longest of the units', a consumer's and the producer's.
fn step_cycles(derived: &Derived, kernel: &Kernel, machine: &Machine) -> f64 {
    let costs = &machine.coefficients.tensor;
    let grid = &derived.grid;
    let params = kernel.params;
    let rows = grid.tile[0] as f64;
    let columns = params.columns as f64;
    // The units see a real product, in which a complex column and a complex value of k are two each.
    let depth = (grid.depth * derived.product.element.components()) as f64;
    let units = rows * columns.max(LEAST_COLUMNS) * depth / lanes(derived, kernel, machine).max(1.0);
    let fragments = match kernel.format {
        _ if !kernel.wide_in_registers => 0.0,
        Format::Short if derived.product.blocked_side() == Some(0) && kernel.blocks[0].raw > 0 => {
            let format = derived.product.inputs[0].element;
            let is_scaled_in_f16 = matches!(format.block_scales(), Some(BlockScales::Plain { .. }));
            costs.unpacking_cycles
                * waves::level_work(format)
                * if is_scaled_in_f16 { 1.0 } else { costs.f32_unpacking_slowness }
        }
        Format::Halves => costs.scaled_fragment_cycles,
        Format::Split | Format::Tf32 => costs.fragment_cycles,
        _ => 0.0,
    };
    let has_parts = matches!(kernel.format, Format::Split | Format::Halves | Format::Fp8);
    let promotion = if has_parts { columns * costs.promotion_cycles } else { 0.0 };
    let consumer =
        units / params.consumers as f64 + costs.consumer_cycles + params.row_blocks as f64 * (fragments + promotion);
    let is_alone = params.consumers * params.resident_groups * params.row_blocks == 1 && params.columns <= 64;
    let splits_ahead =
        is_alone && kernel.format == Format::Split && params.atom == Atom::Wgmma && params.wide_feed == Feed::Mapped;
    let consumer = if splits_ahead { consumer * costs.splitting_ahead_share } else { consumer };

    // Splitting and converting compete with the units for issue slots and for local memory.
    let producer = producer_cycles(derived, kernel, costs);
    let fragment_share =
        if params.wide_feed == Feed::Mapped { costs.mapped_fragment_share } else { costs.fragment_share };
    let busy = units
        + rows * fragments * fragment_share
        + producer * costs.producer_share
        + loading_cycles(derived, kernel, costs);
    let neighbours = (grid.groups as f64 / machine.units).ceil();
    let latency = costs.fetch_latency / (params.stages - params.ready_stages) as f64;
    let arrival = neighbours * arrival_cycles(derived, kernel, costs);
    let feeding = overlapped(overlapped(producer + costs.producer_cycles, latency), arrival);
    let slowness = match (params.cluster, params.consumers, kernel.format) {
        (2.., ..) => costs.cluster_slowness,
        (_, 3.., Format::Short) => costs.third_consumer_slowness,
        _ => 1.0,
    };
    slowness * overlapped(overlapped(neighbours * busy, consumer), feeding)
}

/// Cycles for which the loads of the narrow operand hold the units up. On `mma.sync`, every warp loads all of it for itself.
fn loading_cycles(derived: &Derived, kernel: &Kernel, costs: &TensorCosts) -> f64 {
    let line_cycles = match (kernel.params.atom, derived.product.element) {
        (Atom::Wgmma, _) | (_, Element::F64) => return 0.0,
        (_, Element::C64) => costs.complex_double_line_cycles,
        _ => costs.mma_line_cycles,
    };
    let block = kernel.blocks[1];
    let lines = if block.planes > 0 { block.planes } else { block.raw } as f64 / 128.0;
    kernel.params.consumers as f64 * lines * line_cycles
}

/// The multiply-adds of the problem that one compute unit sustains in a cycle.
fn lanes(derived: &Derived, kernel: &Kernel, machine: &Machine) -> f64 {
    let costs = &machine.coefficients.tensor;
    let (products, wgmma_share) = match kernel.format {
        Format::Double if derived.product.element.is_complex() => {
            return 2.0 * machine.lanes * costs.complex_double_share;
        }
        Format::Double => return 2.0 * machine.lanes * costs.double_share,
        Format::Split => (6.0, costs.split_wgmma_share),
        Format::Halves => (3.0, costs.halves_wgmma_share),
        Format::Tf32 => (2.0, costs.tf32_wgmma_share),
        Format::ScaledTf32 => (1.0, costs.scaled_tf32_wgmma_share),
        Format::Integer => (0.5, costs.wgmma_share),
        Format::Fp8 => (0.5, costs.fp8_wgmma_share),
        _ => (1.0, costs.wgmma_share),
    };
    let mma_share = if products > 2.0 { costs.mma_parts_share } else { costs.mma_share };
    machine.matrix_lanes / products * if kernel.params.atom == Atom::Wgmma { wgmma_share } else { mma_share }
}

/// Cycles that the producer spends on the lines of a step.
fn producer_cycles(derived: &Derived, kernel: &Kernel, costs: &TensorCosts) -> f64 {
    let product = &derived.product;
    let params = kernel.params;
    let copying = |side: usize| {
        let input = &product.inputs[side];
        let is_aligned = waves::is_aligned(input, 16 / product.element.bytes());
        let line_cycles = match params.feeds()[side] {
            Feed::Packed if derived.target.compute_capability >= Some(90) => return 0.0,
            // With no TMA, the producer copies the planes itself.
            Feed::Packed => return costs.packed_line_cycles * kernel.blocks[side].planes as f64 / 128.0,
            Feed::Mapped if product.is_strided() && waves::is_aligned(input, derived.grid.depth) => 0.0,
            // Each of these lines lies across two of the cache's.
            Feed::Mapped if product.is_strided() && is_aligned => costs.straddling_line_cycles,
            _ if is_aligned || input.element.is_blocked() => costs.chunk_line_cycles,
            _ if product.element.bytes() <= 2 => costs.short_element_line_cycles,
            _ if product.element.component().bytes() == 8 => costs.double_element_line_cycles,
            // A producer that has given its registers away has few copies in flight.
            _ if kernel.rebalanced.is_some() => costs.starved_element_line_cycles,
            _ => costs.element_line_cycles,
        };
        line_cycles * kernel.blocks[side].raw as f64 / 128.0
    };
    let converting = match (kernel.converts, product.element.is_complex()) {
        (false, _) => 0.0,
        (true, false) => costs.convert_line_cycles,
        (true, true) => costs.complex_convert_line_cycles,
    };
    copying(0) + copying(1) + params.columns as f64 * converting
}

/// Cycles for a stage to reach its compute unit.
fn arrival_cycles(derived: &Derived, kernel: &Kernel, costs: &TensorCosts) -> f64 {
    let grid = &derived.grid;
    let of_side = |side: usize| {
        let block = kernel.blocks[side];
        let feed = kernel.params.feeds()[side];
        let lines = if feed == Feed::Packed { block.planes } else { block.raw } as f64 / 128.0;
        let missing = (grid.tiles[side] * grid.block[side] - derived.product.inputs[side].rows).min(grid.tile[side]);
        // A group that has a tile at the edge has others too, if there are several waves.
        let share =
            (grid.groups as f64 / grid.tile_count.max(1) as f64).clamp(1.0 / grid.tiles[side].max(1) as f64, 1.0);
        let missing = if feed == Feed::Mapped && !kernel.has_edge_maps[side] { share * missing as f64 } else { 0.0 };
        lines * costs.arrival_line_cycles + missing * costs.missing_line_cycles
    };
    of_side(0) + of_side(1)
}

/// Cycles for a tile to reach memory.
fn finish_cycles(derived: &Derived, kernel: &Kernel, machine: &Machine) -> f64 {
    let costs = &machine.coefficients.tensor;
    let product = &derived.product;
    let params = kernel.params;
    let values = (derived.grid.tile[0] * params.columns) as f64;
    // A kernel that stages its results has no other quick way to store them.
    let width = if kernel.staging.is_some() { 16 / product.output_element().bytes() } else { 2 };
    let is_aligned = product.ldc.is_multiple_of(width) && (product.is_strided() || kernel.staging.is_none());
    let store = match (is_aligned, product.c_transposed) {
        (true, _) if kernel.staging.is_some() => costs.staged_store_cycles,
        _ if product.element.is_complex() => costs.complex_store_cycles,
        (true, false) => costs.store_cycles,
        (true, true) if product.output_element().bytes() == 2 => {
            costs.store_cycles + costs.short_transposed_store_cycles
        }
        (true, true) => costs.store_cycles + costs.transposed_store_cycles,
        (false, false) => costs.unaligned_store_cycles,
        (false, true) => costs.unaligned_store_cycles + costs.unaligned_transposed_store_cycles,
    };
    let epilogue = product.signature.epilogue;
    let load = match kernel.format {
        Format::ScaledTf32 => costs.scaled_tf32_load_cycles,
        _ if is_aligned => costs.load_cycles,
        _ => costs.unaligned_load_cycles,
    };
    let reading = if machine.reads_c { costs.read_c_cycles + values * load } else { 0.0 };
    let extras =
        epilogue.bias.map_or(0.0, |_| costs.bias_cycles) + epilogue.activation.map_or(0.0, |_| costs.activation_cycles);
    let unscaling = match kernel.format {
        Format::Halves => costs.unscaling_cycles,
        Format::ScaledTf32 => costs.scaled_tf32_unscaling_cycles,
        _ => 0.0,
    };
    let size = if kernel.format == Format::Double { costs.double_finish } else { 1.0 };
    costs.tile_cycles + size * (values * (store + unscaling) + crowding(kernel, costs) * (reading + values * extras))
}

/// What a tile at the edge of C adds to the busiest compute unit, which is likely to have one.
fn edge_cycles(derived: &Derived, kernel: &Kernel, machine: &Machine) -> f64 {
    let costs = &machine.coefficients.tensor;
    let grid = &derived.grid;
    let is_ragged = |side: usize| !derived.product.inputs[side].rows.is_multiple_of(grid.tile[side]);
    let has_guarded_loads = machine.reads_c && (is_ragged(0) || is_ragged(1));
    let values = (grid.tile[0] * kernel.params.columns) as f64;
    if has_guarded_loads { values * crowding(kernel, costs) * costs.edge_load_cycles } else { 0.0 }
}

fn crowding(kernel: &Kernel, costs: &TensorCosts) -> f64 {
    let words_of_sum = if kernel.format == Format::Double { 2 } else { 1 };
    let sum_words = kernel.params.row_blocks * kernel.params.columns / 2 * words_of_sum;
    if sum_words > 64 { costs.crowding } else { 1.0 }
}
