//! The search on a real device: timing, verifying, worker processes, and saving what is found.
//!
//! ```
//! use std::time::Duration;
//!
//! use gemmsmith_cache::Store;
//! use gemmsmith_runtime::{Context, Device, Runtime, RuntimeOptions};
//! use gemmsmith_select::Policy;
//! use gemmsmith_tune::{TuneOptions, Tuner};
//!
//! let device = Device::preferred()?;
//! let runtime = Runtime::new(&Context::new(device)?, device, &RuntimeOptions::default())?;
//! let (store, policy, options) = (Store::default(), Policy::default(), TuneOptions::default().time(Duration::from_secs(1)));
//! let tuned = Tuner::new(&runtime, &store, &policy, &options)?.tune(&"64x4x64".parse()?, &mut |_| {})?;
//! assert_eq!(store.layers()[0].entries(), [tuned.entry]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod budget;
mod error;
mod fixture;
mod judge;
mod list;
mod options;
mod progress;
mod saving;
mod serve;
mod soak;
mod team;
mod trial;
mod tuner;
mod verify;
mod workload;

pub use error::Error;
pub use fixture::Fixture;
pub use options::TuneOptions;
pub use progress::{Progress, Tuned};
pub use serve::serve;
pub use soak::{Signatures, Soak};
pub use tuner::Tuner;
pub use verify::verify;
pub use workload::CountedProblem;
