//! The menu: the few sets of parameters that each family offers for a problem.

use gemmsmith_derived::{Derived, Product, Shape, derive};
use gemmsmith_geometry::{Accuracy, Element, Family, HyperParams};

use crate::{Choice, Selector, cpu, matrix, residues, skinny, stream, tensor, tiled};

/// Sizes so small that only the device's limits decide whether parameters derive.
pub(crate) const SAMPLE_SIZES: [usize; 3] = [1, 1, 1];

/// A family's place in the menu. Near ties go to earlier places, which are those that compile fastest.
fn place_of(family: Family) -> usize {
    match family {
        Family::Cpu => 0,
        Family::Skinny => 1,
        Family::Stream => 2,
        Family::Tiled => 3,
        Family::Tensor => 4,
        Family::Matrix => 5,
        Family::Residues => 6,
    }
}

impl Selector<'_> {
    /// Every family's menu, for the problem as it is stated. It is short, so that few programs are ever compiled.
    pub fn menu(&self) -> Vec<HyperParams> {
        let mut menu = self.whole_menu();
        let architecture = self.machine.architecture;
        let budget = architecture.most_live_registers();
        if budget < usize::MAX && !self.machine.is_cpu {
            let problem = self.shape.class().sample(SAMPLE_SIZES);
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

    /// The best way to run each kernel of TF32 by scaled f16, fastest first. The policy must allow `tf32`.
    pub fn scaled_tf32_choices(&self) -> Vec<Choice> {
        let sample = self.shape.class().sample(SAMPLE_SIZES).canonical();
        let fits = |params: &HyperParams| derive(&sample, params, self.profile).is_ok();
        let menu = tensor::scaled_tf32_menu(self.profile, &fits);
        let best_of = |params: HyperParams| self.slicings(&params.reflected_for(self.geometry())).into_iter().next();
        let mut choices: Vec<_> = menu.into_iter().filter_map(best_of).collect();
        choices.sort_by(|one, other| one.cost().total_cmp(&other.cost()));
        choices
    }

    /// Whether the accuracy mode lets matrix units outrun FMA.
    pub(crate) fn has_faster_units(&self) -> bool {
        let peak = |accuracy| self.machine.peak_lanes(self.geometry().signature(), self.profile, accuracy);
        peak(self.policy.menu_accuracy()) > peak(Accuracy::Ieee)
    }

    /// The menu, with the kernels that may not fit the device unless a calibration has timed them.
    pub fn whole_menu(&self) -> Vec<HyperParams> {
        let canonical = self.geometry().canonical().with_workspace(None);
        let profile = self.profile;
        let product = Product::new(&canonical);
        let sample = Shape::new(&canonical, profile).class().sample(SAMPLE_SIZES);
        let fits = |params: &HyperParams| derive(&sample, params, profile).is_ok();
        // The tensor family does all that the matrix family does, and faster, unless it has to pack a smaller type first.
        let converts = product.converts(0) || product.converts(1);
        let wants_matrix =
            profile.nvidia_units.is_none() || converts || self.policy.constraints.family() == Some(Family::Matrix);
        let has_faster_units = self.has_faster_units();
        // Some GPUs take longer for the parts of an f32 product than their lanes take for all of it.
        let wants_tensor = has_faster_units
            || product.element.component() != Element::F32
            || self.policy.constraints.family() == Some(Family::Tensor);
        // Only NVIDIA's matrix units have been timed on residues.
        let wants_residues =
            profile.nvidia_units.is_some() || self.policy.constraints.family() == Some(Family::Residues);
        let is_invariant = self.policy.invariant;
        let menu_of = |family| match family {
            Family::Cpu => cpu::menu(&product, profile, is_invariant),
            Family::Skinny => skinny::menu(&product, profile),
            Family::Stream => stream::menu(&product, is_invariant, &fits),
            Family::Tiled => tiled::menu(&product, profile, has_faster_units),
            Family::Tensor if wants_tensor => tensor::menu(&product, profile, self.policy, &fits),
            Family::Matrix if wants_matrix => matrix::menu(&product, profile),
            Family::Residues if wants_residues => residues::menu(&product, self.policy.accuracy),
            Family::Tensor | Family::Matrix | Family::Residues => Vec::new(),
        };
        let mut families = Family::ALL.to_vec();
        families.sort_by_key(|&family| place_of(family));
        families.into_iter().flat_map(menu_of).map(|params| params.reflected_for(self.geometry())).collect()
    }
}
