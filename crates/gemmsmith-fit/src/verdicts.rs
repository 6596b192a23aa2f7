//! How the stand-in for cuBLAS would fare, with the verdicts that the two models give.

use std::fmt;

use gemmsmith_derived::Derived;
use gemmsmith_select::{CublasMath, LEAST_MARGIN, Table};

use crate::{Case, model::Model};

/// A served call with less than this share of cuBLAS's speed counts as lost.
const LEAST_SPEED: f64 = 0.9;
/// A safe margin loses at most one call among this many.
const PROBLEMS_FOR_EACH_LOSS: usize = 60;

/// The outcome of the cases in which cuBLAS was timed too. A call that is passed on has cuBLAS's speed.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Verdicts {
    /// The predicted speed over cuBLAS from which a call is served.
    pub margin: f64,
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
    /// Fewer problems cannot show that a margin is safe.
    const LEAST_PROBLEMS: usize = 24;

    /// With an empty table, they are those of the built-in model.
    pub fn of(cases: &[&Case], table: &Table, margin: f64) -> Self {
        let model = Model::new(cases, table);
        let speed_if_served = |case: &&Case| {
            let theirs = case.cublas_seconds()?;
            let selector = model.selector(case);
            let dialect = case.timings.device.dialect;
            let math = case.timings.cublas_math;
            // The stand-in has only these kernels for the calls that allow TF32.
            let may_serve = |kernel: &Derived| math == CublasMath::Plain || math.may_be_served_by(kernel);
            let timed = case.kernels.iter().zip(&case.measured).filter(|(kernel, _)| may_serve(kernel));
            let estimates = timed.map(|(kernel, measured)| (selector.estimate(kernel), kernel, measured));
            let (estimate, kernel, measured) =
                estimates.min_by(|(one, ..), (other, ..)| one.overall(dialect).total_cmp(&other.overall(dialect)))?;
            let problem = selector.geometry();
            let is_served = math.is_modelled([problem.m(), problem.n(), problem.k()])
                && math.may_be_served_by(kernel)
                && selector.speed_over_cublas(estimate, math) >= margin;
            Some(is_served.then(|| theirs / measured.exp()))
        };
        let outcomes: Vec<_> = cases.iter().filter_map(speed_if_served).collect();
        let speeds = || outcomes.iter().flatten().copied();
        Self {
            margin,
            problems: outcomes.len(),
            served: speeds().count(),
            lost: speeds().filter(|&speed| speed < LEAST_SPEED).count(),
            mean: (speeds().map(f64::ln).sum::<f64>() / outcomes.len() as f64).exp(),
            worst: speeds().fold(1.0, f64::min),
        }
    }

    /// Those at the least margin that loses few calls. The model's formulas were made for Hopper, and may suit another GPU
    /// less well. `None` if no margin will do, or if the cases are too few to tell.
    pub fn at_safe_margin(cases: &[&Case], table: &Table) -> Option<Self> {
        const MARGINS: [f64; 5] = [LEAST_MARGIN, 1.2, 1.35, 1.5, 2.0];
        let is_safe = |verdicts: &Self| {
            verdicts.problems >= Self::LEAST_PROBLEMS && verdicts.lost * PROBLEMS_FOR_EACH_LOSS <= verdicts.problems
        };
        MARGINS.into_iter().map(|margin| Self::of(cases, table, margin)).find(is_safe)
    }
}

impl fmt::Display for Verdicts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { problems, served, lost, mean, worst, .. } = self;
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
        let cases = timed_on_hopper(CublasMath::Plain);
        for (in_graph, least_mean) in [(false, 1.45), (true, 1.15)] {
            let is_wanted = |case: &&Case| case.is_held_out() && case.timings.in_graph == in_graph;
            let verdicts =
                Verdicts::of(&cases.iter().filter(is_wanted).collect::<Vec<_>>(), &Table::new(), LEAST_MARGIN);
            assert!(verdicts.problems > 200 && verdicts.mean > least_mean, "{verdicts}");
            assert!(verdicts.lost * 30 < verdicts.problems, "{verdicts}");
        }
    }

    fn timed_on_hopper(math: CublasMath) -> Vec<Case> {
        let mut cases = Case::read_all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("timings/sm_90.jsonl.gz")).unwrap();
        cases.retain(|case| case.timings.cublas_math == math && case.cublas_seconds().is_some());
        cases
    }

    #[test]
    fn on_hopper_no_served_call_that_allows_tf32_loses() {
        let cases = timed_on_hopper(CublasMath::Tf32);
        let verdicts = Verdicts::of(&Vec::from_iter(&cases), &Table::new(), LEAST_MARGIN);
        assert!(verdicts.problems > 100 && verdicts.mean > 1.2 && verdicts.worst > 0.95, "{verdicts}");
    }

    #[test]
    fn a_margin_grows_with_the_error_of_the_model_and_needs_enough_problems() {
        let mut cases = timed_on_hopper(CublasMath::Tf32);
        let margin =
            |cases: &[Case]| Verdicts::at_safe_margin(&Vec::from_iter(cases), &Table::new()).map(|safe| safe.margin);
        assert_eq!(margin(&cases), Some(LEAST_MARGIN));
        assert_eq!(margin(&cases[..Verdicts::LEAST_PROBLEMS - 1]), None);
        let mut speed_cublas_up = |factor: f32| {
            cases.iter_mut().for_each(|case| case.timings.cublas = case.timings.cublas.map(|seconds| seconds / factor));
            margin(&cases)
        };
        assert!(speed_cublas_up(1.4).is_some_and(|margin| margin > 1.2));
        assert_eq!(speed_cublas_up(10.0), None);
    }
}
