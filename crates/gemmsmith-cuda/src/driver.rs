//! CUDA, as the runtime sees a driver.

use std::{path::PathBuf, sync::Arc, time::Duration};

use gemmsmith_codegen::Program;
use gemmsmith_derived::EntryPoint;
use gemmsmith_geometry::{DeviceProfile, NvidiaUnits};
use gemmsmith_runtime::{
    Error,
    driver::{Argument, Build, CapturedNeeds, Driver, Launches, Memory, Place, QueueState, RawHandle},
};

use crate::{
    Cuda, Event, Stream, StreamRef,
    api::{Handle, ask, call},
    capture::Capture,
    memory::Allocation,
    module::{Function, Module},
};

impl Cuda {
    /// Memory that every stream can use at once.
    fn allocate_apart(&self, bytes: usize) -> Result<Allocation, Error> {
        let allocation = Allocation::on_stream(&self.context, &self.pool, bytes, (&self.private).into())?;
        self.private.finish().map(|()| allocation)
    }
}

// SAFETY: `place` reports the address and the length that the owner of the memory has vouched for.
unsafe impl Driver for Cuda {
    type Program = Module;
    type Kernel = Function;
    type Buffer = Allocation;
    type Queue = Stream;
    type QueueRef<'a> = StreamRef<'a>;
    type Event = Event;

    const HAS_ONE_ADDRESS_SPACE: bool = true;
    const COMPILES_IN_THREADS: bool = true;
    const LENDS_BY_THE_CALL: bool = true;

    fn open(name: Option<&str>) -> Result<Self, Error> {
        Self::find(name.unwrap_or("cuda"))
    }

    fn open_by_uuid(uuid: [u8; 16]) -> Option<Self> {
        let mut devices = (0..Self::device_count().ok()?).filter_map(|ordinal| Self::primary(ordinal).ok());
        devices.find(|cuda| cuda.uuid() == Some(uuid))
    }

    fn uuid(&self) -> Option<[u8; 16]> {
        // SAFETY: it only writes the result.
        unsafe { ask!(uuid => cuDeviceGetUuid_v2(&raw mut uuid, self.context.device)) }.ok()
    }

    fn name(&self) -> Result<String, Error> {
        Ok(format!("cuda:{}", self.context.device))
    }

    fn profile(&self) -> Result<DeviceProfile, Error> {
        self.describe()
    }

    fn matrix_units(&self, _: &DeviceProfile, _: Build<'_, Module>) -> Result<NvidiaUnits, String> {
        self.units().map_err(|error| error.to_string())?.ok_or_else(|| "it needs sm_80 or later".into())
    }

    fn shipped_programs(&self) -> Option<PathBuf> {
        crate::shipped::directory()
    }

    fn compile(&self, program: &Program) -> Result<Module, Error> {
        Module::load(&self.context, self.nvrtc()?.compile(program)?)
    }

    fn binary(module: &Module) -> Result<Vec<u8>, Error> {
        Ok(module.cubin.clone())
    }

    fn load(&self, _: &Program, binary: &[u8]) -> Result<Module, Error> {
        Module::load(&self.context, binary.into())
    }

    fn kernel(&self, module: &Arc<Module>, entry_point: EntryPoint) -> Result<Function, Error> {
        Function::find(module, entry_point)
    }

    fn allocate(&self, bytes: usize, stream: Option<StreamRef<'_>>) -> Result<Allocation, Error> {
        match stream {
            Some(stream) => {
                self.pool.without_polling(|| Allocation::on_stream(&self.context, &self.pool, bytes, stream))
            }
            None => Allocation::new(&self.context, bytes),
        }
    }

    fn allocate_for_capture(&self, bytes: usize) -> Result<Allocation, Error> {
        self.allocate_apart(bytes)
    }

    /// A copy on the caller's stream could wait for its work, and in a graph it would read the host's bytes much later.
    fn upload(&self, bytes: &[u8], _: StreamRef<'_>) -> Result<Allocation, Error> {
        let allocation = self.allocate_apart(bytes.len())?;
        allocation.write(&self.private, 0, bytes).map(|()| allocation)
    }

    fn free(&self, allocation: Allocation, stream: StreamRef<'_>) {
        self.context.release(|| match Capture::of(stream)? {
            Some(capture) => self.give_to_graph(capture, allocation).map(drop),
            None => {
                allocation.free_on(stream);
                Ok(())
            }
        });
    }

    fn limit_idle_memory(&self, bytes: usize) -> Result<(), Error> {
        self.pool.keep_at_most(bytes)
    }

    /// It works when the context is gone, too.
    fn release_idle_memory(&self) {
        if self.context.is_current() {
            self.free_orphans();
        }
        if let Err(error) = self.pool.trim() {
            tracing::info!(%error, "idle memory was not released");
        }
    }

    fn memory(allocation: &Allocation) -> Memory {
        allocation.memory
    }

