//! Every program that the model may pick, whatever the sizes.

use std::collections::HashSet;

use gemmsmith_derived::Derived;
use gemmsmith_geometry::{DeviceProfile, Family, Geometry, Operand, Signature, Triangle, routine::Transpose};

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
    kernels.extend(residue_repertoire(signature, profile, policy));
    distinct(kernels)
}

/// Like [`repertoire`], for products by residues, with their parts; none if the model never picks those. The fall-backs are those of
/// large products and of large updates of a triangle, with any of BLAS's operations.
pub fn residue_repertoire(signature: Signature, profile: &DeviceProfile, policy: &Policy) -> Vec<Derived> {
    use Transpose::{Conjugate, No, Yes};
    let is_complex = signature.accumulator().is_complex();
    let operations = if is_complex { &[No, Yes, Conjugate][..] } else { &[No, Yes] };
    let pairs = operations.iter().flat_map(|&of_a| operations.iter().map(move |&of_b| [of_a, of_b]));
    let forms = pairs.flat_map(|pair| {
        let is_update = (pair[0] == No) != (pair[1] == No);
        let triangles = if is_update { Triangle::KNOWN } else { &[] };
        triangles.iter().copied().map(Some).chain([signature.triangle]).map(move |triangle| (pair, triangle))
    });
    let kernels_of = |(pair, triangle): ([Transpose; 2], _)| {
        let mut builder = Geometry::builder(8192, 8192, 4096).signature(signature).triangle(triangle);
        for (operand, operation) in [Operand::A, Operand::B].into_iter().zip(pair) {
            builder = builder.transposed(operand, operation != No).conjugated(operand, operation == Conjugate);
        }
        let selector = Selector::new(builder.build().ok()?, profile, policy);
        let params = selector.menu().into_iter().find(|params| params.family() == Family::Residues)?;
        let derived = selector.admit(&params)?.derived;
        let parts = selector.untuned_parts(&derived).ok()??;
        Some(Vec::from_iter(parts.all().cloned().chain([derived])))
    };
    distinct(forms.filter_map(kernels_of).flatten().collect())
}

fn distinct(mut kernels: Vec<Derived>) -> Vec<Derived> {
    let mut programs = HashSet::new();
    kernels.retain(|derived| programs.insert(derived.program_key()));
    kernels
}

/// Like [`repertoire`], for TF32 by scaled f16, with which the stand-in for cuBLAS serves the calls that allow TF32.
pub fn scaled_tf32_repertoire(profile: &DeviceProfile) -> Vec<Derived> {
    let policy = Policy::default().allowing_tf32();
    let problem = Geometry::builder(64, 64, 64).build().expect("these sizes are valid");
    let choices = Selector::new(problem, profile, &policy).scaled_tf32_choices();
    choices.into_iter().map(|choice| choice.derived).collect()
}
