//! Why a call has not been served.

use std::{
    fmt::Display,
    sync::atomic::{AtomicBool, Ordering},
};

use gemmsmith::runtime;
use gemmsmith_tally::Outcome;

pub enum Refusal {
    /// C is untouched.
    PassOn(Outcome),
    /// C may have been written, so cuBLAS cannot take over.
    Broken,
}

impl From<Outcome> for Refusal {
    fn from(outcome: Outcome) -> Self {
        Self::PassOn(outcome)
    }
}

impl From<runtime::Error> for Refusal {
    fn from(error: runtime::Error) -> Self {
        match error {
            runtime::Error::Argument(_) | runtime::Error::Overlap { .. } => Outcome::Invalid.into(),
            runtime::Error::NoWorkspace { .. } => {
                tracing::info!("a plan lacks its workspace: {error}");
                Outcome::NoMemory.into()
            }
            runtime::Error::Interrupted(_) => {
                tracing::error!(%error, "a call failed");
                Self::Broken
            }
            _ => failed(error).into(),
        }
    }
}

impl From<gemmsmith::Error> for Refusal {
    fn from(error: gemmsmith::Error) -> Self {
        match error {
            gemmsmith::Error::Runtime(error) => error.into(),
            other => failed(other).into(),
        }
    }
}

/// One failure tends to bring thousands more, so only the first is a warning.
pub fn failed(cause: impl Display) -> Outcome {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if HAS_WARNED.swap(true, Ordering::Relaxed) {
        tracing::info!("leaving a product to cuBLAS: {cause}");
    } else {
        tracing::warn!("leaving products to cuBLAS: {cause}");
    }
    Outcome::Failed
}
