//! The cpu family's menu and cost.

use gemmsmith_derived::{
    Derived, Product,
    cpu::{Kernel, stores_vectors},
};
use gemmsmith_geometry::{DeviceProfile, HyperParams, params::cpu::Cpu};

use crate::{Estimate, machine::Machine};

/// One work-item uses one lane of a GPU.
const GPU_PENALTY: f64 = 1000.0;

/// The depth of a step in invariant results; `None` if this device has no room for a whole block of weights.
pub(crate) fn invariant_depth(product: &Product, profile: &DeviceProfile) -> Option<usize> {
    let depth = if profile.local_bytes >= 256 << 10 { 1024 / product.sum_bytes() } else { 32 };
    product.inputs.iter().all(|input| input.element.block_length() <= depth).then_some(depth)
}

pub(crate) fn menu(product: &Product, profile: &DeviceProfile, is_invariant: bool) -> Vec<HyperParams> {
    let width =
        (profile.vector_bytes / product.sum_bytes()).clamp(2, 16 / product.element.components()).next_power_of_two();
    // Machines with 64-byte vectors have 32 of them, and the others 16. More than 8 columns of B would compete for
    // one set of the L1 cache when their distance is a power of two.
    let register_tiles: &[[usize; 2]] =
        if profile.vector_bytes >= 64 { &[[4, 6], [3, 6], [2, 6], [1, 8]] } else { &[[2, 6], [3, 4], [1, 8]] };
    let mut base = Cpu::default();
    base.vector_width = width;
    base.staged = true;
    base.wide_is_b = product.blocked_side() == Some(1);
    let narrow = product.inputs[usize::from(!base.wide_is_b)];

    let mut menu = Vec::new();
    let short = narrow.element != product.element.accumulator();
    for &[vectors, real_columns] in register_tiles {
        let columns = real_columns / product.element.components();
        let block_columns = 1536;
        let depth = 2048 / product.sum_bytes();
        // Drivers report the L2 cache as local memory, and the packed block should fill no more than half of it.
        let blocks = match profile.local_bytes >> 10 {
            // Copying B across k costs more, so a taller block shares it out.
            512.. if !narrow.along_k => [256, block_columns, depth / 2],
            512.. => [128, block_columns, depth],
            256.. => [96, block_columns, depth / 2],
            _ => [32, 48, 32],
        };
        let mut params = base;
        [params.vectors, params.columns] = [vectors, columns];
        [params.block_rows, params.block_columns, params.depth] = blocks;
        params.staged = short || !narrow.along_k;
        menu.push(params);
    }
    // A deep k with few tiles is split, which needs a block small enough to buffer.
    let mut small = menu[0];
    small.block_rows = 64;
    small.block_columns = 48;
    menu.push(small);
    // To pack an A that lies along k transposes it, which a few columns cannot repay. So B is packed, and A is read in place.
    let [a, _] = product.inputs;
    let is_plain = a.element == product.element.accumulator() && product.blocked_side().is_none();
    if a.along_k && is_plain && !is_invariant && profile.local_bytes >= 256 << 10 {
        let mut exchanged = menu[0];
        exchanged.wide_is_b = true;
        exchanged.staged = false;
        exchanged.vectors = 2;
        exchanged.block_rows = 32;
        exchanged.depth = 4096 / product.sum_bytes();
        menu.push(exchanged);
    }
    if is_invariant {
        // Streaming adds in another order, so a few columns get a narrow register tile.
        let mut few_columns = menu[0];
        few_columns.columns = 1;
        few_columns.block_rows = 64;
        few_columns.wide_is_b = product.streams_b();
        menu.push(few_columns);
        for params in &mut menu {
            params.depth = invariant_depth(product, profile).unwrap_or(params.depth);
        }
    }

    base.wide_is_b = product.streams_b();
    for columns in [1, 2, 4] {
        let mut params = base;
        params.streaming = true;
        params.columns = columns;
        params.vectors = if columns * width * product.element.components() > 32 || columns == 1 { 4 } else { 2 };
        let is_along_k = product.inputs[usize::from(base.wide_is_b)].along_k;
        (params.block_rows, params.depth) = if is_along_k { (256, 1024) } else { (1024, 256) };
        // One column is bound by memory alone, and prefetchers want long runs and many of them.
        if columns == 1 && profile.local_bytes >= 256 << 10 {
            if is_along_k {
                (params.block_rows, params.depth) = (96, 2048);
            } else {
                params.vectors = 8;
            }
        }
        menu.push(params);
    }
    menu.into_iter().map(HyperParams::Cpu).collect()
}

pub(crate) fn estimate(derived: &Derived, kernel: &Kernel, machine: &Machine) -> Estimate {
    let costs = &machine.coefficients.cpu;
    let product = &derived.product;
    let grid = &derived.grid;
    let params = kernel.params;
    let [rows, columns] = grid.block.map(|side| side as f64);
    let [a, b] = product.inputs;
    let width = params.vector_width as f64;
    let depth = product.k as f64 / grid.slices as f64;
    let vectors = rows / width;

    // For each value of k, a register tile is bound by its multiply-adds, by its loads, or by the latency of a sum.
    let tall = params.vectors as f64;
    let wide = params.columns as f64;
    let loads = tall + wide * product.element.components() as f64;
    let tile_cycles =
        (tall * wide * width * product.real_products() as f64 / machine.lanes).max(0.7 * loads).max(4.0) + 1.0;
    let multiply = if params.streaming {
        vectors * (0.5 + 0.7 * wide * product.element.components() as f64)
    } else {
        vectors / tall * columns / wide * tile_cycles
    };
    let packing = if params.streaming { 0.0 } else { 2.0 + if a.along_k { costs.transpose_cycles } else { 0.0 } };
    // Short runs defeat the prefetcher.
    let line_start = if a.along_k { 0.0 } else { 2.0 * costs.fetch_cycles };
    let narrow =
        columns * if b.along_k || !params.streaming { costs.fetch_cycles / width } else { costs.element_cycles };
    let steps = (grid.steps as f64 / grid.slices as f64).ceil();
    let storing = if stores_vectors(&product.form(), derived.reduction) { 0.0 } else { width * costs.element_cycles };
    let output = vectors * columns * (3.0 * steps + storing);
    let group = depth * (multiply + vectors * (costs.fetch_cycles + packing) + line_start + narrow)
        + output
        + costs.group_cycles;

    let compute = (grid.groups as f64 / machine.units).ceil() * group / machine.hertz;
    let partials = grid.groups as f64 * (grid.tile[0] * grid.tile[1]) as f64 * costs.element_cycles
        / machine.hertz
        / machine.units;
    let reduction = if grid.slices > 1 { machine.launch + partials } else { 0.0 };
    let memory = machine.stream_operands(product);
    let penalty = if machine.is_cpu { 1.0 } else { GPU_PENALTY };
    Estimate::of(machine.launch + reduction + penalty * crate::waves::overlapped(compute, memory))
}
