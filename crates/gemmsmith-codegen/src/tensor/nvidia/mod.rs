//! The main kernel for NVIDIA's matrix units, in inline PTX.

mod probe;
mod rewrites;

use gemmsmith_derived::{
    ProgramKey,
    tensor::{Format, Kernel, Staging},
};
use gemmsmith_geometry::{
    Dialect,
    params::tensor::{Atom, Feed},
};
pub use probe::{Probe, probes};

use crate::{
    common, formats,
    writer::{SIDES, Writer, define},
};

pub(super) fn write(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel) {
    let params = kernel.params;
    let feeds = params.feeds();
    define!(writer;
        WGMMA = params.atom == Atom::Wgmma,
        CONSUMERS = params.consumers,
        CLUSTER = params.cluster,
        STAGING_BYTES = params.staging_kibibytes << 10,
        COLUMNS = params.columns,
        RESIDENT_GROUPS = params.resident_groups,
        ROW_BLOCKS = params.row_blocks,
        STAGES = params.stages,
        READY_STAGES = params.ready_stages,
        CONVERTS = kernel.converts,
        ROUNDS_BY_TMA = kernel.format == Format::Tf32 && params.narrow_feed == Feed::Mapped,
        WIDE_IN_REGISTERS = kernel.wide_in_registers,
    );
    writer.define("A_BLOCK(sizes)", "(CLUSTER * A_TILE)");
    writer.define("B_BLOCK(sizes)", "B_TILE");
    common::include_ptx(writer);
    define_instruction_types(writer, key, kernel);
    if key.target.dialect == Dialect::OpenCl {
        writer.include(rewrites::MARKS);
        writer.program.rewrites = rewrites::rewrites(kernel.needs_sm_90a, key.group_size, kernel.registers);
    }
    if feeds.contains(&Feed::Mapped) || kernel.staging.is_some() {
        writer.include(include_str!("map.cl"));
    }
    writer.include(include_str!("source.cl"));
    writer.include(include_str!("tile_scheduler.cl"));
    write_operands(writer, key, kernel);
    writer.include(include_str!("producer.cl"));
    if params.atom == Atom::Wgmma {
        define_wgmma_operands(writer, key, kernel);
        writer.include(include_str!("wgmma.cl"));
    } else {
        writer.include(if kernel.format == Format::Double {
            include_str!("mma_double.cl")
        } else {
            include_str!("mma.cl")
        });
        writer.include(include_str!("mma_wait.cl"));
    }
    if kernel.format == Format::Halves {
        writer.include(include_str!("halves.cl"));
    }
    writer.include(include_str!("main_loop.cl"));
    write_epilogue(writer, kernel);
    if kernel.format == Format::ScaledTf32 {
        writer.include(include_str!("scaled_tf32.cl"));
        writer.include(include_str!("repair/lone_sums.cl"));
    }
    writer.include(include_str!("main.cl"));

    if let Some([producer, consumers]) = kernel.rebalanced {
        define!(writer; PRODUCER_REGISTERS = producer, CONSUMER_REGISTERS = consumers);
    }
}

/// Each operand's way into a stage, and the wide one's from there to registers.
fn write_operands(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel) {
    let feeds = kernel.params.feeds();
    let unpacks_weights = key.form.inputs[0].element.is_blocked() && feeds[0] != Feed::Packed;
    define!(writer; UNPACKS_WEIGHTS = unpacks_weights);
    for (side, block) in kernel.blocks.iter().enumerate() {
        define!(writer, SIDES[side];
            MAPPED = feeds[side] == Feed::Mapped,
            HAS_EDGE_MAP = kernel.has_edge_maps[side],
            RAW_BYTES = block.raw,
            BYTES = block.bytes(),
        );
        if side == 1 || !unpacks_weights {
            writer.include_for(side, include_str!("block.cl"));
        }
    }
    writer.include(include_str!("fragments.cl"));
    if unpacks_weights {
        formats::include_pairs(writer, key.form.element);
        writer.include(include_str!("weights.cl"));
    }
}

