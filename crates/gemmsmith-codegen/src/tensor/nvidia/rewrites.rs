//! What OpenCL C cannot say is edited into the PTX that the driver returns as a program's binary.

/// The marks that [`rewrites`] finds.
pub(super) const MARKS: &str = include_str!("rewrites.cl");

/// The edits for a kernel whose groups have `group_size` work-items, each with `registers`.
pub(super) fn rewrites(needs_sm_90a: bool, group_size: usize, registers: usize) -> Vec<[String; 2]> {
    // No build option selects `sm_90a`, so its instructions pass through the compiler as comments.
    let target: &[_] = if needs_sm_90a { &[["//@ ", ""], [".target sm_90", ".target sm_90a"]] } else { &[] };
    // Resident groups and `setmaxnreg` both count on the number of registers.
    let group = format!(".reqntid {group_size}");
    let capped = format!(".maxnreg {registers}\n{group}");
    target.iter().chain(&[["exit; //@@", ""], [&group, &capped]]).map(|pair| pair.map(String::from)).collect()
}
