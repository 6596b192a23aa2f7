//! `libgemmsmith`: gemmsmith for C. `include/gemmsmith.h` is generated from this crate, and `examples/multiply.c`
//! shows it in use.
//!
//! Each structure that callers fill starts with its own size, and zero is every field's default, so that later versions
//! can add fields at the end.

#![allow(non_camel_case_types, reason = "the names are those of the header")]

mod calls;
mod cuda;
mod handles;
mod operands;
mod options;
mod problem;
mod reading;
mod routine;
mod status;

pub use calls::*;
pub use cuda::*;
pub use handles::{gemmsmith_engine, gemmsmith_plan};
pub use operands::*;
pub use options::*;
pub use problem::*;
pub use routine::*;
pub use status::*;
