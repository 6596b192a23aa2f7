//! Moves in the tensor family.

use gemmsmith_geometry::{
    HyperParams,
    params::tensor::{Feed, Tensor},
};

use crate::moves::{Move, moved};

pub(crate) const MOVES: &[Move] = &[
    &[("", "WFE", 2)],
    &[("", "NFE", 2)],
    &[("", "WFE", 1), ("", "NFE", 1)],
    &[("", "WGS", 1), ("", "ROW", -1)],
    &[("", "WGS", 1), ("", "RES", -1)],
    &[("", "COL", 2)],
    &[("", "COL", 4)],
    &[("", "COL", 8)],
    &[("", "COL", 8), ("", "ROW", -1)],
    &[("", "STG", 1), ("", "RDY", 1)],
];

/// Keys whose change could not make this kernel faster.
pub(crate) fn idle_keys(params: &Tensor) -> Vec<&'static str> {
    if params.feeds().contains(&Feed::Direct) { Vec::new() } else { vec!["RDY"] }
}

/// The candidate, and then the same with ever fewer stages: a larger stage may leave room for fewer.
pub(crate) fn refitted(params: &HyperParams) -> impl Iterator<Item = HyperParams> {
    std::iter::successors(Some(*params), |params| {
        let HyperParams::Tensor(mut shorter) = moved(params, &[("tensor", "STG", 1)], -1)? else { return None };
        shorter.ready_stages = shorter.ready_stages.min(shorter.stages - 1);
        Some(HyperParams::Tensor(shorter))
    })
}
