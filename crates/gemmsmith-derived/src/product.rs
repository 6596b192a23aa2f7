use gemmsmith_geometry::{Element, Geometry, Operand};

/// A problem as kernels see it: `C[row, column] = Σ A[row, p] · B[column, p]`, which treats A and B alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Product {
    /// The type of the elements.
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
    /// Whether the kernels' A is the caller's B.
    pub exchanged: bool,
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
}

impl Product {
    /// The canonical form of a problem.
    pub fn new(geometry: &Geometry) -> Self {
        let canonical = geometry.canonical();
        let input = |operand, rows, along_k| {
            let stride = canonical.batch_stride(operand);
            let matrices = if stride == 0 && !canonical.is_listed() { 1 } else { canonical.batch() };
            Input { rows, along_k, leading: canonical.leading_dimension(operand), stride, matrices }
        };
        Self {
            element: canonical.element(),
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
            exchanged: geometry.is_reflected(),
        }
    }

    /// The rows and columns of C.
    pub fn shape(&self) -> [usize; 2] {
        self.inputs.map(|input| input.rows)
    }

    /// The bytes of one sum.
    pub fn sum_bytes(&self) -> usize {
        self.element.accumulator().bytes()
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

    /// The caller's name for input 0 or 1.
    pub(crate) fn name(&self, input: usize) -> Operand {
        if (input == 0) != self.exchanged { Operand::A } else { Operand::B }
    }
}
