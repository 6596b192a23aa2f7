//! Tunes a list of problems.

use std::{
    cmp::Reverse,
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use gemmsmith_cache::Store;
use gemmsmith_runtime::driver::Driver;
use gemmsmith_select::Chooser;

use crate::{
    CountedProblem, Error, Progress, Tuned, Tuner,
    budget::{self, Budget, Claim},
    tuner::Allowance,
    workload::one_for_each_entry,
};

/// A problem that is not skipped, with the time that it is to have.
struct Turn {
    problem: CountedProblem,
    due: Duration,
    /// Its result, if it has had its due in an earlier run.
    earlier: Option<Tuned>,
}

impl<D: Driver> Tuner<'_, D> {
    /// Tunes each problem, and reports it as soon as it is saved. It stops early if it is interrupted, or if a result
    /// cannot be saved. With a total time, the problems that could save most go first, and no search starts after it.
    pub fn tune_all(&mut self, problems: &[CountedProblem], observe: &mut dyn FnMut(Progress<'_>)) {
        let started = Instant::now();
        let turns = self.plan(one_for_each_entry(problems), observe);
        let dues = || turns.iter().filter(|turn| turn.earlier.is_none()).map(|turn| turn.due);
        let mut budget = self.options.total_time.map(|total| Budget::new(started, total, dues()));
        let all_searches = dues().count() as u32;

        let mut searches = 0;
        for Turn { problem, due, earlier } in turns {
            if self.options.interrupt.load(Ordering::Relaxed) {
                return;
            }
            let time_left = match &budget {
                Some(budget) => Some(budget.left()),
                None => due.checked_mul(all_searches - searches).filter(|&time| time < Duration::MAX),
            };
            // The first search is always made, so that running the command again and again gets through the list.
            if earlier.is_none() && searches > 0 && budget.as_ref().is_some_and(|budget| budget.left().is_zero()) {
                continue;
            }
            observe(Progress::Starting { problem: &problem, time_left });
            let result = earlier.map(Ok).unwrap_or_else(|| {
                searches += 1;
                let time = budget.as_mut().map_or(due, |budget| budget.take(due));
                self.search(&problem, Allowance { time, due, ends_when_stalled: budget.is_some() }, observe)
            });
            observe(Progress::Finished(&problem.geometry, &result));
            if matches!(result, Err(Error::Cache(_) | Error::Worker(_))) {
                return;
            }
        }
    }

    fn plan(&self, problems: Vec<CountedProblem>, observe: &mut dyn FnMut(Progress<'_>)) -> Vec<Turn> {
        let (claims, dues) = match self.options.total_time {
            Some(total) => {
                let claims = self.claims(&problems);
                let dues = budget::dues(total, &claims);
                (claims, dues)
            }
            None => (Vec::new(), vec![Some(self.options.search.max_time); problems.len()]),
        };
        let mut turns = Vec::new();
        let mut skipped = Vec::new();
        for (index, (problem, due)) in problems.into_iter().zip(dues).enumerate() {
            let earlier = self.finished_earlier(&problem, due.unwrap_or_default());
            if due.is_some() || earlier.is_some() {
                turns.push(Turn { problem, due: due.unwrap_or_default(), earlier });
            } else {
                skipped.push(claims[index]);
            }
        }
        turns.sort_by_key(|turn| Reverse(turn.due));

        let seconds = |claims: &[Claim]| claims.iter().map(|claim| claim.seconds).sum::<f64>();
        let skipped_share = if skipped.is_empty() { 0.0 } else { seconds(&skipped) / seconds(&claims) };
        observe(Progress::Planned { problems: turns.len(), skipped: skipped.len(), skipped_share });
        turns
    }

    /// Each problem's claim on a total time. Claims go by the untuned kernels, so that they are the same in a rerun.
    fn claims(&self, problems: &[CountedProblem]) -> Vec<Claim> {
        let chooser = Chooser::new(self.runtime.profile());
        let no_entries = Store::default();
        let claim = |problem: &CountedProblem| {
            let selector = self.selector(problem);
            let seconds = chooser.choose(&selector, &no_entries).map_or(0.0, |choice| choice.seconds);
            Claim::new(&selector, seconds, problem.calls)
        };
        problems.iter().map(claim).collect()
    }
}
