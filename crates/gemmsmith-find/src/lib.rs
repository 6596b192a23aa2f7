//! The search for a fast kernel. It sees only an [`Evaluator`], so it is seeded, replayable, and needs no device.
//!
//! ```
//! use std::time::Duration;
//!
//! use gemmsmith_find::{Evaluator, Failure, Halt, Options, search};
//! use gemmsmith_geometry::{DeviceProfile, HyperParams};
//! use gemmsmith_select::{Policy, Selector};
//!
//! /// A device on which the cost model is the truth, and each timing takes 10 ms.
//! struct Ideal<'a>(&'a Selector<'a>, Duration);
//!
//! impl Evaluator for Ideal<'_> {
//!     fn measure(&mut self, params: &HyperParams, _: f64) -> Result<f64, Failure> {
//!         self.1 += Duration::from_millis(10);
//!         self.0.admit(params).map(|choice| choice.seconds).ok_or(Failure::Refused("not derivable".into()))
//!     }
//!     fn verify(&mut self, _: &HyperParams) -> Result<f64, Failure> {
//!         Ok(0.0)
//!     }
//!     fn elapsed(&self) -> Duration {
//!         self.1
//!     }
//! }
//!
//! let (profile, policy) = (DeviceProfile::hopper(), Policy::default());
//! let selector = Selector::new("700x300x900".parse()?, &profile, &policy);
//! let mut options = Options::default();
//! options.halt = Halt::within(Duration::from_secs(1));
//! let outcome = search(&selector, &options, &mut Ideal(&selector, Duration::ZERO), &mut |_| {});
//! assert!(outcome.winner.unwrap().seconds <= selector.rank(&[])[0].seconds);
//! # Ok::<(), gemmsmith_geometry::Error>(())
//! ```

mod cpu;
mod evaluator;
mod finals;
mod halt;
mod matrix;
mod moves;
mod neighbours;
mod options;
mod outcome;
mod race;
mod search;
mod skinny;
mod starts;
mod stream;
mod tensor;
mod tiled;
mod timing;

pub use evaluator::{Evaluator, Failure};
pub use halt::{Halt, Statistic};
pub use neighbours::neighbours;
pub use options::{Options, fingerprint};
pub use outcome::{Outcome, Timed};
pub use race::{Laps, race};
pub use search::search;
pub use timing::Timing;
