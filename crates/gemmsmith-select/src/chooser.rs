//! The first choice for a problem, as quickly as a call needs it.

use std::sync::Arc;

use gemmsmith_cache::{DeviceKey, Store};
use gemmsmith_derived::Class;
use gemmsmith_geometry::{Accuracy, DeviceProfile};
use quick_cache::sync::Cache;

use crate::{Choice, Policy, Selector, entries::Found, search::Menu};

/// Few programs use more than a dozen.
const MENUS_IN_MEMORY: usize = 256;

/// All that a menu depends on, among the selectors of one chooser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct MenuKey {
    class: Class,
    /// Whether the canonical problem has more columns than rows.
    is_wide: bool,
    accuracy: Accuracy,
    is_invariant: bool,
}

/// Keeps the menus of one device.
#[derive(Debug)]
pub struct Chooser {
    device: DeviceKey,
    menus: Cache<MenuKey, Arc<Menu>>,
}

impl Chooser {
    /// One with no menus yet.
    pub fn new(profile: &DeviceProfile) -> Self {
        Self { device: profile.into(), menus: Cache::new(MENUS_IN_MEMORY) }
    }

    /// The device, as tuning files know it.
    pub fn device(&self) -> &DeviceKey {
        &self.device
    }

    /// The first choice of [`rank`](crate::rank); `None` if no kernel fits. All the selectors that it is given must have its
    /// device, and one calibration.
    ///
    /// Once it has the menu for a kind of problem, it takes microseconds and allocates nothing. Constraints, and entries
    /// that were tuned under any, take the slow way.
    pub fn choose(&self, selector: &Selector<'_>, store: &Store) -> Option<Choice> {
        let found = Found::look_up(store, &self.device, selector.geometry());
        let by_ranking = || crate::rank(selector, store).ok()?.into_iter().next();
        if found.has_restricted || !selector.policy().constraints.is_empty() {
            return by_ranking();
        }
        let [rows, columns] = selector.shape.product().shape();
        let Policy { accuracy, invariant, .. } = *selector.policy();
        let key = MenuKey { class: selector.shape.class(), is_wide: columns > rows, accuracy, is_invariant: invariant };
        let menu = self.menus.get_or_insert_with(&key, || Ok::<_, ()>(Menu::new(selector).into())).ok()?;
        selector.choose(&menu, &found.unrestricted).or_else(by_ranking)
    }
}
