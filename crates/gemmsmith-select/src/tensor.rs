//! The tensor family's menu and cost.

use gemmsmith_derived::{
    Derived, Product,
    tensor::{Format, Kernel},
};
use gemmsmith_geometry::{
    Accuracy, DeviceProfile, Element, HyperParams,
    params::tensor::{Atom, Feed, Tensor},
};
use serde::{Deserialize, Serialize};

use crate::{
    machine::{Machine, operand_bytes},
    waves::{self, Demand, overlapped},
};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Costs {
    /// The share of their peak that the units sustain, under each instruction.
    wgmma_share: f64,
    split_wgmma_share: f64,
    mma_share: f64,
    double_share: f64,
    /// Cycles of a consumer's step outside the units: fixed, to bring the wide operand to registers, and for each column.
    consumer_cycles: f64,
    fragment_cycles: f64,
    promotion_cycles: f64,
    /// Cycles of the producer's step: fixed, and for each line that it copies or converts.
    producer_cycles: f64,
    straddling_line_cycles: f64,
    chunk_line_cycles: f64,
    element_line_cycles: f64,
    short_element_line_cycles: f64,
    convert_line_cycles: f64,
    complex_convert_line_cycles: f64,
    /// How much of that work, for each row and of the producer's, holds the units up.
    fragment_share: f64,
    mapped_fragment_share: f64,
    producer_share: f64,
    /// Cycles from a request to its data, which the stages in flight share.
    fetch_latency: f64,
    start_cycles: f64,
    map_cycles: f64,
    /// Cycles to finish a tile: fixed, and for each of its elements.
    tile_cycles: f64,
    store_cycles: f64,
    unaligned_store_cycles: f64,
    complex_store_cycles: f64,
    /// What those cost more if the wide operand is B, since a warp then writes shorter runs: as is, and in 16 bits.
    transposed_store_cycles: f64,
    short_transposed_store_cycles: f64,
    unaligned_transposed_store_cycles: f64,
    /// What those cost more where C is read, and for each element with a bias, and with an activation.
    read_c_cycles: f64,
    load_cycles: f64,
    unaligned_load_cycles: f64,
    bias_cycles: f64,
    activation_cycles: f64,
    /// A factor on those, where the sums leave too few registers for all the loads to be in flight.
    crowding: f64,
    /// Cycles for each element of a tile that helpers have a share in.
    helped_cycles: f64,
    /// TMA's requests reach further than the cache's rate for ordinary loads.
    fetch_discount: f64,
}

/// Fewer columns than this save the units no time.
const LEAST_COLUMNS: f64 = 16.0;

/// Gives a kernel as many stages as its device has room for, up to the number that is of use.
fn with_most_stages(mut params: Tensor, fits: &dyn Fn(&HyperParams) -> bool) -> Option<HyperParams> {
    [8, 6, 5, 4, 3, 2].into_iter().find_map(|stages| {
        (params.stages, params.ready_stages) = (stages, if stages > 3 { 2 } else { 1 });
        Some(HyperParams::Tensor(params)).filter(fits)
    })
}

