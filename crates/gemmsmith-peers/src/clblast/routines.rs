//! CLBlast's GEMV and level 3.

use std::ptr::null_mut;

use gemmsmith_geometry::{
    Complex, Element, Value,
    routine::{Form, Routine},
};
use gemmsmith_runtime::{Buffer, QueueRef};

use super::{Output, Prepared};
use crate::{
    Error, RoutineJob, Run,
    library::{Call, Handle, Shared, bind},
    routine::{Arguments, Codes},
};

const LABEL: &str = "CLBlast's routine";

pub(super) fn prepare<'a>(library: Shared, job: &RoutineJob<'a>) -> Result<Box<dyn Run + 'a>, Error> {
    let (arguments, queue) = (job.arguments()?, job.queue.ok_or(Error::Unsupported("on memory that is not OpenCL's"))?);
    let context = QueueRef::from(queue).context()?;
    let [a, b, c] = job.buffers.map(|bytes| Buffer::from_slice(context, bytes));
    let buffers = [a?, b?, c?];
    let binder = Binder {
        library,
        arguments,
        job,
        queue: QueueRef::from(queue).raw(),
        buffers: buffers.each_ref().map(|buffer| buffer.at(0).raw()),
    };
    // SAFETY: the types are those of the routine's name, and the queue and the buffers outlive the call.
    let call = unsafe {
        match arguments.element {
            Element::F32 => binder.bind::<f32, f32>(),
            Element::F64 => binder.bind::<f64, f64>(),
            Element::C32 => binder.bind::<Complex<f32>, f32>(),
            Element::C64 => binder.bind::<Complex<f64>, f64>(),
            _ => Err(Error::Unsupported("this type")),
        }
    }?;
    Ok(Box::new(Prepared { call, queue, own: buffers.into(), output: Output::Own(job.output()) }))
}

struct Binder<'a> {
    library: Shared,
    arguments: Arguments,
    job: &'a RoutineJob<'a>,
    queue: Handle,
    buffers: [Handle; 3],
}

impl Binder<'_> {
    /// # Safety
    /// `T` must be the job's type and `Real` that of its parts. The queue and the buffers must outlive the call.
    unsafe fn bind<T: Value, Real: Value>(&self) -> Result<Call<'static>, Error> {
        // SAFETY: these are the factors that `clblast_c.h` declares.
        unsafe {
            match self.arguments.routine {
                Routine::Herk => self.bind_with::<Real, Real>(),
                Routine::Her2k => self.bind_with::<T, Real>(),
                _ => self.bind_with::<T, T>(),
            }
        }
    }

    /// # Safety
    /// The types must be those of the routine's factors. The queue and the buffers must outlive the call.
    unsafe fn bind_with<Alpha: Value, Beta: Value>(&self) -> Result<Call<'static>, Error> {
        let Self { library, arguments, queue, buffers: [a, b, c], .. } = *self;
        let Codes { layout, side, triangle, transpose, diagonal } = arguments.codes();
        let ([first, second], [lda, ldb, ldc], [a_offset, b_offset, c_offset]) =
            (arguments.sizes, arguments.leading, self.job.offsets);
        let (alpha, beta) = (Alpha::from_complex(self.job.factors[0]), Beta::from_complex(self.job.factors[1]));
        let name = format!("CLBlast{}", arguments.capitalised_name());
        macro_rules! call {
            ([$($option:ident),*], $($rest:tt)*) => {
                Box::new(bind!(library, &name, (
                    layout => i32, $($option => i32,)* first => usize, second => usize, alpha => Alpha,
                    a => Handle, a_offset => usize, lda => usize, $($rest)*,
                    &raw const queue => *const Handle, null_mut::<Handle>() => *mut Handle,
                ) as LABEL)?)
            };
            ($options:tt with_b_and_c) => {
                call!($options, b => Handle, b_offset => usize, ldb => usize, beta => Beta, c => Handle, c_offset => usize, ldc => usize)
            };
        }
        // SAFETY: the types are those of `clblast_c.h`, and the caller vouches for the rest.
        Ok(unsafe {
            match arguments.routine.form() {
                Form::Vector => call!([transpose] with_b_and_c),
                Form::Symmetric => call!([side, triangle] with_b_and_c),
                Form::Rank2K => call!([triangle, transpose] with_b_and_c),
                Form::RankK => call!([triangle, transpose], beta => Beta, c => Handle, c_offset => usize, ldc => usize),
                Form::Triangular => {
                    call!([side, triangle, transpose, diagonal], b => Handle, b_offset => usize, ldb => usize)
                }
            }
        })
    }
}
