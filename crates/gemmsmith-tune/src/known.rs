//! What the tuning files say about a problem.

use gemmsmith_cache::{DeviceKey, Store};
use gemmsmith_geometry::{Geometry, HyperParams};
use gemmsmith_select::Known;

const NEAREST: usize = 4;
/// Distances to shipped entries count this many times over. There are so many that, at full reach, a program with
/// ever-changing shapes would keep compiling, for seconds at a time, to gain a few percent.
const SHIPPED_DISTANCE: f64 = 5.0;

/// The entries that bear on a call: the exact ones of each layer, fastest first, and then the nearest. In a layer
/// where a device has none of its own, those of its architecture serve.
pub fn known(store: &Store, device: &DeviceKey, geometry: &Geometry) -> Vec<Known> {
    let layers = store.layers_for(device);
    let exact = layers.iter().flat_map(|layer| layer.exact(device, geometry)).map(|entry| Known::exact(entry.params));
    let near = layers.iter().zip([1.0, SHIPPED_DISTANCE]).flat_map(|(layer, scale)| {
        let own = layer.nearest(geometry, NEAREST, |other| other == device);
        let near = if own.is_empty() { layer.nearest(geometry, NEAREST, |other| other.resembles(device)) } else { own };
        near.into_iter().map(move |(entry, distance)| Known::near(entry.params, scale * distance))
    });
    exact.chain(near).collect()
}

/// Starting points for a search: the nearest entries of this device, and of any other.
pub(crate) fn warm_starts(store: &Store, device: &DeviceKey, geometry: &Geometry) -> Vec<HyperParams> {
    let layers = store.layers();
    let nearest = [(true, NEAREST), (false, NEAREST / 2)].into_iter().flat_map(|(own, count)| {
        layers.iter().flat_map(move |layer| layer.nearest(geometry, count, |other| (other == device) == own))
    });
    nearest.map(|(entry, _)| entry.params.reflected_for(geometry)).collect()
}
