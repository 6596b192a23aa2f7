//! The kernels of a program, and their launches. One list gives the kernels of a key, and their groups for any shape.

use std::ops::Range;

use gemmsmith_geometry::{Dialect, params::tiled::Source};
use smallvec::SmallVec;

use crate::{Derived, Kernel, ProgramKey, Reduction, residues::Helper, tensor, tiled};

/// Kernels that loop over their work need no more groups than this to fill any device.
const MOST_HELPER_GROUPS: usize = 1 << 20;
/// The elements that a work-item of the kernels that copy and reduce takes at once.
const HELPER_RUN: usize = 4;

/// One kernel of a program, and all that its launches have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    /// Its name in the program.
    pub name: &'static str,
    /// Work-items in each group.
    pub group_size: usize,
    /// The local memory that a launch must provide, beside what the kernel declares.
    pub dynamic_local_bytes: usize,
    /// Whether it may start before the work ahead of it has ended, because it waits for that itself (CUDA's
    /// programmatic dependent launch).
    pub is_dependent: bool,
}

impl EntryPoint {
    /// A kernel that needs nothing special of its launch.
    pub fn plain(name: &'static str, group_size: usize) -> Self {
        Self { name, group_size, dynamic_local_bytes: 0, is_dependent: false }
    }
}

/// A kernel's part in the product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Reads the operands, and writes the workspace. It waits for no other launch.
    Prepare,
    /// Packs the operands, with the scales that an earlier launch may have found.
    Pack,
    /// Scales C by β. It waits for no other launch, and may be skipped when β is 1.
    Scale,
    /// Multiplies.
    Multiply,
    /// Adds partial sums into C.
    Reduce,
    /// Is one of the [steps of a product by residues](Derived::residue_steps), which may launch it many times.
    Step,
}

/// One launch of a kernel, over one dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// The kernel.
    pub kernel: EntryPoint,
    /// Its place among the program's [entry points](ProgramKey::entry_points).
    pub kernel_index: usize,
    /// Its part in the product.
    pub role: Role,
    /// Work-groups; never 0.
    pub groups: usize,
    /// The earlier launches that must be complete first.
    pub waits_for: Range<usize>,
    /// Whether it writes C, or D in its place.
    pub writes_output: bool,
}

