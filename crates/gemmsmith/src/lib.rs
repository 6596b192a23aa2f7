//! Generates, tunes and runs matrix-multiply kernels, through OpenCL or, with the `cuda` feature, CUDA: `C ← α·op(A)·op(B) + β·C`.
//!
//! An [`Engine`] multiplies host slices with [`Engine::multiply`], and device buffers with [`Engine::gemm`] or a [`Plan`]:
//!
//! ```
//! use gemmsmith::{Buffer, Engine, Geometry, Operands};
//!
//! let engine = Engine::open_default()?;
//! let a = Buffer::from_slice(engine.context(), &[1.0f32, 2.0, 3.0, 4.0])?;
//! let b = Buffer::from_slice(engine.context(), &[5.0, 6.0, 7.0, 8.0])?;
//! let c = Buffer::new(engine.context(), 4)?;
//!
//! let geometry: Geometry = "2x2x2:TN".parse()?;
//! let plan = engine.plan(&geometry)?;
//! plan.enqueue(engine.queue(), Operands::new(1.0, &a, &b, 0.0, &c))?.wait()?;
//! assert_eq!(c.to_vec(engine.queue())?, [17.0, 39.0, 23.0, 53.0]);
//! # Ok::<(), gemmsmith::Error>(())
//! ```
//!
//! The names at this root keep working from one release to the next. The modules are the crates that gemmsmith is built
//! from, and may change.

#[cfg(feature = "cuda")]
pub mod cuda;

pub use gemmsmith_cache as cache;
pub use gemmsmith_codegen as codegen;
pub use gemmsmith_derived as derived;
pub use gemmsmith_engine as engine;
pub use gemmsmith_engine::{
    DeviceMatrix, DeviceView, Engine, EngineOptions, Error, Location, Matrix, MatrixMut, Plan, Product,
};
pub use gemmsmith_find as find;
pub use gemmsmith_geometry as geometry;
pub use gemmsmith_geometry::{
    Accuracy, Activation, Bias, BlockMxfp4, BlockQ4_0, BlockQ4_1, BlockQ4K, BlockQ5_0, BlockQ5_1, BlockQ5K, BlockQ6K,
    BlockQ8_0, Complex, Constraints, E4m3, E5m2, Element, Geometry, GroupScales, HyperParams, Layout, Operand, Scales,
    Stored, Triangle, Value, bf16, f16,
};
pub use gemmsmith_runtime as runtime;
pub use gemmsmith_runtime::{Buffer, Context, Device, Event, EventRef, ListEntry, Operands, Queue, View, opencl3};
pub use gemmsmith_select as select;
pub use gemmsmith_tune as tune;
pub use gemmsmith_tune::{TuneOptions, Tuned};
pub use gemmsmith_verify as verify;
pub use gemmsmith_workers::{WarmOptions, Warmed};
