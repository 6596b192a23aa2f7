use std::{collections::HashSet, time::Duration};

use gemmsmith_geometry::HyperParams;
use gemmsmith_select::{Choice, Selector};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{
    Evaluator, Options, Outcome, Statistic, Timed,
    finals::{Finals, race_time},
    neighbours,
    race::broken_timer,
    starts::Starts,
};

/// A candidate this far behind the best is timed only roughly, and no descent follows it.
const HOPELESS: f64 = 1.5;
/// A descent looks round the candidates that are this close to its best.
const PROMISING: f64 = 1.08;
/// A descent ends after this many candidates that do not beat its best. Where the launch binds, nearly all are promising.
const MOST_IN_VAIN: usize = 300;
/// The candidates that the evaluator may choose among, and so compile ahead.
const WINDOW: usize = 64;
/// A search has stalled if it has not gained this much in this many candidates, nor in this share of its time.
const PROGRESS: f64 = 1.01;
const STALLED_CANDIDATES: usize = 100;
const STALLED_SHARE: f64 = 1.0 / 3.0;

/// A candidate that waits to be measured.
struct Lead {
    params: HyperParams,
    predicted: f64,
    /// The time of the candidate that it is a neighbour of; 0 for a start.
    parent_seconds: f64,
    priority: f64,
}

struct Search<'a> {
    selector: &'a Selector<'a>,
    options: &'a Options,
    evaluator: &'a mut dyn Evaluator,
    random: ChaCha8Rng,
    /// Everything measured or in the frontier.
    seen: HashSet<HyperParams>,
    frontier: Vec<Lead>,
    descent_best: Option<Timed>,
    /// The candidates that have been timed since that one.
    in_vain: usize,
    /// The last record that was progress, and the candidates that had been tried by then.
    progress: Option<(Timed, usize)>,
    /// About how long one runner's turn in a race takes.
    lap: Duration,
    outcome: Outcome,
}

/// Searches best-first, races the finalists against the incumbents, and verifies the winner. `observe` sees each step.
pub fn search(
    selector: &Selector<'_>,
    options: &Options,
    evaluator: &mut dyn Evaluator,
    observe: &mut dyn FnMut(&Outcome),
) -> Outcome {
    let mut search = Search {
        selector,
        options,
        lap: evaluator.lap_time(),
        evaluator,
        random: ChaCha8Rng::seed_from_u64(options.seed),
        seen: HashSet::new(),
        frontier: Vec::new(),
        descent_best: None,
        in_vain: 0,
        progress: None,
        outcome: Outcome::default(),
    };
    let mut starts = Starts::new(selector, options);
    let opening = starts.opening(&[&options.incumbents[..], &options.warm].concat());
    let fallback = opening.first().map(|choice| choice.derived.params);
    search.add(opening, None);

    let mut restarts = 0;
    loop {
        if search.frontier.is_empty() {
            search.outcome.descents.extend(search.descent_best.take());
        }
        search.outcome.is_stalled = options.ends_when_stalled && search.has_stalled();
        let Some(patience) = search.time_left() else { break };
        if search.frontier.is_empty() {
            restarts += 1;
            let Some(start) = starts.next(restarts, &search.seen, &mut search.random) else { break };
            search.add(vec![start], None);
        }
        let wanted: Vec<_> = search.frontier.iter().take(WINDOW).map(|lead| lead.params).collect();
        if let Some(index) = search.evaluator.pick(&wanted, patience) {
            let lead = search.frontier.remove(index);
            search.follow(&lead);
        }
        search.outcome.elapsed = search.evaluator.elapsed();
        observe(&search.outcome);
    }
    search.conclude(fallback)
}

