use crate::Operand;

/// Why a problem or a string was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A string does not have the form that was expected.
    #[error("cannot read {text:?} as {what}: {reason}")]
    #[non_exhaustive]
    Syntax {
        /// What the string should have been.
        what: &'static str,
        /// The string, shortened if it is long.
        text: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A leading dimension is shorter than the matrix's contiguous side.
    #[error("the leading dimension of {operand} is {given}, but its contiguous side needs at least {needed}")]
    #[non_exhaustive]
    LeadingDimension {
        /// The matrix.
        operand: Operand,
        /// Its leading dimension.
        given: usize,
        /// The length of its contiguous side.
        needed: usize,
    },
    /// A matrix is larger than any device.
    #[error("{0} is too large: its sizes, strides and span may not pass 2^48 elements")]
    TooLarge(Operand),
    /// Two matrices of a batch would write the same element of C.
    #[error("with a stride of {0}, the batches of C overwrite each other")]
    BatchesOverlap(usize),
    /// The types, the epilogue and the triangle make no sense together.
    #[error("{0}")]
    Combination(String),
}

impl Error {
    pub(crate) fn syntax(what: &'static str, text: &str, reason: impl Into<String>) -> Self {
        Self::Syntax { what, text: text.chars().take(300).collect(), reason: reason.into() }
    }
}

/// Finds the choice whose name is `text`, in any letter case.
pub fn choose<T: Copy>(what: &'static str, text: &str, choices: &[T], name: fn(T) -> &'static str) -> Result<T, Error> {
    choices.iter().copied().find(|&choice| name(choice).eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
        let names: Vec<_> = choices.iter().copied().map(name).collect();
        Error::syntax(what, text, format!("expected one of {}", names.join(", ")))
    })
}
