//! Steps along the ladders of keys.

use gemmsmith_geometry::HyperParams;

/// Steps along the ladders of several keys at once, each as (part, key, rungs). An empty part matches any.
pub(crate) type Move = &'static [(&'static str, &'static str, isize)];

/// The parameters after a move, forwards (1) or backwards (−1); `None` if a ladder ends first.
pub(crate) fn moved(params: &HyperParams, steps: &[(&str, &str, isize)], direction: isize) -> Option<HyperParams> {
    let keys = params.family().keys();
    let mut values = params.values();
    for &(part, name, rungs) in steps {
        let index = keys.iter().position(|key| key.name == name && (part.is_empty() || key.part == part))?;
        let ladder = keys[index].ladder;
        let rungs = rungs * direction;
        // A value between two rungs counts as the one behind it.
        let rung = ladder.binary_search(&values[index]).unwrap_or_else(|above| above - usize::from(rungs > 0));
        values[index] = *ladder.get(rung.checked_add_signed(rungs)?)?;
    }
    HyperParams::from_values(params.family(), &values)
}
