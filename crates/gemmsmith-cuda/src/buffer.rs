//! Typed memory for users.

use std::{ffi::c_void, marker::PhantomData};

use bytemuck::Pod;
use gemmsmith_runtime::{
    Error, View,
    driver::{Memory, RawHandle},
};

use crate::{Cuda, Stream, memory::Allocation};

/// Values on a CUDA device. Dropping it waits for the work that may use it.
#[derive(Debug)]
pub struct Buffer<T>(Allocation, PhantomData<T>);

impl<T: Pod> Buffer<T> {
    /// Allocates `length` values, which are arbitrary until they are written.
    ///
    /// # Errors
    /// If the device has no room.
    pub fn new(cuda: &Cuda, length: usize) -> Result<Self, Error> {
        Ok(Self(Allocation::new(&cuda.context, length.saturating_mul(size_of::<T>()))?, PhantomData))
    }

    /// Copies values to the device.
    ///
    /// # Errors
    /// If it has no room.
    pub fn from_slice(cuda: &Cuda, values: &[T]) -> Result<Self, Error> {
        let buffer = Self::new(cuda, values.len())?;
        buffer.write(&cuda.private, 0, values).map(|()| buffer)
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.0.memory.bytes.checked_div(size_of::<T>()).unwrap_or(0)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its address on the device.
    pub fn raw(&self) -> *mut T {
        self.0.memory.raw.0.cast()
    }

    /// Replaces the values from `offset` on after a stream's work, and waits.
    ///
    /// # Errors
    /// If they do not fit, or that work failed.
    pub fn write(&self, stream: &Stream, offset: usize, values: &[T]) -> Result<(), Error> {
        self.0.write(stream, offset.saturating_mul(size_of::<T>()), bytemuck::cast_slice(values))
    }

    /// Waits for a stream's work, and copies all the values to the host.
    ///
    /// # Errors
    /// If that work failed.
    pub fn to_vec(&self, stream: &Stream) -> Result<Vec<T>, Error> {
        let mut values = bytemuck::zeroed_vec(self.len());
        self.0.read(stream, 0, bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    }
}

impl<'a, T> From<&'a Buffer<T>> for View<'a, T, Cuda> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        // SAFETY: the buffer is borrowed for as long as the view.
        unsafe { Self::from_memory(buffer.0.memory) }
    }
}

/// Borrows `length` values of device memory that something else owns. Calls check their operands against that length.
///
/// # Safety
/// The device must be able to read and write them until the work that uses them is complete.
pub unsafe fn view<'a, T>(address: *const T, length: usize) -> View<'a, T, Cuda> {
    let raw = RawHandle(address.cast::<c_void>().cast_mut());
    // SAFETY: the caller vouches for the memory.
    unsafe { View::from_memory(Memory { raw, bytes: length.saturating_mul(size_of::<T>()) }) }
}
