use std::time::Duration;

use gemmsmith_geometry::{Element, Geometry, Scalar};
use gemmsmith_runtime::timing::Contender;

use crate::{
    Error, Job, Library, Run,
    job::{Argument, COLUMN_MAJOR},
    library::Shared,
};

type Gemm<T> = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, T, *const T, i32, *const T, i32, T, *mut T, i32);

/// Idle threads spin for up to 2²⁸ cycles before they sleep. This covers clocks from 1.8 GHz up.
const SPIN: Duration = Duration::from_millis(150);

pub(crate) struct Openblas(Shared);

struct Prepared<'a, T> {
    gemm: Gemm<T>,
    geometry: Geometry,
    arguments: [Argument<'a>; 3],
    factors: [T; 2],
    values: [Vec<T>; 3],
}

impl Openblas {
    pub fn load() -> Result<Self, Error> {
        Shared::open(&["libopenblas.so.0", "libopenblas.so", "libopenblas.dylib", "libopenblas.dll"]).map(Self)
    }

    fn prepare_as<'a, T: Scalar>(&self, name: &str, job: &Job<'a>) -> Result<Box<dyn Run + 'a>, Error> {
        let (geometry, arguments) = job.arguments()?;
        let [a, b, c] = arguments.map(|matrix| {
            let mut values = bytemuck::zeroed_vec(matrix.buffer.len() / size_of::<T>());
            matrix.buffer.read(job.queue, 0, bytemuck::cast_slice_mut(&mut values)).map(|()| values)
        });
        // SAFETY: `Gemm` is the type that `cblas.h` declares.
        let gemm = unsafe { self.0.function(name) }?;
        Ok(Box::new(Prepared {
            gemm,
            geometry,
            arguments,
            factors: [job.alpha, job.beta].map(T::from_f64),
            values: [a?, b?, c?],
        }))
    }
}

impl Library for Openblas {
    fn prepare<'a>(&'a self, job: &Job<'a>) -> Result<Box<dyn Run + 'a>, Error> {
        match job.arguments()?.0.element() {
            Element::F32 => self.prepare_as::<f32>("cblas_sgemm", job),
            Element::F64 => self.prepare_as::<f64>("cblas_dgemm", job),
            _ => Err(Error::Unsupported("16-bit types")),
        }
    }
}

impl<T: Scalar> Contender for Prepared<'_, T> {
    type Error = Error;

    fn start(&mut self) -> Result<(), Error> {
        let ([a, b, c], [alpha, beta], geometry) = (self.arguments, self.factors, &self.geometry);
        let [m, n, k, lda, ldb, ldc] =
            [geometry.m(), geometry.n(), geometry.k(), a.leading, b.leading, c.leading].map(|size| size as i32);
        for matrix in 0..geometry.batch() {
            let [left, right, out] = [0, 1, 2].map(|index| {
                self.values[index][self.arguments[index].offset + matrix * self.arguments[index].stride..].as_mut_ptr()
            });
            // SAFETY: `Job::arguments` has checked that each matrix lies inside its buffer, of which these are copies.
            unsafe {
                (self.gemm)(
                    COLUMN_MAJOR,
                    a.transpose_code(),
                    b.transpose_code(),
                    m,
                    n,
                    k,
                    alpha,
                    left,
                    lda,
                    right,
                    ldb,
                    beta,
                    out,
                    ldc,
                )
            };
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

impl<T: Scalar> Run for Prepared<'_, T> {
    fn read_c(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let rest =
            bytemuck::cast_slice::<T, u8>(&self.values[2]).get(offset..).and_then(|rest| rest.get(..bytes.len()));
        bytes.copy_from_slice(rest.ok_or(Error::Unsupported("past the end of a buffer"))?);
        Ok(())
    }

    fn lingers(&self) -> Duration {
        SPIN
    }
}
