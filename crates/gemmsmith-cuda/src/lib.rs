//! The CUDA back end: contexts, streams and device memory.
//!
//! The driver and NVRTC are loaded at run time, so building needs no toolkit.

mod api;
mod buffer;
mod capture;
mod context;
mod device;
mod driver;
mod graph_memory;
mod memory;
mod module;
#[doc(hidden)]
pub mod nvrtc;
mod pool;
mod stream;

pub use buffer::{Buffer, view};
#[doc(hidden)]
pub use context::current_context_id;
pub use device::Cuda;
pub use stream::{Event, Stream, StreamRef};
