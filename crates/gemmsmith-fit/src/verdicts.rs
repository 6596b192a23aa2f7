//! How the stand-in for cuBLAS would fare, with the verdicts that the two models give.

use std::fmt;

use gemmsmith_select::Table;

use crate::{Case, model::Model};

/// A served call with less than this share of cuBLAS's speed counts as lost.
const LEAST_SPEED: f64 = 0.9;

/// The outcome of the cases in which cuBLAS was timed too. A call that is passed on has cuBLAS's speed.
#[derive(Clone, Copy, Debug)]
pub struct Verdicts {
    /// How many there are.
    pub problems: usize,
    /// How many would be served.
    pub served: usize,
    /// How many of those are below 0.9 of cuBLAS's speed.
    pub lost: usize,
    /// The geometric mean of the speed over cuBLAS's.
    pub mean: f64,
    /// The least.
    pub worst: f64,
}

impl Verdicts {
    /// With an empty table, they are those of the built-in model.
    pub fn of(cases: &[&Case], table: &Table) -> Self {
        let model = Model::new(cases, table);
        let speed_if_served = |case: &&Case| {
            let theirs = case.cublas_seconds()?;
            let selector = model.selector(case);
            let dialect = case.timings.device.dialect;
            let estimates = case.kernels.iter().map(|kernel| selector.estimate(kernel)).zip(&case.measured);
            let (estimate, measured) =
                estimates.min_by(|(one, _), (other, _)| one.overall(dialect).total_cmp(&other.overall(dialect)))?;
            Some(selector.beats_cublas(estimate).then(|| theirs / measured.exp()))
        };
        let outcomes: Vec<_> = cases.iter().filter_map(speed_if_served).collect();
        let speeds = || outcomes.iter().flatten().copied();
        Self {
            problems: outcomes.len(),
            served: speeds().count(),
            lost: speeds().filter(|&speed| speed < LEAST_SPEED).count(),
            mean: (speeds().map(f64::ln).sum::<f64>() / outcomes.len() as f64).exp(),
            worst: speeds().fold(1.0, f64::min),
        }
    }
}

impl fmt::Display for Verdicts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { problems, served, lost, mean, worst } = self;
        write!(
            formatter,
            "{mean:.3} ({worst:.2}); {served} of {problems} served, and {lost} of those below {LEAST_SPEED}"
        )
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn on_hopper_few_served_calls_lose_on_shapes_that_the_fit_has_not_seen() {
        let cases = Case::read_all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("timings/sm_90.jsonl.gz")).unwrap();
        for (in_graph, least_mean) in [(false, 1.45), (true, 1.15)] {
            let is_wanted = |case: &&Case| case.is_held_out() && case.timings.in_graph == in_graph;
            let verdicts = Verdicts::of(&cases.iter().filter(is_wanted).collect::<Vec<_>>(), &Table::new());
            assert!(verdicts.problems > 200 && verdicts.mean > least_mean, "{verdicts}");
            assert!(verdicts.lost * 30 < verdicts.problems, "{verdicts}");
        }
    }
}
