use std::fmt;

use crate::{Element, Error, Footprint};

/// No size, stride or span passes this, so that arithmetic on a valid geometry has room to spare.
const LARGEST: u128 = 1 << 48;

/// One of the three matrices of `C ← α·op(A)·op(B) + β·C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The left factor: op(A) is m × k.
    A,
    /// The right factor: op(B) is k × n.
    B,
    /// The result, m × n.
    C,
}

impl Operand {
    /// A, B and C, in the order of every `[_; 3]` in gemmsmith.
    pub const ALL: [Self; 3] = [Self::A, Self::B, Self::C];
}

impl fmt::Display for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}

/// Which neighbours of a matrix are neighbours in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Layout {
    /// Columns are contiguous, as in BLAS.
    #[default]
    ColumnMajor,
    /// Rows are contiguous, as in C.
    RowMajor,
}

/// A valid GEMM problem: everything about a call but its buffers, offsets, α and β.
///
/// Parse one from `MxNxK[:NT][:f64][:batch8]` or from a MIOpenGEMM string, or use [`Geometry::builder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Geometry {
    element: Element,
    layout: Layout,
    transposed: [bool; 3],
    m: usize,
    n: usize,
    k: usize,
    leading: [usize; 3],
    batch: usize,
    listed: bool,
    strides: [usize; 3],
    workspace: Option<usize>,
}

impl Geometry {
    /// Starts a problem that is column-major, f32, tightly packed and not transposed.
    pub fn builder(m: usize, n: usize, k: usize) -> GeometryBuilder {
        let draft = Self {
            element: Element::F32,
            layout: Layout::ColumnMajor,
            transposed: [false; 3],
            m,
            n,
            k,
            leading: [0; 3],
            batch: 1,
            listed: false,
            strides: [0; 3],
            workspace: None,
        };
        GeometryBuilder { draft, leading: [None; 3], strides: [None; 3], allows_sliding: false }
    }

    /// Starts a problem that is the same as this one.
    pub fn to_builder(&self) -> GeometryBuilder {
        let strides = self.strides.map(|stride| (self.batch > 1 && !self.listed).then_some(stride));
        let allows_sliding = Operand::ALL.into_iter().any(|operand| self.slides(operand));
        GeometryBuilder { draft: *self, leading: self.leading.map(Some), strides, allows_sliding }
    }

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

    /// The type of all three matrices.
    pub fn element(&self) -> Element {
        self.element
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

    /// The number of products.
    pub fn batch(&self) -> usize {
        self.batch
    }

    /// Whether each call lists the offsets, α and β of every product.
    pub fn is_listed(&self) -> bool {
        self.listed
    }

    /// The distance in elements between the operand's matrices; 0 unless this is a strided batch of several.
    pub fn batch_stride(&self, operand: Operand) -> usize {
        self.strides[operand as usize]
    }

    /// The cap on workspace, in elements.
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
        let elements = bytes / self.element.bytes();
        self.with_workspace(Some(self.workspace.map_or(elements, |cap| cap.min(elements))))
    }

    /// Whether C has no elements.
    pub fn is_empty(&self) -> bool {
        self.m == 0 || self.n == 0 || self.batch == 0
    }

