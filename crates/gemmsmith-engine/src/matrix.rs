//! Views of matrices in host memory.

use std::{borrow::Cow, marker::PhantomData};

use gemmsmith_geometry::Value;

use crate::Error;

/// A matrix in host memory, with any strides.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T> {
    /// Every element at `row · steps[0] + column · steps[1]` from here is borrowed for `'a`.
    first: *const T,
    pub(crate) shape: [usize; 2],
    steps: [isize; 2],
    borrow: PhantomData<&'a T>,
}

/// A matrix in host memory that may be written.
#[derive(Debug)]
pub struct MatrixMut<'a, T>(pub(crate) Matrix<'a, T>, PhantomData<&'a mut T>);

// SAFETY: it is a shared borrow of its elements.
unsafe impl<T: Sync> Send for Matrix<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Matrix<'_, T> {}

macro_rules! constructors {
    ($slice:ty) => {
        /// A matrix whose rows follow each other.
        ///
        /// # Errors
        /// If the slice is too short.
        pub fn row_major(values: $slice, rows: usize, columns: usize) -> Result<Self, Error> {
            Self::strided(values, [rows, columns], [columns, 1])
        }

        /// A matrix whose columns follow each other.
        ///
        /// # Errors
        /// If the slice is too short.
        pub fn column_major(values: $slice, rows: usize, columns: usize) -> Result<Self, Error> {
            Self::strided(values, [rows, columns], [1, rows])
        }
    };
}

impl<'a, T: Value> Matrix<'a, T> {
    constructors!(&'a [T]);

    /// A matrix of `[rows, columns]` whose element (i, j) is `values[i * strides[0] + j * strides[1]]`.
    ///
    /// # Errors
    /// If the slice is too short.
    pub fn strided(values: &'a [T], shape: [usize; 2], strides: [usize; 2]) -> Result<Self, Error> {
        Self::within(values.as_ptr(), values.len(), shape, strides)
    }

    /// The transpose, of the same memory.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { shape: [self.shape[1], self.shape[0]], steps: [self.steps[1], self.steps[0]], ..self }
    }

    fn within(first: *const T, length: usize, shape: [usize; 2], strides: [usize; 2]) -> Result<Self, Error> {
        let reach = |side: usize| shape[side].saturating_sub(1).saturating_mul(strides[side]);
        let needed = if shape.contains(&0) { 0 } else { reach(0).saturating_add(reach(1)).saturating_add(1) };
        if needed > length {
            return Err(Error::Shape(format!(
                "a {} × {} matrix with strides {strides:?} needs {needed} elements, but its slice has {length}",
                shape[0], shape[1]
            )));
        }
        Ok(Self { first, shape, steps: strides.map(usize::cast_signed), borrow: PhantomData })
    }

    /// Whether [`dense`](Self::dense) goes row by row.
    pub(crate) fn is_by_rows(&self) -> bool {
        self.steps[1].unsigned_abs() < self.steps[0].unsigned_abs()
    }

    /// Itself or its transpose, whichever is quicker to go through column by column.
    fn in_memory_order(self) -> Self {
        if self.is_by_rows() { self.transposed() } else { self }
    }

    /// The distance from `first` of each element, column by column.
    fn places(self) -> impl Iterator<Item = isize> {
        let Self { shape, steps, .. } = self;
        (0..shape[1].cast_signed())
            .flat_map(move |line| (0..shape[0].cast_signed()).map(move |along| along * steps[0] + line * steps[1]))
    }

    /// The elements with no gaps, in the order that suits the strides.
    pub(crate) fn dense(self) -> Cow<'a, [T]> {
        self.in_memory_order().by_columns()
    }

    /// The columns, one after another.
    pub(crate) fn by_columns(self) -> Cow<'a, [T]> {
        let Self { shape, steps, .. } = self;
        if shape.contains(&0) {
            return Cow::Borrowed(&[]);
        }
        if steps == [1, shape[0].cast_signed()] {
            // SAFETY: with these steps, the borrowed elements are exactly this many from `first` on.
            return Cow::Borrowed(unsafe { std::slice::from_raw_parts(self.first, shape[0] * shape[1]) });
        }
        // SAFETY: each place is one of the borrowed elements.
        self.places().map(|place| unsafe { *self.first.offset(place) }).collect()
    }
}

impl<'a, T: Value> MatrixMut<'a, T> {
    constructors!(&'a mut [T]);

    /// A matrix of `[rows, columns]` whose element (i, j) is `values[i * strides[0] + j * strides[1]]`.
    ///
    /// # Errors
    /// If the slice is too short, or two elements are in one place.
    pub fn strided(values: &'a mut [T], shape: [usize; 2], strides: [usize; 2]) -> Result<Self, Error> {
        let matrix = Matrix::within(values.as_mut_ptr(), values.len(), shape, strides)?;
        // Two elements meet if some rows down is as far as some columns across.
        let meets = |rows: usize| {
            (rows * strides[0]).checked_rem(strides[1]) == Some(0) && rows * strides[0] / strides[1] < shape[1]
        };
        let repeats = (0..2).any(|side| strides[side] == 0 && shape[side] > 1);
        if !shape.contains(&0) && (repeats || (1..shape[0]).any(meets)) {
            return Err(Error::Shape(format!(
                "with strides {strides:?}, elements of a {} × {} matrix overwrite each other",
                shape[0], shape[1]
            )));
        }
        Ok(Self(matrix, PhantomData))
    }

    /// The inverse of [`Matrix::dense`].
    pub(crate) fn assign(self, values: &[T]) {
        for (place, &value) in self.0.in_memory_order().places().zip(values) {
            // SAFETY: the place is one of the elements, which are borrowed mutably through this pointer.
            unsafe { self.0.first.cast_mut().offset(place).write(value) };
        }
    }
}

#[cfg(feature = "ndarray")]
impl<'a, T> From<ndarray::ArrayView2<'a, T>> for Matrix<'a, T> {
    fn from(view: ndarray::ArrayView2<'a, T>) -> Self {
        Self {
            first: view.as_ptr(),
            shape: view.dim().into(),
            steps: [view.strides()[0], view.strides()[1]],
            borrow: PhantomData,
        }
    }
}

#[cfg(feature = "ndarray")]
impl<'a, T> From<ndarray::ArrayViewMut2<'a, T>> for MatrixMut<'a, T> {
    fn from(mut view: ndarray::ArrayViewMut2<'a, T>) -> Self {
        let shape = view.dim().into();
        let steps = [view.strides()[0], view.strides()[1]];
        Self(Matrix { first: view.as_mut_ptr(), shape, steps, borrow: PhantomData }, PhantomData)
    }
}
