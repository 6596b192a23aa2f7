//! Puts the menu and the tuning entries in the order in which to try them.

use gemmsmith_derived::Derived;
use gemmsmith_geometry::{Accuracy, Family, HyperParams};

use crate::{
    Choice, Selector, Source,
    search::{Item, Menu},
};

/// A tuned entry further away than this, in doublings of the sizes, says less than the model does.
pub(crate) const FURTHEST_ENTRY: f64 = 1.0;
/// What the prediction for an entry of the very same sizes is multiplied by: tuning finds what the model cannot see.
const TRUST: f64 = 0.85;
/// What each place further down the menu adds to a prediction. Near ties, which are the rule where the launch binds,
/// then go to the same few programs, and to the families that compile fastest.
const PLACE_HANDICAP: f64 = 0.0005;
/// What is added to a prediction for residues. They are timed on even data, and most other data need another modulus. To
/// fail the proof costs about as much.
const RESIDUE_HANDICAP: f64 = 0.06;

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

fn by_score(one: &Scored, other: &Scored) -> std::cmp::Ordering {
    one.0.total_cmp(&other.0)
}

/// What the cost of the item at a place of the menu is multiplied by.
pub(crate) fn handicap_of(place: usize, params: &HyperParams) -> f64 {
    let of_family = if params.family() == Family::Residues { RESIDUE_HANDICAP } else { 0.0 };
    1.0 + PLACE_HANDICAP * place as f64 + of_family
}

impl Selector<'_> {
    /// The choices in the order in which to try them: exact entries as given, then near entries and the menu by cost.
    /// Without constraints, and given f64 where it is needed, the last of them fits any device.
    ///
    /// It estimates every item with every split of k, so it is far slower than a [`Chooser`](crate::Chooser). The chooser's
    /// pick is put first even if another scores better, so that `explain` shows what a call would run.
    pub fn rank(&self, known: &[Known]) -> Vec<Choice> {
        let scored = |(place, params): (usize, &HyperParams)| {
            self.best_slicing(params).map(|choice| (choice.cost() * handicap_of(place, params), choice))
        };
        let mut ranked: Vec<_> = self.menu().iter().enumerate().filter_map(scored).collect();
        let favourite = ranked.iter().min_by(|one, other| by_score(one, other)).cloned();
        ranked.extend(self.score_entries(known, favourite.as_ref()));
        ranked.sort_by(by_score);

        let mut choices: Vec<_> = ranked.into_iter().map(|(_, choice)| choice).collect();
        if self.policy.constraints.is_empty()
            && let Some(first) = self.choose(&Menu::new(self), known)
        {
            let is_same_item = |other: &Choice| {
                other.source == first.source
                    && other.derived.params.with_slices(1) == first.derived.params.with_slices(1)
            };
            if let Some(index) = choices.iter().position(is_same_item) {
                choices.remove(index);
            }
            choices.insert(0, first);
        }
        choices
    }

    /// The first of those choices, for a policy with no constraints. It allocates nothing.
    pub(crate) fn choose(&self, menu: &Menu, known: &[Known]) -> Option<Choice> {
        let favourite = menu.best(self);
        let of_entries = self.score_entries(known, favourite.as_ref()).min_by(by_score);
        favourite.into_iter().chain(of_entries).min_by(by_score).map(|(_, choice)| choice)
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

    /// An entry of a stricter mode says nothing against a favourite of the model's that its search could not try.
    fn score_entries(&self, known: &[Known], favourite: Option<&Scored>) -> impl Iterator<Item = Scored> {
        let arithmetic = favourite.map_or(Accuracy::Ieee, |(_, choice)| self.arithmetic(&choice.derived.params));
        known.iter().filter(move |known| known.could_try(arithmetic)).filter_map(|known| self.score(known))
    }

    /// An exact entry goes before all else. A near one is adapted, and its prediction gets the benefit of the doubt.
    fn score(&self, known: &Known) -> Option<Scored> {
        let params = known.params.reflected_for(self.geometry());
        let Some(distance) = known.distance else {
            return Some((-1.0, Choice { source: Source::Exact, ..self.admit(&params)? }));
        };
        if distance > FURTHEST_ENTRY {
            return None;
        }
        let resliced = if self.policy.constraints.is_empty() {
            let template = self.admit(&params.with_slices(1));
            template.and_then(|unsplit| Item::new(self, unsplit.derived, 1.0).best(self)).map(|(_, choice)| choice)
        } else {
            self.best_slicing(&params)
        };
        let choice =
            self.admit(&params).into_iter().chain(resliced).min_by(|one, other| one.cost().total_cmp(&other.cost()))?;
        let trust = TRUST + (1.0 - TRUST) * distance / FURTHEST_ENTRY;
        Some((choice.cost() * trust, Choice { source: Source::Nearest, ..choice }))
    }
}