fn write_epilogue(writer: &mut Writer, kernel: &Kernel) {
    writer.include(include_str!("store.cl"));
    if let Some(Staging { strip_columns, slots, line_bytes }) = kernel.staging {
        define!(writer, "STAGED_"; COLUMNS = strip_columns, SLOTS = slots, LINE_BYTES = line_bytes);
        writer.include(include_str!("staging.cl"));
    }
    writer.include(include_str!("join/parts.cl"));
    writer.include(include_str!("join/alone.cl"));
    writer.include(include_str!("join/shares.cl"));
    writer.include(include_str!("join/together.cl"));
    writer.include(include_str!("relay.cl"));
    if kernel.format.is_of_f32() {
        let registers = kernel.rebalanced.map_or(kernel.registers, |[_, consumers]| consumers);
        define!(writer; SPARE_REGISTERS = if registers >= 168 { 96 } else { 32 });
        writer.include(include_str!("repair/suspects.cl"));
        writer.include(include_str!("repair/patch_layout.cl"));
        for side in 0..2 {
            writer.include_for(side, include_str!("repair/lines.cl"));
            writer.include_for(side, include_str!("repair/patch_loader.cl"));
        }
        writer.include(include_str!("repair/infinities.cl"));
        writer.include(include_str!("repair/patches.cl"));
    }
}

fn define_instruction_types(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel) {
    writer.define("OUTPUT_TYPE", format!("\"{}\"", key.form.output_element));
    let element = key.form.element;
    let [a, b] = key.form.inputs.map(|input| input.element);
    let (inputs, depth) = match kernel.format {
        Format::Split => ("bf16.bf16".into(), 16),
        Format::Halves | Format::ScaledTf32 => ("f16.f16".into(), 16),
        Format::Tf32 => ("tf32.tf32".into(), 8),
        Format::Short => (format!("{element}.{element}"), 16),
        Format::Integer => ("s8.s8".into(), 32),
        Format::Fp8 => (format!("{a}.{b}"), 32),
        // `mma_double.cl` spells its two instructions out.
        Format::Double => return,
    };
    let (sum_type, constraint) = if kernel.format == Format::Integer { ("s32", 'r') } else { ("f32", 'f') };
    writer.define("SUM_TYPE", format!("\"{sum_type}\""));
    writer.define("SUM_CONSTRAINT", format!("\"+{constraint}\""));
    writer.define("INPUT_TYPES", format!("\"{inputs}\""));
    writer.define("INSTRUCTION_DEPTH", format!("\"k{depth}\""));
}

/// The operand lists of `wgmma`, whose length depends on the columns.
fn define_wgmma_operands(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel) {
    let list =
        |range: std::ops::Range<usize>, item: fn(usize) -> String| range.map(item).collect::<Vec<_>>().join(", ");
    let sums = kernel.params.columns / 2;
    let name = |index| format!("%{index}");
    writer.define("SUMS(sums)", list(0..sums, |index| format!("SUM_CONSTRAINT((sums)[{index}])")));
    writer.define("SUM_NAMES", format!("\"{}\"", list(0..sums, name)));
    let inputs = if kernel.wide_in_registers {
        format!("{{{}}}, %{}", list(sums..sums + 4, name), sums + 4)
    } else {
        list(sums..sums + 2, name)
    };
    writer.define("INPUT_NAMES", format!("\"{inputs}\""));

    // Floating-point operands take a sign each. Only those of 16 bits in local memory can be transposed, and take a flag.
    let signs = if kernel.format == Format::Integer { "" } else { ", 1, 1" };
    let has_flags = kernel.format != Format::Tf32 && !kernel.format.is_of_bytes();
    let flagged = if has_flags { usize::from(kernel.wide_in_registers)..2 } else { 2..2 };
    let flags = flagged
        .map(|side| if kernel.blocks[side].planes == 0 && !key.form.inputs[side].along_k { ", 1" } else { ", 0" });
    writer.define("MODIFIERS", format!("\"{signs}{}\"", flags.collect::<String>()));
}
