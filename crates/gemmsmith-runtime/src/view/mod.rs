mod opencl;

use std::marker::PhantomData;

use gemmsmith_geometry::Stored;

use crate::{OpenCl, arguments::BoundBuffer, driver::Memory};

/// A buffer, ours or another library's, and the element at which an operand starts. In a buffer of blocks that offset
/// counts weights, and must be a whole number of blocks.
#[derive(Debug)]
pub struct View<'a, T, D = OpenCl> {
    pub(crate) memory: Memory,
    offset: usize,
    buffer: PhantomData<&'a T>,
    driver: PhantomData<fn() -> D>,
}

impl<T, D> Clone for View<'_, T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, D> Copy for View<'_, T, D> {}

// SAFETY: a device's buffers may be used from any thread, and the host never sees a `T` through a view.
unsafe impl<T, D> Send for View<'_, T, D> {}
// SAFETY: as for `Send`.
unsafe impl<T, D> Sync for View<'_, T, D> {}

impl<T, D> View<'_, T, D> {
    /// Borrows a driver's buffer.
    ///
    /// # Safety
    /// It must be null, or a live buffer of that driver for as long as the view is used.
    pub unsafe fn from_memory(memory: Memory) -> Self {
        Self { memory, offset: 0, buffer: PhantomData, driver: PhantomData }
    }

    /// The view of the same buffer that starts at element `offset`.
    #[must_use]
    pub fn at(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// The element at which it starts.
    pub fn offset(self) -> usize {
        self.offset
    }

    /// The same, with its type known only at run time.
    pub fn bound(self) -> BoundBuffer
    where
        T: Stored,
    {
        BoundBuffer { memory: self.memory, offset: self.offset, element: T::TYPE }
    }
}

impl<'a, T, D, B> From<(&'a B, usize)> for View<'a, T, D>
where
    &'a B: Into<Self>,
{
    fn from((buffer, offset): (&'a B, usize)) -> Self {
        buffer.into().at(offset)
    }
}
