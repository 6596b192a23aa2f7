use std::{ffi::c_void, ptr::null_mut};

use gemmsmith_geometry::Element;
use gemmsmith_runtime::{Buffer, Queue, QueueRef, timing::Contender};

use crate::{
    Error, Job, Library, Run,
    job::COLUMN_MAJOR,
    library::{Call, Shared, bind},
};

type Handle = *mut c_void;

pub(crate) struct Clblast(Shared);

struct Prepared<'a> {
    call: Call<'a>,
    queue: &'a Queue,
    c: &'a Buffer<u8>,
    /// Without it, CLBlast would allocate in every call that is timed.
    _scratch: Option<Buffer<u8>>,
}

impl Clblast {
    pub fn load() -> Result<Self, Error> {
        Shared::open(&["libclblast.so.1", "libclblast.so", "libclblast.dylib", "clblast.dll"]).map(Self)
    }
}

impl Library for Clblast {
    fn prepare<'a>(&'a self, job: &Job<'a>) -> Result<Box<dyn Run + 'a>, Error> {
        let (geometry, [a, b, c]) = job.arguments()?;
        let ([a_memory, b_memory, c_memory], queue) =
            ([a, b, c].map(|matrix| matrix.buffer.at(0).raw()), QueueRef::from(job.queue).raw());
        let (m, n, k, batch, alpha, beta) =
            (geometry.m(), geometry.n(), geometry.k(), geometry.batch(), job.alpha, job.beta);
        let mut scratch = None;
        macro_rules! call {
            ($prefix:literal, $real:ty) => {
                if batch == 1 {
                    let mut bytes = 0usize;
                    let place = &raw mut bytes;
                    bind!(self.0, concat!($prefix, "GemmTempBufferSize"), (
                        COLUMN_MAJOR => i32, a.transpose_code() => i32, b.transpose_code() => i32, m => usize, n => usize, k => usize,
                        a.offset => usize, a.leading => usize, b.offset => usize, b.leading => usize, c.offset => usize, c.leading => usize,
                        &raw const queue => *const Handle, place => *mut usize,
                    ))?()?;
                    let memory = scratch.insert(Buffer::new(QueueRef::from(job.queue).context()?, bytes)?).at(0).raw();
                    Box::new(bind!(self.0, concat!($prefix, "gemmWithTempBuffer"), (
                        COLUMN_MAJOR => i32, a.transpose_code() => i32, b.transpose_code() => i32, m => usize, n => usize, k => usize,
                        alpha => $real, a_memory => Handle, a.offset => usize, a.leading => usize, b_memory => Handle, b.offset => usize,
                        b.leading => usize, beta => $real, c_memory => Handle, c.offset => usize, c.leading => usize,
                        &raw const queue => *const Handle, null_mut::<Handle>() => *mut Handle, memory => Handle,
                    ))?) as Call<'a>
                } else {
                    Box::new(bind!(self.0, concat!($prefix, "gemmStridedBatched"), (
                        COLUMN_MAJOR => i32, a.transpose_code() => i32, b.transpose_code() => i32, m => usize, n => usize, k => usize,
                        alpha => $real, a_memory => Handle, a.offset => usize, a.leading => usize, a.stride => usize, b_memory => Handle,
                        b.offset => usize, b.leading => usize, b.stride => usize, beta => $real, c_memory => Handle, c.offset => usize,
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
                _ => return Err(Error::Unsupported("16-bit types with f32 sums")),
            }
        };
        Ok(Box::new(Prepared { call, queue: job.queue, c: c.buffer, _scratch: scratch }))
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
        Ok(self.c.read(self.queue, offset, bytes)?)
    }
}
