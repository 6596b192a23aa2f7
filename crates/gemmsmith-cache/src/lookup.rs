//! What the tuning files say about a problem.

use gemmsmith_geometry::{Geometry, HyperParams};

use crate::{DeviceKey, Entry, Store};

const NEAREST: usize = 4;
/// Distances to shipped entries count this many times over. There are so many that, at full reach, a program with
/// ever-changing shapes would keep compiling, for seconds at a time, to gain a few percent.
const SHIPPED_DISTANCE: f64 = 5.0;

impl Store {
    /// The entries that bear on a call: the exact ones of each layer, fastest first, and then the nearest, with their
    /// distances. Those of the plain product of the same shape count as near ones. In a layer where a device has none of
    /// its own, those of its architecture serve.
    pub fn look_up(&self, device: &DeviceKey, geometry: &Geometry) -> Vec<(Entry, Option<f64>)> {
        let layers = self.layers_for(device);
        let plain = geometry.plain();
        let exact = layers.iter().flat_map(|layer| layer.exact(device, geometry));
        let mut found: Vec<_> = exact.map(|entry| (entry.clone(), None)).collect();
        for problem in [*geometry].into_iter().chain((plain != *geometry).then_some(plain)) {
            for (layer, scale) in layers.iter().zip([1.0, SHIPPED_DISTANCE]) {
                // A problem may have an entry for each of two back ends.
                let mut near = layer.nearest(&problem, 2 * NEAREST, |other| other == device);
                if near.is_empty() {
                    near = layer.nearest(&problem, 2 * NEAREST, |other| other.resembles(device));
                }
                near.retain(|(entry, _)| entry.device.shares_back_end_with(device));
                near.truncate(NEAREST);
                found.extend(near.into_iter().map(|(entry, distance)| (entry.clone(), Some(scale * distance))));
            }
        }
        found
    }

    /// Starting points for a search: the nearest entries of this device, and of any other.
    pub fn warm_starts(&self, device: &DeviceKey, geometry: &Geometry) -> Vec<HyperParams> {
        let layers = self.layers();
        let mut found = Vec::new();
        for (is_own, count) in [(true, NEAREST), (false, NEAREST / 2)] {
            for (layer, problem) in layers.iter().flat_map(|layer| [(layer, *geometry), (layer, geometry.plain())]) {
                let nearest = layer.nearest(&problem, count, |other| (other == device) == is_own);
                found.extend(nearest.into_iter().map(|(entry, _)| entry.params.reflected_for(geometry)));
            }
        }
        found
    }
}
