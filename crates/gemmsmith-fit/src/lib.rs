//! Fits the cost model to timings, and says how well it then chooses. It serves `gemmsmith calibrate` and
//! `cargo xtask fit`.
//!
//! ```no_run
//! use gemmsmith_fit::{Case, Regret, fit};
//! use gemmsmith_select::Coefficients;
//!
//! let cases = Case::read_all("timings.jsonl".as_ref())?;
//! let (held_out, fitted): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.is_held_out());
//! let table = fit(&fitted, &Coefficients::generic().to_table());
//! println!("its choices reach {} of the best speed", Regret::of(&held_out, &table));
//! # Ok::<(), anyhow::Error>(())
//! ```

mod case;
mod descent;
mod model;
mod regret;
mod verdicts;

pub use case::Case;
pub use descent::fit;
pub use regret::Regret;
pub use verdicts::Verdicts;
