use gemmsmith_cache::{DeviceKey, Store};
use gemmsmith_geometry::Geometry;
use gemmsmith_select::Known;

/// The entries that bear on a call: the exact ones of each layer, fastest first, and then the nearest. In a layer
/// where a device has none of its own, those of its architecture serve.
pub fn known(store: &Store, device: &DeviceKey, geometry: &Geometry) -> Vec<Known> {
    store.look_up(device, geometry).into_iter().map(Known::from).collect()
}
