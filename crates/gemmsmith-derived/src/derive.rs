//! Hands a problem to its family, and makes the checks that all families share.

use gemmsmith_geometry::{DeviceProfile, Element, Geometry, HyperParams, architecture::Vendor};

use crate::{
    Derived, Kernel, NotDerivable, Product, Reduction, Shape, Target, Values, cpu,
    draft::{Division, Draft, NARROW_INDEX_LIMIT, ShapeToDivide, Tiling},
    matrix, residues, skinny, stream, tensor, tiled,
};

/// The most slices that parameters can ask for.
pub const MOST_SLICES: usize = 1024;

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
    Derived::new(&Shape::new(geometry, profile).within(workspace_limit), params, profile)
}

impl Derived {
    /// Like [`derive()`], for a shape that was made with the same profile.
    ///
    /// # Errors
    /// As for `derive`.
    pub fn new(shape: &Shape, params: &HyperParams, profile: &DeviceProfile) -> Result<Self, NotDerivable> {
        let draft = draft(shape, params, profile)?;
        NotDerivable::unless_within("work-items in a group", draft.tiling.group_size, profile.largest_group)?;
        NotDerivable::unless_within("bytes of local memory", draft.local_bytes, draft.local_limit)?;

        let target = Target::new(profile);
        let is_general = is_general(&draft, &target);
        let product = with_mirror(draft.product, shape, &draft.kernel, is_general);
        let to_divide = ShapeToDivide {
            product: &product,
            tiling: draft.tiling,
            slices: params.slices(),
            compute_units: profile.compute_units,
            workspace_cap: shape.workspace_cap,
        };
        let Division { grid, reduction, workspace, wide_indices } = divide(&draft.kernel, &to_divide, shape)?;
        if reduction == Reduction::Fused && !profile.has_coherent_groups {
            return Err(NotDerivable::Unsupported("a fused reduction (set FUS0)"));
        }
        Ok(Self(Values {
            geometry: shape.geometry,
            class: shape.class,
            params: *params,
            product,
            grid,
            reduction,
            workspace,
            local_bytes: draft.local_bytes,
            wide_indices,
            baked_sizes: draft.baked_sizes,
            is_general,
            helper_group: 1 << profile.largest_group.clamp(1, 256).ilog2(),
            target,
            compute_units: profile.compute_units,
            live_registers: draft.live_registers,
            kernel: draft.kernel,
        }))
    }

    /// Makes this what [`new`](Self::new) gives for another shape of the same class, with k in at most `slices`. It repeats
    /// only the part that depends on the sizes, which takes a few divisions.
    ///
    /// # Errors
    /// As for `new`. It is then unchanged.
    #[inline]
    pub fn reshape(&mut self, shape: &Shape, slices: usize) -> Result<(), NotDerivable> {
        NotDerivable::conflict_if(shape.class != self.class, "the problem is of another class")?;
        NotDerivable::conflict_if(!(1..=MOST_SLICES).contains(&slices), "ICE is out of range")?;
        let oriented =
            Product { element: self.product.element, ..shape.product.transposed_if(self.product.c_transposed) };
        let product = with_mirror(oriented, shape, &self.kernel, self.is_general);
        let to_divide = ShapeToDivide {
            product: &product,
            tiling: Tiling { tile: self.grid.tile, depth: self.grid.depth, group_size: self.grid.group_size },
            slices,
            compute_units: self.compute_units,
            workspace_cap: shape.workspace_cap,
        };
        let division = divide(&self.kernel, &to_divide, shape)?;

        let values = &mut self.0;
        values.geometry = shape.geometry;
        values.product = product;
        values.grid = division.grid;
        values.reduction = division.reduction;
        values.workspace = division.workspace;
        values.wide_indices = division.wide_indices;
        *values.params.slices_mut() = slices;
        Ok(())
    }
}

