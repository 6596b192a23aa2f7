use crate::{Element, Footprint, Operand, Signature, Storage};

/// Which neighbours of a matrix are neighbours in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Layout {
    /// Columns are contiguous, as in BLAS.
    #[default]
    ColumnMajor,
    /// Rows are contiguous, as in C.
    RowMajor,
}

/// How a call says where the matrices of a batch are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Batching {
    Strided,
    Listed,
    Pointers,
}

/// A valid GEMM problem: everything about a call but its buffers, offsets, α and β.
///
/// Parse one from `MxNxK[:NT][:f64][:batch8]` or from a MIOpenGEMM string, or use [`Geometry::builder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Geometry {
    pub(crate) signature: Signature,
    pub(crate) layout: Layout,
    pub(crate) transposed: [bool; 3],
    pub(crate) m: usize,
    pub(crate) n: usize,
    pub(crate) k: usize,
    /// Those of A, B, C and the result, which is C again unless there is a D.
    pub(crate) leading: [usize; 4],
    pub(crate) batch: usize,
    pub(crate) batching: Batching,
    pub(crate) strides: [usize; 4],
    pub(crate) workspace: Option<usize>,
    pub(crate) is_gram: bool,
    pub(crate) has_device_factors: bool,
}

/// The place of the result in a geometry's arrays.
pub(crate) const OUTPUT: usize = 3;

impl Geometry {
    /// The rows of C.
    pub fn m(&self) -> usize {
        self.m
    }

    /// The columns of C.
    pub fn n(&self) -> usize {
        self.n
    }

    /// The length of each sum.
    pub fn k(&self) -> usize {
        self.k
    }

    /// The type of all three matrices; if they differ, that of C.
    pub fn element(&self) -> Element {
        self.signature.storage[Operand::C as usize].element
    }

    /// The types, the epilogue and the triangle.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The product of the same shape with one type, no conjugates, no epilogue, and all of C.
    #[must_use]
    pub fn plain(mut self) -> Self {
        let input = self.signature.multiplied();
        let output = if input.is_integer() { self.element() } else { input };
        self.signature = Signature { storage: [input, input, output].map(Storage::of), ..Signature::default() };
        self.leading[2] = self.leading[OUTPUT];
        self.strides[2] = self.strides[OUTPUT];
        self
    }

    /// The layout of all three matrices.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Whether the operand is stored transposed.
    pub fn is_transposed(&self, operand: Operand) -> bool {
        self.transposed[operand as usize]
    }

