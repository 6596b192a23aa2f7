//! Enums that are written as words.

/// Declares an enum whose variants are words in problem strings.
macro_rules! words {
    ($(#[$attribute:meta])* $name:ident, $what:literal { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$doc])* #[doc = concat!("\n\nIn strings, `", $word, "`.")] $variant,)* }

        impl $name {
            /// Every one that this version knows.
            pub const KNOWN: &[Self] = &[$(Self::$variant),*];

            fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.word())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> Result<Self, $crate::Error> {
                $crate::choose($what, text, Self::KNOWN, Self::word)
            }
        }
    };
}
pub(crate) use words;