/// The part of a derivation that does not depend on the sizes.
fn draft(shape: &Shape, params: &HyperParams, profile: &DeviceProfile) -> Result<Draft<Kernel>, NotDerivable> {
    // Fields are public, so a caller may have set one to anything.
    if let Some((key, value)) = params.invalid_value() {
        return Err(NotDerivable::Value { key: key.name, value });
    }
    if shape.geometry.element().is_double() && !profile.has_f64 {
        return Err(NotDerivable::Unsupported("f64 arithmetic (cl_khr_fp64)"));
    }
    let product = shape.product;
    Ok(match params.reflected_for(&shape.geometry).with_slices(1) {
        HyperParams::Tiled(params) => tiled::draft(product, params, profile)?.wrapped(Kernel::Tiled),
        HyperParams::Skinny(params) => skinny::draft(product, params, profile)?.wrapped(Kernel::Skinny),
        HyperParams::Cpu(params) => cpu::draft(product, params, profile)?.wrapped(Kernel::Cpu),
        HyperParams::Tensor(params) => tensor::draft(product, params, profile)?.wrapped(Kernel::Tensor),
        HyperParams::Matrix(params) => matrix::draft(product, params, profile)?.wrapped(Kernel::Matrix),
        HyperParams::Stream(params) => stream::draft(product, params, profile)?.wrapped(Kernel::Stream),
        HyperParams::Residues(params) => residues::draft(product, params, profile)?.wrapped(Kernel::Residues),
    })
}

/// The part that does.
#[inline]
fn divide(kernel: &Kernel, to_divide: &ShapeToDivide<'_>, shape: &Shape) -> Result<Division, NotDerivable> {
    let mut division = match kernel {
        Kernel::Tiled(kernel) => tiled::divide(kernel, to_divide),
        Kernel::Skinny(kernel) => skinny::divide(kernel, to_divide),
        Kernel::Cpu(kernel) => cpu::divide(kernel, to_divide),
        Kernel::Tensor(kernel) => tensor::divide(kernel, to_divide),
        Kernel::Matrix(kernel) => matrix::divide(kernel, to_divide),
        Kernel::Stream(kernel) => stream::divide(kernel, to_divide),
        Kernel::Residues(kernel) => residues::divide(kernel, to_divide),
    }?;
    let needed = division.workspace.bytes;
    NotDerivable::unless_within("groups", division.grid.groups, NARROW_INDEX_LIMIT - 1)?;
    if needed > shape.workspace_cap {
        return Err(NotDerivable::Workspace { needed, allowed: shape.workspace_cap });
    }
    division.wide_indices |= shape.largest_index.max(needed) >= NARROW_INDEX_LIMIT;
    Ok(division)
}

/// The stand-in for cuBLAS serves f32 and c32 on NVIDIA's GPUs, where a program must never wait for the compiler. So those
/// programs are few, and general. Kernels that store through TMA keep their epilogue compiled in. The exception is scaled
/// TF32, because the stand-in uses it too.
fn is_general(draft: &Draft<Kernel>, target: &Target) -> bool {
    let element = draft.product.element;
    let has_type = element.component() == Element::F32 && draft.product.signature.elements() == [element; 3];
    let has_family = match &draft.kernel {
        Kernel::Tiled(_) | Kernel::Skinny(_) => true,
        Kernel::Tensor(kernel) => kernel.staging.is_none() || kernel.format == tensor::Format::ScaledTf32,
        Kernel::Cpu(_) | Kernel::Matrix(_) | Kernel::Stream(_) => false,
        // Its own kernels are bound by memory, so arguments cost them nothing on any device.
        Kernel::Residues(_) => return true,
    };
    has_type && has_family && target.architecture.vendor == Vendor::Nvidia && !draft.baked_sizes
}

/// Only general tensor kernels, and residues, can store a tile both ways round. The others compute all of a Gram matrix.
#[inline]
fn with_mirror(product: Product, shape: &Shape, kernel: &Kernel, is_general: bool) -> Product {
    let can_mirror = is_general && matches!(kernel, Kernel::Tensor(_) | Kernel::Residues(_));
    if shape.geometry.is_gram() && can_mirror { product.mirrored() } else { product }
}
