//! What a tuner and its workers say to each other: one line of JSON each way. Both ends are the same build.

use std::{ffi::OsString, path::PathBuf};

use gemmsmith_find::Failure;
use gemmsmith_geometry::{Geometry, HyperParams};
use gemmsmith_runtime::{Runtime, driver::Driver};
use serde::{Deserialize, Serialize};

use crate::{Error, trial::Task};

/// Precedes each reply, to tell it from whatever a driver prints.
const MARK: &str = "gemmsmith-reply ";

/// The first line that a worker reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Setup {
    pub device: String,
    /// The architecture that it imitates, if any.
    pub imitation: Option<String>,
    pub workspace_limit: Option<usize>,
    /// Where compiled programs pass from one worker to another. Unlike a `PathBuf`, it can be sent even if it is not UTF-8.
    pub binary_cache: OsString,
}

impl Setup {
    pub fn new<D: Driver>(runtime: &Runtime<D>, binary_cache: PathBuf) -> Result<Self, Error> {
        let device = runtime.driver().name().map_err(|error| Error::Worker(error.to_string()))?;
        let workspace_limit = Some(runtime.workspace_limit() + gemmsmith_derived::COUNTER_BYTES);
        let imitation =
            Some(runtime.profile()).filter(|profile| profile.is_imitation).map(|profile| profile.target.clone());
        Ok(Self { device, imitation, workspace_limit, binary_cache: binary_cache.into() })
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    Compile { geometry: Geometry, params: HyperParams },
    Measure { task: Task, params: HyperParams, cutoff: f64 },
    Verify { task: Task, params: HyperParams },
}

pub(super) type Reply = Result<f64, Failure>;

/// The text of a reply. It starts a line of its own, in case a driver left one unfinished.
pub(super) fn write_reply(reply: &Reply) -> serde_json::Result<String> {
    Ok(format!("\n{MARK}{}\n", serde_json::to_string(reply)?))
}

/// The reply on a line; `None` if the line is a driver's. A garbled one is a failure, so that nobody waits for it.
pub(super) fn read_reply(line: &[u8]) -> Option<Reply> {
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
