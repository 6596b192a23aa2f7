//! `libgemmsmith_clblast`: CLBlast's GEMV and level 3, under their C and C++ names, served by gemmsmith.
//!
//! Link it before CLBlast, or put it in front of a program that is already built:
//!
//! ```sh
//! GEMMSMITH_LOG=info LD_PRELOAD=libgemmsmith_clblast.so ./program
//! ```
//!
//! Every function takes what `clblast_c.h` says, and its pointers must be null or valid.

mod call;
mod engines;
mod exports;
mod gemm;
#[cfg(unix)]
mod original;
mod routine;
mod status;
