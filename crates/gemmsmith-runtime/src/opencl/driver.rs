use std::{sync::Arc, time::Duration};

use cl3::memory as cl;
use gemmsmith_codegen as codegen;
use gemmsmith_derived::EntryPoint;
use gemmsmith_geometry::{DeviceProfile, NvidiaUnits};
use parking_lot::Mutex;

use super::{
    api::{Raw, query},
    buffer::{Buffer, fill},
    context::{Context, ContextRef, Queue, QueueRef},
    device::Device,
    event::{Event, EventRef},
    probe,
    program::{Kernel, Program},
};
use crate::{
    Error,
    driver::{Argument, Build, Driver, Launches, Memory, Place, QueueState, RawHandle},
};

/// NVIDIA's driver never says that a kernel's groups may be larger than this, whatever it allows.
const NVIDIA_GROUP_CEILING: usize = 256;

/// The OpenCL back end, which types that take a back end have by default.
#[derive(Debug)]
pub struct OpenCl {
    pub(crate) context: Context,
    pub(crate) device: Device,
}

impl OpenCl {
    /// A device of a context, which it retains.
    ///
    /// # Errors
    /// If the driver refuses.
    pub fn new(context: ContextRef<'_>, device: Device) -> Result<Self, Error> {
        Ok(Self { context: Context::retain(context)?, device })
    }

    /// A device in a context of its own.
    ///
    /// # Errors
    /// If the driver refuses.
    pub fn in_new_context(device: Device) -> Result<Self, Error> {
        Ok(Self { context: Context::new(device)?, device })
    }
}

/// A kernel that many plans and threads launch.
#[derive(Debug)]
pub struct SharedKernel {
    /// Arguments are state of the kernel, so setting them and launching is one critical section.
    kernel: Mutex<Kernel>,
    group_size: usize,
}

/// # Safety
/// They must be live events.
unsafe fn events(tokens: &[RawHandle]) -> &[EventRef<'_>] {
    // SAFETY: both are transparent wrappers of a handle.
    unsafe { std::slice::from_raw_parts(tokens.as_ptr().cast(), tokens.len()) }
}

// SAFETY: `place` reports what the driver says.
unsafe impl Driver for OpenCl {
    type Program = Program;
    type Kernel = SharedKernel;
    type Buffer = Buffer<u8>;
    type Queue = Queue;
    type QueueRef<'a> = QueueRef<'a>;
    type Event = Event;

    // OpenCL leaves overlapping sub-buffers undefined, whichever elements are used.
    const HAS_ONE_ADDRESS_SPACE: bool = false;
    const COMPILES_IN_THREADS: bool = false;

    fn open(name: Option<&str>) -> Result<Self, Error> {
        Self::in_new_context(name.map_or_else(Device::preferred, Device::find)?)
    }

    fn open_by_uuid(uuid: [u8; 16]) -> Option<Self> {
        let mut devices = Device::by_platform().ok()?.into_iter().flatten();
        Self::in_new_context(devices.find(|device| device.uuid() == Ok(uuid))?).ok()
    }

    fn uuid(&self) -> Option<[u8; 16]> {
        self.device.uuid().ok()
    }

    fn name(&self) -> Result<String, Error> {
        let index = Device::by_platform()?.concat().iter().position(|&device| device == self.device);
        index
            .map(|index| index.to_string())
            .ok_or_else(|| Error::Argument("another process cannot name this device".into()))
    }

    fn profile(&self) -> Result<DeviceProfile, Error> {
        self.device.profile()
    }

    fn matrix_units(&self, profile: &DeviceProfile, build: Build<'_, Program>) -> Result<NvidiaUnits, String> {
        probe::matrix_units(&self.context, self.device, profile, build)
    }

    fn compile(&self, program: &codegen::Program) -> Result<Program, Error> {
        let built = Program::from_source((&self.context).into(), self.device, &program.source, &program.options)?;
        if program.rewrites.is_empty() {
            return Ok(built);
        }
        let text = String::from_utf8_lossy(&built.binary()?).into_owned();
        match program.missed_rewrite(&text) {
            Some(mark) => Err(Error::Build(format!("the driver's binary has no {mark:?} to rewrite"))),
            None => self.load(program, program.rewrite(&text).as_bytes()),
        }
    }

    fn binary(program: &Program) -> Result<Vec<u8>, Error> {
        program.binary()
    }

    fn load(&self, program: &codegen::Program, binary: &[u8]) -> Result<Program, Error> {
        Program::from_binary((&self.context).into(), self.device, binary, &program.options)
    }

    fn kernel(&self, program: &Arc<Program>, entry_point: EntryPoint) -> Result<Self::Kernel, Error> {
        let EntryPoint { name, group_size, .. } = entry_point;
        let kernel = program.kernel(name)?;
        // A kernel that needs many registers may allow smaller groups than its device does.
        let limit = kernel.largest_group(self.device)?;
        if group_size <= limit || limit == NVIDIA_GROUP_CEILING && self.device.platform_name()?.starts_with("NVIDIA") {
            return Ok(SharedKernel { kernel: kernel.into(), group_size });
        }
        Err(Error::Build(format!("{name} needs groups of {group_size}, and the driver allows it {limit}")))
    }

    fn spills(&self, shared: &SharedKernel, profile: &DeviceProfile) -> bool {
        shared.kernel.lock().spilled_bytes(self.device, profile.compiler()).is_ok_and(|bytes| bytes > 0)
    }

