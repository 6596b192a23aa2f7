//! What differs between drivers: how to compile, allocate, launch and order. All else is written once, above this.

use std::{ffi::c_void, fmt::Debug, num::NonZeroUsize, path::PathBuf, sync::Arc};

use gemmsmith_codegen as codegen;
use gemmsmith_derived::EntryPoint;
use gemmsmith_geometry::{DeviceProfile, NvidiaUnits};

use crate::Error;

/// A driver's name for a buffer or an event, or an address on the device. The host never follows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct RawHandle(pub *mut c_void);

// SAFETY: it is only a name, which every driver takes from any thread.
unsafe impl Send for RawHandle {}
// SAFETY: as for `Send`.
unsafe impl Sync for RawHandle {}

/// A buffer that someone else owns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Its handle, or its address.
    pub raw: RawHandle,
    /// Its length, where the driver cannot be asked for that.
    pub bytes: usize,
}

impl Memory {
    /// An OpenCL buffer, whose length the driver knows.
    pub fn of_handle(raw: RawHandle) -> Self {
        Self { raw, bytes: 0 }
    }

    /// Memory of which a caller gives only the address, and vouches that it is long enough.
    pub fn unbounded(raw: RawHandle) -> Self {
        Self { raw, bytes: usize::MAX / 4 }
    }
}

/// What a driver says of a buffer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// What it is a part of: a parent buffer, itself, or the device's one address space.
    pub root: RawHandle,
    /// Its first byte there.
    pub start: usize,
    /// Its length.
    pub bytes: usize,
    /// Whether kernels may not read it.
    pub is_write_only: bool,
    /// Whether kernels may not write it.
    pub is_read_only: bool,
    /// Whether it belongs to another context.
    pub is_foreign: bool,
}

/// What a driver says of a queue, at one call.
#[derive(Clone, Copy, Debug)]
pub struct QueueState {
    /// It is the same only for the same queue.
    pub identity: u64,
    /// Whether each command waits for the one before.
    pub is_in_order: bool,
    /// Whether its commands are being recorded, to run any number of times later.
    pub is_captured: bool,
}

/// One argument of a launch.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// A buffer, or null.
    Memory(RawHandle),
    /// A structure, by value.
    Bytes(&'a [u8]),
}

/// Builds a program through the runtime's caches.
pub type Build<'a, P> = &'a dyn Fn(&codegen::Program) -> Result<Arc<P>, Error>;

