/// Why an [`Engine`](crate::Engine) refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The problem, or a string, is not valid.
    #[error(transparent)]
    Geometry(#[from] gemmsmith_geometry::Error),
    /// The parameters do not fit the problem or the device.
    #[error("no kernel can be derived: {0}")]
    NotDerivable(#[from] gemmsmith_derived::NotDerivable),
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
