//! What gemmsmith's C libraries share: the boundary that no panic crosses, their log, and what makes one a drop-in.
//! It promises nothing to any other user.

#![doc(hidden)]

mod log;
#[cfg(unix)]
mod original;

use std::panic::{AssertUnwindSafe, catch_unwind};

use gemmsmith::{Accuracy, EngineOptions};
#[cfg(unix)]
pub use original::original;

/// Runs the body of an exported function; `None` if it panics.
pub fn guarded<R>(body: impl FnOnce() -> R) -> Option<R> {
    let logged = || {
        log::install();
        body()
    };
    catch_unwind(AssertUnwindSafe(logged)).ok()
}

/// The options of an engine that serves a program written for another library, which has no way to pass any.
pub fn drop_in_options() -> EngineOptions {
    let given = std::env::var("GEMMSMITH_ACCURACY").ok().filter(|mode| !mode.is_empty());
    let accuracy = given.map_or(Ok(Accuracy::default()), |mode| mode.parse());
    let accuracy = accuracy.inspect_err(|error| tracing::warn!("GEMMSMITH_ACCURACY is ignored: {error}"));
    EngineOptions::default().accuracy(accuracy.unwrap_or_default())
}
