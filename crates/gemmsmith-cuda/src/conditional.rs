//! Work that runs only if a word on the device says so: the body of a graph's conditional node.

use std::ptr::null;

use gemmsmith_codegen::Program;
use gemmsmith_derived::EntryPoint;
use gemmsmith_geometry::DeviceProfile;
use gemmsmith_runtime::{
    Error, Kernels, ProgramSource, Runtime,
    driver::{Argument, RawHandle},
};

use crate::{
    Cuda, Event, Stream, StreamRef,
    api::{ConditionalApi, ConditionalNode, Handle, api, ask, call, conditional_api},
    capture::next_dependencies,
    context::RELAXED,
};

/// `CU_GRAPH_NODE_TYPE_CONDITIONAL` and `CU_GRAPH_COND_TYPE_IF`.
const CONDITIONAL: i32 = 13;
const IF: i32 = 0;

/// The program that [`Conditionals`] need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConditionProgram;

impl ProgramSource for ConditionProgram {
    fn generate(&self, profile: &DeviceProfile) -> Program {
        Program::for_device(profile, include_str!("conditional.cu"))
    }

    fn entry_points(&self, _: &DeviceProfile) -> Vec<EntryPoint> {
        vec![EntryPoint::plain("set_condition", 1)]
    }
}

/// Enqueues conditional work in one context.
#[derive(Debug)]
pub struct Conditionals {
    api: &'static ConditionalApi,
    kernels: Kernels<Cuda>,
    /// Bodies are captured on this stream, because a caller's may be the default one, which cannot be captured.
    stream: Stream,
    executables: Vec<Executable>,
}

/// An executable graph. To destroy one waits for the whole device, and so may making one. So each is kept, and is updated
/// in place for later work of the same form, which does not disturb its earlier launches.
#[derive(Debug)]
struct Executable {
    raw: RawHandle,
    /// The identity of the stream that last launched it, and an event after that launch.
    last_launch: Option<(u64, Event)>,
}

impl Executable {
    /// Each launch waits for the one before it, which must not make one stream wait for another.
    fn is_free_for(&self, stream: u64) -> bool {
        self.last_launch.as_ref().is_none_or(|(other, event)| *other == stream || event.is_complete() == Ok(true))
    }
}

impl Conditionals {
    /// # Errors
    /// If the driver has no conditional nodes, or refuses.
    pub fn new(runtime: &Runtime<Cuda>) -> Result<Self, Error> {
        let api =
            conditional_api().ok_or_else(|| Error::cuda("conditional nodes", "they need a driver for CUDA 12.3"))?;
        let stream = Stream::apart(&runtime.driver().context)?;
        Ok(Self { api, kernels: runtime.kernels(&ConditionProgram)?, stream, executables: Vec::new() })
    }

