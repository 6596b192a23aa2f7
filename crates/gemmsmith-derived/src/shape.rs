//! A problem, made ready for many kernels to be fitted to it.

use gemmsmith_geometry::{DeviceProfile, Element, Geometry, Operand, Signature};

use crate::{Product, residues::Moduli};

/// All of a problem but its sizes and strides. Parameters that derive for one problem give the same program for any other
/// of its class, unless they compile the sizes in or an index takes 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    /// That of the canonical problem.
    signature: Signature,
    along_k: [bool; 2],
    is_reflected: bool,
    is_listed: bool,
    has_pointers: bool,
    has_device_factors: bool,
}

impl Class {
    /// A problem of this class with these m, n and k. A triangle takes its m for both sides, and k is rounded up to whole
    /// blocks of weights.
    ///
    /// # Panics
    /// If a matrix of those sizes would be too large for any device.
    pub fn sample(&self, [m, n, k]: [usize; 3]) -> Geometry {
        let n = if self.signature.triangle.is_some() { m } else { n };
        let mut builder = Geometry::builder(m, n, k)
            .signature(self.signature)
            .transposed(Operand::A, self.along_k[0])
            .transposed(Operand::B, !self.along_k[1])
            .device_factors(self.has_device_factors)
            .in_whole_blocks();
        if self.has_pointers {
            builder = builder.pointer_batch(1);
        }
        if self.is_listed {
            builder = builder.listed_batch(1);
        }
        let canonical = builder.build().expect("the class is that of a valid problem");
        if self.is_reflected { canonical.reflection() } else { canonical }
    }
}

/// What every derivation for one problem needs, worked out once.
#[derive(Clone, Debug)]
pub struct Shape {
    pub(crate) geometry: Geometry,
    pub(crate) product: Product,
    pub(crate) class: Class,
    pub(crate) workspace_cap: usize,
    /// The largest index or leading dimension of any operand.
    pub(crate) largest_index: usize,
}

impl Shape {
    /// A problem on a device. The problem's `ws` caps the workspace.
    pub fn new(geometry: &Geometry, profile: &DeviceProfile) -> Self {
        let product = Product::new(geometry);
        let own_cap = geometry.workspace().map(|elements| elements.saturating_mul(geometry.element().bytes()));
        let ends = geometry.bindings().map(|binding| binding.footprint.end());
        let steps = Operand::ALL.map(|operand| geometry.leading_dimension(operand));
        Self {
            geometry: *geometry,
            class: Class {
                signature: product.signature,
                along_k: product.inputs.map(|input| input.along_k),
                is_reflected: product.exchanged,
                is_listed: product.listed,
                has_pointers: product.has_pointers,
                has_device_factors: product.has_device_factors,
            },
            product,
            workspace_cap: own_cap.unwrap_or(usize::MAX).min(profile.largest_buffer_bytes),
            largest_index: ends.chain(steps).fold(geometry.output_leading_dimension(), usize::max),
        }
    }

    /// Caps the workspace at this many bytes too.
    #[must_use]
    pub fn within(self, workspace_limit: usize) -> Self {
        Self { workspace_cap: self.workspace_cap.min(workspace_limit), ..self }
    }

    /// The same product, as a step that [the device may skip](Product::is_gated).
    pub(crate) fn gated(mut self) -> Self {
        self.product.is_gated = true;
        self
    }

    /// The same batch of i8 products, whose sums [leave as bytes](Product::moduli).
    pub(crate) fn reduced_by(mut self, moduli: Moduli) -> Self {
        self.product.moduli = Some(moduli);
        self.product.signature.storage[Operand::C as usize].element = Element::I8;
        self
    }

    /// The problem, as given.
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// Its canonical form.
    pub fn product(&self) -> &Product {
        &self.product
    }

    /// Its class.
    pub fn class(&self) -> Class {
        self.class
    }
}
