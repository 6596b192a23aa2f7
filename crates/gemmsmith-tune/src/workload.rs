//! What a program runs, and how often.

use std::collections::HashMap;

use gemmsmith_geometry::{Complex, Geometry};

/// A problem of a program's, with its calls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CountedProblem {
    /// The problem.
    pub geometry: Geometry,
    /// How often the program calls it.
    pub calls: u64,
    /// The β of those calls.
    pub beta: Complex<f64>,
}

impl CountedProblem {
    /// Whether the calls read C.
    pub fn reads_c(&self) -> bool {
        self.beta != Complex::ZERO
    }
}

/// One problem for each entry that tuning will make, in the order of first mention. Equivalent problems share an entry,
/// and so do those that differ in β. The one with the most calls stands for them all.
pub(crate) fn one_for_each_entry(problems: &[CountedProblem]) -> Vec<CountedProblem> {
    let mut places = HashMap::new();
    let mut groups: Vec<(CountedProblem, u64)> = Vec::new();
    for &problem in problems {
        let place = *places.entry(problem.geometry.canonical()).or_insert_with(|| {
            groups.push((problem, 0));
            groups.len() - 1
        });
        let (commonest, calls) = &mut groups[place];
        *calls = calls.saturating_add(problem.calls);
        if problem.calls > commonest.calls {
            *commonest = problem;
        }
    }
    groups.into_iter().map(|(commonest, calls)| CountedProblem { calls, ..commonest }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commonest_of_the_problems_that_share_an_entry_gets_all_their_calls() {
        let counted = |(text, calls, beta): (&str, u64, f64)| CountedProblem {
            geometry: text.parse().unwrap(),
            calls,
            beta: beta.into(),
        };
        let problems = [("3x4x5", 2, 0.0), ("9x9x9", 1, 0.0), ("4x3x5:rowmajor", 7, 1.0), ("3x4x5", 3, 1.0)];
        let expected = [("4x3x5:rowmajor", 12, 1.0), ("9x9x9", 1, 0.0)];
        assert_eq!(one_for_each_entry(&problems.map(counted)), expected.map(counted));
    }
}