    /// Captures what `body` enqueues on the stream that it is given. Then enqueues that on `stream`, to run just if the 32-bit
    /// word at `gate` is not 0 by then. The body may not allocate, and is free to call what a capture usually forbids.
    ///
    /// # Errors
    /// If `body` fails, or the driver refuses. Nothing has then been enqueued, unless the error is [`Error::Interrupted`].
    ///
    /// # Safety
    /// `stream` must be alive and not being captured. The gate, and all that the body uses, must stay alive until it has run.
    pub unsafe fn launch(
        &mut self,
        stream: StreamRef<'_>,
        gate: RawHandle,
        body: impl FnOnce(StreamRef<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let context = self.stream.context.clone();
        // SAFETY: the graphs are ours, and the caller vouches for the rest.
        context.enter_relaxed(|| unsafe {
            let identity = ask!(identity => cuStreamGetId(stream.raw(), &raw mut identity))?;
            let mut graph = std::ptr::null_mut();
            api()?.check("cuGraphCreate", (self.api.cuGraphCreate)(&raw mut graph, 0))?;
            let index = self.fill(graph, gate, body).and_then(|()| self.executable_of(graph, identity));
            let executable = &mut self.executables[call!(cuGraphDestroy(graph)).and(index)?];
            let event = Event::after(&context, stream, || call!(cuGraphLaunch(executable.raw.0, stream.raw())))?;
            executable.last_launch = Some((identity, event));
            Ok(())
        })
    }

    /// The index of an executable that now does what `graph` does, and that a stream may launch.
    unsafe fn executable_of(&mut self, graph: Handle, stream: u64) -> Result<usize, Error> {
        // SAFETY: both are alive. An update that fails changes nothing.
        let update =
            |other: &Executable| unsafe { (self.api.cuGraphExecUpdate_v2)(other.raw.0, graph, &mut [0; 3]) == 0 };
        if let Some(index) = self.executables.iter().position(|other| other.is_free_for(stream) && update(other)) {
            return Ok(index);
        }
        // SAFETY: the caller vouches for the graph.
        let raw = unsafe { ask!(executable => cuGraphInstantiateWithFlags(&raw mut executable, graph, 0)) }?;
        self.executables.push(Executable { raw: RawHandle(raw), last_launch: None });
        Ok(self.executables.len() - 1)
    }

    /// Runs work that a capture in any thread would forbid, such as an allocation, without spoiling that capture.
    ///
    /// # Errors
    /// Those of the work.
    pub fn apart_from_captures<R>(&self, work: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
        self.stream.context.enter_relaxed(work)
    }

    /// Destroys the graphs that it has kept. That waits for the device.
    pub fn release_graphs(&mut self) {
        for executable in self.executables.drain(..) {
            // SAFETY: it is ours, and the driver lets its launches complete.
            self.stream.context.release(|| unsafe { call!(cuGraphExecDestroy(executable.raw.0)) });
        }
    }

    /// Gives an empty graph two nodes: the kernel that reads the gate, and the conditional one.
    unsafe fn fill(
        &self,
        graph: Handle,
        gate: RawHandle,
        body: impl FnOnce(StreamRef<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let context = self.stream.context.raw;
        let mut condition = 0;
        // SAFETY: the graph and the context are alive, and the kernel is given its own arguments.
        unsafe {
            let status = (self.api.cuGraphConditionalHandleCreate)(&raw mut condition, graph, context.0, 0, 0);
            api()?.check("cuGraphConditionalHandleCreate", status)?;
            let reader = self.capture_into(graph, |stream| {
                let arguments = [Argument::Bytes(&condition.to_ne_bytes()), Argument::Memory(gate)];
                self.kernels[0].launch(stream, 1, &arguments, false).map(|()| next_dependencies(stream))
            })?;

            let node_type = [CONDITIONAL, 0, 0, 0];
            let mut node = ConditionalNode {
                node_type,
                condition,
                condition_type: IF,
                body_count: 1,
                context,
                ..Default::default()
            };
            let mut added = std::ptr::null_mut();
            let status = (self.api.cuGraphAddNode)(&raw mut added, graph, reader.as_ptr(), reader.len(), &raw mut node);
            api()?.check("cuGraphAddNode", status)?;
            self.capture_into(*node.bodies.0.cast::<Handle>(), body)
        }
    }

    unsafe fn capture_into<R>(
        &self,
        graph: Handle,
        work: impl FnOnce(StreamRef<'_>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let stream = self.stream.raw();
        // SAFETY: the stream is ours, and the caller vouches for the graph.
        unsafe {
            let status = (self.api.cuStreamBeginCaptureToGraph)(stream, graph, null(), null(), 0, RELAXED);
            api()?.check("cuStreamBeginCaptureToGraph", status)?;
            let outcome = work((&self.stream).into());
            let ended: Result<Handle, _> = ask!(same => cuStreamEndCapture(stream, &raw mut same));
            outcome.and_then(|result| ended.map(|_| result))
        }
    }
}

impl Drop for Conditionals {
    fn drop(&mut self) {
        self.release_graphs();
    }
}
