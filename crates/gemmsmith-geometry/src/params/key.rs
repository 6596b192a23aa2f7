//! The table of keys behind each family, from which strings, constraints and neighbours all follow.

/// One tunable value of a family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Key {
    /// The part of a string that holds it: `A`, `B`, `C`, or the family's name.
    pub part: &'static str,
    /// Its three letters.
    pub name: &'static str,
    /// The values that a search steps through, in order.
    pub ladder: &'static [u32],
    /// The value that a string implies by leaving it out; `None` if it must be given.
    pub default: Option<u32>,
    pub(super) between_rungs: bool,
}

impl Key {
    /// Whether the key can take this value.
    pub fn accepts(&self, value: u32) -> bool {
        let within = self.ladder.first() <= Some(&value) && Some(&value) <= self.ladder.last();
        self.ladder.contains(&value) || self.between_rungs && within
    }

    pub(super) fn describe_values(&self) -> String {
        match self.ladder {
            [first, .., last] if self.between_rungs => format!("{first} to {last}"),
            ladder => format!("one of {ladder:?}"),
        }
    }
}

/// A field's type, as the number in a string.
pub(super) trait Code: Copy {
    fn encode(self) -> u32;
    fn decode(code: u32) -> Self;
}

impl Code for usize {
    fn encode(self) -> u32 {
        self.try_into().unwrap_or(u32::MAX)
    }

    fn decode(code: u32) -> Self {
        code as usize
    }
}

impl Code for bool {
    fn encode(self) -> u32 {
        self.into()
    }

    fn decode(code: u32) -> Self {
        code != 0
    }
}

/// Declares an enum whose variants are a key's numbers.
macro_rules! choices {
    ($(#[$doc:meta])* $name:ident { $(#[$first_doc:meta])* $first:ident = $first_code:literal, $($(#[$variant_doc:meta])* $variant:ident = $code:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $(#[$first_doc])* $first = $first_code, $($(#[$variant_doc])* $variant = $code,)* }

        impl $crate::params::key::Code for $name {
            fn encode(self) -> u32 {
                self as u32
            }

            fn decode(code: u32) -> Self {
                match code {
                    $($code => Self::$variant,)*
                    _ => Self::$first,
                }
            }
        }
    };
}

/// Declares a struct with one field for each key: `field: type = "KEY" in ladder [, or default] [, any true];`.
macro_rules! keyed {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty = $key:literal in $ladder:expr $(, or $default:literal)? $(, any $any:literal)?;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub struct $name { $($(#[$field_doc])* #[doc = concat!("\n\nKey `", $key, "`.")] pub $field: $type,)* }

        impl $name {
            pub(super) fn keys(part: &'static str) -> Vec<$crate::params::Key> {
                vec![$($crate::params::Key {
                    part,
                    name: $key,
                    ladder: &$ladder,
                    default: None $(.or(Some($default)))?,
                    between_rungs: false $(|| $any)?,
                }),*]
            }

            pub(super) fn encode(&self, visit: &mut impl FnMut(u32)) {
                $(visit($crate::params::key::Code::encode(self.$field));)*
            }

            pub(super) fn decode(codes: &mut impl Iterator<Item = u32>) -> Self {
                Self { $($field: $crate::params::key::Code::decode(codes.next().unwrap_or_default()),)* }
            }
        }

        /// Every key at its default, or else at its lowest value.
        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $crate::params::key::Code::decode(None $(.or(Some($default)))?.unwrap_or($ladder[0])),)* }
            }
        }
    };
}

pub(super) use {choices, keyed};

pub(super) const FLAG: [u32; 2] = [0, 1];
pub(super) const POWERS_TO_256: [u32; 9] = [1, 2, 4, 8, 16, 32, 64, 128, 256];
pub(super) const SLICES: [u32; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 18, 20, 24, 28, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256, 384,
    512, 1024,
];
