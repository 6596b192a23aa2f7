//! OpenCL: safe handles, and the driver that is made of them.

mod api;
mod buffer;
mod context;
mod device;
mod driver;
mod event;
mod probe;
mod profile;
mod program;

pub use buffer::Buffer;
pub use context::{Context, ContextRef, Queue, QueueRef};
pub use device::Device;
pub use driver::OpenCl;
pub use event::{Event, EventRef};
pub use program::{Kernel, Program};
