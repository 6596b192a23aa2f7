use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use gemmsmith_cache::{DeviceKey, Entry, Store};
use gemmsmith_find::{Evaluator, Failure, Halt, Options, Outcome, race, search};
use gemmsmith_geometry::{Geometry, HyperParams};
use gemmsmith_runtime::{OpenCl, Runtime, driver::Driver};
use gemmsmith_select::{Policy, Selector};

use crate::{Error, TuneOptions, budget, judge::Judge, known, trial::Task, workers::Team};

/// The result of tuning one problem.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned {
    /// What is now stored.
    pub entry: Entry,
    /// The time of the cost model's choice, in the final race.
    pub untuned_seconds: Option<f64>,
    /// The search; `None` if the entry had had enough effort already.
    pub outcome: Option<Outcome>,
}

/// What a tuner reports while it works.
#[derive(Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// A search has taken a step.
    Searching(&'a Geometry, &'a Outcome),
    /// One problem of a list is saved, or has failed.
    Finished(&'a Geometry, &'a Result<Tuned, Error>),
}

/// Tunes problems one after another, keeping its workers and programs between them.
pub struct Tuner<'a, D: Driver = OpenCl> {
    runtime: &'a Runtime<D>,
    store: &'a Store,
    policy: &'a Policy,
    options: &'a TuneOptions,
    team: Option<Team<D>>,
}

impl<'a, D: Driver> Tuner<'a, D> {
    /// Prepares to tune. Workers start when they are first needed, and end with the tuner.
    ///
    /// # Errors
    /// If the workers could not be told which device to use.
    pub fn new(
        runtime: &'a Runtime<D>,
        store: &'a Store,
        policy: &'a Policy,
        options: &'a TuneOptions,
    ) -> Result<Self, Error> {
        let team = options.worker.as_ref().map(|command| Team::new(runtime, command, options)).transpose()?;
        Ok(Self { runtime, store, policy, options, team })
    }

    /// Searches, verifies the winner, and saves it.
    ///
    /// # Errors
    /// If the device cannot hold the problem, no kernel passes, or the file cannot be written.
    pub fn tune(&mut self, geometry: &Geometry, observe: &mut dyn FnMut(Progress<'_>)) -> Result<Tuned, Error> {
        let time = self.options.search.max_time;
        self.finished_earlier(geometry, time).map_or_else(|| self.search(geometry, time, time, observe), Ok)
    }

    /// Tunes each problem, and reports it as soon as it is saved. It stops early if it is interrupted, or if a result
    /// cannot be saved. Once the total time is spent, it starts no new search.
    pub fn tune_all(&mut self, problems: &[Geometry], observe: &mut dyn FnMut(Progress<'_>)) {
        let (started, total) = (Instant::now(), self.options.total_time);
        let is_weighed = total.is_some_and(|total| budget::is_worth_weighing(total, problems.len()));
        let weight =
            |geometry| if is_weighed { budget::weight(&self.selector(geometry), self.runtime.profile()) } else { 1.0 };
        let weights: Vec<_> = problems.iter().map(weight).collect();
        let sum: f64 = weights.iter().sum();
        // What a problem is due does not depend on how the run goes, so that a rerun knows what to skip.
        let due = |weight| total.map_or(self.options.search.max_time, |total| budget::share(total, weight, sum));
        let plan: Vec<_> = problems
            .iter()
            .zip(weights)
            .map(|(geometry, weight)| (geometry, weight, due(weight), self.finished_earlier(geometry, due(weight))))
            .collect();
        let mut weight_left: f64 =
            plan.iter().filter(|(.., earlier)| earlier.is_none()).map(|(_, weight, ..)| weight).sum();
        let owed = total.map(|total| budget::share(total, weight_left, sum));

        let mut has_searched = false;
        for (geometry, weight, due, earlier) in plan {
            if self.options.interrupt.load(Ordering::Relaxed) {
                return;
            }
            // The first is always tuned, so that running the command again and again gets through the list.
            if earlier.is_none() && has_searched && total.is_some_and(|total| started.elapsed() >= total) {
                continue;
            }
            has_searched |= earlier.is_none();
            let result = earlier.map(Ok).unwrap_or_else(|| {
                let time =
                    owed.map_or(due, |owed| budget::share(owed.saturating_sub(started.elapsed()), weight, weight_left));
                weight_left -= weight;
                self.search(geometry, time, due, observe)
            });
            observe(Progress::Finished(geometry, &result));
            if matches!(result, Err(Error::Cache(_) | Error::Worker(_))) {
                return;
            }
        }
    }

    /// Times several sets of parameters in turn, and returns the index and time of the fastest that verifies.
    ///
    /// # Errors
    /// If none does.
    pub fn race(&mut self, geometry: &Geometry, runners: &[HyperParams]) -> Result<(usize, f64), Error> {
        let mut judge = self.judge(geometry)?;
        let mut rounds = Halt::within(Duration::from_millis(500));
        (rounds.min_runs, rounds.max_runs) = (5, 25);
        let laps = race(runners, rounds, &mut judge).into_iter();
        let mut results: Vec<_> = laps.map(|laps| laps.map(|laps| laps.median())).enumerate().collect();
        let time = |result: &Result<f64, Failure>| *result.as_ref().unwrap_or(&f64::INFINITY);
        results.sort_by(|(_, one), (_, other)| time(one).total_cmp(&time(other)));
        let mut failure = None;
        for (index, result) in results {
            match result.and_then(|seconds| judge.verify(&runners[index]).map(|_| seconds)) {
                Ok(seconds) => return Ok((index, seconds)),
                Err(reason) => failure = Some(reason),
            }
        }
        Err(Error::NoWinner(failure))
    }

    fn selector(&self, geometry: &Geometry) -> Selector<'a> {
        Selector::new(*geometry, self.runtime.profile(), self.policy).within(self.runtime.workspace_limit())
    }

    fn entry(&self, geometry: &Geometry, params: HyperParams) -> Entry {
        let mut entry = Entry::new(self.runtime.profile().into(), geometry, params);
        (entry.constraints, entry.accuracy) = (self.policy.constraints.reflected_for(geometry), self.policy.accuracy);
        entry.driver.clone_from(&self.runtime.profile().driver);
        entry
    }

    fn finished_earlier(&self, geometry: &Geometry, effort: Duration) -> Option<Tuned> {
        let (user, halt) = (self.store.user(), self.options.search);
        let exact = user.exact(&self.runtime.profile().into(), geometry).into_iter();
        let entry = exact
            .filter(|_| !self.options.retune)
            .find(|entry| entry.conflicts_with(&self.entry(geometry, entry.params)))?;
        let usable =
            entry.seconds.is_some() && self.selector(geometry).admit(&entry.params.reflected_for(geometry)).is_some();
        let descents = entry.descents.unwrap_or(0);
        let is_enough = descents >= halt.min_runs
            && entry.effort >= halt.min_time.as_secs_f64()
            && (entry.effort >= effort.as_secs_f64() || descents >= halt.max_runs);
        (usable && is_enough).then(|| Tuned { entry: entry.clone(), untuned_seconds: None, outcome: None })
    }

    fn judge(&mut self, geometry: &Geometry) -> Result<Judge<'_, D>, Error> {
        let TuneOptions { mut settings, runs, statistic, cold, .. } = *self.options;
        settings.accuracy = self.policy.accuracy;
        let task = Task { geometry: *geometry, settings, runs, statistic, cold };
        Judge::new(self.runtime, task, self.team.as_mut(), &self.options.interrupt)
    }

