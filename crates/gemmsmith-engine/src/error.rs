/// Why an [`Engine`](crate::Engine) refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The problem, or a string, is not valid.
    #[error(transparent)]
    Geometry(#[from] gemmsmith_geometry::Error),
    /// The parameters do not fit the problem or the device.
    #[error("no kernel can be derived: {0}")]
    NotDerivable(gemmsmith_derived::NotDerivable),
    /// The operands do not fit the problem, or the device refused.
    #[error(transparent)]
    Runtime(#[from] gemmsmith_runtime::Error),
    /// A tuning file could not be read or written.
    #[error(transparent)]
    Cache(#[from] gemmsmith_cache::Error),
    /// Tuning failed.
    #[error(transparent)]
    Tune(#[from] gemmsmith_tune::Error),
    /// Host matrices do not fit their slices, or each other.
    #[error("{0}")]
    Shape(String),
}

/// Workers that compile ahead are the tuner's too, so they fail in the same way.
impl From<gemmsmith_workers::StartError> for Error {
    fn from(error: gemmsmith_workers::StartError) -> Self {
        Self::Tune(error.into())
    }
}

// The message holds the reason, so it is not the error's source too: a report of the chain would say it twice.
impl From<gemmsmith_derived::NotDerivable> for Error {
    fn from(reason: gemmsmith_derived::NotDerivable) -> Self {
        Self::NotDerivable(reason)
    }
}
