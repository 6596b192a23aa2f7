//! `libgemmsmith_cublas`: stands in front of cuBLAS and cuBLASLt, and serves the products at which gemmsmith is faster.
//!
//! ```sh
//! LD_PRELOAD=libgemmsmith_cublas.so python train.py
//! ```
//!
//! A call is served only if all of it is understood. Any other goes to the real library as it came, so that library
//! alone decides what is an error. Every function takes what `cublas_api.h` or `cublasLt.h` says.

#![cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]

mod basics;
mod call;
mod compare;
mod cublaslt;
mod decode;
mod defaults;
mod description;
mod descriptors;
mod entry_points;
mod exports;
mod fall_back;
mod floating_point;
mod gemm;
mod handle_settings;
mod handles;
mod loader;
mod lookup;
mod margin;
mod original;
mod pass_on;
mod process;
mod refusal;
mod routine;
mod serve;
mod server;
mod settings;
mod verdict;
