//! What the tuning files say about a problem.

use gemmsmith_geometry::{Geometry, HyperParams};

use crate::{DeviceKey, Entry, Store};

const NEAREST: usize = 4;
/// Distances to shipped entries count this many times over. They hold only kernels of the menu, among which the
/// model chooses better than an entry for other sizes does.
const SHIPPED_DISTANCE: f64 = 5.0;

impl Store {
    /// Visits the entries that bear on a call, with no allocation: the exact ones of each layer, fastest first, and then the
    /// nearest within `reach`, with their distances. Those of the plain product of the same shape count as near ones. In a
    /// layer where a device has none of its own, those of its architecture serve.
    pub fn look_up(
        &self,
        device: &DeviceKey,
        geometry: &Geometry,
        reach: f64,
        visit: &mut dyn FnMut(&Entry, Option<f64>),
    ) {
        let layers = self.layers_for(device);
        for entry in layers.iter().flat_map(|layer| layer.exact(device, geometry)) {
            visit(entry, None);
        }
        let plain = geometry.plain();
        for problem in [*geometry].into_iter().chain((plain != *geometry).then_some(plain)) {
            for (layer, scale) in layers.iter().zip([1.0, SHIPPED_DISTANCE]) {
                let has_own = layer.has_comparable(&problem, device);
                let serves = |other: &DeviceKey| if has_own { other == device } else { other.resembles(device) };
                // A problem may have an entry for each of two back ends.
                let near = layer.nearest_within(reach / scale, &problem, 2 * NEAREST, serves).into_iter();
                let usable = near.filter(|(entry, _)| entry.device.shares_back_end_with(device));
                for (entry, distance) in usable.take(NEAREST) {
                    visit(entry, Some(scale * distance));
                }
            }
        }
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
