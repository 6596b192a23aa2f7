use gemmsmith_geometry::{DeviceProfile, Geometry, HyperParams};

use crate::{Class, Grid, Kernel, NotDerivable, Product, Reduction, Target, Workspace, tensor};

/// Parameters that are known to fit a problem and a device. Only a derivation makes or changes one.
#[derive(Clone, Debug, PartialEq)]
pub struct Derived(pub(crate) Values);

impl std::ops::Deref for Derived {
    type Target = Values;

    fn deref(&self) -> &Values {
        &self.0
    }
}

impl Derived {
    /// Whether the kernels need Intel's large-GRF mode.
    pub fn has_large_registers(&self) -> bool {
        let architecture = self.target.architecture;
        architecture.large_live_registers.is_some() && self.live_registers > architecture.live_registers
    }

    /// Whether these kernels and others for the same problem are known to give the same bits. In the tensor family, tiles,
    /// packing and relays change none.
    pub fn has_same_bits_as(&self, other: &Self) -> bool {
        if self.order().is_some_and(|order| other.order() == Some(order)) {
            return true;
        }
        let (Kernel::Tensor(ours), Kernel::Tensor(theirs)) = (&self.kernel, &other.kernel) else { return false };
        self.params.has_uniform_sums()
            && ours.format == theirs.format
            && ours.params.atom == theirs.params.atom
            && ours.params.wide_is_b == theirs.params.wide_is_b
            && self.grid.slices == other.grid.slices
    }

    /// Checks that the kernels rest on nothing that a device lacks, whichever profile they were derived for.
    ///
    /// # Errors
    /// What it lacks.
    pub fn check_device(&self, profile: &DeviceProfile) -> Result<(), NotDerivable> {
        let lacks = |is_lacking: bool, what| if is_lacking { Err(NotDerivable::Unsupported(what)) } else { Ok(()) };
        lacks(self.target.dialect != profile.dialect, "that language")?;
        lacks(self.target.compute_capability > profile.compute_capability, "the instructions of that architecture")?;
        // On NVIDIA's devices, only the PTX of sm_70 and later makes a group's writes visible to the others.
        let is_ordered = profile.compute_capability.is_none() || self.target.compute_capability >= Some(70);
        lacks(self.reduction == Reduction::Fused && !(profile.has_coherent_groups && is_ordered), "a fused reduction")?;
        NotDerivable::unless_within("work-items in a group", self.grid.group_size, profile.largest_group)?;
        let nvidia_units = || profile.nvidia_units.ok_or(NotDerivable::Unsupported("NVIDIA's matrix units"));
        let local_limit = match &self.kernel {
            Kernel::Tiled(_) | Kernel::Skinny(_) | Kernel::Cpu(_) | Kernel::Residues(_) => profile.local_bytes,
            Kernel::Matrix(kernel) => {
                lacks(!kernel.is_emulated && !profile.has_atom(kernel.params.atom), "that matrix instruction")?;
                profile.local_bytes
            }
            Kernel::Tensor(kernel) => {
                let units = nvidia_units()?;
                lacks(kernel.needs_sm_90a && !units.has_wgmma, "the instructions of sm_90a")?;
                tensor::check_choices(&kernel.params, kernel.format, profile)?;
                units.local_bytes
            }
            Kernel::Stream(_) => nvidia_units()?.local_bytes,
        };
        NotDerivable::unless_within("bytes of local memory", self.local_bytes, local_limit)
    }
}

/// What a [`Derived`] holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Values {
    /// The problem, as given.
    pub geometry: Geometry,
    /// Its class.
    pub class: Class,
    /// The parameters, as given.
    pub params: HyperParams,
    /// The problem as the kernels see it.
    pub product: Product,
    /// How the main kernel's groups divide it.
    pub grid: Grid,
    /// How their partial sums meet.
    pub reduction: Reduction,
    /// What lies where in the workspace.
    pub workspace: Workspace,
    /// Local memory of one group of the main kernel.
    pub local_bytes: usize,
    /// Whether indices take 64 bits.
    pub wide_indices: bool,
    /// Whether sizes are compiled in.
    pub baked_sizes: bool,
    /// Whether one program serves every epilogue, triangle and conjugate, which it then takes as arguments.
    pub is_general: bool,
    /// Work-items in a group of the kernels that copy, scale and reduce.
    pub helper_group: usize,
    /// The device, as far as the source depends on it.
    pub target: Target,
    /// The device's compute units.
    pub compute_units: usize,
    /// The 32-bit values that a work-item keeps in registers at once; 0 in the families that plan their own.
    pub live_registers: usize,
    /// What is particular to the family.
    pub kernel: Kernel,
}
