//! Moves in the tiled family.

use gemmsmith_geometry::params::tiled::{Buffering, Order, Tiled};

use crate::moves::Move;

pub(crate) const MOVES: &[Move] = &[
    &[("A", "MIC", 1), ("B", "MIC", -1)],
    &[("A", "MIC", 1), ("B", "MIC", 1)],
    &[("C", "UFO", 1), ("C", "PUN", -1)],
    &[("C", "UNR", 1), ("C", "ICE", -1)],
    // Three rungs double a micro tile of 4 or 8, which keeps vector reads possible.
    &[("A", "MIC", 3)],
    &[("B", "MIC", 3)],
    &[("A", "MIC", 2)],
    &[("B", "MIC", 2)],
    // The macro tile stays, and is shared among other work-items.
    &[("C", "MAC", 1), ("A", "MIC", -3)],
    &[("C", "MAC", 1), ("B", "MIC", -3)],
    &[("C", "MAC", 1), ("C", "SKW", 1), ("B", "MIC", -3)],
    &[("C", "MAC", 1), ("C", "SKW", -1), ("A", "MIC", -3)],
    &[("C", "MAC", 2), ("A", "MIC", -3), ("B", "MIC", -3)],
    &[("C", "SKW", 1), ("A", "MIC", 3), ("B", "MIC", -3)],
    // A group of another size needs another cap on its registers.
    &[("C", "MAC", 1), ("C", "RES", -1)],
    &[("A", "MIC", 3), ("C", "RES", -1)],
    &[("B", "MIC", 3), ("C", "RES", -1)],
    &[("C", "WRP", 3)],
];

/// Keys whose change could not make this kernel faster.
pub(crate) fn idle_keys(params: &Tiled) -> Vec<&'static str> {
    let idle = [
        ("SZT", !params.c.wide_indices),
        ("NAW", params.c.order != Order::SuperColumns),
        ("IWI", params.c.slices == 1),
        ("PLU", params.c.buffering == Buffering::Asynchronous),
        ("LIW", params.c.buffering == Buffering::Asynchronous),
    ];
    idle.into_iter().filter_map(|(key, idle)| idle.then_some(key)).collect()
}
