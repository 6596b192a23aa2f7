//! The stream family.

use gemmsmith_derived::{
    Derived,
    stream::{Kernel, PRODUCER_WARPS},
};
use gemmsmith_geometry::Dialect;

use crate::{
    common, formats,
    writer::{SIDES, Writer, define},
};

pub(crate) fn write(writer: &mut Writer, derived: &Derived, kernel: &Kernel) {
    let (params, product) = (kernel.params, &derived.product);
    define!(writer;
        DEPENDENT_LAUNCHES = derived.has_dependent_launches(),
        PRODUCER_WARPS = PRODUCER_WARPS,
        ROW_ATOMS = params.row_atoms,
        ROW_WARPS = params.row_warps,
        DEPTH_WARPS = params.depth_warps,
        STAGES = params.stages,
        SUM_PITCH = kernel.sum_pitch,
        BUFFER_BYTES = kernel.buffer_bytes,
    );
    writer.define("INPUT_TYPE", format!("\"{}\"", product.element));
    if derived.dialect == Dialect::Cuda {
        writer.dynamic_local_bytes = kernel.buffer_bytes;
    }
    common::include_reduction(writer);
    common::include_ptx(writer);
    writer.include(include_str!("lines.cl"));
    for (side, prefix) in SIDES.into_iter().enumerate() {
        let (chunks, pitch) = (kernel.chunks[side], kernel.pitches[side]);
        define!(writer, prefix; CHUNKS = chunks, PITCH = pitch, BYTES = derived.grid.tile[side] * pitch);
        writer.include_for(side, include_str!("loader.cl"));
    }
    if product.blocked_side().is_some() {
        formats::include_pairs(writer, product.element);
    }
    writer.include(include_str!("step.cl"));
    writer.include(include_str!("meeting.cl"));
    writer.include(include_str!("main.cl"));
}