pub(crate) fn menu(
    product: &Product,
    profile: &DeviceProfile,
    accuracy: Accuracy,
    fits: &dyn Fn(&HyperParams) -> bool,
) -> Vec<HyperParams> {
    let Some(units) = profile.nvidia_units else { return Vec::new() };
    let mut base = Tensor::default();
    let component = product.element.component();
    base.atom = if units.has_wgmma && component != Element::F64 { Atom::Wgmma } else { Atom::MmaSync };
    let is_single = product.inputs.iter().all(|input| input.element.component() == Element::F32);
    (base.tf32, base.band) = (is_single && accuracy == Accuracy::Tf32, 8);
    let mapped = if units.has_tensor_maps { Feed::Mapped } else { Feed::Direct };
    let (direct, packed) = ([Feed::Direct; 2], [Feed::Packed; 2]);

    // Consumers, columns, resident groups and feeds.
    let mut shapes = vec![
        (2, 16, 2, direct),
        (1, 16, 3, direct),
        (2, 32, 1, direct),
        (2, 40, 1, direct),
        (2, 64, 1, direct),
        (2, 128, 1, direct),
    ];
    let narrow_packed = [mapped, Feed::Packed];
    shapes.extend(match component {
        Element::F64 => vec![(2, 96, 1, direct)],
        Element::F32 if base.tf32 => vec![(2, 128, 1, narrow_packed), (2, 256, 1, narrow_packed), (2, 256, 1, packed)],
        Element::F32 => [
            (3, 64, narrow_packed),
            (2, 128, narrow_packed),
            (2, 160, narrow_packed),
            (2, 128, packed),
            (2, 160, packed),
        ]
        .map(|(consumers, columns, feeds)| (consumers, columns, 1, feeds))
        .into(),
        Element::F16 | Element::Bf16 => {
            [(128, mapped), (256, mapped), (64, Feed::Packed), (128, Feed::Packed), (256, Feed::Packed)]
                .map(|(columns, feed)| (2, columns, 1, [feed; 2]))
                .into()
        }
        _ => Vec::new(),
    });
    if product.inputs[0].element != product.inputs[1].element {
        shapes.push((2, 64, 1, packed));
    }
    let build = |wide_is_b, &(consumers, columns, resident, feeds): &(usize, usize, usize, [Feed; 2])| {
        let mut params = base;
        (params.wide_is_b, params.consumers, params.columns, params.resident_groups) =
            (wide_is_b, consumers, columns, resident);
        [params.wide_feed, params.narrow_feed] = feeds;
        // A square tile with both operands packed is its own mirror image.
        let is_repeat = wide_is_b && feeds == packed && columns == 64 * consumers * product.element.components();
        with_most_stages(params, fits).filter(|_| !is_repeat)
    };
    shapes.iter().flat_map(|shape| [false, true].map(|wide_is_b| build(wide_is_b, shape))).flatten().collect()
}

