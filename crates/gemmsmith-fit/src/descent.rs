//! The fit: a descent along one coefficient at a time, in steps that multiply it.

use gemmsmith_select::Table;
use rayon::prelude::*;

use crate::{
    case::{Case, least},
    model::Model,
};

/// A kernel whose prediction is this much further behind, in the logarithm, is e times less likely to count as chosen.
const SOFTNESS: f64 = 0.03;
/// Choosing is what counts. But the times themselves decide what a stand-in serves, and they keep the model sane.
const WEIGHT_OF_TIMES: f64 = 0.3;
/// Holds a coefficient of which the timings say little near its first value.
const WEIGHT_OF_DRIFT: f64 = 5e-4;
const FIRST_STEP: f64 = 0.2;
const LEAST_STEP: f64 = 0.004;
const SWEEPS: usize = 120;

/// A table whose values are multiplied, in order, by the exponentials of `point`.
fn shifted(start: &Table, point: &[f64]) -> Table {
    let mut table = start.clone();
    for (value, shift) in table.values_mut().flat_map(|part| part.values_mut()).zip(point) {
        // Four digits are all that timings can tell, and keep the file readable.
        *value = format!("{:.3e}", *value * shift.exp()).parse().expect("it was printed as a number");
    }
    table
}

fn loss_of_case(case: &Case, model: &Model<'_>) -> f64 {
    let predicted = model.predict(case);
    let fastest = least(&case.measured);
    let favourite = least(&predicted);
    let mut chances = 0.0;
    let mut regret = 0.0;
    let mut error = 0.0;
    for (predicted, measured) in predicted.iter().zip(&case.measured) {
        let chance = ((favourite - predicted) / SOFTNESS).exp();
        chances += chance;
        regret += chance * (measured - fastest);
        // It grows slowly in the end, so that a disturbed timing does little harm.
        error += (predicted - measured).hypot(0.1) - 0.1;
    }
    regret / chances + WEIGHT_OF_TIMES * error / predicted.len() as f64
}

/// The table near `start` with which the model loses least on these cases.
pub fn fit(cases: &[&Case], start: &Table) -> Table {
    let loss_of_cases = |point: &[f64]| {
        let model = Model::new(cases, &shifted(start, point));
        // Adding in order makes a fit repeatable.
        let losses: Vec<_> = cases.par_iter().map(|case| loss_of_case(case, &model)).collect();
        losses.iter().sum::<f64>() / cases.len() as f64
    };
    let loss =
        |point: &[f64]| loss_of_cases(point) + WEIGHT_OF_DRIFT * point.iter().map(|shift| shift * shift).sum::<f64>();
    let moved = |point: &[f64], index: usize, step: f64| {
        let mut moved = point.to_vec();
        moved[index] += step;
        moved
    };

    let mut point = vec![0.0; start.values().map(|part| part.len()).sum()];
    let mut lowest = loss(&point);
    // Most devices have no use for some families, and no time need go to their coefficients.
    let matters = |&index: &usize| loss_of_cases(&moved(&point, index, 1.0)) != lowest;
    let mut steps: Vec<_> = (0..point.len()).filter(matters).map(|index| (index, FIRST_STEP)).collect();
    for _ in 0..SWEEPS {
        for (index, step) in &mut steps {
            let trial = moved(&point, *index, *step);
            let found = loss(&trial);
            if found < lowest {
                point = trial;
                lowest = found;
                *step *= 1.5;
            } else {
                *step = -(0.7 * step.abs()).max(LEAST_STEP).copysign(*step);
            }
        }
    }
    shifted(start, &point)
}
