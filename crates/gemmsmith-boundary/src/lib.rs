//! Where a call from another language enters gemmsmith: no panic crosses here, and the log and the options of a program that
//! knows nothing of us start here.
//!
//! ```
//! assert_eq!(gemmsmith_boundary::guarded(|| 42), Some(42));
//! assert_eq!(gemmsmith_boundary::guarded(|| -> i32 { panic!("on purpose") }), None);
//! ```

pub mod log;
mod served;

use std::{
    fmt::Display,
    panic::{AssertUnwindSafe, catch_unwind},
    str::FromStr,
};

use bytesize::ByteSize;
use gemmsmith::EngineOptions;
pub use served::ServedTypes;

/// The environment variable by which `gemmsmith run --compare` tells the stand-in for cuBLAS to compare.
pub const COMPARE_VARIABLE: &str = "GEMMSMITH_RUN_COMPARES";

/// Runs the body of an exported function; `None` if it panics.
pub fn guarded<R>(body: impl FnOnce() -> R) -> Option<R> {
    let logged = || {
        log::install(None);
        body()
    };
    catch_unwind(AssertUnwindSafe(logged)).ok()
}

/// The options of an engine that serves a program written for another library, which has no way to pass any.
pub fn stand_in_options() -> EngineOptions {
    let options = EngineOptions::default()
        .accuracy(variable("GEMMSMITH_ACCURACY").unwrap_or_default())
        .imitating(variable("GEMMSMITH_PROFILE"));
    match variable::<ByteSize>("GEMMSMITH_WORKSPACE") {
        Some(size) => options.workspace_limit(size.as_u64() as usize),
        None => options,
    }
}

fn variable<T: FromStr<Err: Display>>(name: &str) -> Option<T> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
    text.trim().parse().inspect_err(|error| tracing::warn!("{name} is ignored: {error}")).ok()
}
