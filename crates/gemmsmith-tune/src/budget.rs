//! Spreads a total time over a list of problems.

use std::time::Duration;

use gemmsmith_geometry::DeviceProfile;
use gemmsmith_select::{Roofline, Selector};

/// Whether weighing the problems, which takes a millisecond each, would leave nearly all of the time for them.
pub(crate) fn is_worth_weighing(total: Duration, problems: usize) -> bool {
    total.as_secs_f64() >= 0.05 * problems as f64
}

/// A problem's claim on the time: more the further it is from its roofline, and the longer each timing takes.
pub(crate) fn weight(selector: &Selector<'_>, profile: &DeviceProfile) -> f64 {
    let Some(predicted) = selector.rank(&[]).first().map(|choice| choice.seconds).filter(|&seconds| seconds > 0.0)
    else {
        return 0.01;
    };
    let reached = Roofline::new(selector.geometry(), profile, selector.policy().accuracy).seconds / predicted;
    (1.5 - reached.min(1.0)) * (1.0 + predicted / 1e-3).sqrt()
}

/// The share of `time` that goes to `weight`, out of `all`.
pub(crate) fn share(time: Duration, weight: f64, all: f64) -> Duration {
    Duration::try_from_secs_f64(time.as_secs_f64() * weight / all).unwrap_or(time)
}
