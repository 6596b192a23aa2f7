//! The cost model, with the numbers of a table.

use std::collections::HashMap;

use gemmsmith_select::{Calibration, Policy, Selector, Table};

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

    /// Its selector for one of its cases.
    pub fn selector<'b>(&'b self, case: &'b Case) -> Selector<'b> {
        case.selector(&self.0[case.timings.device.name.as_str()])
    }

    /// The logarithms of the seconds that it gives that case's kernels.
    pub fn predict(&self, case: &Case) -> Vec<f64> {
        let selector = self.selector(case);
        case.kernels.iter().map(|kernel| selector.estimate(kernel).seconds(case.timings.in_graph).ln()).collect()
    }

    /// The logarithm of the time that it gives cuBLAS, over the time that was measured.
    pub fn cublas_error(&self, case: &Case) -> Option<f64> {
        let measured = case.cublas_seconds()?;
        let predicted = self.selector(case).cublas_estimate(case.timings.cublas_math);
        Some((predicted.seconds(case.timings.in_graph) / measured).ln())
    }
}
