//! The fit: a descent along one coefficient at a time, in steps that multiply it.

use std::collections::HashMap;

use gemmsmith_select::Table;
use rayon::prelude::*;

use crate::{
    case::{Case, least},
    model::Model,
};

/// A kernel whose prediction is this much further behind, in the logarithm, is e times less likely to count as chosen.
const SOFTNESS: f64 = 0.03;
/// Choosing is what counts. But the times themselves decide what a stand-in serves, and they keep the model sane.
const WEIGHT_OF_TIMES: f64 = 0.6;
/// Holds a coefficient of which the timings say little near its first value.
const WEIGHT_OF_DRIFT: f64 = 2e-4;
/// If cuBLAS's time is predicted too short, the stand-in only misses a gain. If it is predicted too long, the stand-in serves a
/// call that is slower. So the second error counts this much more.
const WEIGHT_OF_OVERESTIMATES: f64 = 2.0;
/// The part of a table that models cuBLAS.
const CUBLAS: &str = "cublas";
const FIRST_STEP: f64 = 0.2;
const LEAST_STEP: f64 = 0.004;
const SWEEPS: usize = 80;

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

fn loss_of_cublas(case: &Case, model: &Model<'_>) -> f64 {
    let error = model.cublas_error(case).unwrap_or(0.0);
    (error.hypot(0.05) - 0.05) * if error > 0.0 { WEIGHT_OF_OVERESTIMATES } else { 1.0 }
}

/// The table near `start` with which the model loses least on these cases. Where cuBLAS was timed too, it is fitted last,
/// since it shares the device's rates.
pub fn fit(cases: &[&Case], start: &Table) -> Table {
    let ours = descend(cases, start, |part| part != CUBLAS, loss_of_case);
    descend(cases, &ours, |part| part == CUBLAS, loss_of_cublas)
}

/// Weights that add up to 1. Each type counts by the square root of its cases, so that the most timed does not drown the others.
fn weights_of(cases: &[&Case]) -> Vec<f64> {
    let mut counts = HashMap::<_, f64>::new();
    for case in cases {
        *counts.entry(case.timings.problem.element()).or_default() += 1.0;
    }
    let weights: Vec<_> = cases.iter().map(|case| counts[&case.timings.problem.element()].sqrt().recip()).collect();
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

/// Lowers the weighted mean of a loss, by changing the parts of the table that `is_free` accepts.
fn descend(
    cases: &[&Case],
    start: &Table,
    is_free: fn(&str) -> bool,
    loss_of_case: fn(&Case, &Model<'_>) -> f64,
) -> Table {
    let weights = weights_of(cases);
    let loss_of_cases = |point: &[f64]| {
        let model = Model::new(cases, &shifted(start, point));
        // Adding in order makes a fit repeatable.
        let losses: Vec<_> =
            cases.par_iter().zip(&weights).map(|(case, weight)| weight * loss_of_case(case, &model)).collect();
        losses.iter().sum::<f64>()
    };
    let loss =
        |point: &[f64]| loss_of_cases(point) + WEIGHT_OF_DRIFT * point.iter().map(|shift| shift * shift).sum::<f64>();
    let moved = |point: &[f64], index: usize, step: f64| {
        let mut moved = point.to_vec();
        moved[index] += step;
        moved
    };

    let parts: Vec<_> = start.iter().flat_map(|(name, part)| std::iter::repeat_n(name, part.len())).collect();
    let mut point = vec![0.0; parts.len()];
    let mut lowest = loss(&point);
    // Most devices have no use for some families, and no time need go to their coefficients.
    let matters = |&index: &usize| is_free(parts[index]) && loss_of_cases(&moved(&point, index, 1.0)) != lowest;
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
