//! The kernels of other families that a product by residues launches.

use gemmsmith_geometry::{DeviceProfile, Element, Geometry, HyperParams, Operand};

use super::{InnerShape, Moduli, Pass, Step};
use crate::{COUNTER_BYTES, Derived, Kernel, NotDerivable, Shape};

/// The kernels for the [steps](Derived::residue_steps) that are not the family's own. They share its workspace.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Parts {
    /// Those of each shape of i8 product.
    pub products: Vec<(InnerShape, Derived)>,
    /// Those of the fall-back; `None` if each call brings its own.
    pub fall_back: Option<Derived>,
}

impl Parts {
    /// Derives the i8 products of `derived`. Each takes the first of its pass's candidates that fits.
    ///
    /// # Errors
    /// If none does.
    pub fn new(
        derived: &Derived,
        candidates: impl Fn(Pass) -> Vec<HyperParams>,
        profile: &DeviceProfile,
    ) -> Result<Self, NotDerivable> {
        let mut products = Vec::<(InnerShape, Derived)>::new();
        let candidates = [Pass::Magnitudes, Pass::Residues].map(candidates);
        for step in derived.residue_steps() {
            let Step::Product(product) = step else { continue };
            if products.iter().any(|(shape, _)| *shape == product.shape) {
                continue;
            }
            let shape = inner_shape(derived, product.shape, profile);
            // The gate shortens the batch, which only a schedule of whole tiles allows.
            let fitted = |params: &HyperParams| Derived::new(&shape, &params.with_slices(1), profile).ok();
            let kernels = candidates[product.shape.pass as usize].iter().find_map(fitted);
            products.push((product.shape, kernels.ok_or(NotDerivable::Unsupported("a kernel for i8 products"))?));
        }
        Ok(Self { products, fall_back: None })
    }

    /// The most workspace that the fall-back of `derived` may take. It runs only if the planes are of no use.
    pub fn fall_back_room(derived: &Derived) -> usize {
        derived.workspace.scales[0] - COUNTER_BYTES
    }

    /// Adds a fall-back with these parameters.
    ///
    /// # Errors
    /// If they do not fit.
    pub fn falling_back_on(
        self,
        derived: &Derived,
        params: &HyperParams,
        profile: &DeviceProfile,
    ) -> Result<Self, NotDerivable> {
        let shape = Shape::new(&derived.geometry, profile).within(Self::fall_back_room(derived)).gated();
        Ok(Self { fall_back: Some(Derived::new(&shape, params, profile)?), ..self })
    }

    /// The kernels of all of them.
    pub fn all(&self) -> impl Iterator<Item = &Derived> {
        self.products.iter().map(|(_, kernels)| kernels).chain(&self.fall_back)
    }
}

fn inner_shape(derived: &Derived, inner: InnerShape, profile: &DeviceProfile) -> Shape {
    let Kernel::Residues(kernel) = &derived.kernel else { unreachable!("only that family has such steps") };
    let InnerShape { pass, sizes: [m, n, k], plane_rows } = inner;
    let geometry = Geometry::builder(m, n, k)
        .elements([Element::I8, Element::I8, Element::I32])
        .transposed(Operand::A, true)
        .batch(pass.planes(kernel, derived.product.element))
        .batch_stride(Operand::A, plane_rows[0] * k)
        .batch_stride(Operand::B, plane_rows[1] * k)
        .build()
        .expect("planes that fit the workspace are valid matrices");
    let workspace = &derived.workspace;
    let shape = Shape::new(&geometry, profile).within(workspace.scales[0] - workspace.maps).gated();
    if pass == Pass::Residues { shape.reduced_by(Moduli::of(derived.product.element)) } else { shape }
}
