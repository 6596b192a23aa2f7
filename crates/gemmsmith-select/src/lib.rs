//! Picks kernels with no tuning: each family offers a short menu, and a cost model ranks it.
//!
//! ```
//! use gemmsmith_geometry::{DeviceProfile, Family};
//! use gemmsmith_select::{Policy, Selector};
//!
//! let (profile, policy) = (DeviceProfile::hopper(), Policy::default());
//! let best = |problem: &str| Selector::new(problem.parse().unwrap(), &profile, &policy).rank(&[])[0].derived.params.family();
//! assert_eq!(best("4096x4096x4096"), Family::Tensor);
//! assert_eq!(best("4096x1x512"), Family::Skinny);
//! ```

mod bounds;
mod calibration;
mod choice;
mod chooser;
mod coefficients;
mod costs;
mod cpu;
mod cublas;
mod entries;
mod estimate;
mod invariance;
mod machine;
mod matrix;
mod menu;
mod policy;
mod ranking;
mod repertoire;
mod residues;
mod search;
mod selector;
mod skinny;
mod slicing;
mod staleness;
mod stream;
mod tensor;
mod tiled;
mod timings;
mod waves;

pub use calibration::{Calibration, menu_item};
pub use choice::{Choice, Source};
pub use chooser::Chooser;
pub use coefficients::{Coefficients, Table};
pub use cublas::{CublasMath, LEAST_MARGIN};
pub use entries::{could_try, known, rank};
pub use estimate::Estimate;
pub use machine::Roofline;
pub use policy::Policy;
pub use ranking::Known;
pub use repertoire::{repertoire, residue_repertoire, scaled_tf32_repertoire};
pub use selector::Selector;
pub use timings::Timings;
