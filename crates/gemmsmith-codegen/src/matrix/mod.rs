//! The matrix family.

use gemmsmith_derived::{ProgramKey, matrix::Kernel};
use gemmsmith_geometry::{Element, params::matrix::Atom};

use crate::{
    common,
    writer::{SIDES, Writer, define},
};

pub(crate) fn write(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel) {
    writer.list_switches(include_str!("switches.cl"));
    let params = kernel.params;
    let atom = kernel.params.atom.shape();
    define!(writer;
        IS_BF16 = key.form.element == Element::Bf16,
        EMULATED = kernel.is_emulated,
        SUB_GROUP = atom.sub_group,
        ATOM_DEPTH = atom.depth,
        A_SUB_GROUPS = params.row_sub_groups,
    );
    for (side, atoms) in [params.row_atoms, params.column_atoms].into_iter().enumerate() {
        define!(writer, SIDES[side];
            ALONG_K = key.form.inputs[side].along_k,
            PITCH = kernel.pitches[side],
            ATOMS = atoms,
            ATOM_ROWS = atom.tile[side],
            ATOM_WORDS = atom.words[side],
        );
    }
    let instruction = match params.atom {
        Atom::MmaSync16 | Atom::MmaSync8 => {
            define!(writer; INSTRUCTION_DEPTH = if params.atom == Atom::MmaSync8 { 8 } else { 16 });
            common::include_mma_sync(writer);
            include_str!("atoms/mma.cl")
        }
        Atom::Mfma => include_str!("atoms/mfma.cl"),
        Atom::Wmma11 | Atom::Wmma12 => {
            define!(writer; IS_GFX12 = params.atom == Atom::Wmma12);
            include_str!("atoms/wmma.cl")
        }
        Atom::Dpas8 | Atom::Dpas16 => include_str!("atoms/dpas.cl"),
    };
    common::declare_multiplied(writer, &key.form);
    common::include_reduction(writer);
    writer.include(include_str!("tiles.cl"));
    writer.include(instruction);
    if kernel.is_emulated {
        writer.include(include_str!("emulation.cl"));
    }
    for side in 0..2 {
        let is_short = key.form.inputs[side].element.bytes() == 2;
        writer.include_for(side, include_str!("piece.cl"));
        writer.include_for(side, if is_short { include_str!("loader.cl") } else { include_str!("small_loader.cl") });
    }
    writer.include(include_str!("main.cl"));
}
