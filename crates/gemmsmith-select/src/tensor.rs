//! The tensor family's menu and cost.

use gemmsmith_derived::{
    Derived, Product,
    tensor::{Format, Kernel},
};
use gemmsmith_geometry::{
    Accuracy, DeviceProfile, Element, HyperParams,
    params::tensor::{Atom, Feed, Tensor},
};

use crate::{
    machine::{Machine, operand_bytes},
    waves::{self, Demand, overlapped},
};

/// The share of their peak that the units sustain, under each instruction.
const WGMMA_SHARE: f64 = 0.81;
const MMA_SHARE: f64 = 0.52;
const DOUBLE_SHARE: f64 = 0.8;
/// Fewer columns than this save the units no time.
const LEAST_COLUMNS: f64 = 16.0;
/// Cycles of a consumer's step outside the units: fixed, to bring the wide operand to registers, and for each column.
const CONSUMER_CYCLES: f64 = 95.0;
const FRAGMENT_CYCLES: f64 = 300.0;
const PROMOTION_CYCLES: f64 = 0.9;
/// Cycles of the producer's step: fixed, and for each line that it copies or converts.
const PRODUCER_CYCLES: f64 = 160.0;
const CHUNK_LINE_CYCLES: f64 = 1.82;
const ELEMENT_LINE_CYCLES: f64 = 6.5;
const SHORT_ELEMENT_LINE_CYCLES: f64 = 35.0;
const CONVERT_LINE_CYCLES: f64 = 5.9;
/// How much of that work, for each row and of the producer's, holds the units up.
const FRAGMENT_SHARE: f64 = 0.0078;
const PRODUCER_SHARE: f64 = 0.58;
/// Cycles from a request to its data, which the stages in flight share.
const FETCH_LATENCY: f64 = 2100.0;
const START_CYCLES: f64 = 2000.0;
const MAP_CYCLES: f64 = 2500.0;
/// Cycles to finish a tile: fixed, and for each of its elements.
const TILE_CYCLES: f64 = 1000.0;
const STORE_CYCLES: f64 = 0.13;
const UNALIGNED_STORE_CYCLES: f64 = 0.32;
/// TMA's requests reach further than the cache's rate for ordinary loads.
const FETCH_DISCOUNT: f64 = 0.66;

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
    let (product, grid, params) = (&derived.product, &derived.grid, kernel.params);
    // The units see a real product, in which a complex column and a complex value of k are two each.
    let (feeds, rows, columns) = ([params.wide_feed, params.narrow_feed], grid.tile[0] as f64, params.columns as f64);
    let depth = (grid.depth * product.element.components()) as f64;
    let share = if params.atom == Atom::Wgmma { WGMMA_SHARE } else { MMA_SHARE };
    let lanes = match kernel.format {
        Format::Double => 2.0 * machine.lanes * DOUBLE_SHARE,
        Format::Split => machine.matrix_lanes / 6.0 * share,
        Format::Tf32 => machine.matrix_lanes / 2.0 * share,
        _ => machine.matrix_lanes * share,
    };
    let units = rows * columns.max(LEAST_COLUMNS) * depth / lanes.max(1.0);
    let fragments =
        if kernel.wide_in_registers && product.element.component() == Element::F32 { FRAGMENT_CYCLES } else { 0.0 };
    let promotion = if kernel.format == Format::Split { columns * PROMOTION_CYCLES } else { 0.0 };
    let consumer =
        units / params.consumers as f64 + CONSUMER_CYCLES + params.row_blocks as f64 * (fragments + promotion);

    let (mut producer, mut packed_bytes, mut fetched) =
        (if kernel.converts { columns * CONVERT_LINE_CYCLES } else { 0.0 }, 0.0, 0.0);
    for (side, input) in product.inputs.iter().enumerate() {
        let (block, aligned) = (kernel.blocks[side], waves::is_aligned(input, 16 / product.element.bytes()));
        let line_cycles = match feeds[side] {
            Feed::Packed => 0.0,
            Feed::Mapped if aligned && product.batch == 1 => 0.0,
            _ if aligned => CHUNK_LINE_CYCLES,
            _ if kernel.format == Format::Short => SHORT_ELEMENT_LINE_CYCLES,
            _ => ELEMENT_LINE_CYCLES,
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
    let busy = units + rows * fragments * FRAGMENT_SHARE + producer * PRODUCER_SHARE;
    let step = overlapped(
        overlapped(neighbours * busy, consumer),
        overlapped(producer + PRODUCER_CYCLES, FETCH_LATENCY / in_flight),
    );

    let whole = kernel.whole_tiles.div_ceil(grid.groups.max(1)) as f64;
    let shared_steps = kernel.sharing.longest_run() as f64;
    let shared_tiles = f64::from(kernel.sharers > 0);
    let finish = TILE_CYCLES
        + rows * columns * if product.ldc.is_multiple_of(2) { STORE_CYCLES } else { UNALIGNED_STORE_CYCLES };
    let start = START_CYCLES + if feeds.contains(&Feed::Mapped) { MAP_CYCLES } else { 0.0 };
    let cycles = start + (whole * grid.steps as f64 + shared_steps) * step + (whole + shared_tiles) * finish;
    let run_bytes = if product.inputs[0].along_k { 128.0 } else { rows * product.element.bytes() as f64 };
    let (fetched_bytes, preparations) = (FETCH_DISCOUNT * fetched, feeds.contains(&Feed::Packed).into());
    waves::seconds(
        derived,
        machine,
        &Demand { cycles, fetched_bytes, run_bytes, preparations, prepared_bytes: packed_bytes },
    )
}
