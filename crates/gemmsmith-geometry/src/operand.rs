use std::fmt;

/// One of the three matrices of `C ← α·op(A)·op(B) + β·C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The left factor: op(A) is m × k.
    A,
    /// The right factor: op(B) is k × n.
    B,
    /// The result, m × n.
    C,
}

impl Operand {
    /// A, B and C, in the order of every `[_; 3]` in gemmsmith.
    pub const ALL: [Self; 3] = [Self::A, Self::B, Self::C];
}

impl fmt::Display for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}