/// One device of one context.
///
/// # Safety
/// What an implementation says of buffers must be true, because the kernels' safety rests on it.
#[allow(clippy::missing_errors_doc, reason = "each function fails if the driver refuses")]
pub unsafe trait Driver: Debug + Send + Sync + Sized + 'static {
    /// Compiled kernels.
    type Program: Debug + Send + Sync;
    /// One of them, ready to launch from any thread.
    type Kernel: Debug + Send + Sync;
    /// Bytes on the device.
    type Buffer: Debug + Send + Sync;
    /// A queue that we hold.
    type Queue: Debug + Send + Sync;
    /// A queue that someone else owns.
    type QueueRef<'a>: Copy;
    /// Completes when some work does.
    type Event: Debug + Send + Sync;

    /// Whether distinct buffers that share memory may be used together, so long as the elements differ.
    const HAS_ONE_ADDRESS_SPACE: bool;
    /// Whether threads can compile at the same time, so that no worker processes are needed for that.
    const COMPILES_IN_THREADS: bool;
    /// Whether to [allocate](Self::allocate) for a queue and [free](Self::free) is cheap enough to do in every call. The
    /// driver then keeps the memory for the next call, and gives it up to a program that needs it.
    const LENDS_BY_THE_CALL: bool = false;

    /// Opens the device that `--device` would call `name`; or, with none, the preferred one.
    fn open(name: Option<&str>) -> Result<Self, Error>;
    /// Opens the device with this [UUID](Self::uuid), if this back end is installed and reaches it.
    fn open_by_uuid(uuid: [u8; 16]) -> Option<Self>;
    /// What `--device` would call it.
    fn name(&self) -> Result<String, Error>;
    /// The identifier that other interfaces know it by, if the driver tells.
    fn uuid(&self) -> Option<[u8; 16]>;
    /// What is known of it, apart from its matrix units.
    fn profile(&self) -> Result<DeviceProfile, Error>;
    /// Its matrix units, or why they cannot be used.
    fn matrix_units(&self, profile: &DeviceProfile, build: Build<'_, Self::Program>) -> Result<NvidiaUnits, String>;

    /// The directory of compiled programs that came with the package, if it has one for this back end.
    fn shipped_programs(&self) -> Option<PathBuf> {
        None
    }
    /// Compiles source text.
    fn compile(&self, program: &codegen::Program) -> Result<Self::Program, Error>;
    /// What [`load`](Self::load) takes.
    fn binary(program: &Self::Program) -> Result<Vec<u8>, Error>;
    /// Makes a program of the binary that an earlier compilation of it gave.
    fn load(&self, program: &codegen::Program, binary: &[u8]) -> Result<Self::Program, Error>;
    /// Finds a kernel. It is a failure to build if it cannot have groups of that size.
    fn kernel(&self, program: &Arc<Self::Program>, entry_point: EntryPoint) -> Result<Self::Kernel, Error>;
    /// Whether the driver reports that a kernel's values do not fit its registers.
    fn spills(&self, _kernel: &Self::Kernel, _profile: &DeviceProfile) -> bool {
        false
    }

    /// Allocates a buffer for use on any queue; or, with no wait for the device, for later commands of one.
    fn allocate(&self, bytes: usize, queue: Option<Self::QueueRef<'_>>) -> Result<Self::Buffer, Error>;
    /// Allocates a buffer for a queue that is being captured, whose commands may run at any time.
    fn allocate_for_capture(&self, bytes: usize) -> Result<Self::Buffer, Error> {
        self.allocate(bytes, None)
    }
    /// Copies bytes for the commands that are enqueued on a queue before the buffer is [freed](Self::free).
    fn upload(&self, bytes: &[u8], queue: Self::QueueRef<'_>) -> Result<Self::Buffer, Error>;
    /// Frees a buffer once a queue has done with it.
    fn free(&self, buffer: Self::Buffer, queue: Self::QueueRef<'_>);
    /// Caps the freed memory that the driver keeps for later allocations.
    fn limit_idle_memory(&self, _bytes: usize) -> Result<(), Error> {
        Ok(())
    }
    /// Gives up the freed memory whose work is complete.
    fn release_idle_memory(&self) {}
    /// Borrows a buffer.
    fn memory(buffer: &Self::Buffer) -> Memory;
    /// Describes a buffer that is not null.
    ///
    /// # Safety
    /// It must be alive.
    unsafe fn place(&self, memory: Memory) -> Result<Place, Error>;
    /// Copies from a byte offset of a buffer to the host, and waits for that.
    fn read(&self, buffer: &Self::Buffer, queue: &Self::Queue, offset: usize, bytes: &mut [u8]) -> Result<(), Error>;

    /// Creates an in-order queue.
    fn queue(&self) -> Result<Self::Queue, Error>;
    /// Borrows a queue.
    fn borrow(queue: &Self::Queue) -> Self::QueueRef<'_>;
    /// Keeps a caller's queue usable after its call; `None` if the caller could still destroy it.
    fn retain(&self, queue: Self::QueueRef<'_>) -> Result<Option<Self::Queue>, Error>;
    /// Describes a queue, which must be one of this device and context.
    fn state(&self, queue: Self::QueueRef<'_>) -> Result<QueueState, Error>;
    /// Waits for everything in a queue.
    fn finish(&self, queue: &Self::Queue) -> Result<(), Error>;

    /// Launches `groups` groups after `waits`, and returns an event if one is wanted.
    ///
    /// # Safety
    /// The arguments must be those of the kernel, the buffers and events alive, and the kernel must stay inside them.
    unsafe fn launch(
        &self,
        queue: Self::QueueRef<'_>,
        kernel: &Self::Kernel,
        groups: usize,
        arguments: &[Argument<'_>],
        waits: &[RawHandle],
        wants_event: bool,
    ) -> Result<Option<Self::Event>, Error>;
    /// Sets `[start, bytes]` of a buffer to zero, after `waits`. An out-of-order queue gets an event.
    ///
    /// # Safety
    /// The buffer must hold them, and the events must be alive.
    unsafe fn clear(
        &self,
        queue: Self::QueueRef<'_>,
        memory: RawHandle,
        span: [usize; 2],
        waits: &[RawHandle],
    ) -> Result<Option<Self::Event>, Error>;
    /// An event that completes after `waits`; or, with none, after everything in the queue.
    ///
    /// # Safety
    /// The events must be alive.
    unsafe fn marker(&self, queue: Self::QueueRef<'_>, waits: &[RawHandle]) -> Result<Self::Event, Error>;
    /// Runs `launches`, which enqueues on the queue that it is given, and returns how long each of its events took.
    fn time(&self, launches: &mut Launches<'_, Self>) -> Result<Vec<std::time::Duration>, Error>;

    /// Borrows an event.
    fn raw_event(event: &Self::Event) -> RawHandle;
    /// Adds a reference to an event of ours.
    fn share(event: &Self::Event) -> Result<Self::Event, Error>;
    /// Adds a reference to an event of a caller's wait list.
    ///
    /// # Safety
    /// It must be alive.
    unsafe fn hold(event: RawHandle) -> Result<Self::Event, Error>;
    /// Whether the work has ended, well or badly. If it has not, this sees to it that it will.
    fn is_complete(&self, event: &Self::Event) -> Result<bool, Error>;
    /// Waits for the work.
    fn wait(&self, event: &Self::Event) -> Result<(), Error>;

    /// Makes a queue wait for another's event, if this driver prefers that to a call with no workspace.
    fn follow(&self, _queue: Self::QueueRef<'_>, _event: &Self::Event) -> bool {
        false
    }

    /// Sees to it that a kernel which is being captured can still run when we are gone.
    fn keep_for_capture(_kernel: &Self::Kernel) {}

    /// The bytes of workspace that all captured graphs hold.
    fn captured_bytes(&self) -> usize {
        0
    }

    /// Runs `enqueue`, which puts one call on a captured queue. It is given workspace that lives as long as the graph,
    /// starts with zeroed counters, and is used by nothing that may run at the same time.
    fn with_captured_workspace(
        &self,
        _queue: Self::QueueRef<'_>,
        needs: CapturedNeeds,
        _enqueue: &mut dyn FnMut(Memory) -> Result<(), Error>,
    ) -> Result<(), Error> {
        Err(Error::no_workspace(needs.least, "the queue is being captured"))
    }
}

/// The workspace that a captured call asks for, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct CapturedNeeds {
    /// What it needs.
    pub least: usize,
    /// What a new block should have if there is room, so that later calls can use it too.
    pub most: usize,
    /// What all captured graphs together may hold.
    pub limit: usize,
    /// That of the call's [`Arguments`](crate::Arguments).
    pub exclusion_key: Option<NonZeroUsize>,
}

/// Enqueues some kernels, and returns their events.
pub type Launches<'a, D> = dyn FnMut(<D as Driver>::QueueRef<'_>) -> Result<Vec<<D as Driver>::Event>, Error> + 'a;
