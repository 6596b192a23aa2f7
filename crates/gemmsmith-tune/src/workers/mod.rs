//! Worker processes. Many compile at once, which threads cannot do on most drivers, and one times. A worker that
//! hangs or dies takes only its candidate with it.

mod compile;
mod process;
mod protocol;
mod serve;
mod team;

pub use compile::{WarmOptions, Warmed, compile_all};
pub use serve::serve;
pub(crate) use team::Team;
