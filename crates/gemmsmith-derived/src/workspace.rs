/// The bytes at the start of a workspace in which fused reductions count arrivals. They must be zero before a
/// call, and are zero after it.
pub const COUNTER_BYTES: usize = 16 << 10;

/// The strictest [`Workspace::alignment`].
pub const WORKSPACE_ALIGNMENT: usize = 128;

/// What lies where in the workspace, in bytes from its aligned start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Workspace {
    /// The size to provide, with room to align a start at any element.
    pub bytes: usize,
    /// The start is rounded up to a multiple of this.
    pub alignment: usize,
    /// Whether it begins with [`COUNTER_BYTES`] of counters.
    pub has_counters: bool,
    /// The copies of A and B.
    pub inputs: [usize; 2],
    /// The partial sums, tile by tile; or the planes and the sums of a product by residues.
    pub partials: usize,
    /// Tensor maps: descriptions of the operands for the tensor memory accelerator.
    pub maps: usize,
    /// The scales of the rows of A and of B, or their norms.
    pub scales: [usize; 2],
    /// What the device has decided about a product by residues.
    pub verdict: usize,
}

/// The size in bytes of each thing that a kernel keeps in the workspace.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    pub counters: bool,
    pub inputs: [usize; 2],
    pub partials: usize,
    pub maps: usize,
    pub scales: [usize; 2],
    pub verdict: usize,
}

/// A product of sizes, clamped far above any device's memory and far below overflow.
pub(crate) fn bytes<const N: usize>(factors: [usize; N]) -> usize {
    factors.into_iter().fold(1, usize::saturating_mul).min(usize::MAX / 8)
}

impl Needs {
    pub fn lay_out(self, alignment: usize, element_bytes: usize) -> Workspace {
        let mut end = if self.counters { COUNTER_BYTES } else { 0 };
        let Self { inputs, partials, maps, scales, verdict, .. } = self;
        let sizes = [inputs[0], inputs[1], partials, maps, scales[0], scales[1], verdict];
        let [a, b, partials, maps, a_scales, b_scales, verdict] = sizes.map(|size| {
            let start = end;
            end += size.next_multiple_of(alignment);
            start
        });
        let bytes = if end == 0 { 0 } else { end + alignment - element_bytes };
        Workspace {
            bytes,
            alignment,
            has_counters: self.counters,
            inputs: [a, b],
            partials,
            maps,
            scales: [a_scales, b_scales],
            verdict,
        }
    }

    pub fn aligned(self, product: &crate::Product) -> Workspace {
        self.lay_out(WORKSPACE_ALIGNMENT, product.output_element().bytes())
    }
}
