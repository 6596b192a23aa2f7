//! The tiled family.

use gemmsmith_derived::{
    ProgramKey, Reduction,
    tiled::{Kernel, PACKED_RUN},
};
use gemmsmith_geometry::params::tiled::{Buffering, Source};

use crate::{
    common,
    writer::{SIDES, Writer, define},
};

pub(crate) fn write(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel) {
    writer.list_switches(include_str!("switches.cl"));
    let schedule = kernel.params.c;
    define!(writer;
        BUFFERS = kernel.buffers,
        TAIL_RUN = kernel.tail_run,
        ASYNCHRONOUS = schedule.buffering == Buffering::Asynchronous,
        PIPELINED = schedule.buffering == Buffering::Pipelined,
        UNROLL_DEPTH = schedule.unroll,
        INTERLEAVED_SLICES = schedule.interleaved_slices,
        STAGGER = schedule.stagger,
        USE_MAD = schedule.use_mad,
        A_FIRST = schedule.a_first,
        ITEMS_ALONG_B = schedule.items_along_b,
        WARP_WIDTH = schedule.warp_width,
    );
    common::declare_main_kernel(writer, key, schedule.resident_groups);
    common::include_reduction(writer);
    if key.reduction == Reduction::Atomic {
        writer.include(include_str!("atomic.cl"));
    }
    if schedule.buffering == Buffering::Asynchronous {
        common::include_asynchronous_copies(writer);
        writer.include(include_str!("send.cl"));
    }
    for side in 0..2 {
        write_side(writer, key, kernel, side);
    }
    writer.include(include_str!("step.cl"));
    if schedule.buffering == Buffering::Asynchronous {
        writer.include(include_str!("asynchronous_loop.cl"));
    } else {
        writer.include(include_str!("staged_loop.cl"));
    }
    writer.include(include_str!("store.cl"));
    writer.include(include_str!("main.cl"));
}

fn write_side(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel, side: usize) {
    let params = [kernel.params.a, kernel.params.b][side];
    let loader = kernel.loaders[side];
    define!(writer, SIDES[side];
        ALONG_K = loader.along_k,
        LANES = loader.lanes,
        MICRO = params.micro_tile,
        WIDTH = params.vector_width,
        RUN = loader.run,
        PITCH = loader.pitch,
        PIECE_ACROSS = loader.piece[0],
        PIECE_DEEP = loader.piece[1],
        PIECES_ACROSS = loader.pieces[0],
        PIECES_DEEP = loader.pieces[1],
        INTERLEAVED_LOADS = params.interleaved_loads,
        INTERLEAVED_MICRO = params.interleaved_micro_tiles,
        PREPARED = kernel.is_copied(side),
        NORMAL_FORM = params.source == Source::NormalForm,
    );
    if params.source == Source::NormalForm {
        define!(writer, SIDES[side]; GIVEN_ALONG_K = key.form.inputs[side].along_k, PACKED_RUN = PACKED_RUN);
        writer.include_for(side, include_str!("pack.cl"));
    } else if kernel.is_copied(side) {
        writer.include_for(side, include_str!("copy.cl"));
    }
    writer.include_for(side, include_str!("loader.cl"));
    if kernel.params.c.buffering == Buffering::Asynchronous {
        writer.include_for(side, include_str!("direct.cl"));
    } else {
        let is_blocked = key.form.inputs[side].element.is_blocked();
        writer.include_for(side, include_str!("piece.cl"));
        writer.include_for(side, if is_blocked { include_str!("staged_blocks.cl") } else { include_str!("staged.cl") });
    }
}
