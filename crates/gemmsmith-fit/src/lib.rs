//! Fits the cost model to timings, and says how well it then chooses. It serves `gemmsmith calibrate` and
//! `cargo xtask fit`, and promises nothing to others.
#![doc(hidden)]

mod case;
mod descent;
mod model;
mod regret;

pub use case::Case;
pub use descent::fit;
pub use regret::Regret;
