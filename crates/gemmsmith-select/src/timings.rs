//! What the coefficients are fitted to.

use gemmsmith_geometry::{DeviceProfile, Geometry, HyperParams};
use serde::{Deserialize, Serialize};

/// The times of some kernels for one problem: one line of JSON in a file of timings.
#[doc(hidden)]
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Timings {
    pub device: DeviceProfile,
    pub problem: Geometry,
    /// Whether β was not 0.
    pub reads_c: bool,
    pub seconds: Vec<(HyperParams, f32)>,
}
