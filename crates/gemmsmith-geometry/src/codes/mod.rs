//! How other libraries number types and options. A stand-in decodes these, and a peer encodes them.

pub mod cblas;
pub mod cublas;

/// The values of one C enum, each with its number.
#[derive(Debug)]
pub struct Codes<T: 'static>(&'static [(i32, T)]);

impl<T: Copy + PartialEq> Codes<T> {
    /// The value that has this number, if any has.
    #[inline]
    pub fn decode(&self, code: i32) -> Option<T> {
        self.0.iter().find(|&&(known, _)| known == code).map(|&(_, value)| value)
    }

    /// The number of a value, if the library has that value.
    pub fn find(&self, value: T) -> Option<i32> {
        self.0.iter().find(|&&(_, known)| known == value).map(|&(code, _)| code)
    }

    /// The number of a value, in a table that has every value of its type.
    ///
    /// # Panics
    /// If the table lacks it.
    pub fn encode(&self, value: T) -> i32 {
        self.find(value).expect("the table has every value")
    }
}
