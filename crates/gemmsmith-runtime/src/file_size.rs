//! The process's limit on the size of files.

use std::io;

/// Refuses a file size that `ulimit -f` forbids. Writing that much would kill the program that hosts us, by SIGXFSZ.
///
/// # Errors
/// If `bytes` is over the limit.
#[doc(hidden)]
pub fn check_file_size(bytes: u64) -> io::Result<()> {
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
    #[cfg(not(unix))]
    let limit: Option<u64> = None;
    if limit.is_some_and(|limit| bytes > limit) { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
}
