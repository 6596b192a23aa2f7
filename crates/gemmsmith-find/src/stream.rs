//! Moves in the stream family.

use crate::moves::Move;

pub(crate) const MOVES: &[Move] = &[
    // The tile stays, and is divided in another way.
    &[("", "ROW", 1), ("", "RSG", -1), ("", "KSG", 1)],
    // A stage keeps its size.
    &[("", "ROW", 1), ("", "UNR", -1)],
    &[("", "RSG", 1), ("", "KSG", -1), ("", "UNR", -1)],
    // The bytes in flight stay about the same.
    &[("", "UNR", 1), ("", "STG", -1)],
];
