use std::{fmt, str::FromStr};

use crate::{Error, error::choose};

/// The arithmetic that an f32 product may use. The other types have one mode each, and ignore this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Accuracy {
    /// f32 fused multiply-adds only.
    Ieee,
    /// The fastest method that is as accurate as `Ieee`, to within a rounding.
    #[default]
    Standard,
    /// Operands may be rounded to TF32, which keeps 11 of their 24 bits.
    Tf32,
}

impl Accuracy {
    /// Whether a caller who asked for this mode may be served by arithmetic of the other.
    pub fn allows(self, arithmetic: Self) -> bool {
        arithmetic <= self
    }

    fn name(self) -> &'static str {
        match self {
            Self::Ieee => "ieee",
            Self::Standard => "standard",
            Self::Tf32 => "tf32",
        }
    }
}

impl fmt::Display for Accuracy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Accuracy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        choose("an accuracy mode", text, &[Self::Standard, Self::Ieee, Self::Tf32], Self::name)
    }
}
