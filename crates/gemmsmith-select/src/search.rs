//! Finds the best item of a menu in microseconds, with no allocation.
//!
//! Each item is derived once, when its menu is made. A new shape then takes three stages: a lower bound rules most items
//! out, the others get an estimate or two, and only the best few try more ways of splitting k.

use gemmsmith_derived::{Derived, Shape};
use gemmsmith_geometry::HyperParams;
use smallvec::SmallVec;

use crate::{
    Choice, Estimate, Selector, Source,
    bounds::{Bounds, Floor},
    menu::SAMPLE_SIZES,
    ranking::handicap_of,
    slicing::SliceCounts,
    tiled::is_last_resort,
};

/// How many items try more ways of splitting k, and how far behind the best they may be.
const FINALISTS: usize = 3;
const FINALIST_LAG: f64 = 1.3;
/// The search over numbers of slices stops at one that is worse than its neighbour, and this far behind the best.
const SLICING_LAG: f64 = 1.1;
/// No menu is longer.
const LONGEST_MENU: usize = 80;

/// A menu, made ready for every problem of one class and orientation.
#[derive(Debug)]
pub(crate) struct Menu(Vec<Item>);

/// Kernels that can be fitted to any of those problems.
#[derive(Debug)]
pub(crate) struct Item {
    template: Derived,
    /// What a calibration multiplies their estimates by.
    measured_factor: f64,
    /// What their cost is multiplied by when they are compared.
    handicap: f64,
    floor: Floor,
}

/// One way of running an item.
#[derive(Clone, Copy)]
struct Trial {
    score: f64,
    slices: usize,
    estimate: Estimate,
}

impl Trial {
    const FAILED: Self = Self { score: f64::INFINITY, slices: 1, estimate: Estimate { in_stream: 0.0, in_graph: 0.0 } };

    fn or_if_better(self, other: Self) -> Self {
        if other.score < self.score { other } else { self }
    }
}

impl Item {
    /// An item for which no bound is known.
    pub fn new(selector: &Selector<'_>, template: Derived, handicap: f64) -> Self {
        let measured_factor = selector.measured_factor(&template).unwrap_or(1.0);
        Self { template, measured_factor, handicap, floor: Floor::default() }
    }

    fn bounds(&self, selector: &Selector<'_>) -> Bounds {
        self.floor.on(&self.template, &selector.shape, self.handicap)
    }

    /// Fits `derived`, which is a copy of the template, to the selector's problem.
    fn try_slices(&self, selector: &Selector<'_>, derived: &mut Derived, slices: usize) -> Trial {
        derived.reshape(&selector.shape, slices).map_or(Trial::FAILED, |()| self.trial_of(selector, derived, slices))
    }

    fn trial_of(&self, selector: &Selector<'_>, derived: &Derived, slices: usize) -> Trial {
        if !selector.allows_kernels(derived) {
            return Trial::FAILED;
        }
        let estimate = selector.estimate_by_formulas(derived).times(self.measured_factor);
        Trial { score: self.handicap * estimate.overall(derived.target.dialect), slices, estimate }
    }

    /// The better of not splitting k and of splitting it to fill the device, as far as either may score less than `bar`.
    fn first_trial(&self, selector: &Selector<'_>, bounds: Bounds, bar: f64) -> Trial {
        let mut derived = self.template.clone();
        let fits_whole = derived.reshape(&selector.shape, 1).is_ok();
        let whole =
            if fits_whole && bounds.whole <= bar { self.trial_of(selector, &derived, 1) } else { Trial::FAILED };
        if bounds.split > bar.min(whole.score) {
            return whole;
        }
        // A k that is too deep for one sum is refused whole, which leaves no tiles to go by.
        let units = selector.machine.units as usize;
        let filling = if fits_whole { SliceCounts::filling(&derived, units) } else { units };
        if filling == 1 && whole.score.is_finite() {
            return whole;
        }
        whole.or_if_better(self.try_slices(selector, &mut derived, filling))
    }

