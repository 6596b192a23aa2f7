//! The main kernel for NVIDIA's matrix units, in inline PTX.

mod probe;

use gemmsmith_derived::{
    Derived,
    tensor::{Format, Kernel},
};
use gemmsmith_geometry::params::tensor::{Atom, Feed};
pub use probe::{Probe, probes};

use crate::{
    common,
    writer::{SIDES, Writer, define},
};

pub(super) fn write(writer: &mut Writer, derived: &Derived, kernel: &Kernel) {
    let params = kernel.params;
    let feeds = [params.wide_feed, params.narrow_feed];
    define!(writer;
        WGMMA = params.atom == Atom::Wgmma,
        CONSUMERS = params.consumers,
        ROW_BLOCKS = params.row_blocks,
        STAGES = params.stages,
        READY_STAGES = params.ready_stages,
        CONVERTS = kernel.converts,
        WIDE_IN_REGISTERS = kernel.wide_in_registers,
    );
    writer.sizes([("whole_tiles", kernel.whole_tiles), ("sharers", kernel.sharers), ("maps", derived.workspace.maps)]);
    common::include_asynchronous_copies(writer);
    writer.include(include_str!("ptx.cl"));
    if feeds.contains(&Feed::Mapped) {
        writer.include(include_str!("map.cl"));
    }
    writer.include(include_str!("ring.cl"));
    for (side, block) in kernel.blocks.iter().enumerate() {
        define!(writer, SIDES[side]; NUMBER = side, MAPPED = feeds[side] == Feed::Mapped, RAW_BYTES = block.raw, BYTES = block.bytes());
        writer.include_for(side, include_str!("block.cl"));
    }
    writer.include(include_str!("producer.cl"));
    writer.include(include_str!("fragments.cl"));
    if params.atom == Atom::Wgmma {
        define_wgmma_operands(writer, derived, kernel);
        writer.include(include_str!("wgmma.cl"));
    } else {
        writer.include(include_str!("mma.cl"));
    }
    writer.include(include_str!("main.cl"));

    if let Some([producer, consumers]) = kernel.rebalanced {
        define!(writer; PRODUCER_REGISTERS = producer, CONSUMER_REGISTERS = consumers);
    }
    if kernel.needs_sm_90a {
        writer.program().rewrites = for_sm_90a();
    }
    writer.program().rewrites.push(["exit; //@@".into(), String::new()]);
    // Resident groups and `setmaxnreg` both count on this number, and OpenCL C has no way to state it.
    let group = format!(".reqntid {}", derived.grid.group_size);
    writer.program().rewrites.push([group.clone(), format!(".maxnreg {}\n{group}", kernel.registers)]);
}

/// No build option selects `sm_90a`, so its instructions pass through the compiler as marked comments.
fn for_sm_90a() -> Vec<[String; 2]> {
    [["//@ ", ""], [".target sm_90", ".target sm_90a"]].map(|pair| pair.map(String::from)).into()
}

/// The operand lists of `wgmma`, whose length depends on the columns.
fn define_wgmma_operands(writer: &mut Writer, derived: &Derived, kernel: &Kernel) {
    let list =
        |range: std::ops::Range<usize>, item: fn(usize) -> String| range.map(item).collect::<Vec<_>>().join(", ");
    let (sums, name) = (kernel.params.columns / 2, |index| format!("%{index}"));
    writer.define("SUMS(sums)", list(0..sums, |index| format!("\"+f\"((sums)[{index}])")));
    writer.define("SUM_NAMES", format!("\"{}\"", list(0..sums, name)));
    let inputs = if kernel.wide_in_registers {
        format!("{{{}}}, %{}", list(sums..sums + 4, name), sums + 4)
    } else {
        list(sums..sums + 2, name)
    };
    writer.define("INPUT_NAMES", format!("\"{inputs}\""));

    // Only 16-bit operands in local memory can be transposed, and only they take a flag.
    let flagged = if kernel.format == Format::Tf32 { 2..2 } else { usize::from(kernel.wide_in_registers)..2 };
    let flags = flagged.map(|side| {
        if kernel.blocks[side].planes == 0 && !derived.product.inputs[side].along_k { ", 1" } else { ", 0" }
    });
    writer.define("TRANSPOSES", format!("\"{}\"", flags.collect::<String>()));
}
