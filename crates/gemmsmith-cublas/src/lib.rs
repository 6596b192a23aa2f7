//! `libgemmsmith_cublas`: stands in front of cuBLAS and cuBLASLt, and serves the products at which gemmsmith is faster.
//!
//! ```sh
//! LD_PRELOAD=libgemmsmith_cublas.so python train.py
//! ```
//!
//! A call is served only if all of it is understood. Any other goes to the real library as it came, so that library
//! alone decides what is an error. Every function takes what `cublas_api.h` or `cublasLt.h` says.

#![cfg(unix)]

mod call;
mod classic;
mod descriptors;
mod exports;
mod light;
mod original;
mod server;
mod settings;
