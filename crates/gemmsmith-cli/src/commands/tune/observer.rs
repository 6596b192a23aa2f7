//! Follows the tuner through a list: shows its progress, and turns each result into a row.

use std::time::Instant;

use gemmsmith::{
    Geometry, Tuned,
    find::Outcome,
    runtime::driver::Driver,
    select::Source,
    tune::{CountedProblem, Error, Progress},
};
use indicatif::ProgressBar;

use super::{other_back_end::Race, peers};
use crate::{
    measure::Bench,
    picks::{selector, untuned},
    row::{Row, Search, duration},
    session::set_time_left,
    timings::{self, TimingsWriter},
    totals::{count_of, percent},
};

/// A search opens with about this many of the model's choices, before it tries anything of its own.
const FEWEST_CANDIDATES: usize = 10;

pub struct Observer<'a, D: Driver> {
    /// It times each winner beside the peers, if it has any.
    bench: Bench<'a, D>,
    race_on_other_back_end: Option<Race<'a>>,
    timings_writer: TimingsWriter,
    bar: ProgressBar,
    planned: usize,
    /// What to say at the end of the problems that were skipped.
    skipped: Option<String>,
    problem: Option<CountedProblem>,
    deadline: Option<Instant>,
    rows: Vec<Row>,
}

impl<'a, D: Driver> Observer<'a, D> {
    pub fn new(bench: Bench<'a, D>, race_on_other_back_end: Option<Race<'a>>, timings_writer: TimingsWriter) -> Self {
        Self {
            bar: bench.session.progress(0),
            bench,
            race_on_other_back_end,
            timings_writer,
            planned: 0,
            skipped: None,
            problem: None,
            deadline: None,
            rows: Vec::new(),
        }
    }

    pub fn observe(&mut self, progress: Progress<'_>) {
        match progress {
            Progress::Planned { problems, skipped, skipped_share } => {
                self.planned = problems;
                self.bar.set_length(problems as u64);
                let share = percent(skipped_share);
                let reason = format!("the cost model gives them {share} of the time, so they are in no total");
                self.skipped = (skipped > 0).then(|| format!("skipped {}: {reason}", count_of(skipped, "problem")));
            }
            Progress::Starting { problem, time_left } => {
                self.problem = Some(*problem);
                self.deadline = time_left.and_then(|time| Instant::now().checked_add(time));
                self.show(&problem.geometry, &Outcome::default());
            }
            Progress::Searching(geometry, outcome) => self.show(geometry, outcome),
            Progress::Finished(_, result) => {
                let problem = self.problem.take().expect("every problem starts before it is finished");
                self.bar.inc(1);
                self.bar.clone().suspend(|| self.conclude(&problem, result));
            }
            _ => {}
        }
    }

    /// The rows, and the number of problems that should have one.
    pub fn finish(self) -> (Vec<Row>, usize) {
        self.bar.finish_and_clear();
        self.skipped.inspect(|text| self.bench.session.note(text));
        (self.rows, self.planned)
    }

    fn show(&self, geometry: &Geometry, outcome: &Outcome) {
        if let Some(deadline) = self.deadline {
            set_time_left(&self.bar, deadline.saturating_duration_since(Instant::now()));
        }
        let best = outcome.records.last().map(|best| format!(", best {}", duration(best.seconds)));
        self.bar.set_message(format!("{geometry:#}: {} tried{}", outcome.evaluations, best.unwrap_or_default()));
    }

    fn conclude(&mut self, problem: &CountedProblem, result: &Result<Tuned, Error>) {
        let row = match result {
            Ok(tuned) => self.follow_up(problem, tuned),
            Err(error) => Row::new(self.bench.engine, &problem.geometry, None).counted_as(problem).failed(error),
        };
        // The results are in the file, so a closed output is no reason to stop.
        self.bench.session.print_row(&row).ok();
        self.rows.push(row);
    }

    /// Does what remains to be done for a saved winner, and returns its row.
    fn follow_up(&mut self, problem: &CountedProblem, tuned: &Tuned) -> Row {
        let Bench { session, engine, .. } = self.bench;
        let geometry = &problem.geometry;
        self.explain(geometry, tuned);
        let mut row = self.row(problem, tuned);
        if !self.bench.peers.is_empty() {
            match peers::compare(&mut self.bench, problem, &tuned.entry) {
                Ok(timed) => row.take_times_of(timed),
                Err(error) => session.note(format_args!("the peers were not timed: {error}")),
            }
        }
        if let Some(Err(error)) = self.race_on_other_back_end.as_mut().map(|race| race(problem, tuned)) {
            session.warn(format_args!("{geometry:#} stays untuned on the other back end: {error:#}"));
        }
        if let Some(outcome) = &tuned.outcome {
            let times = outcome.measured.iter().map(|timed| (timed.params, timed.seconds));
            let timings = timings::of(engine, geometry, problem.reads_c(), times);
            self.timings_writer.write(&timings).unwrap_or_else(|error| session.warn(format_args!("{error:#}")));
        }
        row
    }

    fn row(&self, problem: &CountedProblem, tuned: &Tuned) -> Row {
        let engine = self.bench.engine;
        let entry = &tuned.entry;
        let params = entry.params.reflected_for(&problem.geometry);
        let mut row = Row::new(engine, &problem.geometry, Some((params, Source::Exact))).counted_as(problem);
        row.spread = entry.spread;
        row.untuned_seconds = entry.untuned_seconds;
        row.same_as_untuned = entry.untuned_seconds.is_some() && Some(params) == untuned(&selector(engine, problem));
        row.evaluations = Some(tuned.outcome.as_ref().map_or(0, |outcome| outcome.evaluations));
        // Even after a search the entry may be an earlier one, if another tuner has saved something faster.
        let winner = tuned.outcome.as_ref().and_then(|outcome| outcome.winner).filter(|winner| winner.params == params);
        row.stored = winner.is_none();
        row.untuned_spread = winner.and(tuned.untuned_spread);
        if let Some(outcome) = &tuned.outcome {
            row.skipped = Some(outcome.failures.len());
            row.search = Some(Search {
                seconds: outcome.elapsed.as_secs_f64(),
                compile_seconds: outcome.compile_time.as_secs_f64(),
                found_after: winner.map_or(outcome.elapsed, |winner| winner.found_after).as_secs_f64(),
            });
        }
        row.timed(entry.seconds, entry.error)
    }

    /// Says why a problem was searched or was not, and how the search went.
    fn explain(&self, geometry: &Geometry, tuned: &Tuned) {
        let note = |text: String| self.bench.session.note(format_args!("{geometry:#}: {text}"));
        let Some(outcome) = &tuned.outcome else {
            return note(format!("it has had {:.1} s of search already; --retune searches again", tuned.entry.effort));
        };
        if let Some(conditions) = &tuned.stale_conditions {
            note(format!("its entry was timed {conditions}, so it was searched again"));
        }
        for (params, failure) in &outcome.failures {
            tracing::info!(%params, %failure, "skipped");
        }
        let time = duration(outcome.elapsed.as_secs_f64());
        let ending = if outcome.is_stalled { ", and was left because it had stopped improving" } else { "" };
        note(format!("the search timed {} in {time}{ending}", count_of(outcome.evaluations, "candidate")));
        if outcome.evaluations < FEWEST_CANDIDATES && outcome.descents.len() <= 1 {
            note("that was too short to get beyond the untuned choices; give it more time".into());
        }
    }
}
