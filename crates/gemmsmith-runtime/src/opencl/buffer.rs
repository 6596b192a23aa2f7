use std::{
    marker::PhantomData,
    ptr::{null, null_mut},
};

use bytemuck::Pod;
use cl3::{device, memory as cl};

use super::{
    api::{Handle, OfMemory, Raw, call, create, query},
    context::{ContextRef, QueueRef},
    event::{Event, EventRef, enqueue_with_event, wait_list},
};
use crate::Error;

/// Device memory that holds values of `T`. Its transfers block, and are ordered only by an in-order queue.
#[derive(Debug)]
pub struct Buffer<T> {
    memory: Handle<OfMemory>,
    length: usize,
    element: PhantomData<T>,
}

impl<T> Buffer<T> {
    pub(crate) fn raw(&self) -> Raw {
        self.memory.raw()
    }
}

impl<T: Pod> Buffer<T> {
    /// Allocates `length` values, whose contents are unspecified.
    ///
    /// # Errors
    /// If the device cannot hold them.
    pub fn new<'a>(context: impl Into<ContextRef<'a>>, length: usize) -> Result<Self, Error> {
        Self::allocate(context.into(), length, None)
    }

    /// Allocates a copy of `values`.
    ///
    /// # Errors
    /// If the device cannot hold them.
    pub fn from_slice<'a>(context: impl Into<ContextRef<'a>>, values: &[T]) -> Result<Self, Error> {
        Self::allocate(context.into(), values.len(), Some(values).filter(|values| size_of_val(*values) > 0))
    }

    /// A buffer over `length` values of the host's, which a device that shares its memory uses where they lie. To
    /// [`read`](Self::read) the buffer into those same values makes the host see what kernels have written.
    ///
    /// # Errors
    /// If the driver refuses.
    ///
    /// # Safety
    /// The values must not be empty, and must outlive all work on the buffer. Nothing else may write them meanwhile.
    pub unsafe fn over_host_memory<'a>(
        context: impl Into<ContextRef<'a>>,
        values: *mut T,
        length: usize,
        is_written: bool,
    ) -> Result<Self, Error> {
        let flags = cl::CL_MEM_USE_HOST_PTR | if is_written { cl::CL_MEM_READ_WRITE } else { cl::CL_MEM_READ_ONLY };
        let memory = create!(clCreateBuffer(context.into().raw(), flags, length * size_of::<T>(), values.cast()))?;
        Ok(Self { memory, length, element: PhantomData })
    }

    fn allocate(context: ContextRef<'_>, length: usize, values: Option<&[T]>) -> Result<Self, Error> {
        let device = query!(clGetContextInfo(context.raw(), cl3::context::CL_CONTEXT_DEVICES) -> [[Raw; 32]; 4])?[0][0];
        let limit = query!(clGetDeviceInfo(device, device::CL_DEVICE_MAX_MEM_ALLOC_SIZE) -> u64)? as usize;
        // OpenCL has no empty buffers.
        let bytes = length.saturating_mul(size_of::<T>()).max(1);
        if bytes > limit {
            return Err(Error::TooLarge { needed: bytes, limit });
        }
        // A CPU driver that allocates lazily aborts the process if it then runs out.
        let on_cpu = query!(clGetDeviceInfo(device, device::CL_DEVICE_TYPE) -> u64)? & device::CL_DEVICE_TYPE_CPU != 0;
        let eager = if on_cpu { cl::CL_MEM_ALLOC_HOST_PTR } else { 0 };
        let (copy, source) =
            values.map_or((0, null_mut()), |values| (cl::CL_MEM_COPY_HOST_PTR, values.as_ptr().cast_mut().cast()));
        let memory = create!(clCreateBuffer(context.raw(), cl::CL_MEM_READ_WRITE | eager | copy, bytes, source))?;
        Ok(Self { memory, length, element: PhantomData })
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Copies `values` to the buffer, from element `offset` on.
    ///
    /// # Errors
    /// If they do not fit, or the driver reports a failure.
    pub fn write<'a>(&self, queue: impl Into<QueueRef<'a>>, offset: usize, values: &[T]) -> Result<(), Error> {
        let Some([start, bytes]) = self.span(offset, values.len())? else { return Ok(()) };
        call!(clEnqueueWriteBuffer(
            queue.into().raw(),
            self.memory.raw(),
            1,
            start,
            bytes,
            values.as_ptr().cast(),
            0,
            null(),
            null_mut()
        ))
    }

    /// Fills `values` from the buffer, from element `offset` on.
    ///
    /// # Errors
    /// If the buffer is too short, or the driver reports a failure.
    pub fn read<'a>(&self, queue: impl Into<QueueRef<'a>>, offset: usize, values: &mut [T]) -> Result<(), Error> {
        let Some([start, bytes]) = self.span(offset, values.len())? else { return Ok(()) };
        call!(clEnqueueReadBuffer(
            queue.into().raw(),
            self.memory.raw(),
            1,
            start,
            bytes,
            values.as_mut_ptr().cast(),
            0,
            null(),
            null_mut()
        ))
    }

    /// Reads the whole buffer.
    ///
    /// # Errors
    /// If the driver reports a failure.
    pub fn to_vec<'a>(&self, queue: impl Into<QueueRef<'a>>) -> Result<Vec<T>, Error> {
        let mut values = bytemuck::zeroed_vec(self.length);
        self.read(queue, 0, &mut values).map(|()| values)
    }

    /// Repeats `pattern` over the buffer. Its size must be a power of two that divides the buffer's.
    ///
    /// # Errors
    /// If the driver reports a failure.
    pub fn fill<'a>(&self, queue: impl Into<QueueRef<'a>>, pattern: &[T]) -> Result<(), Error> {
        let Some(span) = self.span(0, self.length)? else { return Ok(()) };
        fill(queue.into(), self.memory.raw(), span, bytemuck::cast_slice(pattern), &[])?.wait()
    }

    /// The first byte and the number of bytes of a range; `None` if it is empty.
    fn span(&self, offset: usize, count: usize) -> Result<Option<[usize; 2]>, Error> {
        if offset.saturating_add(count) > self.length {
            return Err(Error::Argument(format!(
                "{count} values at offset {offset} do not fit a buffer of {}",
                self.length
            )));
        }
        Ok((count > 0).then_some([offset, count].map(|elements| elements * size_of::<T>())))
    }
}

pub(crate) fn fill(
    queue: QueueRef<'_>,
    memory: Raw,
    [start, bytes]: [usize; 2],
    pattern: &[u8],
    waits: &[EventRef<'_>],
) -> Result<Event, Error> {
    let (count, list) = wait_list(waits);
    enqueue_with_event(|event| {
        call!(clEnqueueFillBuffer(
            queue.raw(),
            memory,
            pattern.as_ptr().cast(),
            pattern.len(),
            start,
            bytes,
            count,
            list,
            event
        ))
    })
}