impl Search<'_> {
    /// How long to wait for the next candidate; `None` when it is time for the final race.
    fn time_left(&self) -> Option<Duration> {
        let halt = &self.options.halt;
        let elapsed = self.evaluator.elapsed();
        let descents = self.outcome.descents.len();
        let reserve = (race_time(halt.max_time, self.lap) + self.evaluator.verification_time()).min(halt.max_time / 2);
        let spent = if self.outcome.is_stalled { Duration::MAX } else { elapsed + reserve };
        let goes_on = halt.goes_on(descents, if elapsed < halt.min_time { elapsed } else { spent });
        let patience =
            halt.max_time.saturating_sub(elapsed + reserve).clamp(Duration::from_millis(1), Duration::from_millis(100));
        (goes_on && !self.evaluator.is_interrupted()).then_some(patience)
    }

    fn has_stalled(&self) -> bool {
        self.progress.is_some_and(|(record, evaluations)| {
            let since = self.evaluator.elapsed().saturating_sub(record.found_after);
            self.outcome.evaluations >= evaluations + STALLED_CANDIDATES
                && since.div_duration_f64(self.options.halt.max_time) >= STALLED_SHARE
        })
    }

    /// Queues starts in their order, or neighbours by their parent's time and half of what the model expects of them.
    fn add(&mut self, choices: Vec<Choice>, parent: Option<(f64, f64)>) {
        let wanted = choices.into_iter().filter(|choice| self.options.wants(choice));
        for choice in wanted.filter(|choice| self.seen.insert(choice.derived.params)) {
            let (parent_seconds, parent_predicted) = parent.unwrap_or((0.0, choice.seconds));
            let priority =
                parent_seconds * (choice.seconds / parent_predicted).sqrt() * self.random.random_range(0.99..1.01);
            self.frontier.push(Lead {
                params: choice.derived.params,
                predicted: choice.seconds,
                parent_seconds,
                priority,
            });
        }
        self.frontier.sort_by(|one, other| one.priority.total_cmp(&other.priority));
    }

    fn follow(&mut self, lead: &Lead) {
        self.outcome.evaluations += 1;
        let record = self.outcome.records.last().map_or(f64::INFINITY, |best| best.seconds);
        let seconds = match self.measure(&lead.params, record) {
            Ok(seconds) => seconds,
            Err(failure) => return self.outcome.failures.push((lead.params, failure)),
        };
        let timed = Timed { params: lead.params, seconds, found_after: self.evaluator.elapsed() };
        self.outcome.measured.push(timed);
        self.outcome.records.extend(Some(timed).filter(|_| seconds < record));
        if self.progress.is_none_or(|(last, _)| seconds * PROGRESS < last.seconds) {
            self.progress = Some((timed, self.outcome.evaluations));
        }
        let best = self.descent_best.filter(|best| best.seconds <= seconds).unwrap_or(timed);
        self.descent_best = Some(best);
        self.in_vain = if best == timed { 0 } else { self.in_vain + 1 };

        if seconds <= best.seconds * PROMISING && seconds <= record * HOPELESS {
            self.add(neighbours(self.selector, &lead.params), Some((seconds, lead.predicted)));
        }
        let is_over = self.in_vain >= MOST_IN_VAIN;
        for dropped in self.frontier.extract_if(.., |lead| is_over || lead.parent_seconds > best.seconds * PROMISING) {
            self.seen.remove(&dropped.params);
        }
    }

    /// A record counts only if a second timing bears it out, so that neither luck nor a broken timer steers the search.
    fn measure(&mut self, params: &HyperParams, record: f64) -> Result<f64, crate::Failure> {
        let mut seconds = self.evaluator.measure(params, record * HOPELESS)?;
        if seconds < record {
            let started = self.evaluator.elapsed();
            let again = self.evaluator.measure(params, record * HOPELESS)?;
            self.lap = self.evaluator.elapsed().saturating_sub(started).max(self.evaluator.lap_time());
            let agree = seconds.max(again) <= seconds.min(again) * PROMISING;
            let third = if agree { None } else { Some(self.evaluator.measure(params, record * HOPELESS)?) };
            seconds = Statistic::Median.of(&[&[seconds, again], third.as_slice()].concat()).unwrap_or_default();
        }
        if seconds > 0.0 && seconds.is_finite() { Ok(seconds) } else { Err(broken_timer()) }
    }

    fn conclude(mut self, fallback: Option<HyperParams>) -> Outcome {
        let options = self.options;
        let mut hopefuls = self.outcome.fastest_first();
        let unmeasured = |params| Timed { params, seconds: f64::INFINITY, found_after: Duration::ZERO };
        hopefuls.extend(fallback.filter(|_| hopefuls.is_empty()).map(unmeasured));
        let elapsed = self.evaluator.elapsed();
        let left = options.halt.max_time.saturating_sub(elapsed + self.evaluator.verification_time());
        // A search that ends early gets a race in proportion.
        let time = left.min(race_time(elapsed + left.min(elapsed / 4), self.lap));
        self.outcome.descents.extend(self.descent_best.take());
        Finals { incumbents: &options.incumbents, hopefuls, lap: self.lap, time }.run(self.evaluator, self.outcome)
    }
}
