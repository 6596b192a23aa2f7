//! Every program that the model may pick, whatever the sizes.

use std::collections::HashSet;

use gemmsmith_derived::Derived;
use gemmsmith_geometry::{DeviceProfile, Geometry, Operand, Signature};

use crate::{Policy, Selector, tiled::is_last_resort};

/// Kernels with one of each program for single and strided products of a signature, apart from the last resorts. Where
/// programs are [general](gemmsmith_derived::Values::is_general), they also serve every epilogue, triangle and conjugate.
pub fn repertoire(signature: Signature, profile: &DeviceProfile, policy: &Policy) -> Vec<Derived> {
    // Sizes choose a program only through which operand is the wider, and whether k is split.
    const SHAPES: [[usize; 3]; 2] = [[64, 32, 8192], [32, 64, 8192]];
    const SLICES: [usize; 2] = [1, 2];

    let mut kernels = Vec::new();
    for ([m, n, k], transposes) in SHAPES.into_iter().flat_map(|shape| (0..4).map(move |bits| (shape, bits))) {
        let n = if signature.triangle.is_some() { m } else { n };
        let builder = Geometry::builder(m, n, k).signature(signature);
        let builder = builder.transposed(Operand::A, transposes & 1 != 0).transposed(Operand::B, transposes & 2 != 0);
        let selector =
            Selector::new(builder.in_whole_blocks().build().expect("these sizes are valid"), profile, policy);
        let menu = selector.menu().into_iter().filter(|params| {
            !policy.constraints.is_empty() || (profile.is_suited_by(params.family()) && !is_last_resort(params))
        });
        let sliced = menu.flat_map(|params| SLICES.map(|slices| params.with_slices(slices)));
        let admitted = sliced.filter_map(|params| selector.admit(&policy.constraints.impose(&params)?));
        kernels.extend(admitted.map(|choice| choice.derived));
    }
    let mut programs = HashSet::new();
    kernels.retain(|derived| programs.insert(derived.program_key()));
    kernels
}

/// The same for TF32 by scaled f16, with which the stand-in for cuBLAS serves the calls that allow TF32.
pub fn scaled_tf32_repertoire(profile: &DeviceProfile) -> Vec<Derived> {
    let policy = Policy::default().allowing_tf32();
    let problem = Geometry::builder(64, 64, 64).build().expect("these sizes are valid");
    let choices = Selector::new(problem, profile, &policy).scaled_tf32_choices();
    choices.into_iter().map(|choice| choice.derived).collect()
}
