//! Admits parameters for one problem on one device, and predicts their time.

use gemmsmith_derived::{Derived, Kernel, NotDerivable, Reduction, Shape};
use gemmsmith_geometry::{Accuracy, DeviceProfile, Geometry, HyperParams};

use crate::{
    Choice, Coefficients, Estimate, Policy, Source, cpu,
    machine::{Machine, Rates},
    matrix, residues, skinny, stream, tensor, tiled,
};

/// Chooses kernels for one problem on one device.
#[derive(Clone, Debug)]
pub struct Selector<'a> {
    pub(crate) shape: Shape,
    pub(crate) profile: &'a DeviceProfile,
    pub(crate) policy: &'a Policy,
    pub(crate) machine: Machine<'a>,
    admits_residues: bool,
}

impl<'a> Selector<'a> {
    /// The geometry's `ws` caps the workspace.
    pub fn new(geometry: Geometry, profile: &'a DeviceProfile, policy: &'a Policy) -> Self {
        let (coefficients, rates) = match &policy.calibration {
            Some(calibration) => (&calibration.coefficients, calibration.rates),
            None => (Coefficients::of(profile), Rates::of(profile)),
        };
        let machine = Machine::new(profile, geometry.element(), coefficients, rates);
        Self { shape: Shape::new(&geometry, profile), profile, policy, machine, admits_residues: true }
            .reading_c(policy.reads_c)
    }

    /// Predicts for calls that read C, or that do not, whatever the policy expects.
    #[must_use]
    pub fn reading_c(self, reads_c: bool) -> Self {
        Self { machine: Machine { reads_c, ..self.machine }, ..self }
    }

    /// The same problem under another policy, which must have the same calibration.
    #[must_use]
    pub fn under(self, policy: &'a Policy) -> Self {
        Self { policy, ..self }
    }

    /// Caps the workspace at this many bytes too.
    #[must_use]
    pub fn within(self, workspace_limit: usize) -> Self {
        Self { shape: self.shape.within(workspace_limit), ..self }
    }

    /// Admits only kernels that compute the product by themselves.
    #[must_use]
    pub fn without_residues(self) -> Self {
        Self { admits_residues: false, ..self }
    }

    /// Derives parameters within the caps on workspace, whatever the policy says of them.
    ///
    /// # Errors
    /// Why they do not fit.
    pub fn derive(&self, params: &HyperParams) -> Result<Derived, NotDerivable> {
        Derived::new(&self.shape, params, self.profile)
    }

    /// The problem.
    pub fn geometry(&self) -> &Geometry {
        self.shape.geometry()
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
        let derived = self.allows(params).then(|| self.derive(params).ok())??;
        let estimate = self.allows_kernels(&derived).then(|| self.estimate(&derived))?;
        Some(Choice::new(derived, Source::Model, estimate))
    }

    /// Whether the policy allows these parameters, as far as that can be told without the sizes.
    pub(crate) fn allows(&self, params: &HyperParams) -> bool {
        self.policy.accuracy.for_element(self.geometry().element()).allows(self.arithmetic(params))
            && self.policy.constraints.admit(params)
            && self.admits_sums_of(params)
    }

    /// What a menu that is kept for many problems cannot settle: the order in which kernels add, which depends
    /// on the sizes, and whether residues are wanted.
    pub(crate) fn allows_kernels(&self, derived: &Derived) -> bool {
        (self.policy.atomics || derived.reduction != Reduction::Atomic)
            && (self.admits_residues || !matches!(derived.kernel, Kernel::Residues(_)))
            && (!self.policy.invariant || derived.order() == Some(self.invariant_order()))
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

    pub(crate) fn arithmetic(&self, params: &HyperParams) -> Accuracy {
        params.arithmetic(self.geometry().signature().multiplied())
    }

    /// The time that a call would take.
    pub fn estimate(&self, derived: &Derived) -> Estimate {
        self.estimate_by_formulas(derived).times(self.measured_factor(derived).unwrap_or(1.0))
    }

    /// The same, without what a calibration says of these very kernels.
    pub(crate) fn estimate_by_formulas(&self, derived: &Derived) -> Estimate {
        match &derived.kernel {
            _ if derived.geometry.is_empty() => Estimate::default(),
            Kernel::Tiled(kernel) => tiled::estimate(derived, kernel, &self.machine),
            Kernel::Skinny(kernel) => skinny::estimate(derived, kernel, &self.machine),
            Kernel::Cpu(kernel) => cpu::estimate(derived, kernel, &self.machine),
            Kernel::Tensor(kernel) => tensor::estimate(derived, kernel, &self.machine),
            Kernel::Matrix(kernel) => matrix::estimate(derived, kernel, &self.machine),
            Kernel::Stream(kernel) => stream::estimate(derived, kernel, &self.machine),
            Kernel::Residues(_) => residues::estimate(derived, &self.machine),
        }
    }

    pub(crate) fn measured_factor(&self, derived: &Derived) -> Option<f64> {
        self.policy.calibration.as_ref()?.factor(derived)
    }
}
