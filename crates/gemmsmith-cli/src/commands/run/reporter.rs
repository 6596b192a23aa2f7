//! The process that says what the stand-ins did, once the program has ended.
//!
//! The program cannot tell that it is there. It is not among the program's children, in its session or in its directory,
//! and it keeps none of its files open but standard error.

use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io,
    os::{
        fd::{AsRawFd, FromRawFd, OwnedFd},
        unix::fs::FileExt,
    },
    time::Duration,
};

use gemmsmith_tally::Tally;

use super::report::report;
use crate::session::Session;

const POLLING_INTERVAL: Duration = Duration::from_millis(20);

pub struct Reporter {
    tally: &'static Tally,
    /// The value of `GEMMSMITH_TALLY`, which tells the stand-ins where to count.
    pub variable: String,
}

impl Reporter {
    /// Makes it end with no report.
    pub fn dismiss(self) {
        self.tally.cancel();
    }
}

/// Starts a reporter for the program that this process is about to become. This process must have one thread.
pub fn start(session: &Session, compares: bool) -> io::Result<Reporter> {
    let (tally, variable) = Tally::create(RandomState::new().hash_one(0))?;
    let watch = Watch::of_this_process()?;
    start_detached(|| {
        keep_only([Some(libc::STDERR_FILENO), Some(watch.descriptor()), session.log_descriptor()]);
        std::thread::spawn(move || {
            watch.wait();
            tally.announce_end();
        });
        tally.report_at_end(|| report(session, tally, compares));
    })?;
    Ok(Reporter { tally, variable })
}

/// Runs `work` in a new process, with a session of its own, for which this one can neither wait nor get a signal.
fn start_detached(work: impl FnOnce()) -> io::Result<()> {
    // SAFETY: this process has one thread, so its copies may do anything. They never return.
    unsafe {
        // Orphans go to the first process of a container, or to a subreaper, as its ordinary children.
        let mut is_subreaper = 0;
        libc::prctl(libc::PR_GET_CHILD_SUBREAPER, &raw mut is_subreaper);
        let adopts_orphans = libc::getpid() == 1 || is_subreaper != 0;
        // This is `fork` with no SIGCHLD. Only a `wait` for clones sees such a child.
        match libc::syscall(libc::SYS_clone, 0, 0, 0, 0, 0) as libc::pid_t {
            -1 => return Err(io::Error::last_os_error()),
            0 => {
                libc::setsid();
                if adopts_orphans || libc::fork() == 0 {
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).ok();
                }
                libc::_exit(0);
            }
            _ if adopts_orphans => {}
            child => drop(libc::waitpid(child, std::ptr::null_mut(), libc::__WCLONE)),
        }
    }
    Ok(())
}

/// Closes all other files, and leaves the working directory. Otherwise a reader of the program's pipe would not see it
/// close, and its directory could not be unmounted.
fn keep_only(kept: [Option<i32>; 3]) {
    std::env::set_current_dir("/").ok();
    let names = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let open: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| !kept.contains(&Some(*descriptor))) {
        // SAFETY: this process uses no other file from here on.
        unsafe { libc::close(descriptor) };
    }
}

/// A way to learn that a process has ended, without being its parent.
enum Watch {
    Descriptor(OwnedFd),
    /// Its `/proc/PID/stat`, on kernels before 5.3, which have no such descriptor.
    Status(File),
}

impl Watch {
    fn of_this_process() -> io::Result<Self> {
        // SAFETY: it makes a new descriptor, which is closed on `exec`, or fails.
        match unsafe { libc::syscall(libc::SYS_pidfd_open, libc::getpid(), 0) } {
            -1 => File::open("/proc/self/stat").map(Self::Status),
            // SAFETY: nothing else owns it.
            descriptor => Ok(Self::Descriptor(unsafe { OwnedFd::from_raw_fd(descriptor as i32) })),
        }
    }

    fn descriptor(&self) -> i32 {
        match self {
            Self::Descriptor(descriptor) => descriptor.as_raw_fd(),
            Self::Status(file) => file.as_raw_fd(),
        }
    }

    fn wait(&self) {
        match self {
            Self::Descriptor(descriptor) => {
                let mut wanted = libc::pollfd { fd: descriptor.as_raw_fd(), events: libc::POLLIN, revents: 0 };
                // SAFETY: the list has one entry.
                while unsafe { libc::poll(&raw mut wanted, 1, -1) } < 0 {}
            }
            Self::Status(file) => {
                while is_running(file) {
                    std::thread::sleep(POLLING_INTERVAL);
                }
            }
        }
    }
}

/// A process that has ended is a zombie with one thread, until its parent has waited for it.
fn is_running(status: &File) -> bool {
    let mut bytes = [0; 1024];
    let Ok(length) = status.read_at(&mut bytes, 0) else { return false };
    let text = String::from_utf8_lossy(&bytes[..length]);
    // The fields after the name, which is in brackets, start with the state. The eighteenth is the number of threads.
    let fields: Vec<_> = text.rsplit(')').next().unwrap_or_default().split_whitespace().collect();
    matches!(fields[..], [state, ..] if state != "Z")
        || fields.get(17).is_some_and(|threads| !["0", "1"].contains(threads))
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_process_s_status_shows_its_end_before_anyone_has_waited_for_it() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let status = File::open(format!("/proc/{}/stat", child.id())).unwrap();
        assert!(is_running(&status));
        drop(child.stdin.take());
        Watch::Status(status).wait();
        assert!(child.try_wait().unwrap().is_some());
    }
}
