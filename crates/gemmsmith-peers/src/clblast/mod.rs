mod routines;

use std::ptr::null_mut;

use gemmsmith_geometry::{Complex, Element, Geometry, Layout, Slot, Value, codes::cblas};
use gemmsmith_runtime::{Buffer, Queue, QueueRef, timing::Contender};

use crate::{
    Error, Job, Library, Problem, Run,
    library::{Call, Handle, Shared, bind},
};

pub(crate) struct Clblast(Shared);

struct Prepared<'a> {
    call: Call<'a>,
    queue: &'a Queue,
    output: &'a Buffer<u8>,
    /// The workspace that the call uses, if it uses any.
    _scratch: Option<Buffer<u8>>,
}

/// The buffer in a slot, and its queue.
fn in_opencl<'a>(job: &Job<'a>, slot: Slot) -> Result<(&'a Buffer<u8>, &'a Queue), Error> {
    job.buffers.in_opencl(slot).ok_or(Error::Unsupported("on memory that is not OpenCL's"))
}

impl Clblast {
    pub fn load() -> Result<Self, Error> {
        Shared::open(&["libclblast.so.1", "libclblast.so", "libclblast.dylib", "clblast.dll"]).map(Self)
    }

    /// Returns the call, and the workspace that must outlive it.
    fn bind_gemm<'a>(&self, job: &Job<'a>, given: &Geometry) -> Result<(Call<'a>, Option<Buffer<u8>>), Error> {
        let (geometry, [a, b, c]) = job.plain_arguments(given)?;
        let layout = cblas::LAYOUTS.encode(Layout::ColumnMajor);
        let raw_buffer = |slot| in_opencl(job, slot).map(|(buffer, _)| buffer.at(0).raw());
        let a_memory = raw_buffer(a.slot)?;
        let b_memory = raw_buffer(b.slot)?;
        let c_memory = raw_buffer(c.slot)?;
        let (_, own_queue) = in_opencl(job, c.slot)?;
        let queue = QueueRef::from(own_queue).raw();
        let m = geometry.m();
        let n = geometry.n();
        let k = geometry.k();
        let batch = geometry.batch();
        let [alpha, beta] = job.factors();
        // Without it, CLBlast would allocate in every call that is timed.
        let mut scratch = None;
        macro_rules! call {
            ($prefix:literal, $value:ty) => {
                if batch == 1 {
                    let mut bytes = 0usize;
                    let place = &raw mut bytes;
                    bind!(self.0, concat!($prefix, "GemmTempBufferSize"), (
                        layout => i32, a.transpose_code() => i32, b.transpose_code() => i32, m => usize, n => usize, k => usize,
                        a.offset => usize, a.leading => usize, b.offset => usize, b.leading => usize, c.offset => usize, c.leading => usize,
                        &raw const queue => *const Handle, place => *mut usize,
                    ))?()?;
                    let memory = scratch.insert(Buffer::new(QueueRef::from(own_queue).context()?, bytes)?).at(0).raw();
                    Box::new(bind!(self.0, concat!($prefix, "gemmWithTempBuffer"), (
                        layout => i32, a.transpose_code() => i32, b.transpose_code() => i32, m => usize, n => usize, k => usize,
                        <$value>::from_complex(alpha) => $value, a_memory => Handle, a.offset => usize, a.leading => usize, b_memory => Handle, b.offset => usize,
                        b.leading => usize, <$value>::from_complex(beta) => $value, c_memory => Handle, c.offset => usize, c.leading => usize,
                        &raw const queue => *const Handle, null_mut::<Handle>() => *mut Handle, memory => Handle,
                    ))?) as Call<'a>
                } else {
                    Box::new(bind!(self.0, concat!($prefix, "gemmStridedBatched"), (
                        layout => i32, a.transpose_code() => i32, b.transpose_code() => i32, m => usize, n => usize, k => usize,
                        <$value>::from_complex(alpha) => $value, a_memory => Handle, a.offset => usize, a.leading => usize, a.stride => usize, b_memory => Handle,
                        b.offset => usize, b.leading => usize, b.stride => usize, <$value>::from_complex(beta) => $value, c_memory => Handle, c.offset => usize,
                        c.leading => usize, c.stride => usize, batch => usize, &raw const queue => *const Handle,
                        null_mut::<Handle>() => *mut Handle,
                    ))?)
                }
            };
        }
        // SAFETY: the types are those of `clblast_c.h`, and the job's queue and buffers outlive the call.
        let call = unsafe {
            match geometry.element() {
                Element::F32 => call!("CLBlastS", f32),
                Element::F64 => call!("CLBlastD", f64),
                Element::C32 => call!("CLBlastC", Complex<f32>),
                Element::C64 => call!("CLBlastZ", Complex<f64>),
                _ => return Err(Error::Unsupported("this type")),
            }
        };
        Ok((call, scratch))
    }
}

impl Library for Clblast {
    fn prepare<'a>(&'a self, job: &Job<'a>) -> Result<Box<dyn Run + 'a>, Error> {
        let (call, _scratch) = match &job.problem {
            Problem::Product(geometry) => self.bind_gemm(job, geometry)?,
            Problem::Routine(problem) => (routines::bind_routine(self.0, job, problem)?, None),
        };
        let (output, queue) = in_opencl(job, job.output_slot())?;
        Ok(Box::new(Prepared { call, queue, output, _scratch }))
    }
}

impl Contender for Prepared<'_> {
    type Error = Error;

    fn start(&mut self) -> Result<(), Error> {
        (self.call)()
    }

    fn finish(&mut self) -> Result<(), Error> {
        Ok(self.queue.finish()?)
    }
}

impl Run for Prepared<'_> {
    fn read_output(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        Ok(self.output.read(self.queue, offset, bytes)?)
    }
}
