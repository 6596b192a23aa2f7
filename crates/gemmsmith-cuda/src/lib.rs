//! The CUDA back end: contexts, streams and device memory.
//!
//! The driver and NVRTC are loaded at run time, so building needs no toolkit.
//!
//! ```no_run
//! use gemmsmith_cuda::{Buffer, Cuda, Stream};
//!
//! let cuda = Cuda::primary(0)?;
//! let stream = Stream::new(&cuda)?;
//! let buffer = Buffer::from_slice(&cuda, &[1.0f32, 2.0])?;
//! assert_eq!(buffer.to_vec(&stream)?, [1.0, 2.0]);
//! # Ok::<(), gemmsmith_runtime::Error>(())
//! ```

mod api;
mod buffer;
mod capture;
mod conditional;
mod context;
mod device;
mod driver;
mod graph;
mod graph_memory;
mod graph_workspace;
mod loader;
mod memory;
mod module;
pub mod nvrtc;
mod pool;
mod shipped;
mod stream;

pub use buffer::{Buffer, view};
pub use conditional::{ConditionProgram, Conditionals};
pub use context::current_context_id;
pub use device::Cuda;
pub use graph::Graph;
pub use stream::{Event, Stream, StreamRef};
