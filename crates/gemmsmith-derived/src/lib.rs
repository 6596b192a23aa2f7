//! Works out every size that follows from a problem, a set of parameters and a device, or says why they do not fit.
//!
//! ```
//! use gemmsmith_derived::derive;
//! use gemmsmith_geometry::DeviceProfile;
//!
//! let params = "skinny_SID0_ROW4_COL8_RLN32_KLN8_RUN2_STG1_ICE4_FUS0".parse()?;
//! let derived = derive(&"1024x8x4096".parse()?, &params, &DeviceProfile::hopper())?;
//! assert_eq!(derived.grid.tile, [128, 8]);
//! assert_eq!(derived.grid.groups, 8 * 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod cpu;
mod grid;
pub mod matrix;
mod product;
mod refusal;
pub mod skinny;
pub mod stream;
pub mod tensor;
pub mod tiled;
mod workspace;

use gemmsmith_geometry::{
    DeviceKind, DeviceProfile, Dialect, Element, Geometry, HyperParams, Operand,
    architecture::{Architecture, Vendor},
};
pub use grid::{Grid, Reduction};
pub use product::{Input, Product};
pub use refusal::NotDerivable;
pub use workspace::{COUNTER_BYTES, WORKSPACE_ALIGNMENT, Workspace};

/// Parameters that are known to fit a problem and a device. Only [`derive()`] makes one, and nothing changes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Derived(Values);

impl std::ops::Deref for Derived {
    type Target = Values;

    fn deref(&self) -> &Values {
        &self.0
    }
}

impl Derived {
    /// Whether the kernels need Intel's large-GRF mode.
    pub fn has_large_registers(&self) -> bool {
        self.architecture.large_live_registers.is_some() && self.live_registers > self.architecture.live_registers
    }

    /// Whether each kernel may start before the work ahead of it has ended, and waits for that itself.
    pub fn has_dependent_launches(&self) -> bool {
        self.params.family().needs_nvidia_units()
            && self.dialect == Dialect::Cuda
            && self.compute_capability >= Some(90)
    }

    /// Whether these kernels and others for the same problem are known to give the same bits. In the tensor family, tiles,
    /// packing and relays change none.
    pub fn has_same_bits_as(&self, other: &Self) -> bool {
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
        lacks(self.dialect != profile.dialect, "that language")?;
        lacks(self.compute_capability > profile.compute_capability, "the instructions of that architecture")?;
        // On NVIDIA's devices, only the PTX of sm_70 and later makes a group's writes visible to the others.
        let is_ordered = profile.compute_capability.is_none() || self.compute_capability >= Some(70);
        lacks(self.reduction == Reduction::Fused && !(profile.has_coherent_groups && is_ordered), "a fused reduction")?;
        NotDerivable::unless_within("work-items in a group", self.grid.group_size, profile.largest_group)?;
        if let Kernel::Matrix(kernel) = &self.kernel {
            lacks(!kernel.is_emulated && !profile.has_atom(kernel.params.atom), "that matrix instruction")?;
        }
        let mut local_limit = profile.local_bytes;
        if self.params.family().needs_nvidia_units() {
            let units = profile.nvidia_units.ok_or(NotDerivable::Unsupported("NVIDIA's matrix units"))?;
            if let Kernel::Tensor(kernel) = &self.kernel {
                lacks(kernel.needs_sm_90a && !units.has_wgmma, "the instructions of sm_90a")?;
                tensor::check_choices(&kernel.params, kernel.format, profile)?;
            }
            local_limit = units.local_bytes;
        }
        NotDerivable::unless_within("bytes of local memory", self.local_bytes, local_limit)
    }
}

/// What a [`Derived`] holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Values {
    /// The problem, as given.
    pub geometry: Geometry,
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
    /// Work-items in a group of the kernels that copy, scale and reduce.
    pub helper_group: usize,
    /// The kind of device.
    pub device_kind: DeviceKind,
    /// NVIDIA's compute capability, on a device that takes inline PTX.
    pub compute_capability: Option<u32>,
    /// The language of the kernels.
    pub dialect: Dialect,
    /// The architecture that they are for, and whose extensions they may use.
    pub architecture: &'static Architecture,
    /// Whose compiler builds them.
    pub compiler: Vendor,
    /// The 32-bit values that a work-item keeps in registers at once; 0 in the families that plan their own.
    pub live_registers: usize,
    /// What is particular to the family.
    pub kernel: Kernel,
}

