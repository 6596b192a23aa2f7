//! Chooses, loads and launches kernels on one device. The `gemmsmith` crate re-exports what programs need of it.
//!
//! This crate also has what an interface is built from: every boundary decodes its call to a [`Problem`] and
//! [`Arguments`](gemmsmith_runtime::Arguments), and launches that.
//!
//! ```
//! use gemmsmith_engine::{Engine, Problem};
//! use gemmsmith_geometry::Geometry;
//! use gemmsmith_runtime::{Arguments, Buffer};
//!
//! let engine = Engine::open_default()?;
//! let scalar = |value: f32| Buffer::from_slice(engine.context(), &[value]);
//! let buffers = [scalar(6.0)?, scalar(7.0)?, scalar(0.0)?];
//!
//! let problem: Geometry = "1x1x1".parse()?;
//! let slots = problem.bind(|slot| (buffers[slot as usize].at(0).bound().memory, 0));
//! let arguments = Arguments { alpha: 1.0.into(), slots, ..Arguments::default() };
//! // SAFETY: the buffers are alive.
//! unsafe { problem.launch(&engine, engine.queue().into(), &arguments) }?;
//! assert_eq!(buffers[2].to_vec(engine.queue())?, [42.0]);
//! # Ok::<(), gemmsmith_engine::Error>(())
//! ```

#[cfg(feature = "cuda")]
pub mod back_end;
#[cfg(feature = "cuda")]
mod cuda;
mod device_matrix;
mod device_view;
mod engine;
mod error;
mod gemm;
mod host;
mod matrix;
mod opencl;
mod options;
mod plan;
mod planning;
mod problem;
mod product;
mod record;
mod tuning;
mod warm;

pub use device_matrix::DeviceMatrix;
pub use device_view::DeviceView;
pub use engine::Engine;
pub use error::Error;
pub use gemm::PlannedProduct;
pub use matrix::{Matrix, MatrixMut};
pub use options::{EngineOptions, Location};
pub use plan::Plan;
pub use problem::Problem;
pub use product::Product;
