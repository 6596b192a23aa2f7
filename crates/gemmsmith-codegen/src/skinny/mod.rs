//! The skinny family.

use gemmsmith_derived::{ProgramKey, skinny::Kernel};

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
        ROWS = params.rows,
        ROW_LANES = params.row_lanes,
        DEPTH_LANES = params.depth_lanes,
        RUNS = params.runs,
        STAGED = params.staged,
        PASS_COLUMNS = kernel.pass_columns,
        LAST_LANES = kernel.last_lanes,
        LOCAL_ELEMENTS = kernel.local_elements,
    );
    common::include_reduction(writer);
    writer.include(include_str!("loader.cl"));
    let is_blocked = key.form.inputs[0].element.is_blocked();
    writer.include(if is_blocked { include_str!("wide_blocks.cl") } else { include_str!("wide.cl") });
    writer.include(include_str!("main.cl"));
}
