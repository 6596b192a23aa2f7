//! What the tuning files say about a problem.

use gemmsmith_cache::{DeviceKey, Store};
use gemmsmith_geometry::{Geometry, HyperParams};
use gemmsmith_select::Known;

const NEAREST: usize = 4;

/// The entries that bear on a call: the exact ones of each layer, fastest first, and then the nearest. Where a
/// device has none of its own, those of its architecture serve.
pub fn known(store: &Store, device: &DeviceKey, geometry: &Geometry) -> Vec<Known> {
    let layers = store.layers();
    let nearest = |wanted: &dyn Fn(&DeviceKey) -> bool| -> Vec<_> {
        let entries = layers.iter().flat_map(|layer| layer.nearest(geometry, NEAREST, wanted));
        entries.map(|(entry, distance)| Known::near(entry.params, distance)).collect()
    };
    let own = nearest(&|other| other == device);
    let near = if own.is_empty() { nearest(&|other| other.resembles(device)) } else { own };
    layers
        .iter()
        .flat_map(|layer| layer.exact(device, geometry))
        .map(|entry| Known::exact(entry.params))
        .chain(near)
        .collect()
}

/// Starting points for a search: the nearest entries of this device, and of any other.
pub(crate) fn warm_starts(store: &Store, device: &DeviceKey, geometry: &Geometry) -> Vec<HyperParams> {
    let layers = store.layers();
    let nearest = [(true, NEAREST), (false, NEAREST / 2)].into_iter().flat_map(|(own, count)| {
        layers.iter().flat_map(move |layer| layer.nearest(geometry, count, |other| (other == device) == own))
    });
    nearest.map(|(entry, _)| entry.params.reflected_for(geometry)).collect()
}
