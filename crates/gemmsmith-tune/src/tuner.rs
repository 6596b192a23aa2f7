use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use gemmsmith_cache::{DeviceKey, Entry, Store, Tunings};
use gemmsmith_derived::Derived;
use gemmsmith_find::{Evaluator, Failure, Halt, Options, Outcome, race, search};
use gemmsmith_geometry::{Constraints, Geometry, HyperParams};
use gemmsmith_runtime::{OpenCl, Runtime, driver::Driver};
use gemmsmith_select::{Policy, Selector, could_try, known, rank};

use crate::{Error, TuneOptions, budget, judge::Judge, team::Team, trial::Task};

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
    /// Whether it is known that the tuning file can be written.
    can_save: bool,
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
        Ok(Self { runtime, store, policy, options, team, can_save: false })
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
        let started = Instant::now();
        let total = self.options.total_time;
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
        rounds.min_runs = 5;
        rounds.max_runs = 25;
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
        entry.constraints = self.policy.constraints.reflected_for(geometry);
        entry.accuracy = self.policy.accuracy;
        entry.driver.clone_from(&self.runtime.profile().driver);
        entry
    }

    fn finished_earlier(&self, geometry: &Geometry, effort: Duration) -> Option<Tuned> {
        let user = self.store.user();
        let halt = self.options.search;
        let exact = user.exact(&self.runtime.profile().into(), geometry).into_iter();
        let entry = exact.filter(|_| !self.options.retune).find(|entry| {
            self.entry(geometry, entry.params).for_back_end(entry.device.back_end).conflicts_with(entry)
        })?;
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

    /// What a program with no constraints would run, if no restricted search had been made.
    fn unrestricted_choice(&self, geometry: &Geometry) -> Option<Derived> {
        let mut policy = self.policy.clone();
        policy.constraints = Constraints::default();
        let problem = geometry.with_workspace(None);
        let profile = self.runtime.profile();
        let selector = Selector::new(problem, profile, &policy).within(self.runtime.workspace_limit());
        let choices = selector.rank(&known(self.store, &profile.into(), &problem));
        choices.into_iter().next().map(|choice| choice.derived)
    }

    fn clearly_beats(&mut self, winner: HyperParams, rival: &Derived) -> Result<bool, Error> {
        let mut rounds = Halt::within(Duration::from_millis(100));
        rounds.min_runs = 3;
        rounds.max_runs = 25;
        let laps = race(&[winner, rival.params], rounds, &mut self.judge(&rival.geometry)?);
        Ok(matches!(&laps[..], [Ok(ours), Ok(theirs)] if ours.clearly_beats(theirs)))
    }

    fn search(
        &mut self,
        geometry: &Geometry,
        time: Duration,
        due: Duration,
        observe: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Tuned, Error> {
        // A file that cannot be written must be found out before the time is spent.
        if !self.can_save {
            self.store.reload_and_save()?;
            self.can_save = true;
        }
        let selector = self.selector(geometry);
        let unrestricted = self.unrestricted_choice(geometry);
        let mut options = Options::default();
        options.halt = self.options.search;
        options.halt.max_time = time;
        options.seed = self.options.settings.seed;
        options.start = self.options.start.clone();
        options.warm = self.store.warm_starts(&self.runtime.profile().into(), geometry);
        options.incumbents = self.incumbents(&selector, unrestricted.as_ref());

        let outcome = search(&selector, &options, &mut self.judge(geometry)?, &mut |outcome| {
            observe(Progress::Searching(geometry, outcome))
        });
        let last_failure = || outcome.failures.last().map(|(_, failure)| failure.clone());
        let winner = outcome.winner.ok_or_else(|| Error::NoWinner(last_failure()))?;
        let mut entry = self.entry(geometry, winner.params);
        entry.seconds = Some(winner.seconds);
        entry.error = Some(outcome.error);
        self.note_effort(&mut entry, &outcome, due);
        if let Some(rival) = unrestricted.filter(|rival| !could_try(&entry, rival, &selector)) {
            entry.beats_unrestricted = self.clearly_beats(winner.params, &rival).unwrap_or(false);
        }

        // Another tuner may have saved something faster, which this search never raced.
        let is_unraced = |rival: &Entry| {
            let params = rival.params.reflected_for(geometry);
            !options.incumbents.contains(&params) && selector.admit(&params).is_some()
        };
        self.store.update(|tunings| save(tunings, &mut entry, is_unraced))?;
        Ok(Tuned { entry, untuned_seconds: outcome.incumbents.first().copied().flatten(), outcome: Some(outcome) })
    }

    /// The kernels that a winner must beat: first the cost model's choice, then whatever serves the problem now, and the
    /// winner on the device's other back end.
    fn incumbents(&self, selector: &Selector<'_>, unrestricted: Option<&Derived>) -> Vec<HyperParams> {
        let geometry = selector.geometry();
        let rankings = [selector.rank(&[]), rank(selector, self.store).unwrap_or_default()];
        let firsts = rankings.into_iter().filter_map(|choices| choices.into_iter().next());

        let device = DeviceKey::from(self.runtime.profile());
        let tunings = self.store.user();
        let of_all_back_ends = tunings.exact(&DeviceKey::new(&device.name, &device.vendor), geometry).into_iter();
        let elsewhere = of_all_back_ends.filter(|entry| !entry.device.shares_back_end_with(&device));
        let others = elsewhere.map(|entry| entry.params.reflected_for(geometry));
        let others = others.chain(unrestricted.map(|kernels| kernels.params));
        firsts.chain(others.filter_map(|params| selector.admit(&params))).map(|choice| choice.derived.params).collect()
    }

    /// A search that had all of its time counts as `due`, so that a rerun skips it. One that ended early counts for less.
    fn note_effort(&self, entry: &mut Entry, outcome: &Outcome, due: Duration) {
        let halt = self.options.search;
        let is_interrupted = self.options.interrupt.load(Ordering::Relaxed);
        let descents = outcome.descents.len();
        let counts_descents = halt.min_runs > 0 || halt.max_runs < usize::MAX;
        entry.evaluations = outcome.evaluations;
        entry.descents = (counts_descents && !is_interrupted).then_some(descents.max(halt.min_runs));
        let ended_early = is_interrupted || descents >= halt.max_runs || due == Duration::MAX;
        let effort = if ended_early { outcome.elapsed.min(due / 2) } else { due };
        entry.effort = if is_interrupted { effort } else { effort.max(halt.min_time) }.as_secs_f64();
    }
}

/// Puts a winner in the place of the entry with its key. That entry stays if it is faster, and `is_unraced` says that
/// the search never timed it.
fn save(tunings: &mut Tunings, entry: &mut Entry, is_unraced: impl Fn(&Entry) -> bool) {
    if entry.device.back_end.is_some() {
        tunings.split_by_back_end(entry);
    }
    if let Some(rival) = tunings.rival_of(entry) {
        let effort = entry.effort.max(rival.effort);
        let descents = entry.descents.max(rival.descents);
        if rival.beats(entry) && is_unraced(rival) {
            *entry = rival.clone();
        }
        entry.effort = effort;
        entry.descents = descents;
        entry.inherit_from(rival);
        if rival.over_cublas.is_some() && entry.over_cublas.is_none() {
            tracing::warn!("{:#} has a new kernel, which has not been timed beside cuBLAS", entry.geometry);
        }
    }
    tunings.insert(entry.clone());
}
