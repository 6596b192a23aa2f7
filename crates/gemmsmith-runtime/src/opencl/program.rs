//! Programs and kernels.

use std::{
    ffi::CString,
    ptr::{null, null_mut},
};

use bytemuck::Pod;
use cl3::program as cl;
use gemmsmith_geometry::architecture::Vendor;

use super::{
    api::{Handle, OfKernel, OfProgram, Raw, call, create, query, query_text},
    buffer::Buffer,
    context::{ContextRef, QueueRef},
    device::Device,
    event::{Event, EventRef, enqueue_with_event_if, wait_list},
};
use crate::Error;

/// A program that is built for one device.
#[derive(Debug)]
pub struct Program(Handle<OfProgram>);

fn c_string(text: &str) -> Result<CString, Error> {
    CString::new(text).map_err(|error| Error::Argument(error.to_string()))
}

impl Program {
    pub(crate) fn from_source(
        context: ContextRef<'_>,
        device: Device,
        source: &str,
        options: &str,
    ) -> Result<Self, Error> {
        let source = c_string(source)?;
        Self(create!(clCreateProgramWithSource(context.raw(), 1, &source.as_ptr(), null()))?).build(device, options)
    }

    pub(crate) fn from_binary(
        context: ContextRef<'_>,
        device: Device,
        binary: &[u8],
        options: &str,
    ) -> Result<Self, Error> {
        let program = create!(clCreateProgramWithBinary(
            context.raw(),
            1,
            &device.raw(),
            &binary.len(),
            &binary.as_ptr(),
            null_mut()
        ));
        Self(program.map_err(|error| Error::Build(error.to_string()))?).build(device, options)
    }

    fn build(self, device: Device, options: &str) -> Result<Self, Error> {
        // Some drivers print warnings, and a library must not.
        let options = c_string(&format!("-w {options}"))?;
        let Err(error) = call!(clBuildProgram(self.0.raw(), 1, &device.raw(), options.as_ptr(), None, null_mut()))
        else {
            return Ok(self);
        };
        let log = query_text!(clGetProgramBuildInfo(self.0.raw(), device.raw(), cl::CL_PROGRAM_BUILD_LOG))
            .unwrap_or_default();
        Err(Error::Build(format!("{error}\n{log}")))
    }

    /// The driver's binary; on NVIDIA devices, PTX.
    ///
    /// # Errors
    /// If the driver refuses the query.
    pub fn binary(&self) -> Result<Vec<u8>, Error> {
        // There is one entry for each device of the context, and only ours is filled.
        let count = query!(clGetProgramInfo(self.0.raw(), cl::CL_PROGRAM_NUM_DEVICES) -> u32)? as usize;
        let mut sizes = vec![0usize; count];
        call!(clGetProgramInfo(
            self.0.raw(),
            cl::CL_PROGRAM_BINARY_SIZES,
            size_of_val(&*sizes),
            sizes.as_mut_ptr().cast(),
            null_mut()
        ))?;
        let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0u8; size]).collect();
        let mut pointers: Vec<_> = binaries
            .iter_mut()
            .map(|binary| if binary.is_empty() { null_mut() } else { binary.as_mut_ptr() })
            .collect();
        call!(clGetProgramInfo(
            self.0.raw(),
            cl::CL_PROGRAM_BINARIES,
            size_of_val(&*pointers),
            pointers.as_mut_ptr().cast(),
            null_mut()
        ))?;
        binaries
            .into_iter()
            .find(|binary| !binary.is_empty())
            .ok_or_else(|| Error::Build("the driver gave no binary".into()))
    }

    /// Makes an object for one of the program's kernels.
    ///
    /// # Errors
    /// If there is no such kernel.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let name = c_string(name)?;
        create!(clCreateKernel(self.0.raw(), name.as_ptr()))
            .map(Kernel)
            .map_err(|error| Error::Build(error.to_string()))
    }
}

/// A kernel and its arguments, for work beside the product itself.
#[derive(Debug)]
pub struct Kernel(Handle<OfKernel>);

impl Kernel {
    /// Sets an argument that is a buffer.
    ///
    /// # Errors
    /// If the driver refuses it.
    pub fn set_buffer<T>(&mut self, index: u32, buffer: &Buffer<T>) -> Result<(), Error> {
        self.set_memory(index, buffer.raw())
    }

    /// Sets an argument that is passed by value.
    ///
    /// # Safety
    /// The argument must not be a pointer: the driver would take the bytes for a handle.
    ///
    /// # Errors
    /// If the driver refuses it.
    pub unsafe fn set_value<T: Pod>(&mut self, index: u32, value: &[T]) -> Result<(), Error> {
        call!(clSetKernelArg(self.0.raw(), index, size_of_val(value), value.as_ptr().cast()))
    }

    /// The most work-items that a group of this kernel may have.
    pub(crate) fn largest_group(&self, device: Device) -> Result<usize, Error> {
        query!(clGetKernelWorkGroupInfo(self.0.raw(), device.raw(), cl3::kernel::CL_KERNEL_WORK_GROUP_SIZE) -> usize)
    }

    /// The bytes of each work-item's values that did not fit its registers, where the driver is known to tell.
    pub(crate) fn spilled_bytes(&self, device: Device, compiler: Vendor) -> Result<u64, Error> {
        const SPILL_MEM_SIZE_INTEL: u32 = 0x4109;
        let name = match compiler {
            Vendor::Intel => SPILL_MEM_SIZE_INTEL,
            // It counts scratch memory alone. Other drivers count private variables that are in registers too.
            Vendor::Amd => cl3::kernel::CL_KERNEL_PRIVATE_MEM_SIZE,
            Vendor::Nvidia | Vendor::Other => return Ok(0),
        };
        query!(clGetKernelWorkGroupInfo(self.0.raw(), device.raw(), name) -> u64)
    }

    pub(crate) fn set_memory(&mut self, index: u32, memory: Raw) -> Result<(), Error> {
        call!(clSetKernelArg(self.0.raw(), index, size_of::<Raw>(), (&raw const memory).cast()))
    }

    /// Launches `groups` groups of `group_size` work-items after `waits`, and returns an event if one is wanted.
    ///
    /// # Safety
    /// The buffers that were set must be alive, and the kernel must stay inside them.
    ///
    /// # Errors
    /// If the driver refuses the launch.
    pub unsafe fn launch(
        &mut self,
        queue: QueueRef<'_>,
        [groups, group_size]: [usize; 2],
        waits: &[EventRef<'_>],
        wants_event: bool,
    ) -> Result<Option<Event>, Error> {
        let items = groups * group_size;
        let (count, list) = wait_list(waits);
        enqueue_with_event_if(wants_event, |event| {
            call!(clEnqueueNDRangeKernel(queue.raw(), self.0.raw(), 1, null(), &items, &group_size, count, list, event))
        })
    }
}
