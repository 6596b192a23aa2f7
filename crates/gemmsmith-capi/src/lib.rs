//! `libgemmsmith`: gemmsmith for C. `include/gemmsmith.h` is generated from this crate, and `examples/multiply.c`
//! shows it in use.

#![allow(non_camel_case_types, reason = "the names are those of the header")]

mod arguments;
mod calls;
mod handles;
mod status;

pub use arguments::*;
pub use calls::*;
pub use handles::{gemmsmith_engine, gemmsmith_plan};
pub use status::*;
