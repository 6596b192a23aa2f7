//! The neighbour graph.

use gemmsmith_geometry::HyperParams;
use gemmsmith_select::{Choice, Selector};

use crate::{cpu, matrix, moves::moved, skinny, stream, tensor, tiled};

/// The admitted candidates one move away: one key by one rung, or keys that only pay when they move together.
pub fn neighbours(selector: &Selector<'_>, params: &HyperParams) -> Vec<Choice> {
    let (coupled, idle) = match params {
        HyperParams::Tiled(params) => (tiled::MOVES, tiled::idle_keys(params)),
        HyperParams::Skinny(_) => (skinny::MOVES, Vec::new()),
        HyperParams::Cpu(params) => (cpu::MOVES, cpu::idle_keys(params)),
        HyperParams::Tensor(params) => (tensor::MOVES, tensor::idle_keys(params)),
        HyperParams::Matrix(_) => (matrix::MOVES, matrix::IDLE_KEYS.to_vec()),
        HyperParams::Stream(_) => (stream::MOVES, Vec::new()),
        HyperParams::Residues(_) => (&[][..], vec!["FST"]),
    };
    // Baking the sizes in costs a compile for each shape, so it is left to constraints.
    let keys = params.family().keys().iter().filter(|key| key.name != "BAK" && !idle.contains(&key.name));
    let single = keys.flat_map(|key| [1, -1].map(|direction| moved(params, &[(key.part, key.name, 1)], direction)));
    let together = coupled.iter().flat_map(|steps| [1, -1].map(|direction| moved(params, steps, direction)));

    let Some(origin) = selector.admit(params).map(|choice| choice.derived.grid) else { return Vec::new() };
    let mut found = selector.slicings(params);
    found.truncate(4);
    for candidate in single.chain(together).flatten() {
        let Some(choice) = tensor::refitted(&candidate).find_map(|params| selector.admit(&params)) else { continue };
        let grid = choice.derived.grid;
        let params = choice.derived.params;
        // Another number of tiles wants another split of k.
        let resliced =
            if grid.tile_count == origin.tile_count { None } else { selector.slicings(&params).into_iter().next() };
        found.push(resliced.unwrap_or(choice));
    }
    found.retain(|choice| {
        choice.derived.grid != origin || choice.derived.params.with_slices(1) != params.with_slices(1)
    });
    found
}
