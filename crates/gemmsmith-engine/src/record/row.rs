//! The text of a record's rows.

use gemmsmith_geometry::{Geometry, Layout, Operand};

pub(super) const HEADER: &str = "m,n,k,trans_a,trans_b,trans_c,type,layout,lda,ldb,ldc,batch,stride_a,stride_b,stride_c,\
                                 ws,listed,problem,beta,calls";
/// The last cell is padded to this width, so that it can be rewritten in place.
pub(super) const CALLS_WIDTH: usize = 12;

/// Whether a line is the header of a record that has no counts.
pub(super) fn is_header_without_calls(line: &str) -> bool {
    HEADER.strip_suffix(",problem,beta,calls") == Some(line)
}

pub(super) fn calls_cell(calls: u64) -> String {
    let most = 10u64.pow(CALLS_WIDTH as u32) - 1;
    format!("{:>CALLS_WIDTH$}", calls.min(most))
}

/// A row without its last cell, and the calls in that; `None` unless the cell has its full width.
pub(super) fn split_calls(row: &str) -> Option<(&str, u64)> {
    let (rest, cell) = row.split_at_checked(row.len().checked_sub(CALLS_WIDTH)?)?;
    Some((rest, cell.trim_start().parse().ok().filter(|_| rest.ends_with(','))?))
}

/// Whether a line with no ending has all of its cells. An editor may have removed the padding of the last.
pub(super) fn is_whole(line: &str) -> bool {
    let last_cell = line.rsplit(',').next().unwrap_or_default().to_lowercase();
    let has_every_column = line.split(',').count() == HEADER.split(',').count();
    let has_calls = split_calls(line).is_some() || has_every_column && last_cell.parse::<u64>().is_ok();
    let ends_with_listed = ["true", "false"].contains(&last_cell.as_str());
    line.starts_with('#') || has_calls || ends_with_listed
}

/// All of a row but its last cell, with the comma before that.
pub(super) fn without_calls(geometry: &Geometry, reads_c: bool) -> String {
    let each = |value: &dyn Fn(Operand) -> String| Operand::ALL.map(value).join(",");
    let transposes = each(&|operand| geometry.letter(operand).into());
    let leading = each(&|operand| geometry.leading_dimension(operand).to_string());
    let strides = each(&|operand| geometry.batch_stride(operand).to_string());
    let layout = if geometry.layout() == Layout::RowMajor { "row" } else { "column" };
    let workspace = geometry.workspace().map(|elements| elements.to_string()).unwrap_or_default();
    let m = geometry.m();
    let n = geometry.n();
    let k = geometry.k();
    let element = type_cell(geometry);
    let batch = geometry.batch();
    let listed = geometry.is_listed();
    let problem =
        format!("{m},{n},{k},{transposes},{element},{layout},{leading},{batch},{strides},{workspace},{listed}");
    // Kernels differ only in whether they read C, so 1 stands for every β but 0.
    let beta = u8::from(reads_c);
    format!("{problem},{geometry:#},{beta},")
}

/// All that the header has no column for follows the type, as in a problem's string.
fn type_cell(geometry: &Geometry) -> String {
    let mut parts = vec![geometry.signature().types()];
    parts.extend(geometry.words());
    if geometry.signature().epilogue.separate_output {
        parts.push(format!("ldd{}:strideD{}", geometry.output_leading_dimension(), geometry.output_batch_stride()));
    }
    parts.join(":")
}