    /// The floating-point operations of the whole batch.
    pub fn flops(&self) -> f64 {
        2.0 * self.m as f64 * self.n as f64 * self.k as f64 * self.batch as f64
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

    /// The elements that the operand covers from `offset` on. For a listed batch, those of one matrix.
    pub fn footprint(&self, operand: Operand, offset: usize) -> Footprint {
        let ([mut length, mut lines], mut leading) = (self.stored_shape(operand), self.leading_dimension(operand));
        if self.slides(operand) && lines > 0 {
            length += (lines - 1) * leading;
            (lines, leading) = (1, length);
        }
        let count = if self.listed { self.batch.min(1) } else { self.batch };
        Footprint { offset, length, lines, leading, count, stride: self.batch_stride(operand) }
    }

    /// Whether the operand's lines overlap: see [`GeometryBuilder::allow_sliding`].
    #[doc(hidden)]
    pub fn slides(&self, operand: Operand) -> bool {
        self.leading_dimension(operand) < self.stored_shape(operand)[0]
    }

    /// The same problem, with lines that overlap moved apart. Only that one can be written as a string.
    #[doc(hidden)]
    #[must_use]
    pub fn without_sliding(mut self) -> Self {
        self.leading = Operand::ALL.map(|operand| self.leading_dimension(operand).max(self.stored_shape(operand)[0]));
        self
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
        let exchange = |[a, b, c]: [usize; 3]| [b, a, c];
        Self {
            transposed: [b, a, false],
            m: self.n,
            n: self.m,
            leading: exchange(self.leading),
            strides: exchange(self.strides),
            ..plain
        }
    }

    fn has_contiguous_columns(&self, operand: Operand) -> bool {
        (self.layout == Layout::ColumnMajor) != self.is_transposed(operand)
    }

    fn stored_shape(&self, operand: Operand) -> [usize; 2] {
        let [rows, columns] = self.shape(operand);
        if self.has_contiguous_columns(operand) { [rows, columns] } else { [columns, rows] }
    }
}

/// A [`Geometry`] in the making.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct GeometryBuilder {
    draft: Geometry,
    leading: [Option<usize>; 3],
    strides: [Option<usize>; 3],
    allows_sliding: bool,
}

impl GeometryBuilder {
    /// Sets the type of the elements.
    pub fn element(mut self, element: Element) -> Self {
        self.draft.element = element;
        self
    }

    /// Sets the layout.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.draft.layout = layout;
        self
    }

    /// Says whether an operand is stored transposed.
    pub fn transposed(mut self, operand: Operand, transposed: bool) -> Self {
        self.draft.transposed[operand as usize] = transposed;
        self
    }

    /// Sets a leading dimension. The default is the length of the contiguous side.
    pub fn leading_dimension(mut self, operand: Operand, elements: usize) -> Self {
        self.leading[operand as usize] = Some(elements);
        self
    }

    /// Makes a batch of evenly spaced matrices.
    pub fn batch(mut self, count: usize) -> Self {
        (self.draft.batch, self.draft.listed) = (count, false);
        self
    }

    /// Sets the distance between an operand's matrices. By default each follows the last; 0 shares one A or B.
    pub fn batch_stride(mut self, operand: Operand, elements: usize) -> Self {
        self.strides[operand as usize] = Some(elements);
        self
    }

    /// Makes a batch whose offsets, α and β are listed in each call.
    pub fn listed_batch(mut self, count: usize) -> Self {
        (self.draft.batch, self.draft.listed) = (count, true);
        self
    }

    /// Caps the workspace, in elements.
    pub fn workspace(mut self, elements: usize) -> Self {
        self.draft.workspace = Some(elements);
        self
    }

    /// Lets the lines of A and B overlap, as sliding windows do, where a leading dimension is less than their length.
    #[doc(hidden)]
    pub fn allow_sliding(mut self) -> Self {
        self.allows_sliding = true;
        self
    }

    /// Checks the problem.
    ///
    /// # Errors
    /// If a leading dimension is too small, a matrix is too large for any device, or batches of C overlap.
    pub fn build(self) -> Result<Geometry, Error> {
        let mut geometry = self.draft;
        for operand in Operand::ALL {
            let [length, lines] = geometry.stored_shape(operand);
            let leading = self.leading[operand as usize].unwrap_or(length.max(1));
            if leading < length && (operand == Operand::C || !self.allows_sliding) {
                return Err(Error::LeadingDimension { operand, given: leading, needed: length });
            }
            let strided = geometry.batch > 1 && !geometry.listed;
            let stride =
                if strided { self.strides[operand as usize].unwrap_or(leading.saturating_mul(lines)) } else { 0 };
            let written = if operand == Operand::C { length.saturating_mul(lines) } else { 0 };
            let spans = [[leading.max(length), lines], [stride.max(written), geometry.batch]];
            if spans.iter().any(|&[step, count]| step.max(1) as u128 * count.max(1) as u128 > LARGEST) {
                return Err(Error::TooLarge(operand));
            }
            geometry.leading[operand as usize] = leading;
            geometry.strides[operand as usize] = stride;
        }
        if geometry.footprint(Operand::C, 0).overlaps_itself() {
            return Err(Error::BatchesOverlap(geometry.batch_stride(Operand::C)));
        }
        Ok(geometry)
    }
}
