//! Moves in the skinny family.

use crate::moves::Move;

pub(crate) const MOVES: &[Move] = &[
    // The group keeps its size.
    &[("", "RLN", 1), ("", "KLN", -1)],
    // The tile keeps its rows, or its depth.
    &[("", "ROW", 1), ("", "RLN", -1)],
    &[("", "RUN", 1), ("", "KLN", -1)],
    // A work-item keeps its loads in flight.
    &[("", "ROW", 1), ("", "RUN", -1)],
    &[("", "ROW", 1), ("", "RLN", -1), ("", "KLN", 1)],
    &[("", "COL", 2)],
];
