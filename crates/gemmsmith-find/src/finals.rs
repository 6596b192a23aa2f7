//! The end of a search. Its fastest candidates race the incumbents, and the winner is verified. The winner of a race
//! has usually had some luck, so its time and its gain come from fresh rounds after that.

use std::{collections::HashSet, time::Duration};

use gemmsmith_geometry::HyperParams;

use crate::{Evaluator, Halt, Laps, Outcome, Timed, race};

/// The race and the fresh rounds get up to one part in this many of the whole time. A noisy device needs many rounds.
const TIME_PARTS: u32 = 5;
const FEWEST_ROUNDS: u32 = 5;
/// The fewest after an interruption, or if a lap is longer than `LONG_LAP`.
const HURRIED_ROUNDS: u32 = 3;
const LONG_LAP: Duration = Duration::from_millis(100);
const MOST_ROUNDS: u32 = 61;
const FINALISTS: u32 = 3;
/// If there is time for this many rounds with twice the finalists, there are that many.
const AMPLE_ROUNDS: u32 = 15;
/// The most races among the fastest candidates. Each wrong winner costs a verification and a new worker.
const HEATS: usize = 2;

/// The time to keep for the finals, out of `whole`, if a runner's turn takes `lap`.
pub(crate) fn race_time(whole: Duration, lap: Duration) -> Duration {
    // The race has an incumbent too, and the fresh rounds have two runners.
    let round = |finalists| lap * (finalists + 3);
    (whole / TIME_PARTS).clamp(round(FINALISTS) * FEWEST_ROUNDS, round(2 * FINALISTS) * MOST_ROUNDS)
}

pub(crate) struct Finals<'a> {
    pub incumbents: &'a [HyperParams],
    /// The candidates, fastest first.
    pub hopefuls: Vec<Timed>,
    pub lap: Duration,
    /// What the race and the fresh rounds may take, beyond their fewest rounds.
    pub time: Duration,
}

impl Finals<'_> {
    pub fn run(mut self, evaluator: &mut dyn Evaluator, mut outcome: Outcome) -> Outcome {
        for finalists in self.heats() {
            for challenger in self.placings(finalists, evaluator, &mut outcome) {
                if outcome.winner.is_none() && !outcome.has_failed(&challenger) {
                    self.confirm(challenger, evaluator, &mut outcome);
                }
            }
            if outcome.winner.is_some() {
                break;
            }
            self.time = Duration::ZERO;
        }
        Outcome { elapsed: evaluator.elapsed(), compile_time: evaluator.compile_time(), ..outcome }
    }

    /// If every finalist proves wrong, the next ones race. If they do too, their whole family is probably at fault.
    fn heats(&self) -> Vec<Vec<HyperParams>> {
        let is_ample = self.time / 2 > self.lap * AMPLE_ROUNDS * (2 * FINALISTS + 1);
        let size = (if is_ample { 2 * FINALISTS } else { FINALISTS }) as usize;
        let hopefuls: Vec<_> = self.hopefuls.iter().map(|timed| timed.params).collect();
        let mut families = HashSet::new();
        let best_of_each =
            hopefuls.iter().skip(HEATS * size).copied().filter(|params| families.insert(params.family()));
        hopefuls.chunks(size).take(HEATS).map(Vec::from).chain([best_of_each.collect()]).collect()
    }

    /// The incumbents and some others, without repeats and without those that have failed.
    fn runners(&self, others: Vec<HyperParams>, outcome: &Outcome) -> Vec<HyperParams> {
        let mut seen = HashSet::new();
        let all = self.incumbents.iter().copied().chain(others);
        all.filter(|params| !outcome.has_failed(params) && seen.insert(*params)).collect()
    }

    /// Races for half of the time, and returns the runners that did not fail.
    fn race(
        &self,
        runners: &[HyperParams],
        evaluator: &mut dyn Evaluator,
        outcome: &mut Outcome,
    ) -> Vec<(HyperParams, Laps)> {
        let is_hurried = evaluator.is_interrupted() || self.lap > LONG_LAP;
        let mut rounds = Halt::within(self.time / 2);
        rounds.min_runs = if is_hurried { HURRIED_ROUNDS } else { FEWEST_ROUNDS } as usize;
        rounds.max_runs = MOST_ROUNDS as usize;
        let mut results = Vec::new();
        for (&params, result) in runners.iter().zip(race(runners, rounds, evaluator)) {
            match result {
                Ok(laps) => results.push((params, laps)),
                Err(failure) => outcome.failures.push((params, failure)),
            }
        }
        results
    }

    /// The incumbents and the finalists, fastest first.
    fn placings(
        &self,
        finalists: Vec<HyperParams>,
        evaluator: &mut dyn Evaluator,
        outcome: &mut Outcome,
    ) -> Vec<HyperParams> {
        let runners = self.runners(finalists, outcome);
        if runners.len() <= 1 {
            return runners;
        }
        let mut results = self.race(&runners, evaluator, outcome);
        results.sort_by(|(_, one), (_, other)| one.timing().seconds.total_cmp(&other.timing().seconds));
        results.into_iter().map(|(params, _)| params).collect()
    }

    /// Verifies a challenger, and times it beside the incumbents in fresh rounds. It wins if it clearly beats the present
    /// kernel there, and otherwise that does. If the challenger fails, there is no winner yet.
    fn confirm(&self, challenger: HyperParams, evaluator: &mut dyn Evaluator, outcome: &mut Outcome) {
        let Some(challenger_error) = verify(challenger, evaluator, outcome) else { return };
        let results = self.race(&self.runners(vec![challenger], outcome), evaluator, outcome);
        let laps_of = |wanted: &HyperParams| results.iter().find(|(params, _)| params == wanted).map(|(_, laps)| laps);
        let Some(challenger_laps) = laps_of(&challenger) else { return };

        let mut winner = (challenger, challenger_laps, challenger_error);
        if let Some(&present) = self.incumbents.first().filter(|&&present| present != challenger)
            && let Some(laps) = laps_of(&present).filter(|laps| !challenger_laps.clearly_beats(laps))
            && let Some(error) = verify(present, evaluator, outcome)
        {
            winner = (present, laps, error);
        }
        let (params, laps, error) = winner;
        let found = self.hopefuls.iter().find(|timed| timed.params == params);
        let found_after = found.map_or(Duration::ZERO, |timed| timed.found_after);
        outcome.winner = Some(Timed { params, seconds: laps.timing().seconds, found_after });
        outcome.spread = laps.timing().spread;
        outcome.error = error;
        outcome.incumbents = self.incumbents.iter().map(|params| laps_of(params).map(Laps::timing)).collect();
    }
}

/// A kernel's relative error; `None`, and a failure in the outcome, if it is wrong.
fn verify(params: HyperParams, evaluator: &mut dyn Evaluator, outcome: &mut Outcome) -> Option<f64> {
    evaluator.verify(&params).map_err(|failure| outcome.failures.push((params, failure))).ok()
}
