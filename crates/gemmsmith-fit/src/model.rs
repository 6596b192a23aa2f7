//! The cost model, with the numbers of a table.

use std::collections::HashMap;

use gemmsmith_select::{Calibration, Policy, Table};

use crate::Case;

/// Devices of one architecture may differ in their rates, so each has a policy of its own.
pub(crate) struct Model<'a>(HashMap<&'a str, Policy>);

impl<'a> Model<'a> {
    pub fn new(cases: &[&'a Case], table: &Table) -> Self {
        let mut policies = HashMap::new();
        for device in cases.iter().map(|case| &case.timings.device) {
            policies.entry(device.name.as_str()).or_insert_with(|| {
                let mut policy = Policy::default();
                policy.calibration = Some(Calibration::new(device, table).into());
                policy
            });
        }
        Self(policies)
    }

    /// The logarithms of the seconds that it gives the kernels of one of its cases.
    pub fn predict(&self, case: &Case) -> Vec<f64> {
        case.predicted(&self.0[case.timings.device.name.as_str()])
    }
}
