//! The skinny family.

use gemmsmith_derived::{ProgramKey, skinny::Kernel};

use crate::{
    common,
    writer::{Writer, define},
};

/// The registers that a work-item needs beside its values.
const ADDRESS_REGISTERS: usize = 24;

pub(crate) fn write(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel) {
    writer.list_switches(include_str!("switches.cl"));
    let params = kernel.params;
    define!(writer;
        A_ALONG_K = key.form.inputs[0].along_k,
        ROWS = params.rows,
        ROW_LANES = params.row_lanes,
        DEPTH_LANES = params.depth_lanes,
        RUNS = params.runs,
        STAGED = params.staged,
        PASS_COLUMNS = kernel.pass_columns,
        LAST_LANES = kernel.last_lanes,
        LOCAL_ELEMENTS = kernel.local_elements,
    );
    common::declare_main_kernel(writer, key, resident_groups(key, kernel));
    common::include_reduction(writer);
    writer.include(include_str!("loader.cl"));
    let is_blocked = key.form.inputs[0].element.is_blocked();
    writer.include(if is_blocked { include_str!("wide_blocks.cl") } else { include_str!("wide.cl") });
    writer.include(include_str!("main.cl"));
}

/// The groups that must fit a compute unit, or 0 for no cap on registers. Without a cap, NVIDIA's compiler gives a general
/// program 50% more registers, and fewer groups then fit.
fn resident_groups(key: &ProgramKey, kernel: &Kernel) -> usize {
    if !key.is_general || key.target.compute_capability.is_none() {
        return 0;
    }
    let architecture = key.target.architecture;
    let available = architecture.core.register_file / key.group_size.max(architecture.sub_group);
    let needed = kernel.live_values * key.form.element.components() + ADDRESS_REGISTERS;
    (available / needed).clamp(1, 8)
}
