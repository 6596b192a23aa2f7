//! Test data, the host reference and the error bounds by which a GEMM is verified.
//!
//! Each row of an operand is one of a few dozen random rows, with a random sign. A small table of reference sums then
//! gives every element of C, so checking costs O(m·n) however deep k is, and a misplaced row or column still shows.
//!
//! ```
//! use gemmsmith_geometry::Operand;
//! use gemmsmith_verify::{Case, Data, Settings, TestCase};
//!
//! let case = Case::new(&"1x1x3".parse()?, Data::Integers, &Settings::default());
//! let [a, b, mut c] = Operand::ALL.map(|operand| case.pattern(operand).to_buffer::<f32>());
//! c[0] = a[0] * b[0] + a[1] * b[1];
//! assert!(case.check(&c).is_err());
//! c[0] += a[2] * b[2];
//! assert_eq!(case.check(&c), Ok(0.0));
//! # Ok::<(), gemmsmith_geometry::Error>(())
//! ```

mod blocks;
mod bounds;
mod case;
mod data;
mod expected;
mod judge;
mod mismatch;
mod pattern;
mod precise;
mod reference;
mod routine;
mod settings;
mod test_case;
mod uniform;

pub use bounds::FP8_WORST_LOSS;
pub use case::Case;
pub use data::Data;
pub use mismatch::Mismatch;
pub use pattern::{GUARD, Pattern, poison};
pub use reference::{product, relative_error};
pub use routine::{Conditioning, RoutineCase};
pub use settings::Settings;
pub use test_case::TestCase;
