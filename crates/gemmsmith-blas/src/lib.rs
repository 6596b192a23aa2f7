//! GEMV and the level-3 BLAS routines, composed from the products of a [`gemmsmith::Engine`], on either back end.
//!
//! Each function takes [`DeviceView`](gemmsmith::DeviceView)s, which carry the layout, transpose, conjugation, offset and
//! leading dimension. It returns a [`Call`], which does nothing until it is enqueued.
//!
//! ```
//! use gemmsmith::{DeviceMatrix, Engine, Matrix};
//! use gemmsmith_blas::{Diagonal, Side, Triangle, trsm};
//!
//! let engine = Engine::open_default()?;
//! let a = DeviceMatrix::upload(&engine, Matrix::row_major(&[2.0, f32::NAN, 1.0, 4.0], 2, 2)?)?;
//! let b = DeviceMatrix::upload(&engine, Matrix::row_major(&[6.0f32, 11.0], 2, 1)?)?;
//!
//! trsm(Side::Left, Triangle::Lower, Diagonal::NonUnit, 1.0, &a, &b).submit(&engine, engine.queue())?;
//! assert_eq!(b.to_vec(&engine)?, [3.0, 2.0]);
//! # Ok::<(), gemmsmith::Error>(())
//! ```

mod call;
mod compose;
mod kernels;
mod launch;
mod matrix;
mod operation;
mod problem;
mod routines;

pub use call::Call;
pub use gemmsmith::geometry::{Diagonal, Side, Triangle};
pub use kernels::{batch_programs, programs, update_program};
pub use problem::RoutineProblem;
pub use routines::{gemv, hemm, her2k, herk, symm, syr2k, syrk, trmm, trsm};
