use std::marker::PhantomData;

use gemmsmith_geometry::{Slot, Stored, Value};

use crate::{
    EventRef, OpenCl, View,
    arguments::{Arguments, ListedProduct},
};

/// What one call computes on: `C ← α·op(A)·op(B) + β·C`, with the problem's epilogue. `T` is the type of C.
#[derive(Debug)]
#[must_use]
pub struct Operands<'a, T: Value, D = OpenCl> {
    arguments: Arguments<'a>,
    buffers: PhantomData<View<'a, T, D>>,
}

impl<T: Value, D> Clone for Operands<'_, T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Value, D> Copy for Operands<'_, T, D> {}

impl<'a, T: Value, D> Operands<'a, T, D> {
    /// Each matrix is a `&buffer`, or a `(&buffer, offset)` in elements.
    pub fn new(
        alpha: T::Sum,
        a: impl Into<View<'a, T, D>>,
        b: impl Into<View<'a, T, D>>,
        beta: T::Sum,
        c: impl Into<View<'a, T, D>>,
    ) -> Self {
        Self::mixed::<T, T>(alpha, a, b, beta, c)
    }

    /// Like [`new`](Self::new), where A and B have types of their own.
    pub fn mixed<A: Stored<Sum = T::Sum>, B: Stored<Sum = T::Sum>>(
        alpha: T::Sum,
        a: impl Into<View<'a, A, D>>,
        b: impl Into<View<'a, B, D>>,
        beta: T::Sum,
        c: impl Into<View<'a, T, D>>,
    ) -> Self {
        let matrices = [a.into().bound(), b.into().bound(), c.into().bound()];
        let slots = Slot::ALL.map(|slot| matrices.get(slot as usize).copied());
        let arguments = Arguments { alpha: alpha.to_complex(), beta: beta.to_complex(), slots, ..Arguments::default() };
        Self { arguments, buffers: PhantomData }
    }

    /// The operands of a listed batch, with one entry for each product.
    pub fn listed(
        list: &'a [ListEntry<T>],
        a: impl Into<View<'a, T, D>>,
        b: impl Into<View<'a, T, D>>,
        c: impl Into<View<'a, T, D>>,
    ) -> Self {
        let unused = bytemuck::Zeroable::zeroed();
        Self::new(unused, a, b, unused, c).list(list)
    }

    /// The operands of a [batch by pointers](gemmsmith_geometry::GeometryBuilder::pointer_batch). Each buffer has the
    /// address of one matrix for each product. The host never reads them, so earlier work on the queue may write them.
    ///
    /// # Safety
    /// When the product runs, each must be the device's address of a whole, aligned matrix of `T`. No matrix of C may
    /// overlap any other matrix, or a buffer of this call.
    pub unsafe fn by_pointers(
        alpha: T::Sum,
        a: impl Into<View<'a, u64, D>>,
        b: impl Into<View<'a, u64, D>>,
        beta: T::Sum,
        c: impl Into<View<'a, u64, D>>,
    ) -> Self {
        // SAFETY: these are the same live buffers.
        let [a, b, c] =
            [a.into(), b.into(), c.into()].map(|array| unsafe { View::from_memory(array.memory) }.at(array.offset()));
        let mut operands = Self::new(alpha, a, b, beta, c);
        operands.arguments.has_pointers = true;
        operands
    }

    /// α and β, for a problem that has them [on the device](gemmsmith_geometry::GeometryBuilder::device_factors). They
    /// replace the values on the host. C must then be readable, though it is not read if β turns out to be 0.
    pub fn device_factors(
        mut self,
        alpha: impl Into<View<'a, T::Sum, D>>,
        beta: impl Into<View<'a, T::Sum, D>>,
    ) -> Self {
        self.arguments.slots[Slot::Alpha as usize] = Some(alpha.into().bound());
        self.arguments.slots[Slot::Beta as usize] = Some(beta.into().bound());
        self
    }

    /// Makes these the operands of a listed batch, whose entries replace α and β.
    pub fn list(mut self, list: &'a [ListEntry<T>]) -> Self {
        // SAFETY: an entry is a transparent wrapper of a `ListedProduct`.
        self.arguments.list = Some(unsafe { std::slice::from_raw_parts(list.as_ptr().cast(), list.len()) });
        self
    }

    /// The bias, for a problem that has one. A batch shares it.
    pub fn bias(mut self, bias: impl Into<View<'a, T, D>>) -> Self {
        self.arguments.slots[Slot::Bias as usize] = Some(bias.into().bound());
        self
    }

    /// The scales of A, for a problem in which that is scaled fp8.
    pub fn a_scales(mut self, scales: impl Into<View<'a, f32, D>>) -> Self {
        self.arguments.slots[Slot::ScalesA as usize] = Some(scales.into().bound());
        self
    }

    /// The same, for B.
    pub fn b_scales(mut self, scales: impl Into<View<'a, f32, D>>) -> Self {
        self.arguments.slots[Slot::ScalesB as usize] = Some(scales.into().bound());
        self
    }

    /// D, for a problem with a separate output. It may be C itself; and if β is 0, C is not looked at.
    pub fn output(mut self, d: impl Into<View<'a, T, D>>) -> Self {
        self.arguments.slots[Slot::D as usize] = Some(d.into().bound());
        self
    }

    /// Uses this memory, from its offset to its end, in place of the pool.
    pub fn workspace(mut self, workspace: impl Into<View<'a, T, D>>) -> Self {
        self.arguments.workspace = Some(workspace.into().bound());
        self
    }

    /// The untyped form, whose buffers are alive for `'a`.
    #[inline]
    pub fn into_arguments(self, wants_event: bool) -> Arguments<'a> {
        Arguments { wants_event, ..self.arguments }
    }
}

impl<'a, T: Value> Operands<'a, T> {
    /// Starts only after these events.
    pub fn after(mut self, events: &'a [EventRef<'a>]) -> Self {
        self.arguments.waits = EventRef::tokens(events);
        self
    }
}

/// One product of a listed batch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct ListEntry<T: Value>(ListedProduct, PhantomData<T::Sum>);

impl<T: Value> ListEntry<T> {
    /// The offsets of A, B and C count elements from the start of their views. A separate D takes C's.
    pub fn new(alpha: T::Sum, beta: T::Sum, offsets: [usize; 3]) -> Self {
        Self(ListedProduct { alpha: alpha.to_complex(), beta: beta.to_complex(), offsets }, PhantomData)
    }
}
