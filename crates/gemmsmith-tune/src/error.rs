use gemmsmith_find::Failure;

/// Why a problem could not be run, verified or tuned.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device refused.
    #[error(transparent)]
    Runtime(#[from] gemmsmith_runtime::Error),
    /// The problem is not valid.
    #[error(transparent)]
    Geometry(#[from] gemmsmith_geometry::Error),
    /// The parameters do not fit.
    #[error("the parameters cannot be derived: {0}")]
    NotDerivable(gemmsmith_derived::NotDerivable),
    /// The result is wrong.
    #[error("wrong result: {0}")]
    Wrong(gemmsmith_verify::Mismatch),
    /// The tuning file could not be read or written.
    #[error(transparent)]
    Cache(#[from] gemmsmith_cache::Error),
    /// A worker process could not be started.
    #[error(transparent)]
    Worker(#[from] gemmsmith_workers::StartError),
    /// The search ended with no verified kernel.
    #[error("no kernel was found: {}", .0.as_ref().map_or("nothing that the constraints allow can be derived".into(), Failure::to_string))]
    NoWinner(Option<Failure>),
}

// These messages hold their reasons, which are therefore not sources too: a report of the chain would say them twice.
impl From<gemmsmith_derived::NotDerivable> for Error {
    fn from(reason: gemmsmith_derived::NotDerivable) -> Self {
        Self::NotDerivable(reason)
    }
}

impl From<gemmsmith_verify::Mismatch> for Error {
    fn from(mismatch: gemmsmith_verify::Mismatch) -> Self {
        Self::Wrong(mismatch)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Wrong(mismatch) => Self::Wrong(mismatch.to_string()),
            Error::Runtime(error) => gemmsmith_workers::failure_of(error),
            other => Self::Refused(other.to_string()),
        }
    }
}
