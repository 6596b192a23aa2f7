use gemmsmith_geometry::Scalar;

use crate::{EventRef, View};

/// What one call computes on: `C ← α·op(A)·op(B) + β·C`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Operands<'a, T: Scalar> {
    pub(crate) alpha: T::Factor,
    pub(crate) beta: T::Factor,
    pub(crate) views: [View<'a, T>; 3],
    pub(crate) workspace: Option<View<'a, T>>,
    pub(crate) waits: &'a [EventRef<'a>],
    pub(crate) list: Option<&'a [ListEntry<T>]>,
}

impl<'a, T: Scalar> Operands<'a, T> {
    /// Each matrix is a `&buffer`, or a `(&buffer, offset)` in elements.
    pub fn new(
        alpha: T::Factor,
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        beta: T::Factor,
        c: impl Into<View<'a, T>>,
    ) -> Self {
        Self { alpha, beta, views: [a.into(), b.into(), c.into()], workspace: None, waits: &[], list: None }
    }

    /// The operands of a listed batch, with one entry for each product.
    pub fn listed(
        list: &'a [ListEntry<T>],
        a: impl Into<View<'a, T>>,
        b: impl Into<View<'a, T>>,
        c: impl Into<View<'a, T>>,
    ) -> Self {
        let unused = T::Factor::from_f64(0.0);
        Self { list: Some(list), ..Self::new(unused, a, b, unused, c) }
    }

    /// Uses this memory, from its offset to its end, in place of the pool.
    pub fn workspace(self, workspace: impl Into<View<'a, T>>) -> Self {
        Self { workspace: Some(workspace.into()), ..self }
    }

    /// Starts only after these events.
    pub fn after(self, events: &'a [EventRef<'a>]) -> Self {
        Self { waits: events, ..self }
    }
}

/// One product of a listed batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ListEntry<T: Scalar> {
    pub(crate) alpha: T::Factor,
    pub(crate) beta: T::Factor,
    pub(crate) offsets: [usize; 3],
}

impl<T: Scalar> ListEntry<T> {
    /// The offsets of A, B and C count elements from the start of their views.
    pub fn new(alpha: T::Factor, beta: T::Factor, offsets: [usize; 3]) -> Self {
        Self { alpha, beta, offsets }
    }
}
