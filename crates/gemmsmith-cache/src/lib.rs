//! Tuning files: what was found, for which device and problem.
//!
//! ```
//! use gemmsmith_cache::{DeviceKey, Entry, Tunings};
//!
//! let directory = tempfile::tempdir()?;
//! let path = directory.path().join("tunings.ron");
//! let device = DeviceKey::new("gfx900", "AMD");
//! let params = "skinny_SID0_ROW4_COL8_RLN32_KLN8_RUN2_STG1_ICE4_FUS0".parse()?;
//! Tunings::update(&path, |tunings| tunings.insert(Entry::new(device.clone(), &"1024x8x4096".parse().unwrap(), params)))?;
//!
//! let tunings = Tunings::load(&path)?;
//! let (nearest, distance) = tunings.nearest(&"2048x8x4096".parse()?, 1, |candidate| *candidate == device)[0];
//! assert_eq!((nearest.params, distance), (params, 1.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cachetxt;
mod calibration;
mod entry;
mod error;
mod file;
mod format;
mod lookup;
mod nearest;
mod shipped;
mod store;
mod tunings;

pub use entry::UnknownEntry;
pub use entry::{DeviceKey, Entry};
pub use error::Error;
pub use file::read_text;
pub use store::Store;
pub use tunings::{Calibration, Tunings};
