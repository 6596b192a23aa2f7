//! The residues family: its menu, its time, and the kernels of its parts.

use gemmsmith_derived::{
    Derived, NotDerivable, Product,
    residues::{DEPTH, Moduli, Parts, Pass},
};
use gemmsmith_geometry::{
    Accuracy, Constraints, DeviceProfile, Element, Geometry, HyperParams, Operand, params::residues::Residues,
};

use crate::{
    Choice, Estimate, Policy, Selector,
    machine::{Machine, operand_bytes},
    tensor,
    waves::overlapped,
};

/// The rows and columns of a large tile of the i8 kernels, as the estimate counts them.
const INNER_TILE: [usize; 2] = [256, 128];
/// The launches of a call beside those of its panels: measuring, the proof, and the fall-back.
const FIXED_LAUNCHES: f64 = 8.0;

pub(crate) fn menu(product: &Product, accuracy: Accuracy) -> Vec<HyperParams> {
    let mut params = Residues::default();
    match product.element {
        Element::F64 | Element::C64 => params.is_fast = accuracy == Accuracy::Fast,
        Element::C32 => {}
        _ => return Vec::new(),
    }
    vec![HyperParams::Residues(params)]
}

/// The time on data that pass the proof by their norms. Most take one more than the fewest moduli.
pub(crate) fn estimate(derived: &Derived, machine: &Machine) -> Estimate {
    let Some(panels) = derived.residue_panels() else { return Estimate::default() };
    let costs = &machine.coefficients.residues;
    let product = &derived.product;
    let work = panels.work(product);
    let planes = ((Moduli::counts(product.element).start() + 1) * product.element.components()) as f64;
    let element_bytes = product.element.bytes() as f64;

    let splitting = costs.split_slowness * work.split_values * (element_bytes + planes);
    let passes_over_c = f64::from(1 + u8::from(product.is_mirrored)) * if machine.reads_c { 2.0 } else { 1.0 };
    let joining = costs.join_slowness * work.sums * (planes + passes_over_c * element_bytes);

    let [down, across] = [0, 1].map(|side| {
        let rows = product.inputs[side].rows.max(1);
        rows.next_multiple_of(INNER_TILE[0]) as f64 / rows as f64
    });
    let tile_sums = (INNER_TILE[0] * INNER_TILE[1]) as f64;
    // Each launch leaves about half of its last wave idle.
    let waves = work.sums * down * across * planes / tile_sums / machine.units + 0.5 * work.launches / work.slices;
    let depth = (derived.grid.steps * DEPTH) as f64 + (2.0 * work.slices - 1.0) * costs.store_depth;
    let lanes = (2.0 * machine.matrix_lanes * costs.product_share).max(machine.lanes);
    let multiplying = waves * tile_sums * depth / lanes / machine.hertz;

    let batch = product.batch as f64;
    with_overheads(derived, machine, batch * ((splitting + joining) / machine.memory_rate + multiplying))
}

/// The time of a call whose work takes `seconds`, beside what it pays whatever the verdict: measuring, and all its launches.
fn with_overheads(derived: &Derived, machine: &Machine, seconds: f64) -> Estimate {
    let costs = &machine.coefficients.residues;
    let product = &derived.product;
    let [a_bytes, b_bytes, _] = operand_bytes(product);
    let panel_launches = derived.residue_panels().map_or(0.0, |panels| 3.0 * panels.work(product).launches);
    let launches = FIXED_LAUNCHES + product.batch as f64 * panel_launches;
    let on_device =
        seconds + costs.measure_slowness * (a_bytes + b_bytes) / machine.memory_rate + launches * costs.launch;
    Estimate { in_stream: overlapped(on_device, costs.host + launches * machine.launch), in_graph: on_device }
}

impl Selector<'_> {
    /// The time of a product by residues whose data fail the proof at its first sample, as most that fail do.
    pub fn fallen_back_estimate(&self, derived: &Derived, fall_back: &Derived) -> Estimate {
        with_overheads(derived, &self.machine, self.estimate(fall_back).in_graph)
    }

    /// The i8 products of some kernels, if they are of the residues family. They have no fall-back yet.
    ///
    /// # Errors
    /// If no kernel for those fits the device.
    pub fn parts_without_fall_back(&self, derived: &Derived) -> Result<Option<Parts>, NotDerivable> {
        let candidates = |pass| self.inner_candidates(pass);
        derived.residue_panels().map(|_| Parts::new(derived, candidates, self.profile)).transpose()
    }

    /// The same, with the fall-back that `choose` picks. It is given a selector for the same problem, which admits no
    /// residues and has only the workspace that they leave.
    ///
    /// # Errors
    /// If no kernel fits.
    pub fn parts(
        &self,
        derived: &Derived,
        choose: impl FnOnce(&Selector<'_>) -> Option<Choice>,
    ) -> Result<Option<Parts>, NotDerivable> {
        let Some(parts) = self.parts_without_fall_back(derived)? else { return Ok(None) };
        if derived.geometry.is_empty() {
            return Ok(Some(parts));
        }
        let policy = self.unconstrained_policy();
        let selector = self.clone().under(&policy).within(Parts::fall_back_room(derived)).without_residues();
        let choice = choose(&selector).ok_or(NotDerivable::Unsupported("a kernel to fall back on"))?;
        parts.falling_back_on(derived, &choice.derived.params, self.profile).map(Some)
    }

    /// The same, with the model's own choice of a fall-back.
    ///
    /// # Errors
    /// If no kernel fits.
    pub fn untuned_parts(&self, derived: &Derived) -> Result<Option<Parts>, NotDerivable> {
        self.parts(derived, |selector| selector.rank(&[]).into_iter().next())
    }

    /// Constraints that admit residues admit no other family, so they cannot hold for the parts.
    fn unconstrained_policy(&self) -> Policy {
        Policy { constraints: Constraints::default(), ..self.policy.clone() }
    }

    /// The kernels for a pass's products, best first. They do not depend on the sizes, so they make few programs.
    fn inner_candidates(&self, pass: Pass) -> Vec<HyperParams> {
        if let Some(params) = tensor::for_planes(self.profile, pass) {
            return vec![params];
        }
        let policy = self.unconstrained_policy();
        let choices = Selector::new(typical_planes(self.profile), self.profile, &policy).within(0).rank(&[]);
        choices.into_iter().map(|choice| choice.derived.params).collect()
    }
}

/// A batch of i8 products such as a panel makes on a device.
fn typical_planes(profile: &DeviceProfile) -> Geometry {
    let side = if profile.wants_cpu_kernels() { 512 } else { 3072 };
    let builder = Geometry::builder(side, side, 4096).elements([Element::I8, Element::I8, Element::I32]);
    builder.transposed(Operand::A, true).batch(16).build().expect("these sizes are valid")
}
