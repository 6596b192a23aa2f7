//! Hands a problem to its family, and makes the checks that all families share.

use gemmsmith_geometry::{DeviceProfile, Element, Geometry, HyperParams, Operand};

use crate::{
    Derived, Kernel, NotDerivable, Product, Reduction, Target, Values, cpu,
    draft::{Draft, NARROW_INDEX_LIMIT},
    matrix, skinny, stream, tensor, tiled,
};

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
        HyperParams::Tiled(params) => tiled::derive(product, params, profile, cap)?.wrapped(Kernel::Tiled),
        HyperParams::Skinny(params) => skinny::derive(product, params, profile)?.wrapped(Kernel::Skinny),
        HyperParams::Cpu(params) => cpu::derive(product, params, profile)?.wrapped(Kernel::Cpu),
        HyperParams::Tensor(params) => tensor::derive(product, params, profile)?.wrapped(Kernel::Tensor),
        HyperParams::Matrix(params) => matrix::derive(product, params, profile)?.wrapped(Kernel::Matrix),
        HyperParams::Stream(params) => stream::derive(product, params, profile)?.wrapped(Kernel::Stream),
    };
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
        target: Target::new(profile),
        compute_units: profile.compute_units,
        live_registers: draft.live_registers,
        kernel: draft.kernel,
    }))
}

fn check_limits(draft: &Draft<Kernel>, profile: &DeviceProfile, workspace_cap: usize) -> Result<(), NotDerivable> {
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
