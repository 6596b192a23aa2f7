//! OpenBLAS's GEMV and level 3.

use std::{ptr::from_ref, time::Duration};

use gemmsmith_geometry::{
    Complex, Element, Slot, Value,
    routine::{Form, Problem, Routine},
};
use gemmsmith_runtime::timing::Contender;

use super::SPIN;
use crate::{
    Error, Job, Run,
    job::copy_from,
    library::Shared,
    routine::{Arguments, Options},
};

/// `Real` is the type of the parts of a `T`.
struct Prepared<T, Real> {
    library: Shared,
    name: String,
    arguments: Arguments,
    factors: [T; 2],
    real_factors: [Real; 2],
    values: [Vec<T>; 3],
    offsets: [usize; 3],
}

pub(super) fn prepare<'a>(library: Shared, job: &Job<'_>, problem: &Problem) -> Result<Box<dyn Run + 'a>, Error> {
    let arguments = Arguments::new(job, problem)?;
    Ok(match problem.element {
        Element::F32 => Box::new(Prepared::<f32, f32>::new(library, job, arguments)?),
        Element::F64 => Box::new(Prepared::<f64, f64>::new(library, job, arguments)?),
        Element::C32 => Box::new(Prepared::<Complex<f32>, f32>::new(library, job, arguments)?),
        Element::C64 => Box::new(Prepared::<Complex<f64>, f64>::new(library, job, arguments)?),
        _ => return Err(Error::Unsupported("this type")),
    })
}

impl<T: Value, Real: Value> Prepared<T, Real> {
    fn new(library: Shared, job: &Job<'_>, arguments: Arguments) -> Result<Self, Error> {
        Ok(Self {
            library,
            name: format!("cblas_{}", arguments.name()),
            arguments,
            factors: job.factors().map(T::from_complex),
            real_factors: job.factors().map(Real::from_complex),
            values: [job.copy_of(Slot::A)?, job.copy_of(Slot::B)?, job.copy_of(Slot::C)?],
            offsets: job.offsets,
        })
    }

    /// # Safety
    /// The factors must be passed as the routine takes them.
    unsafe fn call<Alpha: Copy, Beta: Copy>(&mut self, alpha: Alpha, beta: Beta) -> Result<(), Error> {
        let layout = self.arguments.cblas_layout();
        let Options { side, triangle, transpose, diagonal } = self.arguments.cblas_options();
        let [first, second] = self.arguments.problem.sizes.map(|size| size as i32);
        let [lda, ldb, ldc] = self.arguments.leading.map(|size| size as i32);
        let [a, b, c] = [0, 1, 2].map(|index| self.values[index].as_mut_ptr().wrapping_add(self.offsets[index]));
        macro_rules! call {
            ($($argument:ident: $type:ty),*) => {
                self.library.function::<unsafe extern "C" fn(i32, $($type),*)>(&self.name)?(layout, $($argument),*)
            };
            ([$($option:ident),*], $($rest:tt)*) => {
                call!($($option: i32,)* first: i32, second: i32, alpha: Alpha, a: *mut T, lda: i32, $($rest)*)
            };
        }
        // SAFETY: the types are those of `cblas.h`, and `Arguments::new` has checked that each operand lies
        // inside its buffer, of which these are copies.
        unsafe {
            match self.arguments.routine().form() {
                Form::Vector => call!([transpose], b: *mut T, ldb: i32, beta: Beta, c: *mut T, ldc: i32),
                Form::Symmetric => call!([side, triangle], b: *mut T, ldb: i32, beta: Beta, c: *mut T, ldc: i32),
                Form::Rank2K => call!([triangle, transpose], b: *mut T, ldb: i32, beta: Beta, c: *mut T, ldc: i32),
                Form::RankK => call!([triangle, transpose], beta: Beta, c: *mut T, ldc: i32),
                Form::Triangular => call!([side, triangle, transpose, diagonal], b: *mut T, ldb: i32),
            }
        }
        Ok(())
    }
}

impl<T: Value, Real: Value> Contender for Prepared<T, Real> {
    type Error = Error;

    fn start(&mut self) -> Result<(), Error> {
        let [alpha, beta] = self.factors;
        let [real_alpha, real_beta] = self.real_factors;
        // SAFETY: CBLAS takes real factors by value, and complex ones by address.
        unsafe {
            match self.arguments.routine() {
                Routine::Her2k => self.call(from_ref(&alpha), real_beta),
                routine if routine == Routine::Herk || !T::TYPE.is_complex() => self.call(real_alpha, real_beta),
                _ => self.call(from_ref(&alpha), from_ref(&beta)),
            }
        }
    }

    fn finish(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

impl<T: Value, Real: Value> Run for Prepared<T, Real> {
    fn read_output(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        copy_from(bytemuck::cast_slice(&self.values[self.arguments.routine().output() as usize]), offset, bytes)
    }

    fn lingers(&self) -> Duration {
        SPIN
    }
}