    /// The transposes of A and B as BLAS writes them, such as `"NT"`.
    pub fn transposes(&self) -> &'static str {
        ["NN", "NT", "TN", "TT"][2 * usize::from(self.transposed[0]) + usize::from(self.transposed[1])]
    }

    /// The distance in elements between the operand's contiguous lines.
    pub fn leading_dimension(&self, operand: Operand) -> usize {
        self.leading[operand as usize]
    }

    /// The leading dimension of the result: that of D, if there is one, and else that of C.
    pub fn output_leading_dimension(&self) -> usize {
        self.leading[OUTPUT]
    }

    /// The distance in elements between the result's matrices.
    pub fn output_batch_stride(&self) -> usize {
        self.strides[OUTPUT]
    }

    /// The number of products.
    pub fn batch(&self) -> usize {
        self.batch
    }

    /// Whether each call lists the offsets, α and β of every product.
    pub fn is_listed(&self) -> bool {
        self.batching == Batching::Listed
    }

    /// Whether each call gives arrays on the device, with the address of every matrix.
    pub fn has_pointers(&self) -> bool {
        self.batching == Batching::Pointers
    }

    /// Whether its matrices are evenly spaced, as a single one is.
    pub fn is_strided(&self) -> bool {
        self.batching == Batching::Strided
    }

    /// Whether the kernels read α and β from the device.
    pub fn has_device_factors(&self) -> bool {
        self.has_device_factors
    }

    /// The same problem with α and β on the host, and with a tightly packed batch in place of pointers. Strings, records
    /// and tuning files have only such problems.
    #[must_use]
    pub fn without_indirection(&self) -> Self {
        let on_host = Self { has_device_factors: false, ..*self };
        if !self.has_pointers() {
            return on_host;
        }
        on_host.to_builder().batch(self.batch).build().expect("a batch by pointers is checked as if it were packed")
    }

    /// The distance in elements between the operand's matrices; 0 unless this is a strided batch of several.
    pub fn batch_stride(&self, operand: Operand) -> usize {
        self.strides[operand as usize]
    }

    /// The cap on workspace, in elements of C's type.
    pub fn workspace(&self) -> Option<usize> {
        self.workspace
    }

    /// The same problem with another cap on workspace.
    #[must_use]
    pub fn with_workspace(mut self, elements: Option<usize>) -> Self {
        self.workspace = elements;
        self
    }

    /// The same problem, with its cap on workspace lowered to `bytes` if it was higher.
    #[must_use]
    pub fn within_workspace(self, bytes: usize) -> Self {
        let elements = bytes / self.element().bytes();
        self.with_workspace(Some(self.workspace.map_or(elements, |cap| cap.min(elements))))
    }

    /// Whether C has no elements.
    pub fn is_empty(&self) -> bool {
        self.m == 0 || self.n == 0 || self.batch == 0
    }

    /// The real floating-point operations of the whole batch: 2 for each term of a sum, and 8 if it is complex.
    pub fn flops(&self) -> f64 {
        let columns = if self.signature.triangle.is_some() { (self.n + 1) as f64 / 2.0 } else { self.n as f64 };
        (2 * self.element().components().pow(2)) as f64 * self.m as f64 * columns * self.k as f64 * self.batch as f64
    }

    /// The rows and columns of op(operand).
    pub fn shape(&self, operand: Operand) -> [usize; 2] {
        [[self.m, self.k], [self.k, self.n], [self.m, self.n]][operand as usize]
    }

    /// The distances in elements from one row, and from one column, of op(operand) to the next.
    pub fn steps(&self, operand: Operand) -> [usize; 2] {
        let leading = self.leading_dimension(operand);
        if self.has_contiguous_columns(operand) { [1, leading] } else { [leading, 1] }
    }

    /// The same, for the result.
    pub fn output_steps(&self) -> [usize; 2] {
        if self.has_contiguous_columns(Operand::C) { [1, self.leading[OUTPUT]] } else { [self.leading[OUTPUT], 1] }
    }

    /// The elements that the operand covers from `offset` on. Unless the batch is strided, those of one matrix.
    pub fn footprint(&self, operand: Operand, offset: usize) -> Footprint {
        let [mut length, mut lines] = self.stored_shape(operand);
        let mut leading = self.leading_dimension(operand);
        if self.slides(operand) && lines > 0 {
            length += (lines - 1) * leading;
            lines = 1;
            leading = length;
        }
        let count = if self.is_strided() { self.batch } else { self.batch.min(1) };
        Footprint { offset, length, lines, leading, count, stride: self.batch_stride(operand) }
    }

    pub(crate) fn output_footprint(&self) -> Footprint {
        Footprint { leading: self.leading[OUTPUT], stride: self.strides[OUTPUT], ..self.footprint(Operand::C, 0) }
    }

    /// Whether the operand's lines overlap, as sliding windows do.
    pub fn slides(&self, operand: Operand) -> bool {
        self.leading_dimension(operand) < self.stored_shape(operand)[0]
    }

    /// The same problem, with lines that overlap moved apart. Only that one can be written as a string.
    #[must_use]
    pub fn without_sliding(mut self) -> Self {
        for operand in [Operand::A, Operand::B] {
            self.leading[operand as usize] = self.leading_dimension(operand).max(self.stored_shape(operand)[0]);
        }
        self
    }

    /// The same problem for calls whose A and B start at one address, if B is then the transpose of A and both are real.
    /// Its sums are symmetric, so kernels may compute one triangle of them. A problem's string does not show this.
    pub fn as_gram(&self) -> Option<Self> {
        let [a, b, _] = self.signature.storage;
        let is_one_matrix = a == b
            && self.m == self.n
            && self.transposed[0] != self.transposed[1]
            && self.leading[0] == self.leading[1]
            && self.strides[0] == self.strides[1];
        let is_whole_and_real = self.signature.triangle.is_none() && !a.element.is_complex();
        (is_one_matrix && is_whole_and_real && self.is_strided()).then_some(Self { is_gram: true, ..*self })
    }

    /// Whether it comes from [`as_gram`](Self::as_gram).
    pub fn is_gram(&self) -> bool {
        self.is_gram
    }

    /// Whether [`canonical`](Self::canonical) exchanges A and B, so that parameters must be reflected with it.
    pub fn is_reflected(&self) -> bool {
        !self.has_contiguous_columns(Operand::C)
    }

    /// The same product over the same memory, stated as column-major with C not transposed.
    #[must_use]
    pub fn canonical(&self) -> Self {
        let [a, b] = [Operand::A, Operand::B].map(|operand| self.has_contiguous_columns(operand));
        let plain = Self { layout: Layout::ColumnMajor, transposed: [!a, !b, false], ..*self };
        if !self.is_reflected() {
            return plain;
        }
        Self { transposed: [!a, !b, true], ..plain }.reflection()
    }

    /// The same product over the same memory, stated as Cᵀ = Bᵀ·Aᵀ.
    #[must_use]
    pub fn reflection(&self) -> Self {
        let [a, b, c] = self.transposed;
        let exchange = |[a, b, c, d]: [usize; 4]| [b, a, c, d];
        Self {
            signature: self.signature.reflected(),
            transposed: [!b, !a, !c],
            m: self.n,
            n: self.m,
            leading: exchange(self.leading),
            strides: exchange(self.strides),
            ..*self
        }
    }

    /// Whether A or B is contiguous along k.
    pub(crate) fn lies_along_k(&self, operand: Operand) -> bool {
        self.has_contiguous_columns(operand) == (operand == Operand::B)
    }

    fn has_contiguous_columns(&self, operand: Operand) -> bool {
        (self.layout == Layout::ColumnMajor) != self.is_transposed(operand)
    }

    pub(crate) fn stored_shape(&self, operand: Operand) -> [usize; 2] {
        let [rows, columns] = self.shape(operand);
        if self.has_contiguous_columns(operand) { [rows, columns] } else { [columns, rows] }
    }
}
