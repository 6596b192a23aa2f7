//! cuBLAS's GEMV and level 3.

use gemmsmith_geometry::routine::{Form, Routine};

use super::{memory::Allocation, operands::Factor};
use crate::{
    Error, RoutineJob,
    library::{Call, Handle, Shared, bind},
    routine::Arguments,
};

const LABEL: &str = "cuBLAS's routine";

/// # Safety
/// The handle and the copies of the job's buffers must outlive the call.
pub(super) unsafe fn bind_routine(
    blas: Shared,
    handle: Handle,
    job: &RoutineJob<'_>,
    copies: &[Allocation],
) -> Result<Call<'static>, Error> {
    let arguments = job.arguments()?;
    Error::refuse_any([(arguments.is_row_major, "row-major routines")])?;
    let Arguments {
        routine,
        element,
        sizes: [first, second],
        leading: [lda, ldb, ldc],
        side,
        triangle,
        transpose,
        diagonal,
        ..
    } = arguments;
    let [a, b, c] = [0, 1, 2].map(|index| copies[index].address + (job.offsets[index] * element.bytes()) as u64);
    // Where a routine takes a real factor, it reads only the first part.
    let [alpha, beta] = job.factors.map(|factor| Factor::new(element, factor));
    let name = format!("cublas{}_v2", arguments.capitalised_name());
    macro_rules! call {
        ([$($option:ident),*], $($rest:tt)*) => {
            Box::new(bind!(blas, &name, (
                handle => Handle, $($option => i32,)* first => i32, second => i32, &raw const alpha => *const Factor,
                a => u64, lda => i32, $($rest)*
            ) as LABEL)?)
        };
        ($options:tt with_b_and_c) => {
            call!($options, b => u64, ldb => i32, &raw const beta => *const Factor, c => u64, ldc => i32)
        };
    }
    // SAFETY: the types are those of `cublas_api.h`, and the caller vouches for the rest.
    Ok(unsafe {
        match routine.form() {
            Form::Vector => call!([transpose] with_b_and_c),
            Form::Symmetric => call!([side, triangle] with_b_and_c),
            Form::Rank2K => call!([triangle, transpose] with_b_and_c),
            Form::RankK => call!([triangle, transpose], &raw const beta => *const Factor, c => u64, ldc => i32),
            // Its TRMM has an output of its own, which may be B.
            Form::Triangular if routine == Routine::Trmm => {
                call!([side, triangle, transpose, diagonal], b => u64, ldb => i32, b => u64, ldb => i32)
            }
            Form::Triangular => call!([side, triangle, transpose, diagonal], b => u64, ldb => i32),
        }
    })
}
