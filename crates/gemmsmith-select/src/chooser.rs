//! The first choice for a problem, as quickly as a call needs it.

use std::sync::Arc;

use gemmsmith_cache::{DeviceKey, Store};
use gemmsmith_derived::Class;
use gemmsmith_geometry::DeviceProfile;
use quick_cache::sync::Cache;

use crate::{Choice, Selector, entries::Found, search::Menu};

/// Few programs use more than a dozen.
const MENUS_IN_MEMORY: usize = 256;

/// Keeps the menus of one device and one policy.
#[derive(Debug)]
pub struct Chooser {
    device: DeviceKey,
    /// By class, and by whether the canonical problem has more columns than rows.
    menus: Cache<(Class, bool), Arc<Menu>>,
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
    /// device, and one policy.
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
        let key = (selector.shape.class(), columns > rows);
        let menu = self.menus.get_or_insert_with(&key, || Ok::<_, ()>(Menu::new(selector).into())).ok()?;
        selector.choose(&menu, &found.unrestricted).or_else(by_ranking)
    }
}
