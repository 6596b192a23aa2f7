//! Worker processes. Many compile at once, which threads cannot do on most drivers. A worker that hangs or dies takes only
//! its request with it. The tuner adds requests of its own, to time and to verify.
//!
//! ```
//! use gemmsmith_derived::derive;
//! use gemmsmith_runtime::{Context, Device, Runtime, RuntimeOptions};
//! use gemmsmith_workers::{WarmOptions, compile_all};
//!
//! let device = Device::preferred()?;
//! let runtime = Runtime::new(&Context::new(device)?, device, &RuntimeOptions::default())?;
//! let params = "skinny_SID0_ROW1_COL1_RLN2_KLN2_RUN1_STG0_ICE1_FUS0".parse()?;
//! let kernels = [derive(&"2x1x2".parse()?, &params, runtime.profile())?];
//! assert_eq!(compile_all(&runtime, &kernels, &WarmOptions::default(), &mut |_| {})?.compiled, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compile;
mod process;
mod protocol;
mod serve;

pub use compile::{WarmOptions, Warmed, compile_all, fitting_compilers, writable_binary_cache};
pub use process::Process;
pub use protocol::{Reply, Request, Setup, StartError, failure_of};
pub use serve::serve;
