//! The cpu family.

use gemmsmith_derived::{Derived, cpu::Kernel};

use crate::{
    common,
    writer::{Writer, define},
};

pub(crate) fn write(writer: &mut Writer, derived: &Derived, kernel: &Kernel) {
    let params = kernel.params;
    define!(writer;
        A_ALONG_K = derived.product.inputs[0].along_k,
        B_ALONG_K = derived.product.inputs[1].along_k,
        STREAMING = params.streaming,
        WIDTH = params.vector_width,
        LANES = params.vector_width * derived.product.element.components(),
        VECTORS = params.vectors,
        COLUMNS = params.columns,
        STAGED = params.staged,
        STAGED_COLUMNS = kernel.staged_columns,
        STORES_VECTORS = kernel.stores_vectors,
        ARENA_BYTES = kernel.arena_bytes,
    );
    let grid = &derived.grid;
    writer.sizes([("a_block", grid.block[0]), ("b_block", grid.block[1]), ("depth", grid.depth)]);
    writer.define("A_BLOCK(sizes)", "(sizes).a_block");
    writer.define("B_BLOCK(sizes)", "(sizes).b_block");
    common::include_reduction(writer);
    writer.include(include_str!("vector.cl"));
    let is_blocked = derived.product.blocked_side().is_some();
    writer.include_for(0, if is_blocked { include_str!("load_blocks.cl") } else { include_str!("load.cl") });
    writer.include_for(1, include_str!("load.cl"));
    writer.include(include_str!("loader.cl"));
    writer.include(include_str!("totals.cl"));
    writer.include(if params.streaming { include_str!("stream.cl") } else { include_str!("panels.cl") });
    writer.include(include_str!("main.cl"));
}
