//! Tunes one problem.

use std::{sync::atomic::Ordering, time::Duration};

use gemmsmith_cache::{DeviceKey, Entry, Store};
use gemmsmith_derived::Derived;
use gemmsmith_find::{Evaluator, Failure, Halt, Options, Outcome, Timing, race, search};
use gemmsmith_geometry::{Constraints, Geometry, HyperParams};
use gemmsmith_runtime::{OpenCl, Runtime, driver::Driver};
use gemmsmith_select::{Policy, Selector, could_try, known, rank, repertoire};

use crate::{
    CountedProblem, Error, Progress, TuneOptions, Tuned,
    judge::Judge,
    saving::{note_candidates, save},
    team::Team,
    trial::Task,
};

/// Tunes problems one after another, keeping its workers and programs between them.
pub struct Tuner<'a, D: Driver = OpenCl> {
    pub(crate) runtime: &'a Runtime<D>,
    store: &'a Store,
    policy: &'a Policy,
    pub(crate) options: &'a TuneOptions,
    team: Option<Team<D>>,
    /// Whether it is known that the tuning file can be written.
    can_save: bool,
}

/// How long one search may take.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub time: Duration,
    /// The effort that its entry is credited with, whatever time the earlier searches have left it.
    pub due: Duration,
    pub ends_when_stalled: bool,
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
        let problem = CountedProblem { geometry: *geometry, calls: 1, beta: self.options.settings.beta };
        let time = self.options.search.max_time;
        let allowance = Allowance { time, due: time, ends_when_stalled: false };
        self.finished_earlier(&problem, time).map_or_else(|| self.search(&problem, allowance, observe), Ok)
    }

    /// Times entries of one key in turn, under the conditions of the first. Returns the fastest that verifies, with
    /// its new time.
    ///
    /// # Errors
    /// If none verifies.
    pub fn race(&mut self, rivals: &[Entry]) -> Result<Entry, Error> {
        let first = rivals.first().ok_or(Error::NoWinner(None))?;
        let problem = CountedProblem { geometry: first.geometry, calls: 1, beta: f64::from(first.reads_c).into() };
        let driver = self.runtime.profile().driver.clone();
        let mut judge = self.judge(&problem, first.cold)?;
        let mut rounds = Halt::within(Duration::from_millis(500));
        rounds.min_runs = 5;
        rounds.max_runs = 25;
        let runners: Vec<_> = rivals.iter().map(|entry| entry.params).collect();
        let laps = race(&runners, rounds, &mut judge).into_iter();
        let mut results: Vec<_> = rivals.iter().zip(laps.map(|laps| laps.map(|laps| laps.timing()))).collect();
        let time = |result: &Result<Timing, Failure>| result.as_ref().map_or(f64::INFINITY, |timing| timing.seconds);
        results.sort_by(|(_, one), (_, other)| time(one).total_cmp(&time(other)));

        let mut failure = None;
        for (entry, result) in results {
            match result.and_then(|timing| judge.verify(&entry.params).map(|_| timing)) {
                Ok(timing) => {
                    let mut winner = entry.clone();
                    winner.seconds = Some(timing.seconds);
                    winner.spread = timing.spread;
                    // The untuned kernel did not run in these rounds, so its stored time would give a false gain.
                    winner.untuned_seconds = None;
                    winner.driver = driver;
                    winner.cold = first.cold;
                    winner.reads_c = first.reads_c;
                    return Ok(winner);
                }
                Err(reason) => failure = Some(reason),
            }
        }
        Err(Error::NoWinner(failure))
    }

    pub(crate) fn selector(&self, problem: &CountedProblem) -> Selector<'a> {
        let selector = Selector::new(problem.geometry, self.runtime.profile(), self.policy);
        selector.within(self.runtime.workspace_limit()).reading_c(problem.reads_c())
    }

    /// An entry with the key and the conditions of this tuner's searches, and no measurements.
    fn entry(&self, problem: &CountedProblem, params: HyperParams) -> Entry {
        let mut entry = Entry::new(self.runtime.profile().into(), &problem.geometry, params);
        entry.constraints = self.policy.constraints.reflected_for(&problem.geometry);
        entry.accuracy = self.policy.accuracy;
        entry.driver.clone_from(&self.runtime.profile().driver);
        entry.cold = self.options.cold;
        entry.reads_c = problem.reads_c();
        entry.menu_only = self.options.menu_only;
        entry
    }

    /// The user's entry that a search would replace, and the conditions of its timing if they are not today's.
    fn earlier_entry(&self, problem: &CountedProblem) -> Option<(Entry, Option<String>)> {
        let user = self.store.user();
        user.exact(&self.runtime.profile().into(), &problem.geometry).into_iter().find_map(|entry| {
            let fresh = self.entry(problem, entry.params).for_back_end(entry.device.back_end);
            fresh.conflicts_with(entry).then(|| (entry.clone(), entry.mismatch_with(&fresh)))
        })
    }

    /// The stored result, if a search with this much effort would add nothing to it.
    pub(crate) fn finished_earlier(&self, problem: &CountedProblem, effort: Duration) -> Option<Tuned> {
        let (entry, stale_conditions) = self.earlier_entry(problem)?;
        if self.options.retune || stale_conditions.is_some() {
            return None;
        }
        let halt = self.options.search;
        let params = entry.params.reflected_for(&problem.geometry);
        let is_usable = entry.seconds.is_some() && self.selector(problem).admit(&params).is_some();
        let descents = entry.descents.unwrap_or(0);
        let is_enough = descents >= halt.min_runs
            && entry.effort >= halt.min_time.as_secs_f64()
            && (entry.effort >= effort.as_secs_f64() || descents >= halt.max_runs)
            && (self.options.menu_only || !entry.menu_only);
        let stored =
            Tuned { entry, untuned_seconds: None, untuned_spread: None, outcome: None, stale_conditions: None };
        (is_usable && is_enough).then_some(stored)
    }

    fn judge(&mut self, problem: &CountedProblem, cold: bool) -> Result<Judge<'_, D>, Error> {
        let TuneOptions { mut settings, runs, statistic, .. } = *self.options;
        settings.accuracy = self.policy.accuracy;
        settings.beta = problem.beta;
        let task = Task { geometry: problem.geometry, settings, runs, statistic, cold };
        Judge::new(self.runtime, task, self.team.as_mut(), &self.options.interrupt)
    }

    /// What a program with no constraints would run, if no restricted search had been made.
    fn unrestricted_choice(&self, problem: &CountedProblem) -> Option<Derived> {
        let mut policy = self.policy.clone();
        policy.constraints = Constraints::default();
        let geometry = problem.geometry.with_workspace(None);
        let selector = self.selector(&CountedProblem { geometry, ..*problem }).under(&policy);
        let choices = selector.rank(&known(self.store, &self.runtime.profile().into(), &geometry));
        choices.into_iter().next().map(|choice| choice.derived)
    }

    fn clearly_beats(&mut self, problem: &CountedProblem, winner: HyperParams, rival: &Derived) -> Result<bool, Error> {
        let mut rounds = Halt::within(Duration::from_millis(100));
        rounds.min_runs = 3;
        rounds.max_runs = 25;
        let mut judge = self.judge(&CountedProblem { geometry: rival.geometry, ..*problem }, self.options.cold)?;
        let laps = race(&[winner, rival.params], rounds, &mut judge);
        Ok(matches!(&laps[..], [Ok(ours), Ok(theirs)] if ours.clearly_beats(theirs)))
    }

    pub(crate) fn search(
        &mut self,
        problem: &CountedProblem,
        allowance: Allowance,
        observe: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Tuned, Error> {
        // A file that cannot be written must be found out before the time is spent.
        if !self.can_save {
            self.store.reload_and_save()?;
            self.can_save = true;
        }
        let geometry = &problem.geometry;
        let selector = self.selector(problem);
        let untuned = selector.rank(&[]).first().map(|choice| choice.derived.params);
        let unrestricted = self.unrestricted_choice(problem);
        let earlier = self.earlier_entry(problem);
        let mut options = self.search_options(&selector, allowance);
        options.incumbents = self.incumbents(&selector, untuned, unrestricted.as_ref());
        if let Some((entry, stale_conditions)) = earlier.as_ref().filter(|_| !self.options.retune) {
            options.warm.splice(..0, entry.runners_up.iter().map(|params| params.reflected_for(geometry)));
            options.tried.extend(entry.tried.iter().filter(|_| stale_conditions.is_none()));
        }

        let mut judge = self.judge(problem, self.options.cold)?;
        let mut report = |outcome: &Outcome| observe(Progress::Searching(geometry, outcome));
        let outcome = search(&selector, &options, &mut judge, &mut report);
        drop(judge);
        let last_failure = || outcome.failures.last().map(|(_, failure)| failure.clone());
        let winner = outcome.winner.ok_or_else(|| Error::NoWinner(last_failure()))?;
        let untuned_place = options.incumbents.iter().position(|&params| Some(params) == untuned);
        let untuned_timing = untuned_place.and_then(|place| outcome.incumbents[place]);

        let mut entry = self.entry(problem, winner.params);
        entry.seconds = Some(winner.seconds);
        entry.spread = outcome.spread;
        entry.untuned_seconds = untuned_timing.map(|timing| timing.seconds);
        entry.error = Some(outcome.error);
        self.note_effort(&mut entry, &outcome, allowance.due);
        // The menu is too short for a search of it to be worth continuing.
        if !self.options.menu_only {
            note_candidates(&mut entry, &outcome, geometry);
        }
        if let Some(rival) = unrestricted.filter(|rival| !could_try(&entry, rival, &selector)) {
            entry.beats_unrestricted = self.clearly_beats(problem, winner.params, &rival).unwrap_or(false);
        }

        // Another tuner may have saved something faster, which this search never raced.
        let is_unraced = |rival: &Entry| {
            let params = rival.params.reflected_for(geometry);
            !options.incumbents.contains(&params) && selector.admit(&params).is_some()
        };
        self.store.update(|tunings| save(tunings, &mut entry, is_unraced))?;
        Ok(Tuned {
            entry,
            untuned_seconds: untuned_timing.map(|timing| timing.seconds),
            untuned_spread: untuned_timing.and_then(|timing| timing.spread),
            outcome: Some(outcome),
            stale_conditions: earlier.and_then(|(entry, conditions)| conditions.filter(|_| entry.seconds.is_some())),
        })
    }

    fn search_options(&self, selector: &Selector<'_>, allowance: Allowance) -> Options {
        let geometry = selector.geometry();
        let mut options = Options::default();
        options.halt = self.options.search;
        options.halt.max_time = allowance.time;
        options.ends_when_stalled = allowance.ends_when_stalled;
        options.seed = self.options.settings.seed;
        options.start = self.options.start.clone();
        options.warm = self.store.warm_starts(&selector.profile().into(), geometry);
        if self.options.menu_only {
            let menu = repertoire(*geometry.signature(), selector.profile(), self.policy);
            options.programs = Some(menu.iter().map(Derived::program_key).collect());
        }
        options
    }

    /// The kernels that a winner must race: first whatever serves the problem now, then the cost model's choice, the
    /// winner on the device's other back end, and an unrestricted program's choice.
    fn incumbents(
        &self,
        selector: &Selector<'_>,
        untuned: Option<HyperParams>,
        unrestricted: Option<&Derived>,
    ) -> Vec<HyperParams> {
        let geometry = selector.geometry();
        let present = rank(selector, self.store).unwrap_or_default().first().map(|choice| choice.derived.params);

        let device = DeviceKey::from(self.runtime.profile());
        let tunings = self.store.user();
        let of_all_back_ends = tunings.exact(&DeviceKey::new(&device.name, &device.vendor), geometry).into_iter();
        let elsewhere = of_all_back_ends.filter(|entry| !entry.device.shares_back_end_with(&device));
        let others = elsewhere.map(|entry| entry.params.reflected_for(geometry));
        let others = others.chain(unrestricted.map(|kernels| kernels.params));
        let admitted = others.filter_map(|params| selector.admit(&params)).map(|choice| choice.derived.params);
        present.into_iter().chain(untuned).chain(admitted).collect()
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
