//! An operand whose type is known only at run time.

use std::ops::Range;

use gemmsmith::{DeviceView, Value, geometry::ViewLayout, runtime::arguments::BoundBuffer};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrix {
    pub start: BoundBuffer,
    pub layout: ViewLayout,
}

impl Matrix {
    pub fn of<'a, T: Value, D>(view: impl Into<DeviceView<'a, T, D>>) -> Self {
        let (start, layout) = view.into().parts();
        Self { start: start.bound(), layout }
    }

    pub fn rows(&self) -> usize {
        self.layout.shape[0]
    }

    pub fn columns(&self) -> usize {
        self.layout.shape[1]
    }

    pub fn transposed(self) -> Self {
        Self { layout: self.layout.transposed(), ..self }
    }

    /// The transpose; conjugated too, if `is_hermitian`.
    pub fn mirrored(self, is_hermitian: bool) -> Self {
        Self { layout: self.layout.transposed().conjugated_if(is_hermitian), ..self }
    }

    pub fn block(mut self, rows: &Range<usize>, columns: &Range<usize>) -> Self {
        self.start.offset += self.layout.offset_of(rows.start, columns.start);
        self.layout.shape = [rows.len(), columns.len()];
        self
    }

    /// A batch of such blocks, each some rows and columns on from the one before.
    pub fn repeated(mut self, batch: usize, [rows, columns]: [usize; 2]) -> Self {
        self.layout.batch = batch;
        self.layout.stride = if batch > 1 { self.layout.offset_of(rows, columns) } else { 0 };
        self
    }

    /// Matrices of this shape and orientation, with no gaps, somewhere else.
    pub fn dense_like(self, start: BoundBuffer) -> Self {
        let leading = self.layout.shape[usize::from(self.layout.is_by_rows)];
        let stride = if self.layout.batch > 1 { self.rows() * self.columns() } else { 0 };
        Self { start, layout: ViewLayout { leading, stride, ..self.layout } }
    }

    /// Its batch as one matrix with all of their columns; `None` if those are not evenly spaced. They must not overlap.
    pub fn side_by_side(self) -> Option<Self> {
        let ViewLayout { shape: [rows, columns], batch, stride, .. } = self.layout;
        let [down, across] = self.layout.steps();
        let across = if columns == 1 { stride } else { across };
        let shape = [rows, columns * batch];
        let one = ViewLayout { shape, batch: 1, stride: 0, ..self.layout };
        let layout = match [down, across] {
            _ if stride != columns * across => return None,
            [1, _] if across >= rows => ViewLayout { is_by_rows: false, leading: across, ..one },
            [_, 1] if down >= shape[1] => ViewLayout { is_by_rows: true, leading: down, ..one },
            _ => return None,
        };
        Some(Self { layout, ..self })
    }

    pub fn block_of_rows(self, rows: &Range<usize>) -> Self {
        self.block(rows, &(0..self.columns()))
    }
}
