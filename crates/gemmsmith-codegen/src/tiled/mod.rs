//! The tiled family.

use gemmsmith_derived::{Derived, Reduction, tiled::Kernel};
use gemmsmith_geometry::params::tiled::{Buffering, Source};

use crate::{
    Role, common,
    writer::{SIDES, Writer, define},
};

/// The values of k that a work-item packs at once: 32 bytes of f32, which is a sector of a GPU's memory.
const PACKED_RUN: usize = 8;

pub(crate) fn write(writer: &mut Writer, derived: &Derived, kernel: &Kernel) {
    let schedule = kernel.params.c;
    define!(writer;
        BUFFERS = kernel.buffers,
        ASYNCHRONOUS = schedule.buffering == Buffering::Asynchronous,
        PIPELINED = schedule.buffering == Buffering::Pipelined,
        UNROLL_DEPTH = schedule.unroll,
        INTERLEAVED_SLICES = schedule.interleaved_slices,
        STAGGER = schedule.stagger,
        USE_MAD = schedule.use_mad,
        A_FIRST = schedule.a_first,
        ITEMS_ALONG_B = schedule.items_along_b,
        WARP_WIDTH = schedule.warp_width,
        RESIDENT_GROUPS = schedule.resident_groups,
    );
    if let Some(registers) = kernel.register_cap {
        writer.program().cap_registers(derived.dialect, derived.compute_capability, registers);
    }
    common::include_reduction(writer);
    if derived.reduction == Reduction::Atomic {
        writer.include(include_str!("atomic.cl"));
    }
    if [kernel.params.a, kernel.params.b].iter().any(|side| side.source != Source::InPlace) {
        common::declare_copies(writer, derived);
    }
    if schedule.buffering == Buffering::Asynchronous {
        common::include_asynchronous_copies(writer);
        writer.include(include_str!("send.cl"));
    }
    for side in 0..2 {
        write_side(writer, derived, kernel, side);
    }
    writer.include(include_str!("main.cl"));
}

fn write_side(writer: &mut Writer, derived: &Derived, kernel: &Kernel, side: usize) {
    let (params, loader) = ([kernel.params.a, kernel.params.b][side], kernel.loaders[side]);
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
        PREPARED = params.source != Source::InPlace,
        NORMAL_FORM = params.source == Source::NormalForm,
    );
    if params.source != Source::InPlace {
        write_preparation(writer, derived, kernel, side);
    }
    writer.include_for(side, include_str!("loader.cl"));
    if kernel.params.c.buffering == Buffering::Asynchronous {
        writer.include_for(side, include_str!("direct.cl"));
    } else {
        let is_blocked = derived.product.blocked_side() == Some(side);
        writer.include_for(side, include_str!("piece.cl"));
        writer.include_for(side, if is_blocked { include_str!("staged_blocks.cl") } else { include_str!("staged.cl") });
    }
}

fn write_preparation(writer: &mut Writer, derived: &Derived, kernel: &Kernel, side: usize) {
    let (loader, input, grid) = (kernel.loaders[side], derived.product.inputs[side], &derived.grid);
    let [name, elements, leading] =
        [["a_prepare", "a_copy_elements", "a_copy_leading"], ["b_prepare", "b_copy_elements", "b_copy_leading"]][side];
    writer.sizes([(elements, loader.copy_elements), (leading, loader.leading)]);
    let items = if [kernel.params.a, kernel.params.b][side].source == Source::NormalForm {
        define!(writer, SIDES[side]; GIVEN_ALONG_K = input.along_k, PACKED_RUN = PACKED_RUN);
        writer.include_for(side, include_str!("pack.cl"));
        grid.tiles[side] * grid.tile[side] * derived.product.k.div_ceil(PACKED_RUN)
    } else {
        writer.include_for(side, include_str!("copy.cl"));
        loader.copy_elements.div_ceil(4)
    };
    let groups = (items * input.matrices).div_ceil(derived.helper_group);
    writer.launch(name, Role::Prepare, groups.min(common::MOST_HELPER_GROUPS), derived.helper_group);
}
