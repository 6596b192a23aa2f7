//! The order in which to try kernels. It needs no device.

use gemmsmith_cache::Store;
use gemmsmith_derived::NotDerivable;
use gemmsmith_select::{Choice, Selector};
use gemmsmith_tune::ranking;

/// The choices of the tuning entries and of the cost model; at least one.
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
