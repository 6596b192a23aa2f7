//! Which tuning entries may serve a call.

use gemmsmith_cache::{DeviceKey, Entry, Store};
use gemmsmith_derived::{Derived, NotDerivable, derive};
use gemmsmith_geometry::Geometry;
use smallvec::SmallVec;

use crate::{Choice, Known, Selector, ranking::FURTHEST_ENTRY};

/// What the tuning files have for a problem.
pub(crate) struct Found {
    /// The entries whose searches were not [restricted](Entry::is_restricted).
    pub unrestricted: SmallVec<[Known; 24]>,
    /// Whether there are others.
    pub has_restricted: bool,
}

impl Found {
    pub fn look_up(store: &Store, device: &DeviceKey, geometry: &Geometry) -> Self {
        let mut found = Self { unrestricted: SmallVec::new(), has_restricted: false };
        store.look_up(device, geometry, FURTHEST_ENTRY, &mut |entry, distance| {
            if entry.is_restricted() {
                found.has_restricted = true;
            } else {
                found.unrestricted.push(Known::new(entry.params, entry.accuracy, distance));
            }
        });
        found
    }
}

/// The entries that bear on a call and whose searches were not [restricted](Entry::is_restricted): the exact ones of each
/// layer, fastest first, and then the nearest. In a layer where a device has none of its own, those of its architecture serve.
pub fn known(store: &Store, device: &DeviceKey, geometry: &Geometry) -> Vec<Known> {
    Found::look_up(store, device, geometry).unrestricted.into_vec()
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
    let device = selector.profile().into();
    let found = Found::look_up(store, &device, selector.geometry());
    let choices = selector.rank(&found.unrestricted);
    if !found.has_restricted {
        return choices;
    }
    let mut serving = Vec::new();
    store.look_up(&device, selector.geometry(), FURTHEST_ENTRY, &mut |entry, distance| {
        if entry.beats_unrestricted || choices.first().is_none_or(|own| could_try(entry, &own.derived, selector)) {
            serving.push(Known::new(entry.params, entry.accuracy, distance));
        }
    });
    selector.rank(&serving)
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
