//! How much speed the model's choices lose.

use std::fmt;

use gemmsmith_select::Table;

use crate::{
    case::{Case, least},
    model::Model,
};

/// The speed of the chosen kernels, over that of the fastest that were timed.
#[derive(Clone, Copy, Debug)]
pub struct Regret {
    /// The geometric mean.
    pub mean: f64,
    /// The least.
    pub worst: f64,
}

impl Regret {
    /// With an empty table, it is that of the built-in model.
    pub fn of(cases: &[&Case], table: &Table) -> Self {
        let model = Model::new(cases, table);
        let loss = |case: &&Case| {
            let predicted = model.predict(case);
            let chosen = predicted.iter().position(|&time| time == least(&predicted)).unwrap_or_default();
            least(&case.measured) - case.measured[chosen]
        };
        let losses: Vec<_> = cases.iter().map(loss).collect();
        Self { mean: (losses.iter().sum::<f64>() / losses.len() as f64).exp(), worst: least(&losses).exp() }
    }
}

impl fmt::Display for Regret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.3} ({:.2})", self.mean, self.worst)
    }
}

#[cfg(test)]
mod tests {
    use std::{collections::HashSet, path::Path};

    use gemmsmith_geometry::Element;

    use super::*;

    #[test]
    fn hopper_s_coefficients_choose_well_on_shapes_that_the_fit_has_not_seen() {
        let cases = Case::read_all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("timings/sm_90.jsonl.gz")).unwrap();
        let held_out: Vec<_> = cases.iter().filter(|case| case.is_held_out()).collect();
        let types: HashSet<_> = held_out.iter().map(|case| case.timings.problem.element()).collect();
        assert!(
            held_out.len() > 1000
                && [Element::F32, Element::F64, Element::F16, Element::Bf16]
                    .iter()
                    .all(|element| types.contains(element))
        );
        let regret = Regret::of(&held_out, &Table::new());
        assert!(regret.mean > 0.96 && regret.worst > 0.65, "{regret}");
    }

    #[test]
    fn the_coefficients_for_mma_sync_choose_well_on_shapes_that_the_fit_has_not_seen() {
        let cases = Case::read_all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("timings/mma_sync.jsonl.gz")).unwrap();
        let held_out: Vec<_> = cases.iter().filter(|case| case.is_held_out()).collect();
        let regret = Regret::of(&held_out, &Table::new());
        assert!(held_out.len() > 70 && regret.mean > 0.96 && regret.worst > 0.7, "{regret}");
    }
}