pub(crate) fn seconds(derived: &Derived, kernel: &Kernel, machine: &Machine) -> f64 {
    let costs = &machine.coefficients.tensor;
    let (product, grid, params) = (&derived.product, &derived.grid, kernel.params);
    // The units see a real product, in which a complex column and a complex value of k are two each.
    let (feeds, rows, columns) = ([params.wide_feed, params.narrow_feed], grid.tile[0] as f64, params.columns as f64);
    let depth = (grid.depth * product.element.components()) as f64;
    let share = match (params.atom, kernel.format) {
        (Atom::Wgmma, Format::Split) => costs.split_wgmma_share,
        (Atom::Wgmma, _) => costs.wgmma_share,
        _ => costs.mma_share,
    };
    let lanes = match kernel.format {
        Format::Double => 2.0 * machine.lanes * costs.double_share,
        Format::Split => machine.matrix_lanes / 6.0 * share,
        Format::Tf32 => machine.matrix_lanes / 2.0 * share,
        _ => machine.matrix_lanes * share,
    };
    let units = rows * columns.max(LEAST_COLUMNS) * depth / lanes.max(1.0);
    let fragments = if kernel.wide_in_registers && product.element.component() == Element::F32 {
        costs.fragment_cycles
    } else {
        0.0
    };
    let promotion = if kernel.format == Format::Split { columns * costs.promotion_cycles } else { 0.0 };
    let consumer =
        units / params.consumers as f64 + costs.consumer_cycles + params.row_blocks as f64 * (fragments + promotion);

    let converting =
        if product.element.is_complex() { costs.complex_convert_line_cycles } else { costs.convert_line_cycles };
    let (mut producer, mut packed_bytes, mut fetched) =
        (if kernel.converts { columns * converting } else { 0.0 }, 0.0, 0.0);
    for (side, input) in product.inputs.iter().enumerate() {
        let (block, aligned) = (kernel.blocks[side], waves::is_aligned(input, 16 / product.element.bytes()));
        let line_cycles = match feeds[side] {
            Feed::Packed => 0.0,
            Feed::Mapped if product.batch == 1 && waves::is_aligned(input, grid.depth) => 0.0,
            // Each of these lines lies across two of the cache's.
            Feed::Mapped if product.batch == 1 && aligned => costs.straddling_line_cycles,
            _ if aligned => costs.chunk_line_cycles,
            _ if kernel.format == Format::Short => costs.short_element_line_cycles,
            _ => costs.element_line_cycles,
        };
        producer += line_cycles * block.raw as f64 / 128.0;
        let blocks = grid.tiles[side] as f64 * grid.steps as f64;
        let bytes = if feeds[side] == Feed::Packed {
            blocks * block.planes as f64
        } else {
            operand_bytes(product)[side] / input.matrices.max(1) as f64
        };
        fetched += bytes * waves::readers(derived, side);
        packed_bytes += if feeds[side] == Feed::Packed {
            operand_bytes(product)[side] + bytes * input.matrices as f64
        } else {
            0.0
        };
    }
    let in_flight = (params.stages - params.ready_stages) as f64;
    let neighbours = (grid.groups as f64 / machine.units).ceil();
    // Splitting and converting compete with the units for issue slots and for local memory.
    let fragment_share = if feeds[0] == Feed::Mapped { costs.mapped_fragment_share } else { costs.fragment_share };
    let busy = units + rows * fragments * fragment_share + producer * costs.producer_share;
    let step = overlapped(
        overlapped(neighbours * busy, consumer),
        overlapped(producer + costs.producer_cycles, costs.fetch_latency / in_flight),
    );

    let whole = kernel.whole_tiles.div_ceil(grid.groups.max(1)) as f64;
    let shared_steps = kernel.sharing.longest_run() as f64;
    let shared_tiles = f64::from(kernel.sharers > 0);
    let finish = finish_cycles(derived, kernel, machine);
    let helping = if kernel.sharing.helpers > 0 { rows * columns * costs.helped_cycles } else { 0.0 };
    let start = costs.start_cycles + if feeds.contains(&Feed::Mapped) { costs.map_cycles } else { 0.0 };
    let cycles = start + (whole * grid.steps as f64 + shared_steps) * step + (whole + shared_tiles) * finish + helping;
    let run_bytes = if product.inputs[0].along_k { 128.0 } else { rows * product.element.bytes() as f64 };
    let (fetched_bytes, preparations) = (costs.fetch_discount * fetched, feeds.contains(&Feed::Packed).into());
    waves::seconds(
        derived,
        machine,
        &Demand {
            cycles,
            fetched_bytes,
            run_bytes,
            preparations,
            prepared_bytes: packed_bytes,
            sharers: Some(kernel.sharers),
        },
    )
}

/// Cycles for a tile to reach memory.
fn finish_cycles(derived: &Derived, kernel: &Kernel, machine: &Machine) -> f64 {
    let (costs, product, params) = (&machine.coefficients.tensor, &derived.product, kernel.params);
    let (values, is_aligned) = ((derived.grid.tile[0] * params.columns) as f64, product.ldc.is_multiple_of(2));
    let store = match (is_aligned, product.c_transposed) {
        _ if product.element.is_complex() => costs.complex_store_cycles,
        (true, false) => costs.store_cycles,
        (true, true) if product.output_element().bytes() == 2 => {
            costs.store_cycles + costs.short_transposed_store_cycles
        }
        (true, true) => costs.store_cycles + costs.transposed_store_cycles,
        (false, false) => costs.unaligned_store_cycles,
        (false, true) => costs.unaligned_store_cycles + costs.unaligned_transposed_store_cycles,
    };
    let (epilogue, load) =
        (product.signature.epilogue, if is_aligned { costs.load_cycles } else { costs.unaligned_load_cycles });
    let reading = if machine.reads_c { costs.read_c_cycles + values * load } else { 0.0 };
    let extras =
        epilogue.bias.map_or(0.0, |_| costs.bias_cycles) + epilogue.activation.map_or(0.0, |_| costs.activation_cycles);
    let crowding = if params.row_blocks * params.columns > 128 { costs.crowding } else { 1.0 };
    costs.tile_cycles + values * store + crowding * (reading + values * extras)
}
