use std::{cmp::Ordering, fmt, str::FromStr};

use crate::{Element, Error, error::choose};

/// The arithmetic that a product of f32 or f64, real or complex, may use.
///
/// Modes are ordered from the strictest to the loosest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Accuracy {
    /// Fused multiply-adds of the type itself only.
    Ieee,
    /// The fastest method that is as accurate as `Ieee`, to within a rounding.
    #[default]
    Standard,
    /// f32 operands may be rounded to TF32, which keeps 11 of their 24 bits. f64 is as in `Standard`.
    Tf32,
    /// Between `Standard` and `Tf32`: each row and column of the result is about as accurate as with `Ieee`, but operands
    /// may lose their last bit, and more if they are far smaller than their neighbours along k.
    Fast,
}

impl Accuracy {
    /// Whether a caller who asked for this mode may be served by arithmetic of the other.
    pub fn allows(self, arithmetic: Self) -> bool {
        arithmetic <= self
    }

    /// The mode in which a product of this type runs. A program that allows TF32 has allowed nothing for f64.
    pub fn for_element(self, element: Element) -> Self {
        if self == Self::Tf32 && element.is_double() { Self::Standard } else { self }
    }

    fn looseness(self) -> u8 {
        match self {
            Self::Ieee => 0,
            Self::Standard => 1,
            Self::Fast => 2,
            Self::Tf32 => 3,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Ieee => "ieee",
            Self::Standard => "standard",
            Self::Tf32 => "tf32",
            Self::Fast => "fast",
        }
    }
}

impl Ord for Accuracy {
    fn cmp(&self, other: &Self) -> Ordering {
        self.looseness().cmp(&other.looseness())
    }
}

impl PartialOrd for Accuracy {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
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
        choose("an accuracy mode", text, &[Self::Standard, Self::Ieee, Self::Fast, Self::Tf32], Self::name)
    }
}
