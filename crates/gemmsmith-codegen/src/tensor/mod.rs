//! The tensor family. Formats and packing are plain OpenCL C; each vendor's main kernel has a module.

mod nvidia;

use gemmsmith_derived::{
    Derived,
    tensor::{Format, Kernel, Scaling},
};
use gemmsmith_geometry::params::tensor::Feed;
pub use nvidia::{Probe, probes};

use crate::{
    Role, common,
    writer::{SIDES, Writer, define},
};

pub(crate) fn write(writer: &mut Writer, derived: &Derived, kernel: &Kernel) {
    define!(writer;
        SPLIT = kernel.format == Format::Split,
        HALVES = kernel.format == Format::Halves,
        TF32 = kernel.format == Format::Tf32,
        IS_SHORT = kernel.format == Format::Short || kernel.format.is_of_bytes(),
        IS_BYTES = kernel.format.is_of_bytes(),
        IS_FP8 = kernel.format == Format::Fp8,
        DEPENDENT_LAUNCHES = derived.has_dependent_launches(),
    );
    common::declare_multiplied(writer, &derived.product);
    common::include_arrivals(writer);
    writer.include(include_str!("planes.cl"));
    if kernel.format == Format::Halves {
        write_measure(writer, derived, kernel);
    }

    let packed = kernel.params.feeds().map(|feed| feed == Feed::Packed);
    let mut blocks = 0;
    for (side, input) in derived.product.inputs.iter().enumerate() {
        define!(writer, SIDES[side]; NUMBER = side, ALONG_K = input.along_k, PACKED = packed[side], PLANE_BYTES = kernel.blocks[side].planes);
        writer.include_for(side, include_str!("octet.cl"));
        if packed[side] {
            writer.include_for(side, include_str!("pack_block.cl"));
            blocks += input.matrices * derived.grid.tiles[side] * derived.grid.steps;
        }
    }
    if packed.contains(&true) {
        common::declare_copies(writer, derived);
        writer.include(include_str!("pack.cl"));
        writer.launch_in_turn("pack", blocks, derived.helper_group);
    }

    writer.include("#if COMPUTE_CAPABILITY >= 80");
    nvidia::write(writer, derived, kernel);
    writer.include("#endif\n");
}

fn write_measure(writer: &mut Writer, derived: &Derived, kernel: &Kernel) {
    const SIZE_NAMES: [[&str; 3]; 2] = [["a_scales", "a_bundles", "a_spans"], ["b_scales", "b_bundles", "b_spans"]];
    writer.include(include_str!("scales.cl"));
    let mut groups = 0;
    for (side, scaling) in kernel.scalings.into_iter().enumerate() {
        let Some(Scaling { rows, bundles, spans }) = scaling else { continue };
        let [start_name, bundles_name, spans_name] = SIZE_NAMES[side];
        define!(writer, SIDES[side]; BUNDLE_ROWS = rows);
        writer.sizes([(start_name, derived.workspace.scales[side]), (bundles_name, bundles), (spans_name, spans)]);
        writer.include_for(side, include_str!("measure_bundle.cl"));
        groups += derived.product.inputs[side].matrices * bundles * spans;
    }
    writer.include(include_str!("measure.cl"));
    writer.launch("measure", Role::Prepare, groups, derived.helper_group);
}
