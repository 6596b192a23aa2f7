//! The cost model's coefficients, which are data: one file for each architecture that has been timed.

use std::{collections::BTreeMap, sync::LazyLock};

use gemmsmith_geometry::DeviceProfile;
use serde::{Deserialize, Serialize};

use crate::costs::{
    CpuCosts, CublasCosts, MachineCosts, MatrixCosts, ResidueCosts, SkinnyCosts, StreamCosts, TensorCosts, TiledCosts,
    WaveCosts,
};

/// Positive numbers by part and name: the form in which the model is fitted, and kept in tuning files.
pub type Table = BTreeMap<String, BTreeMap<String, f64>>;

/// The numbers that the cost model is fitted by. All are positive.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Coefficients {
    pub(crate) machine: MachineCosts,
    pub(crate) waves: WaveCosts,
    pub(crate) tiled: TiledCosts,
    pub(crate) skinny: SkinnyCosts,
    pub(crate) tensor: TensorCosts,
    pub(crate) matrix: MatrixCosts,
    pub(crate) stream: StreamCosts,
    pub(crate) residues: ResidueCosts,
    pub(crate) cpu: CpuCosts,
    pub(crate) cublas: CublasCosts,
}

impl Coefficients {
    /// Hopper's own; those that were timed on Hopper with `mma.sync` alone, for NVIDIA's other GPUs from sm_80 on; or else
    /// the generic ones.
    pub fn of(profile: &DeviceProfile) -> &'static Self {
        static SM_90: LazyLock<Coefficients> = LazyLock::new(|| parse(include_str!("../coefficients/sm_90.ron")));
        static MMA_SYNC: LazyLock<Coefficients> = LazyLock::new(|| parse(include_str!("../coefficients/mma_sync.ron")));
        match profile.nvidia_units {
            _ if profile.is_hopper() => &SM_90,
            Some(_) => &MMA_SYNC,
            None => Self::generic(),
        }
    }

    /// Those that every fit starts from.
    pub fn generic() -> &'static Self {
        static GENERIC: LazyLock<Coefficients> = LazyLock::new(|| parse(include_str!("../coefficients/generic.ron")));
        &GENERIC
    }

    /// The same values, by part and name.
    pub fn to_table(&self) -> Table {
        serde_json::to_value(self).and_then(serde_json::from_value).expect("each part has only numbers")
    }

    /// These, with the values that a table has for them. One from another version may lack some, or have others.
    #[must_use]
    pub fn with(&self, table: &Table) -> Self {
        let mut own = self.to_table();
        for (part, values) in &mut own {
            values.extend(usable_values(table, part).map(|(name, value)| (name.to_owned(), value)));
        }
        serde_json::to_value(own).and_then(serde_json::from_value).expect("no coefficient was removed")
    }
}

fn parse(text: &str) -> Coefficients {
    ron::from_str(text).expect("a built-in file has every coefficient")
}

/// The values of one part of a table that are positive and finite.
pub(crate) fn usable_values<'a>(table: &'a Table, part: &str) -> impl Iterator<Item = (&'a str, f64)> + use<'a> {
    let values = table.get(part).into_iter().flatten().map(|(name, &value)| (name.as_str(), value));
    values.filter(|(_, value)| value.is_finite() && *value > 0.0)
}
