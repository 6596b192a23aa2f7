//! Moves in the matrix family.

use crate::moves::Move;

/// A device has one atom worth using.
pub(crate) const IDLE_KEYS: &[&str] = &["ATM"];

pub(crate) const MOVES: &[Move] = &[
    // The tile stays, and is divided in another way.
    &[("", "ROW", 1), ("", "RSG", -1)],
    &[("", "COL", 1), ("", "CSG", -1)],
    // The tile keeps its area.
    &[("", "ROW", 1), ("", "COL", -1)],
    &[("", "RSG", 1), ("", "CSG", -1)],
];
