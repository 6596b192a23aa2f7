//! Limits of the process that would end it, where they are checked beforehand to give an error.

use std::io;

use crate::Error;

/// Refuses work that needs more of the host's memory than the process can have. Rust aborts if an allocation fails.
///
/// # Errors
/// If `bytes` cannot be allocated now.
pub fn check_host_memory(bytes: usize) -> Result<(), Error> {
    let mut trial = Vec::<u8>::new();
    let outcome = trial.try_reserve_exact(bytes);
    // The compiler may otherwise take an allocation that is never used as a success.
    std::hint::black_box(&trial);
    outcome.map_err(|_| Error::NoHostMemory { needed: bytes })
}

/// Refuses a file size that `ulimit -f` forbids. Writing that much would kill the program that hosts us, by SIGXFSZ.
///
/// # Errors
/// If `bytes` is over the limit.
pub fn check_file_size(bytes: u64) -> io::Result<()> {
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
    #[cfg(not(unix))]
    let limit: Option<u64> = None;
    if limit.is_some_and(|limit| bytes > limit) { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
}