/// Takes the name and the role of a kernel, and the way to its number of groups for any shape.
type AddKernel<'a> = &'a mut dyn FnMut(&'static str, Role, &dyn Fn(&Derived) -> usize);

/// Lists the kernels in the order of their launches.
fn list_kernels(key: &ProgramKey, add: AddKernel<'_>) {
    match &key.kernel {
        Kernel::Tiled(kernel) => list_tiled_preparations(kernel, add),
        Kernel::Tensor(kernel) => list_tensor_preparations(kernel, add),
        Kernel::Skinny(_) | Kernel::Cpu(_) | Kernel::Matrix(_) | Kernel::Stream(_) => {}
        Kernel::Residues(_) => return list_residue_helpers(add),
    }
    if key.reduction == Reduction::Atomic {
        add("scale_c", Role::Scale, &|derived| derived.grid.tile_count);
    }
    add("multiply", Role::Multiply, &|derived| derived.grid.groups);
    if key.reduction == Reduction::Separate {
        let groups = |derived: &Derived| {
            let [rows, columns] = derived.grid.tile;
            derived.grid.tile_count * (rows * columns).div_ceil(HELPER_RUN * derived.helper_group)
        };
        add("reduce", Role::Reduce, &groups);
    }
}

fn list_residue_helpers(add: AddKernel<'_>) {
    for helper in Helper::ALL {
        let groups = |derived: &Derived| {
            derived.residue_panels().map_or(0, |panels| helper.groups(derived, panels.rows, panels.steps))
        };
        add(helper.name(), Role::Step, &groups);
    }
}

fn list_tiled_preparations(kernel: &tiled::Kernel, add: AddKernel<'_>) {
    for side in (0..2).filter(|&side| kernel.is_copied(side)) {
        let groups = |derived: &Derived| {
            let product = &derived.product;
            let items = if kernel.source(side) == Source::NormalForm {
                derived.grid.tiles[side] * derived.grid.tile[side] * product.k.div_ceil(tiled::PACKED_RUN)
            } else {
                kernel.copy_layout(side, product).elements.div_ceil(HELPER_RUN)
            };
            (items * product.inputs[side].matrices).div_ceil(derived.helper_group).min(MOST_HELPER_GROUPS)
        };
        add(["a_prepare", "b_prepare"][side], Role::Prepare, &groups);
    }
}

fn list_tensor_preparations(kernel: &tensor::Kernel, add: AddKernel<'_>) {
    if kernel.is_scaled(0) || kernel.is_scaled(1) {
        let groups = |derived: &Derived, side: usize| {
            let scaling =
                tensor::Scaling::new(side, kernel.format, &derived.product, &derived.grid, derived.compute_units);
            derived.product.inputs[side].matrices * scaling.bundles * scaling.spans
        };
        let sides = || (0..2).filter(|&side| kernel.is_scaled(side));
        let all_groups = |derived: &Derived| sides().map(|side| groups(derived, side)).sum();
        if kernel.format == tensor::Format::ScaledTf32 {
            return add("pack", Role::Pack, &all_groups);
        }
        add("measure", Role::Prepare, &all_groups);
    }
    if kernel.is_packed(0) || kernel.is_packed(1) {
        // Each group packs one step of one tile.
        let groups = |derived: &Derived, side: usize| {
            derived.product.inputs[side].matrices * derived.grid.group_tiles(side) * derived.grid.steps
        };
        let sides = || (0..2).filter(|&side| kernel.is_packed(side));
        add("pack", Role::Pack, &|derived| sides().map(|side| groups(derived, side)).sum());
    }
}

impl ProgramKey {
    /// The program's kernels.
    pub fn entry_points(&self) -> Vec<EntryPoint> {
        let mut kernels = Vec::new();
        list_kernels(self, &mut |name, role, _| kernels.push(self.entry_point(name, role)));
        kernels
    }

    fn entry_point(&self, name: &'static str, role: Role) -> EntryPoint {
        let is_main = role == Role::Multiply;
        EntryPoint {
            name,
            group_size: if is_main { self.group_size } else { self.helper_group },
            dynamic_local_bytes: if is_main { self.dynamic_local_bytes() } else { 0 },
            is_dependent: self.target.has_dependent_launches(),
        }
    }

    /// CUDA lets a kernel declare only 48 KiB of shared memory. More must come with the launch.
    fn dynamic_local_bytes(&self) -> usize {
        let buffer_bytes = match &self.kernel {
            Kernel::Tensor(kernel) => kernel.buffer_bytes(),
            Kernel::Stream(kernel) => kernel.buffer_bytes,
            Kernel::Tiled(_) | Kernel::Skinny(_) | Kernel::Cpu(_) | Kernel::Matrix(_) | Kernel::Residues(_) => 0,
        };
        if self.target.dialect == Dialect::Cuda { buffer_bytes } else { 0 }
    }
}

impl Derived {
    /// The launches that compute the problem, each after those that it waits for. The last one waits, directly or not,
    /// for all the others. An empty problem has none.
    pub fn launches(&self) -> SmallVec<[Launch; 4]> {
        let mut launches = SmallVec::new();
        if self.geometry.is_empty() {
            return launches;
        }
        let key = ProgramKey::unbaked(self);
        let mut kernel_index = 0;
        list_kernels(&key, &mut |name, role, groups| {
            let groups = groups(self);
            let earlier = launches.len();
            let waits_for = match role {
                Role::Prepare | Role::Scale => 0..0,
                Role::Pack | Role::Multiply => 0..earlier,
                Role::Reduce | Role::Step => earlier.saturating_sub(1)..earlier,
            };
            let writes_output = match role {
                Role::Prepare | Role::Pack => false,
                Role::Multiply => self.reduction != Reduction::Separate,
                Role::Scale | Role::Reduce => true,
                Role::Step => name == Helper::Join.name(),
            };
            if groups > 0 {
                let kernel = key.entry_point(name, role);
                launches.push(Launch { kernel, kernel_index, role, groups, waits_for, writes_output });
            }
            kernel_index += 1;
        });
        launches
    }
}
