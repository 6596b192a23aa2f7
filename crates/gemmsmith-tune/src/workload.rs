//! What a program runs, and how often.

use std::{collections::HashMap, hash::Hash};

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

    /// One problem for each key, in the order of first mention. Of those that share a key, the one with the most calls
    /// stands for them all, and gets all their calls.
    pub fn merged_by<K: Hash + Eq>(problems: &[Self], key: impl Fn(&Self) -> K) -> Vec<Self> {
        let mut places = HashMap::new();
        let mut groups: Vec<(Self, u64)> = Vec::new();
        for &problem in problems {
            let place = *places.entry(key(&problem)).or_insert_with(|| {
                groups.push((problem, 0));
                groups.len() - 1
            });
            let (commonest, calls) = &mut groups[place];
            *calls = calls.saturating_add(problem.calls);
            if problem.calls > commonest.calls {
                *commonest = problem;
            }
        }
        groups.into_iter().map(|(commonest, calls)| Self { calls, ..commonest }).collect()
    }
}

/// One problem for each entry that tuning will make. Equivalent problems share an entry, and so do those that differ in β.
pub(crate) fn one_for_each_entry(problems: &[CountedProblem]) -> Vec<CountedProblem> {
    CountedProblem::merged_by(problems, |problem| problem.geometry.canonical())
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
