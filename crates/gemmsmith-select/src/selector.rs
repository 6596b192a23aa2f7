use std::{fmt, sync::Arc};

use gemmsmith_derived::{Derived, Kernel, NotDerivable, Product, Reduction, derive, derive_within};
use gemmsmith_geometry::{Accuracy, Constraints, DeviceProfile, Family, Geometry, HyperParams};

use crate::{
    Calibration, Coefficients, cpu,
    machine::{Machine, Rates, Roofline},
    matrix, skinny, stream, tensor, tiled,
};

/// A tuned entry further away than this, in doublings of the sizes, says less than the model does.
const FURTHEST_ENTRY: f64 = 1.0;
/// What the prediction for an entry of the very same sizes is multiplied by: tuning finds what the model cannot see.
const TRUST: f64 = 0.85;
/// What each place further down the menu adds to a prediction. Near ties, which are the rule where the launch binds,
/// then go to the same few programs, and to the families that compile fastest.
const PLACE_HANDICAP: f64 = 0.0005;

/// Which kernels a caller accepts.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Policy {
    /// The arithmetic of f32 products.
    pub accuracy: Accuracy,
    /// Whether split-k may use atomics, whose result depends on timing.
    pub atomics: bool,
    /// Keys that are pinned, for the problem as it is stated.
    pub constraints: Constraints,
    /// Whether the calls are expected to have a β that is not 0.
    pub reads_c: bool,
    /// What was measured on the device.
    pub calibration: Option<Arc<Calibration>>,
}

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

/// Where a choice comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// It was tuned for this problem.
    Exact,
    /// It was tuned for a similar problem.
    Nearest,
    /// The cost model picked it.
    Model,
    /// The caller named it.
    Given,
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["exact", "nearest", "model", "given"][*self as usize])
    }
}

/// Kernels that can compute the problem.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Choice {
    /// The kernels.
    pub derived: Derived,
    /// Where they come from.
    pub source: Source,
    /// The time that the model predicts.
    pub seconds: f64,
}

/// A choice, after the number by which it is ranked.
type Scored = (f64, Choice);

/// Chooses kernels for one problem on one device.
#[derive(Clone, Debug)]
pub struct Selector<'a> {
    geometry: Geometry,
    profile: &'a DeviceProfile,
    policy: &'a Policy,
    machine: Machine<'a>,
    workspace_limit: usize,
}

impl<'a> Selector<'a> {
    /// The geometry's `ws` caps the workspace.
    pub fn new(geometry: Geometry, profile: &'a DeviceProfile, policy: &'a Policy) -> Self {
        let (coefficients, rates) = match &policy.calibration {
            Some(calibration) => (&calibration.coefficients, calibration.rates),
            None => (Coefficients::of(profile), Rates::of(profile)),
        };
        let machine = Machine::new(profile, geometry.element(), coefficients, rates);
        Self { geometry, profile, policy, machine, workspace_limit: usize::MAX }.reading_c(policy.reads_c)
    }

    /// Predicts for calls that read C, or that do not, whatever the policy expects.
    #[must_use]
    pub fn reading_c(self, reads_c: bool) -> Self {
        Self { machine: Machine { reads_c, ..self.machine }, ..self }
    }

    /// Caps the workspace at this many bytes too.
    #[must_use]
    pub fn within(self, workspace_limit: usize) -> Self {
        Self { workspace_limit, ..self }
    }

    /// Derives parameters within the caps on workspace, whatever the policy says of them.
    ///
    /// # Errors
    /// Why they do not fit.
    pub fn derive(&self, params: &HyperParams) -> Result<Derived, NotDerivable> {
        derive_within(self.workspace_limit, &self.geometry, params, self.profile)
    }

    /// The problem.
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// The device.
    pub fn profile(&self) -> &DeviceProfile {
        self.profile
    }

    /// The policy.
    pub fn policy(&self) -> &Policy {
        self.policy
    }

    /// The parameters as a choice of the model's, if they derive and the policy allows them.
    pub fn admit(&self, params: &HyperParams) -> Option<Choice> {
        let allowed = self.policy.accuracy.allows(self.arithmetic(params)) && self.policy.constraints.admit(params);
        let derived = self.derive(params).ok().filter(|_| allowed && self.admits_sums_of(params))?;
        let choice = Choice { seconds: self.predict(&derived), derived, source: Source::Model };
        (self.policy.atomics || choice.derived.reduction != Reduction::Atomic).then_some(choice)
    }

