//! The tensor family. Formats, packing and the FMA path are plain OpenCL C; each vendor's main kernel has a module.

mod nvidia;

use gemmsmith_derived::{
    Derived,
    tensor::{Format, Kernel},
};
use gemmsmith_geometry::params::tensor::Feed;
pub use nvidia::{Probe, probes};

use crate::{
    Role, common,
    writer::{SIDES, Writer, define},
};

pub(crate) fn write(writer: &mut Writer, derived: &Derived, kernel: &Kernel) {
    define!(writer; SPLIT = kernel.format == Format::Split, TF32 = kernel.format == Format::Tf32, IS_SHORT = kernel.format == Format::Short, REDUCERS = 128 * kernel.params.consumers);
    // A reduction with more values in flight is quicker, and its chain of roundings is shorter.
    if kernel.rebalanced.map_or(kernel.registers, |[_, consumers]| consumers)
        >= 32 * derived.product.element.accumulator().component().bytes()
    {
        define!(writer; REDUCE_ROOM = 64);
    }
    writer.include(include_str!("planes.cl"));

    let packed = [kernel.params.wide_feed, kernel.params.narrow_feed].map(|feed| feed == Feed::Packed);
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
        writer.launch("pack", Role::Prepare, blocks, derived.helper_group);
    }

    common::include_reduction(writer);
    writer.include("#if COMPUTE_CAPABILITY >= 80");
    nvidia::write(writer, derived, kernel);
    writer.include("#endif\n");
}