/// The values that are particular to a family.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Kernel {
    /// The tiled family's.
    Tiled(tiled::Kernel),
    /// The skinny family's.
    Skinny(skinny::Kernel),
    /// The cpu family's.
    Cpu(cpu::Kernel),
    /// The tensor family's.
    Tensor(tensor::Kernel),
    /// The matrix family's.
    Matrix(matrix::Kernel),
    /// The stream family's.
    Stream(stream::Kernel),
}

/// What a family works out, before the checks that all families share.
struct Draft {
    product: Product,
    grid: Grid,
    reduction: Reduction,
    workspace: Workspace,
    local_bytes: usize,
    local_limit: usize,
    live_registers: usize,
    wide_indices: bool,
    baked_sizes: bool,
    kernel: Kernel,
}

/// Indices below this leave a 32-bit kernel room to step a tile past the edge.
const NARROW_INDEX_LIMIT: usize = 1 << 31;

/// Derives `params` for `geometry`, whose `ws` caps the workspace.
///
/// # Errors
/// The first reason why these parameters cannot compute this problem on this device.
pub fn derive(geometry: &Geometry, params: &HyperParams, profile: &DeviceProfile) -> Result<Derived, NotDerivable> {
    derive_within(usize::MAX, geometry, params, profile)
}

/// Like [`derive()`], with at most `workspace_limit` bytes of workspace.
///
/// # Errors
/// As for `derive`.
pub fn derive_within(
    workspace_limit: usize,
    geometry: &Geometry,
    params: &HyperParams,
    profile: &DeviceProfile,
) -> Result<Derived, NotDerivable> {
    // Fields are public, so a caller may have set one to anything.
    let mut values = params.family().keys().iter().zip(params.values());
    if let Some((key, value)) = values.find(|(key, value)| !key.accepts(*value)) {
        return Err(NotDerivable::Value { key: key.name, value });
    }
    if geometry.element().component() == Element::F64 && !profile.has_f64 {
        return Err(NotDerivable::Unsupported("f64 arithmetic (cl_khr_fp64)"));
    }
    let cap = geometry.workspace().map_or(usize::MAX, |elements| elements.saturating_mul(geometry.element().bytes()));
    let cap = cap.min(workspace_limit).min(profile.largest_buffer_bytes);
    let product = Product::new(geometry);
    let draft = match params.reflected_for(geometry) {
        HyperParams::Tiled(params) => tiled::derive(product, params, profile, cap),
        HyperParams::Skinny(params) => skinny::derive(product, params, profile),
        HyperParams::Cpu(params) => cpu::derive(product, params, profile),
        HyperParams::Tensor(params) => tensor::derive(product, params, profile),
        HyperParams::Matrix(params) => matrix::derive(product, params, profile),
        HyperParams::Stream(params) => stream::derive(product, params, profile),
        _ => Err(NotDerivable::Unsupported("this family")),
    }?;
    check_limits(&draft, profile, cap)?;

    let ends = geometry.bindings().map(|binding| binding.footprint.end());
    let steps = Operand::ALL.map(|operand| geometry.leading_dimension(operand));
    let largest =
        ends.chain(steps).chain([geometry.output_leading_dimension(), draft.workspace.bytes]).max().unwrap_or_default();
    Ok(Derived(Values {
        geometry: *geometry,
        params: *params,
        product: draft.product,
        grid: draft.grid,
        reduction: draft.reduction,
        workspace: draft.workspace,
        local_bytes: draft.local_bytes,
        wide_indices: draft.wide_indices || largest >= NARROW_INDEX_LIMIT,
        baked_sizes: draft.baked_sizes,
        helper_group: 1 << profile.largest_group.clamp(1, 256).ilog2(),
        device_kind: profile.kind,
        compute_capability: profile.compute_capability,
        dialect: profile.dialect,
        architecture: profile.architecture(),
        compiler: profile.compiler(),
        live_registers: draft.live_registers,
        kernel: draft.kernel,
    }))
}

fn check_limits(draft: &Draft, profile: &DeviceProfile, workspace_cap: usize) -> Result<(), NotDerivable> {
    let limits = [
        ("work-items in a group", draft.grid.group_size, profile.largest_group),
        ("bytes of local memory", draft.local_bytes, draft.local_limit),
        ("groups", draft.grid.groups, NARROW_INDEX_LIMIT - 1),
    ];
    limits.into_iter().try_for_each(|(what, needed, limit)| NotDerivable::unless_within(what, needed, limit))?;
    if draft.reduction == Reduction::Fused && !profile.has_coherent_groups {
        return Err(NotDerivable::Unsupported("a fused reduction (set FUS0)"));
    }
    if draft.workspace.bytes > workspace_cap {
        return Err(NotDerivable::Workspace { needed: draft.workspace.bytes, allowed: workspace_cap });
    }
    Ok(())
}
