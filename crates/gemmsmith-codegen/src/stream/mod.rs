//! The stream family.

use gemmsmith_derived::{
    ProgramKey,
    stream::{Kernel, PRODUCER_WARPS},
};

use crate::{
    common, formats,
    writer::{SIDES, Writer, define},
};

pub(crate) fn write(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel) {
    writer.list_switches(include_str!("switches.cl"));
    let params = kernel.params;
    let form = &key.form;
    define!(writer;
        PRODUCER_WARPS = PRODUCER_WARPS,
        ROW_ATOMS = params.row_atoms,
        ROW_WARPS = params.row_warps,
        DEPTH_WARPS = params.depth_warps,
        SCALES_SUMS = params.scales_sums,
        STAGES = params.stages,
        SUM_PITCH = kernel.sum_pitch,
        BUFFER_BYTES = kernel.buffer_bytes,
    );
    writer.define("INPUT_TYPE", format!("\"{}\"", form.element));
    common::include_reduction(writer);
    common::include_ptx(writer);
    writer.include(include_str!("lines.cl"));
    for (side, prefix) in SIDES.into_iter().enumerate() {
        let chunks = kernel.chunks[side];
        let pitch = kernel.pitches[side];
        define!(writer, prefix; CHUNKS = chunks, PITCH = pitch, BYTES = key.tile[side] * pitch);
        writer.include_for(side, include_str!("loader.cl"));
    }
    if form.inputs[0].element.is_blocked() {
        formats::include_pairs(writer, form.element);
    }
    writer.include(include_str!("fragments.cl"));
    writer.include(if params.scales_sums { include_str!("scaled_sums.cl") } else { include_str!("step.cl") });
    writer.include(include_str!("meeting.cl"));
    writer.include(include_str!("main.cl"));
}
