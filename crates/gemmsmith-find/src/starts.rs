//! Where descents begin.

use std::collections::{HashSet, VecDeque};

use gemmsmith_geometry::{Constraints, HyperParams};
use gemmsmith_select::{Choice, Selector};
use rand::{RngExt, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use crate::{Options, neighbours};

/// The first descent begins from this many of the model's best at once, if they are within `PLAUSIBLE` of its first.
const OPENING: usize = 10;
const PLAUSIBLE: f64 = 1.6;
/// No descent begins from a kernel that is predicted to take this many times as long as the model's first.
const IMPLAUSIBLE: f64 = 6.0;

pub(crate) struct Starts<'a> {
    selector: &'a Selector<'a>,
    options: &'a Options,
    constraints: &'a Constraints,
    /// The model's ranking; descents take it in order.
    ranked: VecDeque<Choice>,
    /// What random starts wander from.
    origins: Vec<HyperParams>,
}

impl<'a> Starts<'a> {
    pub fn new(selector: &'a Selector<'a>, options: &'a Options) -> Self {
        let constraints = &options.start;
        let mut starts = Self { selector, options, constraints, ranked: VecDeque::new(), origins: Vec::new() };
        let mut ranked: Vec<_> = selector.menu().iter().filter_map(|params| starts.adapted(params)).collect();
        ranked.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        let limit = ranked.first().map_or(0.0, |best| best.seconds * IMPLAUSIBLE);
        ranked.retain(|choice| choice.seconds <= limit);
        starts.origins = ranked.iter().take(OPENING).map(|choice| choice.derived.params).collect();
        starts.ranked = ranked.into();
        starts
    }

    /// The parameters under both kinds of constraint, with the best split of k that those allow.
    fn adapted(&self, params: &HyperParams) -> Option<Choice> {
        let pinned = self.constraints.impose(&self.selector.policy().constraints.impose(params)?)?;
        let sliced =
            self.selector.slicings(&pinned).into_iter().find(|choice| self.constraints.admit(&choice.derived.params));
        sliced.or_else(|| self.selector.admit(&pinned))
    }

    /// The starts of the first descent: the warm ones, and the model's best.
    pub fn opening(&mut self, warm: &[HyperParams]) -> Vec<Choice> {
        let limit = self.ranked.front().map_or(0.0, |best| best.seconds * PLAUSIBLE);
        let count = self.ranked.iter().take(OPENING).take_while(|choice| choice.seconds <= limit).count();
        let as_it_is = |params| self.selector.admit(params).filter(|_| self.constraints.admit(params));
        let mut opening: Vec<_> =
            warm.iter().filter_map(|params| as_it_is(params).or_else(|| self.adapted(params))).collect();
        opening.extend(self.ranked.drain(..count));
        opening
    }

    /// A start that has not been seen: by turns the model's next, and a random walk from one of its best.
    pub fn next(&mut self, descent: usize, seen: &HashSet<HyperParams>, random: &mut ChaCha8Rng) -> Option<Choice> {
        let is_new = |choice: &Choice| !seen.contains(&choice.derived.params) && self.options.wants(choice);
        self.ranked.retain(is_new);
        let ranked = if descent % 2 == 1 { self.ranked.pop_front() } else { None };
        ranked.or_else(|| (0..50).find_map(|_| self.wander(random).filter(is_new))).or_else(|| self.ranked.pop_front())
    }

    fn wander(&self, random: &mut ChaCha8Rng) -> Option<Choice> {
        // Where the constraints leave nothing on the menu derivable, draw every free key.
        let mut place = self.origins.choose(random).copied().or_else(|| self.draw(random))?;
        for _ in 0..random.random_range(3..10) {
            let near = neighbours(self.selector, &place);
            let allowed: Vec<_> = near
                .iter()
                .map(|choice| choice.derived.params)
                .filter(|params| self.constraints.admit(params))
                .collect();
            place = allowed.choose(random).copied().unwrap_or(place);
        }
        self.selector.admit(&place)
    }

    fn draw(&self, random: &mut ChaCha8Rng) -> Option<HyperParams> {
        let family = self.constraints.family().or(self.selector.policy().constraints.family())?;
        (0..200).find_map(|_| {
            let values: Option<Vec<_>> =
                family.keys().iter().map(|key| key.default.or_else(|| key.ladder.choose(random).copied())).collect();
            self.adapted(&HyperParams::from_values(family, &values?)?).map(|choice| choice.derived.params)
        })
    }
}
