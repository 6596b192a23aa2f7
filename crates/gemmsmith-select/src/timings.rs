//! What the coefficients are fitted to.

use gemmsmith_geometry::{DeviceProfile, Geometry, HyperParams};
use serde::{Deserialize, Serialize};

use crate::CublasMath;

/// The times of some kernels for one problem: one line of JSON in a file of timings.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Timings {
    /// The device that was timed.
    pub device: DeviceProfile,
    /// The problem.
    pub problem: Geometry,
    /// Whether β was not 0.
    pub reads_c: bool,
    /// Whether the calls were replayed from a CUDA graph, and not made back to back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_graph: bool,
    /// The time of one call of cuBLAS, if that was timed too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cublas: Option<f32>,
    /// The arithmetic that cuBLAS was allowed.
    #[serde(default, skip_serializing_if = "CublasMath::is_plain")]
    pub cublas_math: CublasMath,
    /// Each kernel, and the time of one call.
    pub seconds: Vec<(HyperParams, f32)>,
}
