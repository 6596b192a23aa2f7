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
    cap_registers(writer, key, kernel);
    common::include_reduction(writer);
    writer.include(include_str!("loader.cl"));
    let is_blocked = key.form.inputs[0].element.is_blocked();
    writer.include(if is_blocked { include_str!("wide_blocks.cl") } else { include_str!("wide.cl") });
    writer.include(include_str!("main.cl"));
}

/// Left to itself, NVIDIA's compiler gives a general program half as many registers again, and fewer groups then fit.
fn cap_registers(writer: &mut Writer, key: &ProgramKey, kernel: &Kernel) {
    let target = &key.target;
    let available = target.architecture.core.register_file / key.group_size.max(target.architecture.sub_group);
    let needed = kernel.live_values * key.form.element.components() + ADDRESS_REGISTERS;
    let is_capped = key.is_general && target.compute_capability.is_some();
    let resident_groups = if is_capped { (available / needed).clamp(1, 8) } else { 0 };
    define!(writer; RESIDENT_GROUPS = resident_groups);
    if is_capped {
        writer.program.cap_registers(
            target.dialect,
            target.compute_capability,
            (available / resident_groups / 8 * 8).min(255),
        );
    }
}
