//! How a search's result joins the tuning file.

use std::collections::HashSet;

use gemmsmith_cache::{Entry, Tunings};
use gemmsmith_find::{Outcome, fingerprint};
use gemmsmith_geometry::Geometry;

const MOST_RUNNERS_UP: usize = 4;
/// With more fingerprints, collisions would hide over 2% of the new candidates.
const MOST_TRIED: usize = 1000;

/// Notes what a longer search of `geometry` needs, to go on from this one.
pub(crate) fn note_candidates(entry: &mut Entry, outcome: &Outcome, geometry: &Geometry) {
    let timed: Vec<_> = outcome.fastest_first().into_iter().map(|timed| timed.params).collect();
    entry.runners_up = timed.iter().map(|params| params.reflected_for(geometry)).collect();
    entry.tried = timed.iter().chain(outcome.failures.iter().map(|(params, _)| params)).map(fingerprint).collect();
}

/// Puts a winner in the place of the entry with its key. That entry stays if it was faster under the same conditions,
/// and `is_unraced` says that the search never timed it.
pub(crate) fn save(tunings: &mut Tunings, entry: &mut Entry, is_unraced: impl Fn(&Entry) -> bool) {
    if entry.device.back_end.is_some() {
        tunings.split_by_back_end(entry);
    }
    if let Some(rival) = tunings.rival_of(entry) {
        if rival.mismatch_with(entry).is_none() {
            let mut other = rival.clone();
            if other.beats(entry) && is_unraced(&other) {
                std::mem::swap(entry, &mut other);
            }
            add_searches(entry, other);
        }
        entry.inherit_from(rival);
        if rival.over_cublas.is_some() && entry.over_cublas.is_none() {
            tracing::warn!("{:#} has a new kernel, which has not been timed beside cuBLAS", entry.as_stated().0);
        }
    }
    let mut seen = HashSet::from([entry.params]);
    entry.runners_up.retain(|params| seen.insert(*params));
    entry.runners_up.truncate(MOST_RUNNERS_UP);
    let mut seen = HashSet::new();
    entry.tried.retain(|hash| seen.insert(*hash));
    entry.tried.truncate(MOST_TRIED);
    tunings.insert(entry.clone());
}

/// Credits an entry with the searches behind another, which was timed under the same conditions.
fn add_searches(entry: &mut Entry, other: Entry) {
    // Time that was spent on the menu alone does not count towards a whole search.
    if entry.menu_only || !other.menu_only {
        entry.effort = entry.effort.max(other.effort);
        entry.descents = entry.descents.max(other.descents);
        entry.menu_only &= other.menu_only;
    }
    entry.runners_up.extend(other.runners_up);
    entry.tried.extend(other.tried);
}
