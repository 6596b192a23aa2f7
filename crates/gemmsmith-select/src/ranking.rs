//! Puts the menu and the tuning entries in the order in which to try them.

use gemmsmith_derived::{Derived, derive};
use gemmsmith_geometry::{Accuracy, HyperParams};

use crate::{Choice, Selector, Source};

/// A tuned entry further away than this, in doublings of the sizes, says less than the model does.
const FURTHEST_ENTRY: f64 = 1.0;
/// What the prediction for an entry of the very same sizes is multiplied by: tuning finds what the model cannot see.
const TRUST: f64 = 0.85;
/// What each place further down the menu adds to a prediction. Near ties, which are the rule where the launch binds,
/// then go to the same few programs, and to the families that compile fastest.
const PLACE_HANDICAP: f64 = 0.0005;

/// What tuning found for some problem.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Known {
    params: HyperParams,
    accuracy: Accuracy,
    distance: Option<f64>,
}

impl Known {
    /// Parameters, in canonical form, that were tuned in a mode. `distance` counts the doublings between the sizes of their
    /// problem and of this one. It is `None` if they were tuned for this very problem on this device.
    pub fn new(params: HyperParams, accuracy: Accuracy, distance: Option<f64>) -> Self {
        Self { params, accuracy, distance }
    }

    /// Whether its search was free to try kernels of that arithmetic.
    fn could_try(&self, arithmetic: Accuracy) -> bool {
        self.accuracy.allows(arithmetic)
    }
}

/// A choice, after the number by which it is ranked.
type Scored = (f64, Choice);

impl Selector<'_> {
    /// The admitted ways to split k for these parameters that fill the device, best first.
    pub fn slicings(&self, params: &HyperParams) -> Vec<Choice> {
        let Ok(plain) = derive(&self.geometry.with_workspace(None), &params.with_slices(1), self.profile) else {
            return self.admit(params).into_iter().collect();
        };
        let tiles = plain.grid.tile_count.max(1);
        let units = self.profile.cores();
        let mut counts = vec![1];
        if tiles < 64 * units {
            let last_wave = (tiles - 1) % units + 1;
            counts.extend([2, 3, 4, units / last_wave, units.div_ceil(last_wave)]);
            counts.extend([1, 2, 4, 6, 8, 12, 16].map(|halves| halves * units / 2 / tiles));
        }
        counts = counts.into_iter().map(|count| count.clamp(1, plain.grid.steps.min(1024))).collect();
        counts.sort_unstable();
        counts.dedup();
        let pinned = counts.into_iter().filter_map(|count| self.policy.constraints.impose(&params.with_slices(count)));
        let mut choices: Vec<_> = pinned.filter_map(|params| self.admit(&params)).collect();
        choices.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        choices.dedup_by_key(|choice| (choice.derived.grid, choice.derived.workspace));
        choices
    }

    /// The choices in the order in which to try them: exact entries as given, then near entries and the menu by cost.
    /// Without constraints, and given f64 where it is needed, the last of them fits any device.
    pub fn rank(&self, known: &[Known]) -> Vec<Choice> {
        let scored = |(place, params): (usize, &HyperParams)| {
            self.best_slicing(params).map(|choice| (choice.seconds * (1.0 + PLACE_HANDICAP * place as f64), choice))
        };
        let by_score = |one: &Scored, other: &Scored| one.0.total_cmp(&other.0);
        let mut ranked: Vec<_> = self.menu().iter().enumerate().filter_map(scored).collect();

        // An entry of a stricter mode says nothing against a favourite that its search could not try.
        let favourite = ranked.iter().min_by(|one, other| by_score(one, other));
        let arithmetic = favourite.map_or(Accuracy::Ieee, |(_, choice)| self.arithmetic(&choice.derived.params));
        ranked.extend(known.iter().filter(|known| known.could_try(arithmetic)).filter_map(|known| self.score(known)));
        ranked.sort_by(by_score);
        ranked.into_iter().map(|(_, choice)| choice).collect()
    }

    /// Of the menu's kernels that give the same bits as these with less workspace, the quickest of those that need least.
    pub fn leanest_like(&self, kernels: &Derived) -> Option<Choice> {
        let sliced_alike =
            self.menu().into_iter().filter_map(|params| self.admit(&params.with_slices(kernels.grid.slices)));
        let workspace = |choice: &Choice| choice.derived.workspace.bytes;
        sliced_alike
            .filter(|choice| choice.derived.has_same_bits_as(kernels) && workspace(choice) < kernels.workspace.bytes)
            .min_by(|one, other| workspace(one).cmp(&workspace(other)).then(one.seconds.total_cmp(&other.seconds)))
    }

    fn best_slicing(&self, params: &HyperParams) -> Option<Choice> {
        self.slicings(&self.policy.constraints.impose(params)?).into_iter().next()
    }

    /// An exact entry goes before all else. A near one is adapted, and its prediction gets the benefit of the doubt.
    fn score(&self, known: &Known) -> Option<Scored> {
        let params = known.params.reflected_for(&self.geometry);
        let Some(distance) = known.distance else {
            return Some((-1.0, Choice { source: Source::Exact, ..self.admit(&params)? }));
        };
        if distance > FURTHEST_ENTRY {
            return None;
        }
        let adaptations = self.admit(&params).into_iter().chain(self.best_slicing(&params));
        let choice = adaptations.min_by(|one, other| one.seconds.total_cmp(&other.seconds))?;
        let trust = TRUST + (1.0 - TRUST) * distance / FURTHEST_ENTRY;
        Some((choice.seconds * trust, Choice { source: Source::Nearest, ..choice }))
    }
}
