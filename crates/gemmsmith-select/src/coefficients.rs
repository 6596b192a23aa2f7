//! The cost model's coefficients, which are data: one file for each architecture that has been timed.

use std::sync::LazyLock;

use gemmsmith_geometry::DeviceProfile;
use serde::{Deserialize, Serialize};

use crate::{cpu, machine, skinny, tensor, tiled, waves};

/// All are positive. Each part of the model says what its own mean.
#[doc(hidden)]
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Coefficients {
    pub(crate) machine: machine::Costs,
    pub(crate) waves: waves::Costs,
    pub(crate) tiled: tiled::Costs,
    pub(crate) skinny: skinny::Costs,
    pub(crate) tensor: tensor::Costs,
    pub(crate) cpu: cpu::Costs,
}

impl Coefficients {
    /// Those of the device's architecture, or else the generic ones.
    pub fn of(profile: &DeviceProfile) -> &'static Self {
        static SM_90: LazyLock<Coefficients> = LazyLock::new(|| parse(include_str!("../coefficients/sm_90.ron")));
        if profile.compute_capability == Some(90) { &SM_90 } else { Self::generic() }
    }

    /// Those that every fit starts from.
    pub fn generic() -> &'static Self {
        static GENERIC: LazyLock<Coefficients> = LazyLock::new(|| parse(include_str!("../coefficients/generic.ron")));
        &GENERIC
    }
}

fn parse(text: &str) -> Coefficients {
    ron::from_str(text).expect("a built-in file has every coefficient")
}
