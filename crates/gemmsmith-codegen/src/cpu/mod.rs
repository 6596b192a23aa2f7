//! The cpu family.

use gemmsmith_derived::{ProgramKey, cpu::Kernel};

use crate::{
    common,
    writer::{Writer, define},
};

pub(crate) fn write(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel) {
    writer.list_switches(include_str!("switches.cl"));
    let params = kernel.params;
    define!(writer;
        A_ALONG_K = key.form.inputs[0].along_k,
        B_ALONG_K = key.form.inputs[1].along_k,
        STREAMING = params.streaming,
        WIDTH = params.vector_width,
        LANES = params.vector_width * key.form.element.components(),
        VECTORS = params.vectors,
        COLUMNS = params.columns,
        STAGED = params.staged,
        STAGED_COLUMNS = kernel.staged_columns,
        STORES_VECTORS = gemmsmith_derived::cpu::stores_vectors(&key.form, key.reduction),
        ARENA_BYTES = kernel.arena_bytes,
    );
    writer.define("A_BLOCK(sizes)", "(sizes).a_block");
    writer.define("B_BLOCK(sizes)", "(sizes).b_block");
    common::include_reduction(writer);
    writer.include(include_str!("vector.cl"));
    let is_blocked = key.form.inputs[0].element.is_blocked();
    writer.include_for(0, if is_blocked { include_str!("load_blocks.cl") } else { include_str!("load.cl") });
    writer.include_for(1, include_str!("load.cl"));
    writer.include(include_str!("loader.cl"));
    writer.include(include_str!("totals.cl"));
    writer.include(if params.streaming { include_str!("stream.cl") } else { include_str!("panels.cl") });
    writer.include(include_str!("main.cl"));
}
