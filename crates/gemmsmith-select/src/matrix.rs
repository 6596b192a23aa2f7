//! The matrix family's menu and cost.

use gemmsmith_derived::{Derived, Product, matrix::Kernel};
use gemmsmith_geometry::{
    DeviceProfile, Element, HyperParams,
    params::matrix::{Atom, Matrix},
};

use crate::{
    Estimate,
    machine::Machine,
    waves::{self, Demand, Phase},
};

/// A group's tile, the sums of each work-item, and the depth. The same few suit every size of sub-group.
const SHAPES: &[([usize; 2], usize, usize)] = &[
    ([128, 128], 128, 32),
    ([128, 128], 64, 32),
    ([128, 64], 32, 32),
    ([64, 64], 32, 32),
    ([64, 32], 16, 64),
    ([64, 16], 8, 64),
];
/// An emulated instruction serves to check kernels, and never to run them fast.
const EMULATION_PENALTY: f64 = 1000.0;

pub(crate) fn menu(product: &Product, profile: &DeviceProfile) -> Vec<HyperParams> {
    let has_units = matches!(product.element, Element::F16 | Element::Bf16 | Element::I8);
    let Some(unit) = profile.architecture().matrix_unit.filter(|_| has_units) else { return Vec::new() };
    let complete = |mut params: Matrix| {
        let [rows, columns] = product.shape();
        let is_narrow = unit.atom.shape().tile[1] * params.column_atoms * params.column_sub_groups < 64;
        params.wide_is_b = is_narrow && columns > rows;
        params.fused_reduction = profile.has_coherent_groups;
        HyperParams::Matrix(params)
    };
    SHAPES.iter().map(|&shape| complete(divide(unit.atom, shape))).collect()
}

/// Gives each sub-group a part of the tile that is as square as the atom allows, which needs the fewest fragments.
fn divide(atom: Atom, (tile, sums, depth): ([usize; 2], usize, usize)) -> Matrix {
    let shape = atom.shape();
    let mut params = Matrix::default();
    let area = sums * shape.sub_group;
    let columns = (1 << (area.ilog2() / 2)).clamp(shape.tile[1], tile[1]);
    let rows = area / columns;
    params.row_atoms = rows / shape.tile[0];
    params.column_atoms = columns / shape.tile[1];
    params.row_sub_groups = tile[0] / rows;
    params.column_sub_groups = tile[1] / columns;
    params.atom = atom;
    params.depth = depth;
    params.band = 8;
    params
}

pub(crate) fn estimate(derived: &Derived, kernel: &Kernel, machine: &Machine) -> Estimate {
    let costs = &machine.coefficients.matrix;
    let product = &derived.product;
    let grid = &derived.grid;
    let params = kernel.params;
    let atom = kernel.params.atom.shape();
    let items = grid.group_size as f64;

    // Instructions of one work-item in one step, beside those of the units.
    let loading = |side: usize| {
        let input = &product.inputs[side];
        let each = match input.along_k {
            true if waves::is_aligned(input, 8) => costs.load_issue,
            false if waves::is_aligned(input, 2) => costs.transposed_load_issue,
            _ => costs.guarded_load_issue,
        };
        (each + waves::unpacking_issue(input)) * (grid.tile[side] * grid.depth) as f64 / items
    };
    let words = (params.row_atoms * atom.words[0] + params.column_atoms * atom.words[1]) * params.depth / atom.depth;
    let step = loading(0) + loading(1) + words as f64 * costs.read_issue;
    let area = (grid.tile[0] * grid.tile[1]) as f64;
    let ends = costs.setup_issue + area / items * costs.store_issue * if machine.reads_c { 2.0 } else { 1.0 };

    let is_foreign = machine.architecture.matrix_unit.is_none_or(|unit| kernel.is_emulated && unit.atom != params.atom);
    let lanes = if is_foreign { machine.lanes / EMULATION_PENALTY } else { machine.matrix_lanes * costs.unit_share };
    let multiplying = area * grid.depth as f64 / lanes;
    let step = Phase {
        issue: waves::overlapped(multiplying, machine.issue_cycles(step, grid)),
        latency: (multiplying + step * costs.warp_cycles).max(costs.load_latency),
    };
    let ends =
        Phase { issue: machine.issue_cycles(ends, grid), latency: costs.setup_latency + ends * costs.warp_cycles };
    let resident = waves::resident_groups(derived, machine, derived.live_registers as f64 + costs.spare_registers);
    let demand = Demand {
        cycles: waves::cycles(derived, machine, resident, step, ends),
        fetched_bytes: waves::fetched_bytes(derived),
        run_bytes: waves::run_bytes(derived, 0, product.inputs[0].along_k),
        ..Demand::default()
    };
    waves::estimate(derived, machine, &demand)
}
