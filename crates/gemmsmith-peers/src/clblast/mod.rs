mod routines;

use std::ptr::null_mut;

use gemmsmith_geometry::{Complex, Element, Value};
use gemmsmith_runtime::{Buffer, Queue, QueueRef, timing::Contender};

use crate::{
    Error, Job, Library, RoutineJob, Run,
    job::COLUMN_MAJOR,
    library::{Call, Handle, Shared, bind},
};

pub(crate) struct Clblast(Shared);

struct Prepared<'a> {
    call: Call<'a>,
    queue: &'a Queue,
    /// The buffers that were made for the call.
    own: Vec<Buffer<u8>>,
    output: Output<'a>,
}

enum Output<'a> {
    Lent(&'a Buffer<u8>),
    Own(usize),
}

impl Clblast {
    pub fn load() -> Result<Self, Error> {
        Shared::open(&["libclblast.so.1", "libclblast.so", "libclblast.dylib", "clblast.dll"]).map(Self)
    }
}

impl Library for Clblast {
    fn prepare<'a>(&'a self, job: &Job<'a>) -> Result<Box<dyn Run + 'a>, Error> {
        let (geometry, [a, b, c]) = job.plain_arguments()?;
        let in_opencl = |slot| job.buffers.in_opencl(slot).ok_or(Error::Unsupported("on memory that is not OpenCL's"));
        let raw_buffer = |slot| in_opencl(slot).map(|(buffer, _)| buffer.at(0).raw());
        let [a_memory, b_memory, c_memory] = [raw_buffer(a.slot)?, raw_buffer(b.slot)?, raw_buffer(c.slot)?];
        let (output, own_queue) = in_opencl(c.slot)?;
        let queue = QueueRef::from(own_queue).raw();
        let (m, n, k, batch, [alpha, beta]) =
            (geometry.m(), geometry.n(), geometry.k(), geometry.batch(), job.factors());
        // Without it, CLBlast would allocate in every call that is timed.
        let mut scratch = None;
        macro_rules! call {
            ($prefix:literal, $value:ty) => {
                if batch == 1 {
                    let mut bytes = 0usize;
                    let place = &raw mut bytes;
                    bind!(self.0, concat!($prefix, "GemmTempBufferSize"), (
                        COLUMN_MAJOR => i32, a.transpose_code() => i32, b.transpose_code() => i32, m => usize, n => usize, k => usize,
                        a.offset => usize, a.leading => usize, b.offset => usize, b.leading => usize, c.offset => usize, c.leading => usize,
                        &raw const queue => *const Handle, place => *mut usize,
                    ))?()?;
                    let memory = scratch.insert(Buffer::new(QueueRef::from(own_queue).context()?, bytes)?).at(0).raw();
                    Box::new(bind!(self.0, concat!($prefix, "gemmWithTempBuffer"), (
                        COLUMN_MAJOR => i32, a.transpose_code() => i32, b.transpose_code() => i32, m => usize, n => usize, k => usize,
                        <$value>::from_complex(alpha) => $value, a_memory => Handle, a.offset => usize, a.leading => usize, b_memory => Handle, b.offset => usize,
                        b.leading => usize, <$value>::from_complex(beta) => $value, c_memory => Handle, c.offset => usize, c.leading => usize,
                        &raw const queue => *const Handle, null_mut::<Handle>() => *mut Handle, memory => Handle,
                    ))?) as Call<'a>
                } else {
                    Box::new(bind!(self.0, concat!($prefix, "gemmStridedBatched"), (
                        COLUMN_MAJOR => i32, a.transpose_code() => i32, b.transpose_code() => i32, m => usize, n => usize, k => usize,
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
        Ok(Box::new(Prepared { call, queue: own_queue, own: Vec::from_iter(scratch), output: Output::Lent(output) }))
    }

    fn prepare_routine<'a>(&'a self, job: &RoutineJob<'a>) -> Result<Box<dyn Run + 'a>, Error> {
        routines::prepare(self.0, job)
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
    fn read_c(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let output = match self.output {
            Output::Lent(buffer) => buffer,
            Output::Own(index) => &self.own[index],
        };
        Ok(output.read(self.queue, offset, bytes)?)
    }
}
