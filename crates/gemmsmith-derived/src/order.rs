//! The order in which kernels add up a sum, as far as its bits depend on it.

use gemmsmith_geometry::params::{matrix, tensor::Atom};

use crate::{Derived, Kernel, Reduction, tensor::Format};

/// An arithmetic, and an order along k. On one device, kernels with equal orders give an element the same bits, whatever their
/// tiles, their feeds and the layouts of A and B.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Integers, whose order makes no difference.
    Exact,
    /// One FMA after another.
    Serial {
        /// Whether terms of 0 follow the last, which turn a sum of −0 into +0.
        is_padded: bool,
    },
    /// One FMA after another within each step, and then the steps' sums one after another.
    InSteps {
        /// The values of k in a step.
        depth: usize,
    },
    /// The matrix family's 16-bit atoms, one after another. An atom may deal its values of k out to several instructions.
    Atoms(matrix::Atom),
    /// One of NVIDIA's instructions for each 16 values of k, in 16 bits. `wgmma` adds as `mma.sync` does.
    NvidiaK16,
    /// The tensor family's own order for a format of f32 or f64.
    Tensor(Format, Atom),
}

impl Derived {
    /// The order of these kernels; `None` if it depends on their tiles or on the sizes, or if no other kernel shares it.
    pub fn order(&self) -> Option<Order> {
        let product = &self.product;
        if product.element.is_integer() {
            return Some(Order::Exact);
        }
        // The two parts of a complex product are not symmetric in A and B.
        let is_exchanged = product.element.is_complex() && product.c_transposed;
        if self.grid.slices > 1
            || self.reduction == Reduction::Atomic
            || is_exchanged
            || !self.params.has_uniform_sums()
        {
            return None;
        }
        match &self.kernel {
            Kernel::Tiled(kernel) => {
                let is_padded = !product.k.is_multiple_of(self.grid.depth);
                (!kernel.params.c.use_mad).then_some(Order::Serial { is_padded })
            }
            Kernel::Cpu(kernel) => (!kernel.params.streaming).then_some(Order::InSteps { depth: self.grid.depth }),
            Kernel::Matrix(kernel) => Some(Order::Atoms(kernel.params.atom)),
            Kernel::Stream(kernel) => {
                (kernel.params.depth_warps == 1 && !kernel.params.scales_sums).then_some(Order::NvidiaK16)
            }
            Kernel::Tensor(kernel) => match kernel.format {
                Format::Short => Some(Order::NvidiaK16),
                Format::Split | Format::Tf32 | Format::Double => Some(Order::Tensor(kernel.format, kernel.params.atom)),
                Format::Halves | Format::ScaledTf32 | Format::Integer | Format::Fp8 => None,
            },
            Kernel::Skinny(_) | Kernel::Residues(_) => None,
        }
    }
}