    /// Sums must be uniform, unless the mode is `fast` or the user's own constraints rule that out.
    fn admits_sums_of(&self, params: &HyperParams) -> bool {
        let is_pinned = || match *params {
            HyperParams::Tiled(mut unstaggered) => {
                unstaggered.c.stagger = false;
                !self.policy.constraints.admit(&HyperParams::Tiled(unstaggered))
            }
            _ => false,
        };
        params.has_uniform_sums() || self.arithmetic(params) == Accuracy::Fast || is_pinned()
    }

    fn arithmetic(&self, params: &HyperParams) -> Accuracy {
        params.arithmetic(self.geometry.signature().multiplied())
    }

    /// The seconds that a call would take, in a stream of calls.
    pub fn predict(&self, derived: &Derived) -> f64 {
        let seconds = match &derived.kernel {
            _ if derived.geometry.is_empty() => 0.0,
            Kernel::Tiled(kernel) => tiled::seconds(derived, kernel, &self.machine),
            Kernel::Skinny(kernel) => skinny::seconds(derived, kernel, &self.machine),
            Kernel::Cpu(kernel) => cpu::seconds(derived, kernel, &self.machine),
            Kernel::Tensor(kernel) => tensor::seconds(derived, kernel, &self.machine),
            Kernel::Matrix(kernel) => matrix::seconds(derived, kernel, &self.machine),
            Kernel::Stream(kernel) => stream::seconds(derived, kernel, &self.machine),
            _ => f64::INFINITY,
        };
        seconds * self.measured_factor(derived).unwrap_or(1.0)
    }

    fn measured_factor(&self, derived: &Derived) -> Option<f64> {
        self.policy.calibration.as_ref()?.factor(derived)
    }

    /// The admitted ways to split k for these parameters that fill the device, best first.
    pub fn slicings(&self, params: &HyperParams) -> Vec<Choice> {
        let Ok(plain) = derive(&self.geometry.with_workspace(None), &params.with_slices(1), self.profile) else {
            return self.admit(params).into_iter().collect();
        };
        let (tiles, units) = (plain.grid.tile_count.max(1), self.profile.cores());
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

    /// Every family's menu, for the problem as it is stated. It is short, so that few programs are ever compiled.
    pub fn menu(&self) -> Vec<HyperParams> {
        let (mut menu, architecture) = (self.whole_menu(), self.machine.architecture);
        let budget = architecture.most_live_registers();
        if budget < usize::MAX && !self.machine.is_cpu {
            let problem = self.geometry.with_workspace(None);
            let is_safe = |derived: Derived| {
                // A group that is alone on its core has nothing to hide its barriers behind.
                let has_company = 2 * derived.local_bytes <= architecture.core.local_bytes;
                let fits = derived.live_registers <= budget && (has_company || derived.params.family() == Family::Cpu);
                fits || self.measured_factor(&derived).is_some()
            };
            menu.retain(|params| derive(&problem, params, self.profile).is_ok_and(is_safe));
        }
        menu
    }

    /// The menu, with the kernels that may not fit the device unless a calibration has timed them.
    pub fn whole_menu(&self) -> Vec<HyperParams> {
        let (canonical, profile) = (self.geometry.canonical().with_workspace(None), self.profile);
        let product = Product::new(&canonical);
        // Asked of a product of nothing, so that only the device's limits decide, and not the sizes.
        let shell = canonical.to_builder().batch(0).build().unwrap_or(canonical);
        let fits = |params: &HyperParams| derive(&shell, params, profile).is_ok();
        let peak = |accuracy| Roofline::new(&canonical, profile, accuracy).flops;
        // The tensor family does all that the matrix family does, and faster, unless it has to pack a smaller type first.
        let converts = product.converts(0) || product.converts(1);
        let wants_matrix =
            profile.nvidia_units.is_none() || converts || self.policy.constraints.family() == Some(Family::Matrix);
        let menus = [
            cpu::menu(&product, profile),
            skinny::menu(&product, profile),
            stream::menu(&product, &fits),
            tiled::menu(&product, profile, peak(self.policy.accuracy) > peak(Accuracy::Ieee)),
            tensor::menu(&product, profile, self.policy.accuracy, &fits),
            if wants_matrix { matrix::menu(&product, profile) } else { Vec::new() },
        ];
        menus.into_iter().flatten().map(|params| params.reflected_for(&self.geometry)).collect()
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
