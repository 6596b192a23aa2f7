//! What a tuner and its workers say to each other: one line of JSON each way. Both ends are the same build.

use std::path::PathBuf;

use gemmsmith_find::Failure;
use gemmsmith_geometry::{Geometry, HyperParams};
use serde::{Deserialize, Serialize};

use crate::trial::Task;

/// Precedes each reply, to tell it from whatever a driver prints.
pub(super) const MARK: &str = "gemmsmith-reply ";

/// The first line that a worker reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Setup {
    /// The device's index among all.
    pub device: usize,
    pub workspace_limit: Option<usize>,
    /// Where compiled programs pass from one worker to another.
    pub binary_cache: PathBuf,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    Compile { geometry: Geometry, params: HyperParams },
    Measure { task: Task, params: HyperParams, cutoff: f64 },
    Verify { task: Task, params: HyperParams },
}

pub(super) type Reply = Result<f64, Failure>;
