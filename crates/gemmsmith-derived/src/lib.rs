//! Works out every size that follows from a problem, a set of parameters and a device, or says why they do not fit.
//!
//! The result has two sides. Its [`ProgramKey`] is all that the kernels' source depends on, and many shapes share one. Its
//! [launches](Derived::launches) and [sizes](Derived::sizes) are all that depends on the shape, and take only arithmetic.
//!
//! ```
//! use gemmsmith_derived::derive;
//! use gemmsmith_geometry::DeviceProfile;
//!
//! let params = "skinny_SID0_ROW4_COL8_RLN32_KLN8_RUN2_STG1_ICE4_FUS0".parse()?;
//! let derived = derive(&"1024x8x4096".parse()?, &params, &DeviceProfile::hopper())?;
//! assert_eq!(derived.grid.tile, [128, 8]);
//! assert_eq!(derived.launches()[0].groups, 8 * 4);
//!
//! let other = derive(&"999x5x777".parse()?, &params, &DeviceProfile::hopper())?;
//! assert_eq!(other.program_key(), derived.program_key());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod call;
pub mod cpu;
mod derive;
mod derived;
mod draft;
mod form;
mod grid;
mod kernel;
mod key;
mod launch;
pub mod matrix;
mod order;
mod product;
mod refusal;
pub mod residues;
mod shape;
mod sizes;
pub mod skinny;
pub mod stream;
mod target;
pub mod tensor;
pub mod tiled;
mod workspace;

pub use call::{CallValues, Parameter, real_bits};
pub use derive::{MOST_SLICES, derive, derive_within};
pub use derived::{Derived, Values};
pub use form::{Form, InputForm};
pub use grid::{Grid, Reduction};
pub use kernel::Kernel;
pub use key::ProgramKey;
pub use launch::{EntryPoint, Launch, Role};
pub use order::Order;
pub use product::{Input, Product};
pub use refusal::NotDerivable;
pub use shape::{Class, Shape};
pub use sizes::{SizeBytes, SizeField};
pub use target::Target;
pub use workspace::{COUNTER_BYTES, WORKSPACE_ALIGNMENT, Workspace};
