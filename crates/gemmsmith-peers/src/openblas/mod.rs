mod routines;

use std::time::Duration;

use gemmsmith_geometry::{Complex, Element, Geometry, Layout, Value, codes::cblas};
use gemmsmith_runtime::timing::Contender;

use crate::{
    Error, Job, Library, Problem, Run,
    job::{Argument, copy_from},
    library::Shared,
};

/// `F` is how the factors are passed: real ones by value, and complex ones by address.
type Gemm<T, F> = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, F, *const T, i32, *const T, i32, F, *mut T, i32);

enum Function<T> {
    Real(Gemm<T, T>),
    Complex(Gemm<T, *const T>),
}

/// Idle threads spin for up to 2²⁸ cycles before they sleep. This covers clocks from 1.8 GHz up.
const SPIN: Duration = Duration::from_millis(150);

pub(crate) struct Openblas(Shared);

struct Prepared<T> {
    gemm: Function<T>,
    geometry: Geometry,
    arguments: [Argument; 3],
    factors: [T; 2],
    values: [Vec<T>; 3],
}

impl Openblas {
    pub fn load() -> Result<Self, Error> {
        Shared::open(&["libopenblas.so.0", "libopenblas.so", "libopenblas.dylib", "libopenblas.dll"]).map(Self)
    }

    fn prepare_as<'a, T: Value>(
        &self,
        name: &str,
        job: &Job<'a>,
        given: &Geometry,
    ) -> Result<Box<dyn Run + 'a>, Error> {
        let (geometry, arguments) = job.plain_arguments(given)?;
        let [a, b, c] = arguments.map(|matrix| job.copy_of(matrix.slot));
        // SAFETY: `Gemm` is the type that `cblas.h` declares.
        let gemm = unsafe {
            if T::TYPE.is_complex() {
                Function::Complex(self.0.function(name)?)
            } else {
                Function::Real(self.0.function(name)?)
            }
        };
        Ok(Box::new(Prepared {
            gemm,
            geometry,
            arguments,
            factors: job.factors().map(T::from_complex),
            values: [a?, b?, c?],
        }))
    }
}

impl Library for Openblas {
    fn prepare<'a>(&'a self, job: &Job<'a>) -> Result<Box<dyn Run + 'a>, Error> {
        let geometry = match &job.problem {
            Problem::Product(geometry) => geometry,
            Problem::Routine(problem) => return routines::prepare(self.0, job, problem),
        };
        match job.plain_arguments(geometry)?.0.element() {
            Element::F32 => self.prepare_as::<f32>("cblas_sgemm", job, geometry),
            Element::F64 => self.prepare_as::<f64>("cblas_dgemm", job, geometry),
            Element::C32 => self.prepare_as::<Complex<f32>>("cblas_cgemm", job, geometry),
            Element::C64 => self.prepare_as::<Complex<f64>>("cblas_zgemm", job, geometry),
            _ => Err(Error::Unsupported("this type")),
        }
    }
}

impl<T: Value> Contender for Prepared<T> {
    type Error = Error;

    fn start(&mut self) -> Result<(), Error> {
        let [a, b, c] = self.arguments;
        let [alpha, beta] = self.factors;
        let geometry = &self.geometry;
        let [m, n, k, lda, ldb, ldc] =
            [geometry.m(), geometry.n(), geometry.k(), a.leading, b.leading, c.leading].map(|size| size as i32);
        let a_code = a.transpose_code();
        let b_code = b.transpose_code();
        let layout = cblas::LAYOUTS.encode(Layout::ColumnMajor);
        for matrix in 0..geometry.batch() {
            let [left, right, out] = [0, 1, 2].map(|index| {
                self.values[index][self.arguments[index].offset + matrix * self.arguments[index].stride..].as_mut_ptr()
            });
            // SAFETY: `Job::arguments` has checked that each matrix lies inside its buffer, of which these are copies.
            unsafe {
                match self.gemm {
                    Function::Real(gemm) => {
                        gemm(layout, a_code, b_code, m, n, k, alpha, left, lda, right, ldb, beta, out, ldc)
                    }
                    Function::Complex(gemm) => {
                        gemm(layout, a_code, b_code, m, n, k, &alpha, left, lda, right, ldb, &beta, out, ldc)
                    }
                }
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

impl<T: Value> Run for Prepared<T> {
    fn read_output(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        copy_from(bytemuck::cast_slice(&self.values[2]), offset, bytes)
    }

    fn lingers(&self) -> Duration {
        SPIN
    }
}