    fn search(
        &mut self,
        geometry: &Geometry,
        time: Duration,
        due: Duration,
        observe: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Tuned, Error> {
        let (selector, device) = (self.selector(geometry), DeviceKey::from(self.runtime.profile()));
        let mut options = Options::default();
        (options.halt, options.seed, options.start) =
            (self.options.search, self.options.settings.seed, self.options.start.clone());
        options.halt.max_time = time;
        options.warm = self.store.warm_starts(&device, geometry);
        let rankings = [selector.rank(&[]), selector.rank(&known(self.store, &device, geometry))];
        options.incumbents = rankings.iter().filter_map(|ranking| Some(ranking.first()?.derived.params)).collect();

        let outcome = search(&selector, &options, &mut self.judge(geometry)?, &mut |outcome| {
            observe(Progress::Searching(geometry, outcome))
        });
        let winner = outcome
            .winner
            .ok_or_else(|| Error::NoWinner(outcome.failures.last().map(|(_, failure)| failure.clone())))?;
        let (is_interrupted, descents) = (self.options.interrupt.load(Ordering::Relaxed), outcome.descents.len());
        let counts_descents = options.halt.min_runs > 0 || options.halt.max_runs < usize::MAX;
        let mut entry = self.entry(geometry, winner.params);
        (entry.seconds, entry.error, entry.evaluations) =
            (Some(winner.seconds), Some(outcome.error), outcome.evaluations);
        entry.descents = (counts_descents && !is_interrupted).then_some(descents.max(options.halt.min_runs));
        let effort = if is_interrupted {
            outcome.elapsed.min(due / 2)
        } else {
            if descents >= options.halt.max_runs { outcome.elapsed.min(due / 2) } else { due }
                .max(options.halt.min_time)
        };
        entry.effort = effort.as_secs_f64();

        self.store.update(|tunings| {
            if let Some(rival) = tunings.rival_of(&entry) {
                let spent = (entry.effort.max(rival.effort), entry.descents.max(rival.descents));
                // Another tuner may have saved something faster, which this search never raced.
                let params = rival.params.reflected_for(geometry);
                if rival.beats(&entry) && !options.incumbents.contains(&params) && selector.admit(&params).is_some() {
                    entry = rival.clone();
                }
                (entry.effort, entry.descents) = spent;
            }
            tunings.insert(entry.clone());
        })?;
        Ok(Tuned { entry, untuned_seconds: outcome.incumbents.first().copied().flatten(), outcome: Some(outcome) })
    }
}
