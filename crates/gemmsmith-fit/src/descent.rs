//! The fit: a descent along one coefficient at a time, in steps that multiply it.

use std::collections::BTreeMap;

use anyhow::Result;
use gemmsmith_select::Coefficients;
use rayon::prelude::*;

use crate::case::{Case, least};

/// A kernel whose prediction is this much further behind, in the logarithm, is e times less likely to count as chosen.
const SOFTNESS: f64 = 0.03;
/// Choosing is what counts. But the times themselves decide what a stand-in serves, and they keep the model sane.
const WEIGHT_OF_TIMES: f64 = 0.3;
/// Holds a coefficient of which the timings say little near its generic value.
const WEIGHT_OF_DRIFT: f64 = 5e-4;
const FIRST_STEP: f64 = 0.2;
const LEAST_STEP: f64 = 0.004;
const SWEEPS: usize = 120;

/// The coefficients as a list of logarithms of factors on the generic ones.
struct Space(BTreeMap<String, BTreeMap<String, f64>>);

impl Space {
    fn dimensions(&self) -> usize {
        self.0.values().map(BTreeMap::len).sum()
    }

    fn at(&self, point: &[f64]) -> Result<Coefficients> {
        let mut parts = self.0.clone();
        for (value, shift) in parts.values_mut().flat_map(BTreeMap::values_mut).zip(point) {
            // Four digits are all that timings can tell, and keep the file readable.
            *value = format!("{:.3e}", *value * shift.exp()).parse()?;
        }
        Ok(serde_json::from_value(serde_json::to_value(parts)?)?)
    }
}

fn loss_of_case(case: &Case, coefficients: &Coefficients) -> f64 {
    let (predicted, fastest) = (case.predicted(coefficients), least(&case.measured));
    let favourite = least(&predicted);
    let (mut chances, mut regret, mut error) = (0.0, 0.0, 0.0);
    for (predicted, measured) in predicted.iter().zip(&case.measured) {
        let chance = ((favourite - predicted) / SOFTNESS).exp();
        chances += chance;
        regret += chance * (measured - fastest);
        // It grows slowly in the end, so that a disturbed timing does little harm.
        error += (predicted - measured).hypot(0.1) - 0.1;
    }
    regret / chances + WEIGHT_OF_TIMES * error / predicted.len() as f64
}

pub fn fit(cases: &[&Case]) -> Result<Coefficients> {
    let space = Space(serde_json::from_value(serde_json::to_value(Coefficients::generic())?)?);
    let loss = |point: &[f64]| {
        let coefficients = space.at(point)?;
        // Adding in order makes a fit repeatable.
        let losses: Vec<_> = cases.par_iter().map(|case| loss_of_case(case, &coefficients)).collect();
        let drift: f64 = point.iter().map(|shift| shift * shift).sum();
        anyhow::Ok(losses.iter().sum::<f64>() / cases.len() as f64 + WEIGHT_OF_DRIFT * drift)
    };
    let (mut point, mut steps) = (vec![0.0; space.dimensions()], vec![FIRST_STEP; space.dimensions()]);
    let mut lowest = loss(&point)?;
    for _ in 0..SWEEPS {
        for (index, step) in steps.iter_mut().enumerate() {
            let mut trial = point.clone();
            trial[index] += *step;
            let found = loss(&trial)?;
            if found < lowest {
                (point, lowest) = (trial, found);
                *step *= 1.5;
            } else {
                *step = -(0.7 * step.abs()).max(LEAST_STEP).copysign(*step);
            }
        }
    }
    space.at(&point)
}
