//! The tests that cross crates. They run real kernels, and fail where there is no device.

mod c_library;
mod cache_commands;
mod calls;
mod commands;
mod cuda;
mod device_matrices;
mod drop_in;
mod factors;
mod faults;
mod files;
mod host;
mod injected;
mod kernels;
mod oclgrind;
mod profiles;
mod refusals;
mod released;
mod routine_calls;
mod routines;
mod run;
mod shipped;
mod signatures;
mod stand_in;
mod tuner;
mod warm;
mod workspace;
