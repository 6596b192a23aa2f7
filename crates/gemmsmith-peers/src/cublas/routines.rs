//! cuBLAS's GEMV and level 3.

use gemmsmith_geometry::{
    Layout, Slot,
    routine::{Form, Problem, Routine},
};

use super::operands::Factor;
use crate::{
    Error, Job,
    library::{Call, Handle, Shared, bind},
    routine::{Arguments, Options},
};

const LABEL: &str = "cuBLAS's routine";

/// # Safety
/// The handle and the memory at the addresses, which has copies of the job's buffers, must outlive the call.
pub(super) unsafe fn bind_routine(
    blas: Shared,
    handle: Handle,
    job: &Job<'_>,
    problem: &Problem,
    addresses: [u64; Slot::ALL.len()],
) -> Result<Call<'static>, Error> {
    let arguments = Arguments::new(job, problem)?;
    Error::refuse_any([(problem.layout == Layout::RowMajor, "row-major routines")])?;
    let Problem { element, sizes: [first, second], .. } = *problem;
    let Options { side, triangle, transpose, diagonal } = arguments.cublas_options();
    let routine = arguments.routine();
    let [lda, ldb, ldc] = arguments.leading;
    let [a, b, c] = [0, 1, 2].map(|index| addresses[index] + (job.offsets[index] * element.bytes()) as u64);
    // Where a routine takes a real factor, it reads only the first part.
    let [alpha, beta] = job.factors().map(|factor| Factor::new(element, factor));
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