    /// The best of `first`, and of other numbers of slices. It tries fewer and then more than fill the device. It goes on past
    /// a small rise in cost, because a partly filled last wave causes those.
    fn best_trial(&self, selector: &Selector<'_>, first: Trial, bar: f64) -> Trial {
        let mut derived = self.template.clone();
        if self.bounds(selector).split > bar || derived.reshape(&selector.shape, first.slices).is_err() {
            return first;
        }
        let SliceCounts { counts, start } = SliceCounts::of(&derived, selector.machine.units as usize);
        let mut best = first;
        let mut climb = |counts: &mut dyn Iterator<Item = &usize>| {
            let mut last_score = f64::INFINITY;
            for &count in counts.filter(|&&count| count > 1) {
                let trial = self.try_slices(selector, &mut derived, count);
                best = best.or_if_better(trial);
                if trial.score > last_score && trial.score > SLICING_LAG * best.score {
                    break;
                }
                last_score = trial.score;
            }
        };
        climb(&mut counts[..start].iter().rev());
        climb(&mut counts[start + 1..].iter());
        best
    }

    fn choice(&self, selector: &Selector<'_>, trial: Trial) -> Option<(f64, Choice)> {
        let mut derived = self.template.clone();
        derived.reshape(&selector.shape, trial.slices).ok().filter(|()| trial.score.is_finite())?;
        Some((trial.score, Choice::new(derived, Source::Model, trial.estimate)))
    }

    /// Its best way of computing the selector's problem, after the number by which that is ranked.
    pub fn best(&self, selector: &Selector<'_>) -> Option<(f64, Choice)> {
        let first = self.first_trial(selector, self.bounds(selector), f64::INFINITY);
        self.choice(selector, self.best_trial(selector, first, first.score))
    }
}

impl Menu {
    /// The items that the selector's policy allows, without the last resorts. It must have no constraints.
    pub fn new(selector: &Selector<'_>) -> Self {
        let smallest = Shape::new(&selector.shape.class().sample(SAMPLE_SIZES), selector.profile);
        let is_offered = |params: &HyperParams| selector.allows(params) && !is_last_resort(params);
        let allowed = selector.menu().into_iter().enumerate().filter(|(_, params)| is_offered(params));
        let item = |(place, params)| {
            let template = Derived::new(&smallest, &params, selector.profile).ok()?;
            let floor = Floor::of(&template, selector);
            Some(Item { floor, ..Item::new(selector, template, handicap_of(place, &params)) })
        };
        Self(allowed.filter_map(item).collect())
    }

    /// The best item for the selector's problem, after the number by which it is ranked.
    pub fn best(&self, selector: &Selector<'_>) -> Option<(f64, Choice)> {
        let mut by_bound: SmallVec<[_; LONGEST_MENU]> =
            self.0.iter().map(|item| (item.bounds(selector), item)).collect();
        by_bound.sort_unstable_by(|one, other| one.0.least().total_cmp(&other.0.least()));

        let mut finalists = SmallVec::<[(Trial, &Item); FINALISTS + 1]>::new();
        for &(bounds, item) in &by_bound {
            let bar = finalists.first().map_or(f64::INFINITY, |(best, _)| best.score);
            if bounds.least() > bar {
                break;
            }
            let trial = item.first_trial(selector, bounds, bar);
            finalists.insert(finalists.partition_point(|(other, _)| other.score <= trial.score), (trial, item));
            finalists.truncate(FINALISTS);
        }

        let bar = finalists.first()?.0.score;
        let close = finalists.iter().filter(|(trial, _)| trial.score <= FINALIST_LAG * bar);
        let refined = close.map(|&(trial, item)| (item.best_trial(selector, trial, bar), item));
        let (trial, item) = refined.min_by(|one, other| one.0.score.total_cmp(&other.0.score))?;
        item.choice(selector, trial)
    }
}
