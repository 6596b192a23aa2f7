use gemmsmith_geometry::{Element, Geometry, Operand, Scales, Signature, Slot, Storage, Triangle};

use crate::{NotDerivable, residues::Moduli};

/// A problem as kernels see it: `C[row, column] = Σ A[row, p] · B[column, p]`, which treats A and B alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Product {
    /// The type in which matrix units multiply A and B. For types of 16 bits or more, that is theirs if they share one,
    /// and else that of the sums.
    pub element: Element,
    /// The kernels' A and B.
    pub inputs: [Input; 2],
    /// The length of each sum.
    pub k: usize,
    /// The leading dimension of C.
    pub ldc: usize,
    /// The distance between the matrices of C.
    pub stride_c: usize,
    /// Whether C is contiguous from column to column.
    pub c_transposed: bool,
    /// The number of products.
    pub batch: usize,
    /// Whether a list gives their offsets.
    pub listed: bool,
    /// Whether arrays on the device give their addresses.
    pub has_pointers: bool,
    /// Whether α and β lie on the device.
    pub has_device_factors: bool,
    /// Whether the kernels' A is the caller's B.
    pub exchanged: bool,
    /// The signature of the canonical problem, whose columns are the lines of C whichever way the kernels take it.
    pub signature: Signature,
    /// Whether only the lower triangle's sums are computed, and each is stored in both triangles.
    pub is_mirrored: bool,
    /// The leading dimension of D, and the distance between its matrices.
    pub output_steps: [usize; 2],
    /// Whether a word in the workspace, its gate, says how many of the batch's products are wanted.
    pub is_gated: bool,
    /// If each product of the batch is one plane of residues, the moduli by which its sums are reduced to bytes.
    pub moduli: Option<Moduli>,
}

/// One factor of a [`Product`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Input {
    /// Its side that is not k.
    pub rows: usize,
    /// Whether it is contiguous along k.
    pub along_k: bool,
    /// Its leading dimension.
    pub leading: usize,
    /// The distance between its matrices.
    pub stride: usize,
    /// Its distinct matrices: 1 if the whole batch shares one.
    pub matrices: usize,
    /// The type of its elements.
    pub element: Element,
    /// Whether they are conjugated.
    pub conjugated: bool,
    /// Its scales.
    pub scales: Option<Scales>,
}

impl Input {
    /// The aligned chunks of 16 bytes that a step of this depth may touch in one line. Blocks may start anywhere in a chunk.
    pub(crate) fn chunks_of_step(&self, depth: usize) -> usize {
        const CHUNK: usize = 16;
        let element = self.element;
        let largest_skew = if element.is_blocked() { CHUNK.saturating_sub(element.alignment()) } else { 0 };
        (element.bytes_of(depth.max(element.block_length())) + largest_skew).div_ceil(CHUNK)
    }
}

impl Product {
    /// The canonical form of a problem.
    pub fn new(geometry: &Geometry) -> Self {
        let canonical = geometry.canonical();
        let input = |operand, rows, along_k| {
            let Storage { element, conjugated, scales, .. } = canonical.signature().storage[operand as usize];
            let leading = canonical.leading_dimension(operand);
            let stride = canonical.batch_stride(operand);
            Input { rows, along_k, leading, stride, matrices: canonical.matrices(operand), element, conjugated, scales }
        };
        Self {
            element: canonical.signature().multiplied(),
            inputs: [
                input(Operand::A, canonical.m(), canonical.is_transposed(Operand::A)),
                input(Operand::B, canonical.n(), !canonical.is_transposed(Operand::B)),
            ],
            k: canonical.k(),
            ldc: canonical.leading_dimension(Operand::C),
            stride_c: canonical.batch_stride(Operand::C),
            c_transposed: false,
            batch: canonical.batch(),
            listed: canonical.is_listed(),
            has_pointers: canonical.has_pointers(),
            has_device_factors: canonical.has_device_factors(),
            exchanged: geometry.is_reflected(),
            signature: *canonical.signature(),
            is_mirrored: false,
            output_steps: [canonical.output_leading_dimension(), canonical.output_batch_stride()],
            is_gated: false,
            moduli: None,
        }
    }

    /// The rows and columns of C.
    pub fn shape(&self) -> [usize; 2] {
        self.inputs.map(|input| input.rows)
    }

    /// Whether its matrices are evenly spaced, so that one tensor map can describe them all.
    pub fn is_strided(&self) -> bool {
        !self.listed && !self.has_pointers
    }

    /// The bytes of one sum.
    pub fn sum_bytes(&self) -> usize {
        self.element.accumulator().bytes()
    }

    /// The type of C, D and the bias.
    pub fn output_element(&self) -> Element {
        self.signature.storage[Operand::C as usize].element
    }

    /// The real multiply-adds in one term of a sum.
    pub fn real_products(&self) -> usize {
        self.element.components().pow(2)
    }

    /// Whether an input must be widened before matrix units take it.
    pub fn converts(&self, side: usize) -> bool {
        self.inputs[side].element.bytes() != self.element.bytes()
    }

    /// Which input is in blocks, if either is.
    pub fn blocked_side(&self) -> Option<usize> {
        self.inputs.iter().position(|input| input.element.is_blocked())
    }

    /// Whether B is the input to stream, of the families that stream one: weights in blocks, or else the larger.
    pub fn streams_b(&self) -> bool {
        self.blocked_side().map_or(self.inputs[1].rows > self.inputs[0].rows, |side| side == 1)
    }

    /// Refuses blocks as the narrow operand.
    pub(crate) fn check_blocks_are_wide(&self) -> Result<(), NotDerivable> {
        NotDerivable::conflict_if(
            self.blocked_side() == Some(1),
            "weights in blocks must be the wide operand: change SID",
        )
    }

    /// The same, and steps that would cut a block.
    pub(crate) fn check_streamed_blocks(&self, depth: usize) -> Result<(), NotDerivable> {
        self.check_blocks_are_wide()?;
        let cuts_a_block = !depth.is_multiple_of(self.inputs[0].element.block_length());
        NotDerivable::conflict_if(cuts_a_block, "a step along k must be a whole number of blocks")
    }

    /// The triangle, in the kernels' rows and columns.
    pub(crate) fn triangle(&self) -> Option<Triangle> {
        self.signature.triangle.map(|triangle| if self.c_transposed { triangle.transposed() } else { triangle })
    }

    /// The caller's slot that a kernel's slot stands for. All exchanging of A and B comes down to this.
    pub fn callers_slot(&self, slot: Slot) -> Slot {
        match slot {
            Slot::A if self.exchanged => Slot::B,
            Slot::B if self.exchanged => Slot::A,
            Slot::ScalesA if self.exchanged => Slot::ScalesB,
            Slot::ScalesB if self.exchanged => Slot::ScalesA,
            other => other,
        }
    }

    /// The product that gives Cᵀ, if `transpose` is set.
    pub(crate) fn transposed_if(self, transpose: bool) -> Self {
        let [a, b] = self.inputs;
        if transpose {
            Self { inputs: [b, a], c_transposed: !self.c_transposed, exchanged: !self.exchanged, ..self }
        } else {
            self
        }
    }

    /// The same product of a matrix and its own transpose, at the cost of one triangle.
    pub(crate) fn mirrored(mut self) -> Self {
        self.signature.triangle = Some(Triangle::Lower);
        self.is_mirrored = true;
        self
    }

    /// The caller's name for input 0 or 1.
    pub(crate) fn name(&self, input: usize) -> Operand {
        if (input == 0) != self.exchanged { Operand::A } else { Operand::B }
    }
}
