//! Admits parameters for one problem on one device, and predicts their time.

use gemmsmith_derived::{Derived, Kernel, NotDerivable, Reduction, derive_within};
use gemmsmith_geometry::{Accuracy, DeviceProfile, Geometry, HyperParams};

use crate::{
    Choice, Coefficients, Policy, Source, cpu,
    machine::{Machine, Rates},
    matrix, skinny, stream, tensor, tiled,
};

/// Chooses kernels for one problem on one device.
#[derive(Clone, Debug)]
pub struct Selector<'a> {
    pub(crate) geometry: Geometry,
    pub(crate) profile: &'a DeviceProfile,
    pub(crate) policy: &'a Policy,
    pub(crate) machine: Machine<'a>,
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

    pub(crate) fn arithmetic(&self, params: &HyperParams) -> Accuracy {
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
        };
        seconds * self.measured_factor(derived).unwrap_or(1.0)
    }

    pub(crate) fn measured_factor(&self, derived: &Derived) -> Option<f64> {
        self.policy.calibration.as_ref()?.factor(derived)
    }
}
