//! The neighbour graph.

use gemmsmith_geometry::HyperParams;
use gemmsmith_select::{Choice, Selector};

use crate::{cpu, skinny, tensor, tiled};

/// Steps along the ladders of several keys at once, each as (part, key, rungs). An empty part matches any.
pub(crate) type Move = &'static [(&'static str, &'static str, isize)];

/// The parameters after a move, forwards (1) or backwards (−1); `None` if a ladder ends first.
pub(crate) fn moved(params: &HyperParams, steps: &[(&str, &str, isize)], direction: isize) -> Option<HyperParams> {
    let (keys, mut values) = (params.family().keys(), params.values());
    for &(part, name, rungs) in steps {
        let index = keys.iter().position(|key| key.name == name && (part.is_empty() || key.part == part))?;
        let (ladder, rungs) = (keys[index].ladder, rungs * direction);
        // A value between two rungs counts as the one behind it.
        let rung = ladder.binary_search(&values[index]).unwrap_or_else(|above| above - usize::from(rungs > 0));
        values[index] = *ladder.get(rung.checked_add_signed(rungs)?)?;
    }
    HyperParams::from_values(params.family(), &values)
}

/// The admitted candidates one move away: one key by one rung, or keys that only pay when they move together.
pub fn neighbours(selector: &Selector<'_>, params: &HyperParams) -> Vec<Choice> {
    let (coupled, idle) = match params {
        HyperParams::Tiled(params) => (tiled::MOVES, tiled::idle_keys(params)),
        HyperParams::Skinny(_) => (skinny::MOVES, Vec::new()),
        HyperParams::Cpu(params) => (cpu::MOVES, cpu::idle_keys(params)),
        HyperParams::Tensor(params) => (tensor::MOVES, tensor::idle_keys(params)),
        _ => (&[][..], Vec::new()),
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
        let (grid, params) = (choice.derived.grid, choice.derived.params);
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
