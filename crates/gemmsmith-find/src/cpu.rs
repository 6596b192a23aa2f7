//! Moves in the cpu family.

use gemmsmith_geometry::params::cpu::Cpu;

use crate::moves::Move;

pub(crate) const MOVES: &[Move] = &[
    // The register tile keeps its size, or the packed block does.
    &[("", "VEC", 1), ("", "COL", -1)],
    &[("", "VEC", 1), ("", "COL", -2)],
    &[("", "BLM", 1), ("", "UNR", -1)],
    // Block sizes need no new program, so longer steps cost little. They cross plateaus on which noise hides the slope.
    &[("", "BLM", 2), ("", "UNR", -2)],
    &[("", "BLM", 1), ("", "UNR", 1)],
    &[("", "BLM", 2), ("", "UNR", 2)],
    &[("", "BLM", 2)],
    &[("", "BLM", 3)],
    &[("", "UNR", 2)],
    &[("", "UNR", 3)],
];

/// Keys whose change could not make this kernel faster.
pub(crate) fn idle_keys(params: &Cpu) -> Vec<&'static str> {
    if params.streaming { vec!["BLN"] } else { Vec::new() }
}
