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
        Arguments, ContextRef, OpenCl, QueueRef,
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

impl Buffer {
    fn holding<D: Driver>(buffer: D::Buffer) -> Self {
        let handle = D::memory(&buffer).raw.0.expose_provenance();
        Self { handle, owned: Held::from(Box::new(buffer) as Box<_>) }
    }
}

#[pymethods]
impl Engine {
    /// Opens a device by name; an empty one means the default.
    #[staticmethod]
    fn open(python: Python<'_>, device: &str, mode: Mode) -> PyResult<Self> {
        let name = Some(device).filter(|name| !name.is_empty());
        with_driver(python, || Ok(Self(AnyEngine::open(name, options(&mode)?)?.into())))
    }

    /// Works on a `cl_device_id` of a `cl_context`.
    #[staticmethod]
    fn in_context(python: Python<'_>, context: usize, device: usize, mode: Mode) -> PyResult<Self> {
        with_driver(python, || {
            // SAFETY: the package vouches for both.
            let (context, device) =
                unsafe { (ContextRef::from_raw(pointer(context)), Device::from_raw(pointer(device))) };
            Ok(Self(AnyEngine::OpenCl(gemmsmith::Engine::with_options(context, device, options(&mode)?)?).into()))
        })
    }

    /// An engine in another mode, which can use this one's buffers.
    fn in_mode(&self, python: Python<'_>, mode: Mode) -> PyResult<Self> {
        with_driver(python, || {
            let engine = match &*self.0 {
                AnyEngine::OpenCl(engine) => {
                    let device = engine.runtime().device();
                    AnyEngine::OpenCl(gemmsmith::Engine::with_options(engine.context(), device, options(&mode)?)?)
                }
                AnyEngine::Cuda(engine) => AnyEngine::open(Some(&engine.cuda().name()?), options(&mode)?)?,
            };
            Ok(Self(engine.into()))
        })
    }

    /// The most bytes that `borrow` takes; 0 unless the device shares the host's memory.
    #[getter]
    fn most_borrowed(&self, python: Python<'_>) -> PyResult<usize> {
        let AnyEngine::OpenCl(engine) = &*self.0 else { return Ok(0) };
        with_driver(python, || {
            let shares_memory = engine.runtime().device().shares_host_memory()?;
            Ok(if shares_memory { engine.profile().largest_buffer_bytes } else { 0 })
        })
    }

    /// Makes a buffer over the bytes at `address`, which must outlive all work on it.
    fn borrow(&self, python: Python<'_>, bytes: usize, address: usize, is_written: bool) -> PyResult<Buffer> {
        let AnyEngine::OpenCl(engine) = &*self.0 else { unreachable!("CUDA's devices borrow nothing") };
        with_driver(python, || {
            // SAFETY: the package vouches for the bytes.
            let buffer = unsafe {
                gemmsmith::Buffer::<u8>::over_host_memory(engine.context(), pointer(address).cast(), bytes, is_written)
            }?;
            Ok(Buffer::holding::<OpenCl>(buffer))
        })
    }

    /// Computes `C = A·B` and waits, in one call. C is memory of the host's, as for `borrow`.
    fn multiply_in_place(&self, python: Python<'_>, product: &Product, operands: [HostOperand; 3]) -> PyResult<()> {
        let AnyEngine::OpenCl(engine) = &*self.0 else { unreachable!("CUDA's devices borrow nothing") };
        // SAFETY: the package vouches for the memory, and the queue has done with it when this returns.
        with_driver(python, || unsafe { multiply_in_place(engine, product, operands) })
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

/// The accuracy mode, and whether the caller asks for invariant results.
type Mode = (String, bool);

fn options((accuracy, is_invariant): &Mode) -> Result<EngineOptions> {
    let options = EngineOptions::default().accuracy(accuracy.parse()?);
    Ok(if *is_invariant { options.invariant(true) } else { options })
}

/// An address and the bytes that lie there, or else a buffer's handle and 0; and the first element.
type HostOperand = (usize, usize, usize);

/// # Safety
/// Each operand must be alive, and C must overlap no other.
unsafe fn multiply_in_place(engine: &gemmsmith::Engine, product: &Product, operands: [HostOperand; 3]) -> Result<()> {
    let mut borrowed = SmallVec::<[_; 3]>::new();
    let mut starts = [Default::default(); 3];
    for (index, (place, bytes, first)) in operands.into_iter().enumerate() {
        let mut memory = Memory::unbounded(RawHandle(pointer(place)));
        if bytes > 0 {
            // SAFETY: the caller vouches for the bytes.
            let buffer = unsafe {
                gemmsmith::Buffer::over_host_memory(engine.context(), pointer(place).cast(), bytes, index == 2)
            }?;
            memory = OpenCl::memory(&buffer);
            borrowed.push(buffer);
        }
        starts[index] = (memory, first);
    }
    let slots = product.bind(|slot| starts[slot as usize]);
    let arguments = Arguments { alpha: Complex::ONE, slots, ..Arguments::default() };
    let [.., (address, bytes, _)] = operands;
    // SAFETY: the buffers are alive, and the caller vouches for C's bytes.
    let (launched, result) = unsafe {
        (
            product.launch(engine, engine.queue().into(), &arguments),
            slice::from_raw_parts_mut(pointer(address).cast(), bytes),
        )
    };
    // Even a launch that has failed may have enqueued a kernel, for which this waits.
    borrowed.last().expect("C is borrowed").read(engine.queue(), 0, result)?;
    Ok(launched.map(drop)?)
}

fn allocate<D: Driver>(engine: &gemmsmith::Engine<D>, bytes: usize, contents: Option<&[u8]>) -> Result<Buffer> {
    let driver = engine.runtime().driver();
    let queue = D::borrow(engine.queue());
    let buffer = contents.map_or_else(|| driver.allocate(bytes, None), |contents| driver.upload(contents, queue))?;
    Ok(Buffer::holding::<D>(buffer))
}

fn read<D: Driver>(engine: &gemmsmith::Engine<D>, buffer: &Buffer, destination: &mut [u8]) -> Result<()> {
    let buffer = buffer.owned.downcast_ref().expect("a buffer is read by the engine that made it");
    Ok(engine.runtime().driver().read(buffer, engine.queue(), 0, destination)?)
}
