//! What gemmsmith's C libraries share: the boundary that no panic crosses, their log, and what makes one a drop-in.
//! It promises nothing to any other user.

pub mod contest;
pub mod log;
#[cfg(unix)]
mod original;
pub mod tally;

use std::{
    fmt::Display,
    panic::{AssertUnwindSafe, catch_unwind},
    str::FromStr,
};

use bytesize::ByteSize;
use gemmsmith::EngineOptions;
#[cfg(unix)]
pub use original::original;

/// Runs the body of an exported function; `None` if it panics.
pub fn guarded<R>(body: impl FnOnce() -> R) -> Option<R> {
    let logged = || {
        log::install(None);
        body()
    };
    catch_unwind(AssertUnwindSafe(logged)).ok()
}

/// The options of an engine that serves a program written for another library, which has no way to pass any.
pub fn drop_in_options() -> EngineOptions {
    let options = EngineOptions::default().accuracy(variable("GEMMSMITH_ACCURACY").unwrap_or_default());
    match variable::<ByteSize>("GEMMSMITH_WORKSPACE") {
        Some(size) => options.workspace_limit(size.as_u64() as usize),
        None => options,
    }
}

fn variable<T: FromStr<Err: Display>>(name: &str) -> Option<T> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
    text.trim().parse().inspect_err(|error| tracing::warn!("{name} is ignored: {error}")).ok()
}
