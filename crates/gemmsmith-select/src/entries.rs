//! Which tuning entries may serve a call.

use gemmsmith_cache::{DeviceKey, Entry, Store};
use gemmsmith_derived::{Derived, NotDerivable, derive};
use gemmsmith_geometry::Geometry;

use crate::{Choice, Known, Selector};

/// An entry, and its distance from the problem unless it is an exact one.
type Found = (Entry, Option<f64>);

/// The entries that bear on a call and whose searches were not [restricted](Entry::is_restricted): the exact ones of each
/// layer, fastest first, and then the nearest. In a layer where a device has none of its own, those of its architecture serve.
pub fn known(store: &Store, device: &DeviceKey, geometry: &Geometry) -> Vec<Known> {
    known_where(&store.look_up(device, geometry), |entry| !entry.is_restricted())
}

/// The choices of the entries and of the cost model, in the order in which to try them; at least one.
///
/// # Errors
/// Why no kernel fits.
pub fn rank(selector: &Selector<'_>, store: &Store) -> Result<Vec<Choice>, NotDerivable> {
    let choices = ranking(selector, store);
    if choices.is_empty() {
        let menu = selector.whole_menu().into_iter();
        let mut pinned = menu.filter_map(|params| selector.policy().constraints.impose(&params));
        let in_general = NotDerivable::Conflict("the constraints leave no kernel that this device and mode allow");
        return Err(pinned.find_map(|params| selector.derive(&params).err()).unwrap_or(in_general));
    }
    Ok(choices)
}

/// The same, and empty if no kernel fits.
///
/// The winner of a restricted search may be far slower than what the caller would run without it. So it serves only if it
/// has met that choice in a race.
fn ranking(selector: &Selector<'_>, store: &Store) -> Vec<Choice> {
    let found = store.look_up(&selector.profile().into(), selector.geometry());
    let choices = selector.rank(&known_where(&found, |entry| !entry.is_restricted()));
    if !found.iter().any(|(entry, _)| entry.is_restricted()) {
        return choices;
    }
    let serves = |entry: &Entry| {
        entry.beats_unrestricted || choices.first().is_none_or(|own| could_try(entry, &own.derived, selector))
    };
    selector.rank(&known_where(&found, serves))
}

fn known_where(found: &[Found], pass: impl Fn(&Entry) -> bool) -> Vec<Known> {
    let passing = found.iter().filter(|(entry, _)| pass(entry));
    passing.map(|(entry, distance)| Known::new(entry.params, entry.accuracy, *distance)).collect()
}

/// Whether the constraints of an entry's search, and its cap on workspace, allow these kernels.
pub fn could_try(entry: &Entry, kernels: &Derived, selector: &Selector<'_>) -> bool {
    let fits = |cap| {
        let capped = derive(&kernels.geometry.with_workspace(Some(cap)), &kernels.params, selector.profile());
        capped.is_ok_and(|capped| capped.reduction == kernels.reduction)
    };
    entry.constraints.reflected_for(&kernels.geometry).admit(&kernels.params)
        && entry.geometry.workspace().is_none_or(fits)
}
