//! What a program and its workers say to each other: one line of JSON each way. Both ends are the same build.

use std::{ffi::OsString, path::PathBuf};

use gemmsmith_find::Failure;
use gemmsmith_geometry::{Geometry, HyperParams};
use gemmsmith_runtime::{Error, Runtime, driver::Driver};
use serde::{Deserialize, Serialize};

/// Precedes each reply, to tell it from whatever a driver prints.
const MARK: &str = "gemmsmith-reply ";

/// Why a worker could not be started.
#[derive(Debug, thiserror::Error)]
#[error("cannot start a worker: {0}")]
pub struct StartError(pub String);

/// The first line that a worker reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub(crate) device: String,
    /// The architecture that it imitates, if any.
    pub(crate) imitation: Option<String>,
    pub(crate) workspace_limit: Option<usize>,
    /// Where compiled programs pass from one worker to another. Unlike a `PathBuf`, it can be sent even if it is not UTF-8.
    pub(crate) binary_cache: OsString,
}

impl Setup {
    /// What makes a worker open the same device as `runtime`, and keep its programs in `binary_cache`.
    ///
    /// # Errors
    /// If another process cannot name the device.
    pub fn new<D: Driver>(runtime: &Runtime<D>, binary_cache: PathBuf) -> Result<Self, StartError> {
        let device = runtime.driver().name().map_err(|error| StartError(error.to_string()))?;
        let workspace_limit = Some(runtime.workspace_limit() + gemmsmith_derived::COUNTER_BYTES);
        let imitation =
            Some(runtime.profile()).filter(|profile| profile.is_imitation).map(|profile| profile.target.clone());
        Ok(Self { device, imitation, workspace_limit, binary_cache: binary_cache.into() })
    }
}

/// What a worker is asked to do. `T` has the requests of another crate's.
#[derive(Debug, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "a request lives only until it is written out")]
pub enum Request<T> {
    /// Compiles a program into the directory of the [`Setup`].
    Compile {
        /// A problem that needs the program.
        geometry: Geometry,
        /// The parameters of its kernels.
        params: HyperParams,
    },
    /// Anything else.
    Other(T),
}

/// A time or an error, for the requests that measure one, and else 0.
pub type Reply = Result<f64, Failure>;

/// What a runtime's error says of a candidate. One that is no fault of the kernels comes from the device, whose context is
/// then unusable.
pub fn failure_of(error: Error) -> Failure {
    let is_from_driver = matches!(error, Error::OpenCl { .. } | Error::Cuda { .. });
    if is_from_driver && !error.is_kernel_fault() {
        Failure::Crashed(error.to_string())
    } else {
        Failure::Refused(error.to_string())
    }
}

/// The text of a reply. It starts a line of its own, in case a driver left one unfinished.
pub(crate) fn write_reply(reply: &Reply) -> serde_json::Result<String> {
    Ok(format!("\n{MARK}{}\n", serde_json::to_string(reply)?))
}

/// The reply on a line; `None` if the line is a driver's. A garbled one is a failure, so that nobody waits for it.
pub(crate) fn read_reply(line: &[u8]) -> Option<Reply> {
    let reply = serde_json::from_slice(line.strip_prefix(MARK.as_bytes())?);
    Some(reply.unwrap_or_else(|error| Err(Failure::Crashed(format!("the worker's reply cannot be read: {error}")))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reply_is_heard_once_among_a_driver_s_output() {
        let replies = [Ok(0.25), Err(Failure::Refused("two\nlines".into())), Ok(f64::NAN)];
        let text: String = replies.iter().map(|reply| format!("warning{}", write_reply(reply).unwrap())).collect();
        let heard: Vec<_> = text.lines().filter_map(|line| read_reply(line.as_bytes())).collect();
        assert_eq!(heard[..2], replies[..2]);
        assert!(matches!(heard[2..], [Err(Failure::Crashed(_))]));
    }
}
