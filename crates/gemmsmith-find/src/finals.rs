//! The end of a search: its fastest candidates race the incumbents, and the winner is verified.

use std::{collections::HashSet, time::Duration};

use gemmsmith_geometry::HyperParams;

use crate::{Evaluator, Halt, Laps, Outcome, Timed, race};

/// The race gets up to one part in this many of the whole time. On a noisy device, it needs many rounds.
const TIME_PARTS: u32 = 7;
const FEWEST_ROUNDS: u32 = 5;
const MOST_ROUNDS: u32 = 101;
const FINALISTS: u32 = 3;
/// If there is time for this many rounds with twice the finalists, there are that many.
const AMPLE_ROUNDS: u32 = 15;
/// The most races among the fastest candidates. Each wrong winner costs a verification and a new worker.
const HEATS: usize = 2;

/// The time to keep for the race, out of `whole`, if timing a candidate takes `lap`.
pub(crate) fn race_time(whole: Duration, lap: Duration) -> Duration {
    (whole / TIME_PARTS).clamp(lap * FEWEST_ROUNDS * (FINALISTS + 1), lap * MOST_ROUNDS * (2 * FINALISTS + 1))
}

pub(crate) struct Finals<'a> {
    pub incumbents: &'a [HyperParams],
    /// The candidates, fastest first.
    pub hopefuls: Vec<Timed>,
    pub lap: Duration,
    /// What the race may take, beyond its fewest rounds.
    pub time: Duration,
}

impl Finals<'_> {
    pub fn run(&self, evaluator: &mut dyn Evaluator, mut outcome: Outcome) -> Outcome {
        let is_hurried = evaluator.is_interrupted() || self.lap > Duration::from_millis(20);
        let mut rounds = Halt::within(self.time);
        rounds.min_runs = if is_hurried { 3 } else { FEWEST_ROUNDS as usize };
        rounds.max_runs = MOST_ROUNDS as usize;
        outcome.incumbents = vec![None; self.incumbents.len()];

        for finalists in self.heats() {
            let mut skipped: HashSet<_> = outcome.failures.iter().map(|(params, _)| *params).collect();
            let runners: Vec<_> =
                self.incumbents.iter().copied().chain(finalists).filter(|params| skipped.insert(*params)).collect();
            let mut results = Vec::new();
            for (&params, result) in runners.iter().zip(race(&runners, rounds, evaluator)) {
                match result {
                    Ok(laps) => results.push((params, laps)),
                    Err(failure) => outcome.failures.push((params, failure)),
                }
            }
            for (params, seconds) in self.placings(results) {
                let places = outcome.incumbents.iter_mut().zip(self.incumbents);
                places.filter(|(_, incumbent)| **incumbent == params).for_each(|(time, _)| *time = Some(seconds));
                if outcome.winner.is_some() {
                    continue;
                }
                match evaluator.verify(&params) {
                    Ok(error) => {
                        let found = self.hopefuls.iter().find(|timed| timed.params == params);
                        let found_after = found.map_or(Duration::ZERO, |timed| timed.found_after);
                        outcome.winner = Some(Timed { params, seconds, found_after });
                        outcome.error = error;
                    }
                    Err(failure) => outcome.failures.push((params, failure)),
                }
            }
            if outcome.winner.is_some() {
                break;
            }
            rounds.max_time = Duration::ZERO;
        }
        Outcome { elapsed: evaluator.elapsed(), ..outcome }
    }

    /// If every finalist proves wrong, the next ones race. If they do too, their whole family is probably at fault.
    fn heats(&self) -> Vec<Vec<HyperParams>> {
        let is_ample = self.time > self.lap * AMPLE_ROUNDS * (2 * FINALISTS + 1);
        let size = (if is_ample { 2 * FINALISTS } else { FINALISTS }) as usize;
        let hopefuls: Vec<_> = self.hopefuls.iter().map(|timed| timed.params).collect();
        let mut families = HashSet::new();
        let best_of_each =
            hopefuls.iter().skip(HEATS * size).copied().filter(|params| families.insert(params.family()));
        hopefuls.chunks(size).take(HEATS).map(Vec::from).chain([best_of_each.collect()]).collect()
    }

    /// Runners and their times, best first. A newcomer goes before an incumbent only if it clearly beats them all.
    fn placings(&self, mut results: Vec<(HyperParams, Laps)>) -> Vec<(HyperParams, f64)> {
        results.sort_by(|(_, one), (_, other)| one.median().total_cmp(&other.median()));
        let holders: Vec<_> = results.iter().filter(|(params, _)| self.incumbents.contains(params)).cloned().collect();
        let is_proven = |(params, laps): &(HyperParams, Laps)| {
            self.incumbents.contains(params) || holders.iter().all(|(_, holder)| laps.clearly_beats(holder))
        };
        results.sort_by_key(|result| !is_proven(result));
        results.into_iter().map(|(params, laps)| (params, laps.median())).collect()
    }
}
