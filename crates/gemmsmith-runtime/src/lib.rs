//! Builds and runs generated kernels: devices, safe buffers, program caches, workspace and timing.
//!
//! ```
//! use gemmsmith_derived::derive;
//! use gemmsmith_runtime::{Buffer, Context, Device, Operands, Queue, Runtime, RuntimeOptions};
//!
//! let device = Device::preferred()?;
//! let context = Context::new(device)?;
//! let queue = Queue::new(&context, device)?;
//! let runtime = Runtime::new(&context, device, &RuntimeOptions::default())?;
//!
//! let params = "skinny_SID0_ROW1_COL1_RLN2_KLN2_RUN1_STG0_ICE1_FUS0".parse()?;
//! let executable = runtime.load(derive(&"2x1x2".parse()?, &params, runtime.profile())?)?;
//!
//! let a = Buffer::from_slice(&context, &[1.0f32, 2.0, 3.0, 4.0])?;
//! let b = Buffer::from_slice(&context, &[10.0, 1.0])?;
//! let c = Buffer::new(&context, 2)?;
//! executable.enqueue(&queue, Operands::new(1.0, &a, &b, 0.0, &c))?.wait()?;
//! assert_eq!(c.to_vec(&queue)?, [13.0, 24.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod arguments;
mod atoms;
mod binaries;
mod check;
mod compiler;
pub mod driver;
mod error;
mod executable;
mod host_limits;
mod kernels;
mod opencl;
mod operands;
mod pool;
mod residues;
mod resources;
mod runtime;
pub mod step;
pub mod timing;
mod view;
mod workspace;

pub use arguments::Arguments;
pub use binaries::{Binaries, BinaryKey};
pub use error::Error;
pub use executable::Executable;
pub use host_limits::{check_file_size, check_host_memory};
pub use kernels::{Kernels, ProgramSource};
pub use opencl::{Buffer, Context, ContextRef, Device, Event, EventRef, Kernel, OpenCl, Program, Queue, QueueRef};
pub use opencl3;
pub use operands::{ListEntry, Operands};
pub use residues::{FallBack, FallBackPlaces};
pub use runtime::{Runtime, RuntimeOptions};
pub use view::View;
