//! Views of OpenCL's buffers: ours, `opencl3`'s, and raw ones.

use bytemuck::Pod;
use opencl3::memory::ClMem;

use super::View;
use crate::{
    Buffer,
    driver::{Memory, RawHandle},
};

impl<T: Pod> Buffer<T> {
    /// The view that starts at element `offset`.
    pub fn at(&self, offset: usize) -> View<'_, T> {
        View::from(self).at(offset)
    }
}

impl<T> View<'_, T> {
    /// Borrows a raw `cl_mem`.
    ///
    /// # Safety
    /// It must be null, or a live buffer for as long as the view is used.
    pub unsafe fn from_raw(memory: *mut std::ffi::c_void) -> Self {
        // SAFETY: the caller vouches for the buffer, whose length the driver knows.
        unsafe { Self::from_memory(Memory::of_handle(RawHandle(memory))) }
    }

    /// The raw `cl_mem`.
    pub fn raw(self) -> *mut std::ffi::c_void {
        self.memory.raw.0
    }
}

impl<'a, T> From<&'a Buffer<T>> for View<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        // SAFETY: the buffer is borrowed for as long as the view lives.
        unsafe { Self::from_raw(buffer.raw()) }
    }
}

impl<'a, T> From<&'a opencl3::memory::Buffer<T>> for View<'a, T> {
    fn from(buffer: &'a opencl3::memory::Buffer<T>) -> Self {
        // SAFETY: the buffer is borrowed for as long as the view lives.
        unsafe { Self::from_raw(buffer.get()) }
    }
}