    fn allocate(&self, bytes: usize, _: Option<QueueRef<'_>>) -> Result<Buffer<u8>, Error> {
        Buffer::new(&self.context, bytes)
    }

    fn upload(&self, bytes: &[u8], _: QueueRef<'_>) -> Result<Buffer<u8>, Error> {
        Buffer::from_slice(&self.context, bytes)
    }

    /// The driver keeps a buffer that is released for as long as commands use it.
    fn free(&self, _: Buffer<u8>, _: QueueRef<'_>) {}

    fn memory(buffer: &Buffer<u8>) -> Memory {
        Memory { raw: RawHandle(buffer.raw()), bytes: buffer.len() }
    }

    unsafe fn place(&self, Memory { raw: RawHandle(memory), .. }: Memory) -> Result<Place, Error> {
        let flags = query!(clGetMemObjectInfo(memory, cl::CL_MEM_FLAGS) -> u64)?;
        let parent = query!(clGetMemObjectInfo(memory, cl::CL_MEM_ASSOCIATED_MEMOBJECT) -> Raw)?;
        Ok(Place {
            root: RawHandle(if parent.is_null() { memory } else { parent }),
            start: if parent.is_null() { 0 } else { query!(clGetMemObjectInfo(memory, cl::CL_MEM_OFFSET) -> usize)? },
            bytes: query!(clGetMemObjectInfo(memory, cl::CL_MEM_SIZE) -> usize)?,
            is_write_only: flags & cl::CL_MEM_WRITE_ONLY != 0,
            is_read_only: flags & cl::CL_MEM_READ_ONLY != 0,
            is_foreign: query!(clGetMemObjectInfo(memory, cl::CL_MEM_CONTEXT) -> Raw)?
                != ContextRef::from(&self.context).raw(),
        })
    }

    fn read(&self, buffer: &Buffer<u8>, queue: &Queue, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        buffer.read(queue, offset, bytes)
    }

    fn queue(&self) -> Result<Queue, Error> {
        Queue::new(&self.context, self.device)
    }

    fn borrow(queue: &Queue) -> QueueRef<'_> {
        queue.into()
    }

    fn retain(&self, queue: QueueRef<'_>) -> Result<Option<Queue>, Error> {
        Queue::retain(queue).map(Some)
    }

    fn state(&self, queue: QueueRef<'_>) -> Result<QueueState, Error> {
        if queue.context()? != (&self.context).into() || queue.device()? != self.device {
            return Err(Error::Argument("the queue belongs to another context or device".into()));
        }
        // The pool retains the queues that it knows, so their addresses are not used again.
        Ok(QueueState { identity: queue.raw().addr() as u64, is_in_order: queue.is_in_order()?, is_captured: false })
    }

    fn finish(&self, queue: &Queue) -> Result<(), Error> {
        queue.finish()
    }

    unsafe fn launch(
        &self,
        queue: QueueRef<'_>,
        shared: &SharedKernel,
        groups: usize,
        arguments: &[Argument<'_>],
        waits: &[RawHandle],
        wants_event: bool,
    ) -> Result<Option<Event>, Error> {
        let mut kernel = shared.kernel.lock();
        for (index, &argument) in (0..).zip(arguments) {
            match argument {
                Argument::Memory(RawHandle(memory)) => kernel.set_memory(index, memory)?,
                // SAFETY: the caller vouches that this argument is a structure.
                Argument::Bytes(bytes) => unsafe { kernel.set_value(index, bytes) }?,
            }
        }
        // SAFETY: the caller vouches for the buffers, the events and the kernel.
        unsafe { kernel.launch(queue, [groups, shared.group_size], events(waits), wants_event) }
    }

    unsafe fn clear(
        &self,
        queue: QueueRef<'_>,
        memory: RawHandle,
        span: [usize; 2],
        waits: &[RawHandle],
    ) -> Result<Option<Event>, Error> {
        let pattern: &[u8] = if span.iter().all(|bytes| bytes.is_multiple_of(4)) { &[0; 4] } else { &[0] };
        // SAFETY: the caller vouches for the events.
        fill(queue, memory.0, span, pattern, unsafe { events(waits) }).map(Some)
    }

    unsafe fn marker(&self, queue: QueueRef<'_>, waits: &[RawHandle]) -> Result<Event, Error> {
        // SAFETY: the caller vouches for the events.
        queue.marker(unsafe { events(waits) })
    }

    fn time(&self, launches: &mut Launches<'_, Self>) -> Result<Vec<Duration>, Error> {
        let profiling = cl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
        let queue = Queue::with_properties((&self.context).into(), self.device, profiling)?;
        let events = launches((&queue).into())?;
        queue.finish()?;
        events.iter().map(Event::duration).collect()
    }

    fn raw_event(event: &Event) -> RawHandle {
        RawHandle(EventRef::from(event).raw())
    }

    fn share(event: &Event) -> Result<Event, Error> {
        Event::retain(event.into())
    }

    unsafe fn hold(event: RawHandle) -> Result<Event, Error> {
        // SAFETY: the caller vouches for it.
        Event::retain(unsafe { EventRef::from_raw(event.0) })
    }

    fn is_complete(&self, event: &Event) -> Result<bool, Error> {
        Ok(event.is_complete()? || event.flush().and_then(|()| event.is_complete())?)
    }

    fn wait(&self, event: &Event) -> Result<(), Error> {
        event.wait()
    }
}
