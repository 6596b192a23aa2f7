//! An engine of either back end, and its buffers.

use std::{any::Any, ffi::c_void, path::PathBuf, ptr::with_exposed_provenance_mut, slice};

use gemmsmith::{
    Complex, Device, EngineOptions,
    cuda::StreamRef,
    engine::{
        Problem,
        back_end::{AnyEngine, on_back_end},
    },
    runtime::{
        Arguments, ContextRef, QueueRef,
        driver::{Driver, Memory, RawHandle},
    },
};
use pyo3::{prelude::*, types::PyList};
use smallvec::SmallVec;

use crate::{
    error::Result,
    fork::{Held, with_driver},
    tuning::{self, Summary},
    work::{Product, Work},
};

#[pyclass(frozen)]
pub(crate) struct Engine(Held<AnyEngine>);

/// Memory on a device, for an array of the host's.
#[pyclass(frozen)]
pub(crate) struct Buffer {
    owned: Held<Box<dyn Any + Send + Sync>>,
    #[pyo3(get)]
    handle: usize,
}

#[pymethods]
impl Engine {
    /// Opens a device by name; an empty one means the default.
    #[staticmethod]
    fn open(python: Python<'_>, device: &str, accuracy: &str) -> PyResult<Self> {
        let name = Some(device).filter(|name| !name.is_empty());
        with_driver(python, || Ok(Self(AnyEngine::open(name, options(accuracy)?)?.into())))
    }

    /// Works on a `cl_device_id` of a `cl_context`.
    #[staticmethod]
    fn in_context(python: Python<'_>, context: usize, device: usize, accuracy: &str) -> PyResult<Self> {
        with_driver(python, || {
            // SAFETY: the package vouches for both.
            let (context, device) =
                unsafe { (ContextRef::from_raw(pointer(context)), Device::from_raw(pointer(device))) };
            Ok(Self(AnyEngine::OpenCl(gemmsmith::Engine::with_options(context, device, options(accuracy)?)?).into()))
        })
    }

    /// Its own in-order queue or stream.
    #[getter]
    fn queue(&self) -> usize {
        let raw = match &*self.0 {
            AnyEngine::OpenCl(engine) => QueueRef::from(engine.queue()).raw(),
            AnyEngine::Cuda(engine) => engine.queue().raw(),
        };
        raw.expose_provenance()
    }

    /// Enqueues work on buffers and offsets. If it is given a list of OpenCL events to wait for, it returns an event,
    /// which the caller must release; and else 0.
    #[pyo3(signature = (work, queue, starts, alpha, beta, waits = None))]
    fn enqueue(
        &self,
        work: &Bound<'_, PyAny>,
        queue: usize,
        starts: &Bound<'_, PyList>,
        alpha: Complex<f64>,
        beta: Complex<f64>,
        waits: Option<Vec<usize>>,
    ) -> PyResult<usize> {
        let start = |(handle, offset)| (Memory::unbounded(RawHandle(pointer(handle))), offset);
        let starts = starts.iter().map(|pair| pair.extract().map(start)).collect::<PyResult<SmallVec<[_; 4]>>>()?;
        let events: SmallVec<[_; 4]> = waits.iter().flatten().map(|&event| RawHandle(pointer(event))).collect();
        let python = work.py();
        let work = Work::of(work)?;
        // The starts are in the order of the slots. One that is missing is null, which the check refuses.
        let mut starts = starts.into_iter();
        let slots = work.bind(|_| starts.next().unwrap_or_default());
        let arguments =
            Arguments { alpha, beta, slots, waits: &events, wants_event: waits.is_some(), ..Arguments::default() };
        // SAFETY: the package vouches for the queue, the buffers and the events.
        with_driver(python, || unsafe {
            Ok(match &*self.0 {
                AnyEngine::OpenCl(engine) => {
                    let event = work.launch(engine, QueueRef::from_raw(pointer(queue)), &arguments)?;
                    event.map_or(0, |event| event.into_raw().expose_provenance())
                }
                AnyEngine::Cuda(engine) => {
                    work.launch(engine, StreamRef::from_raw(pointer(queue)), &arguments).map(|_| 0)?
                }
            })
        })
    }

    /// Waits for its own queue.
    fn finish(&self, python: Python<'_>) -> PyResult<()> {
        with_driver(python, || Ok(on_back_end!(&*self.0, engine => engine.queue().finish())?))
    }

    /// Makes a buffer; with the bytes at `address`, if there is one.
    #[pyo3(signature = (bytes, address = None))]
    fn allocate(&self, python: Python<'_>, bytes: usize, address: Option<usize>) -> PyResult<Buffer> {
        // SAFETY: the package vouches for the bytes.
        let contents = address.map(|address| unsafe { slice::from_raw_parts(pointer(address).cast(), bytes) });
        with_driver(python, || on_back_end!(&*self.0, engine => allocate(engine, bytes, contents)))
    }

    /// Waits for its own queue, and copies the start of one of its buffers to `address`.
    fn read(&self, python: Python<'_>, buffer: &Buffer, bytes: usize, address: usize) -> PyResult<()> {
        // SAFETY: the package vouches for the bytes.
        let destination = unsafe { slice::from_raw_parts_mut(pointer(address).cast(), bytes) };
        with_driver(python, || on_back_end!(&*self.0, engine => read(engine, buffer, destination)))
    }

    /// Tunes a product, with `command` as its workers, and tells `observe` how it goes.
    fn tune(
        &self,
        product: &Product,
        seconds: f64,
        reads_c: bool,
        command: PathBuf,
        observe: &Bound<'_, PyAny>,
    ) -> PyResult<Summary> {
        let options = tuning::options(seconds, reads_c, command)?;
        on_back_end!(&*self.0, engine => tuning::tune(engine, &product.geometry, &options, observe))
    }
}

fn pointer(number: usize) -> *mut c_void {
    with_exposed_provenance_mut(number)
}

fn options(accuracy: &str) -> Result<EngineOptions> {
    Ok(EngineOptions::default().accuracy(accuracy.parse()?))
}

fn allocate<D: Driver>(engine: &gemmsmith::Engine<D>, bytes: usize, contents: Option<&[u8]>) -> Result<Buffer> {
    let driver = engine.runtime().driver();
    let queue = D::borrow(engine.queue());
    let buffer = contents.map_or_else(|| driver.allocate(bytes, None), |contents| driver.upload(contents, queue))?;
    let handle = D::memory(&buffer).raw.0.expose_provenance();
    Ok(Buffer { handle, owned: Held::from(Box::new(buffer) as Box<_>) })
}

fn read<D: Driver>(engine: &gemmsmith::Engine<D>, buffer: &Buffer, destination: &mut [u8]) -> Result<()> {
    let buffer = buffer.owned.downcast_ref().expect("a buffer is read by the engine that made it");
    Ok(engine.runtime().driver().read(buffer, engine.queue(), 0, destination)?)
}