    unsafe fn place(&self, Memory { raw, bytes }: Memory) -> Result<Place, Error> {
        Ok(Place { start: raw.0.addr(), bytes, ..Place::default() })
    }

    fn read(&self, allocation: &Allocation, stream: &Stream, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        allocation.read(stream, offset, bytes)
    }

    fn queue(&self) -> Result<Stream, Error> {
        Stream::new(self)
    }

    fn borrow(stream: &Stream) -> StreamRef<'_> {
        stream.into()
    }

    fn retain(&self, stream: StreamRef<'_>) -> Result<Option<Stream>, Error> {
        Ok(stream.keep(&self.context))
    }

    fn state(&self, stream: StreamRef<'_>) -> Result<QueueState, Error> {
        self.free_orphans();
        self.context.enter(|| {
            let is_captured = Capture::of(stream)?.is_some();
            // SAFETY: the stream is alive.
            let context: Handle = unsafe { ask!(context => cuStreamGetCtx(stream.raw(), &raw mut context)) }?;
            if context != self.context.raw.0 {
                return Err(Error::Argument("the stream belongs to another context".into()));
            }
            // SAFETY: the stream is alive.
            let ask_identity = || unsafe { ask!(id => cuStreamGetId(stream.raw(), &raw mut id)) };
            // To ask this of a stream that is being captured would spoil the capture.
            let identity = if is_captured { 0 } else { ask_identity()? };
            Ok(QueueState { identity, is_in_order: true, is_captured })
        })
    }

    fn finish(&self, stream: &Stream) -> Result<(), Error> {
        stream.finish()
    }

    unsafe fn launch(
        &self,
        stream: StreamRef<'_>,
        function: &Function,
        groups: usize,
        arguments: &[Argument<'_>],
        waits: &[RawHandle],
        wants_event: bool,
    ) -> Result<Option<Event>, Error> {
        let launch = || {
            let is_dependent = function.is_dependent && (self.has_programmatic_edges || Capture::of(stream)?.is_none());
            // SAFETY: the caller vouches for the arguments, the events and the kernel.
            unsafe { stream.wait_for(waits).and_then(|()| function.launch(stream, groups, arguments, is_dependent)) }
        };
        self.context.enter(|| {
            if wants_event { Event::after(&self.context, stream, launch).map(Some) } else { launch().map(|()| None) }
        })
    }

    unsafe fn clear(
        &self,
        stream: StreamRef<'_>,
        memory: RawHandle,
        [start, bytes]: [usize; 2],
        waits: &[RawHandle],
    ) -> Result<Option<Event>, Error> {
        // SAFETY: the caller vouches for the memory and the events.
        self.context.enter(|| unsafe {
            stream.wait_for(waits)?;
            call!(cuMemsetD8Async(memory.0.wrapping_byte_add(start), 0, bytes, stream.raw())).map(|()| None)
        })
    }

    unsafe fn marker(&self, stream: StreamRef<'_>, waits: &[RawHandle]) -> Result<Event, Error> {
        // SAFETY: the caller vouches for the events.
        self.context.enter(|| Event::after(&self.context, stream, || unsafe { stream.wait_for(waits) }))
    }

    fn time(&self, launches: &mut Launches<'_, Self>) -> Result<Vec<Duration>, Error> {
        let mut stream = Stream::new(self)?;
        stream.is_timed = true;
        let events = launches((&stream).into())?;
        stream.finish()?;
        events.iter().map(Event::duration).collect()
    }

    fn raw_event(event: &Event) -> RawHandle {
        RawHandle(event.raw())
    }

    fn share(event: &Event) -> Result<Event, Error> {
        Ok(event.clone())
    }

    unsafe fn hold(_: RawHandle) -> Result<Event, Error> {
        Err(Error::Argument("CUDA counts no references to an event, and its streams need none".into()))
    }

    fn is_complete(&self, event: &Event) -> Result<bool, Error> {
        event.is_complete()
    }

    fn wait(&self, event: &Event) -> Result<(), Error> {
        event.wait()
    }

    /// A call then runs the same kernels, and gives the same bits, whatever other streams are doing.
    fn follow(&self, stream: StreamRef<'_>, event: &Event) -> bool {
        // SAFETY: the event is ours.
        self.context.enter(|| unsafe { stream.wait_for(&[Self::raw_event(event)]) }).is_ok()
    }

    fn keep_for_capture(function: &Function) {
        function.keep_loaded();
    }

    fn captured_bytes(&self) -> usize {
        self.graph_workspace.bytes()
    }

    fn with_captured_workspace(
        &self,
        stream: StreamRef<'_>,
        needs: CapturedNeeds,
        enqueue: &mut dyn FnMut(Memory) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.context.enter_relaxed(|| {
            let memory = self.take_block(stream, needs)?;
            let outcome = enqueue(memory);
            self.return_block(stream, memory);
            outcome
        })
    }
}
