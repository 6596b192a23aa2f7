//! CLBlast's GEMV and level 3.

use std::ptr::null_mut;

use gemmsmith_geometry::{
    Complex, Element, Slot, Value,
    routine::{Form, Problem, Routine},
};
use gemmsmith_runtime::QueueRef;

use super::in_opencl;
use crate::{
    Error, Job,
    library::{Call, Handle, Shared, bind},
    routine::{Arguments, Options},
};

const LABEL: &str = "CLBlast's routine";

/// The call borrows the job's queue and buffers.
pub(super) fn bind_routine<'a>(library: Shared, job: &Job<'a>, problem: &Problem) -> Result<Call<'a>, Error> {
    let arguments = Arguments::new(job, problem)?;
    let (_, queue) = in_opencl(job, job.output_slot())?;
    let raw_buffer = |slot| in_opencl(job, slot).map_or(null_mut(), |(buffer, _)| buffer.at(0).raw());
    let buffers = [Slot::A, Slot::B, Slot::C].map(raw_buffer);
    let binder = Binder { library, arguments, job, queue: QueueRef::from(queue).raw(), buffers };
    // SAFETY: the types are those of the routine's name, and the queue and the buffers outlive the call.
    unsafe {
        match problem.element {
            Element::F32 => binder.bind::<f32, f32>(),
            Element::F64 => binder.bind::<f64, f64>(),
            Element::C32 => binder.bind::<Complex<f32>, f32>(),
            Element::C64 => binder.bind::<Complex<f64>, f64>(),
            _ => Err(Error::Unsupported("this type")),
        }
    }
}

struct Binder<'a> {
    library: Shared,
    arguments: Arguments,
    job: &'a Job<'a>,
    queue: Handle,
    buffers: [Handle; 3],
}

impl Binder<'_> {
    /// # Safety
    /// `T` must be the job's type and `Real` that of its parts. The queue and the buffers must outlive the call.
    unsafe fn bind<T: Value, Real: Value>(&self) -> Result<Call<'static>, Error> {
        // SAFETY: these are the factors that `clblast_c.h` declares.
        unsafe {
            match self.arguments.routine() {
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
        let layout = arguments.cblas_layout();
        let Options { side, triangle, transpose, diagonal } = arguments.cblas_options();
        let [first, second] = arguments.problem.sizes;
        let [lda, ldb, ldc] = arguments.leading;
        let [a_offset, b_offset, c_offset] = self.job.offsets;
        let alpha = Alpha::from_complex(self.job.alpha);
        let beta = Beta::from_complex(self.job.beta);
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
            match arguments.routine().form() {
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
