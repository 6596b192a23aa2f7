//! Before `main`, Rust's runtime ignores SIGPIPE, and opens `/dev/null` in the place of a standard stream that is closed.
//! The program that `run` starts must inherit neither change, so the earlier state is saved here and put back.

use std::sync::atomic::{AtomicBool, Ordering};

static IGNORED_SIGPIPE: AtomicBool = AtomicBool::new(false);
static WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

/// The loader calls it before that runtime starts.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = remember;

extern "C" fn remember() {
    // SAFETY: zeros are a valid action, and these calls only read.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGPIPE, std::ptr::null(), &raw mut action);
        IGNORED_SIGPIPE.store(action.sa_sigaction == libc::SIG_IGN, Ordering::Relaxed);
        for (stream, was_closed) in (0..).zip(&WAS_CLOSED) {
            was_closed.store(libc::fcntl(stream, libc::F_GETFD) < 0, Ordering::Relaxed);
        }
    }
}

/// Puts those back, for the next `exec`.
pub fn restore() {
    // SAFETY: neither call touches memory, and the streams stay open in this program.
    unsafe {
        if !IGNORED_SIGPIPE.load(Ordering::Relaxed) {
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        }
        for (stream, _) in (0..).zip(&WAS_CLOSED).filter(|(_, was_closed)| was_closed.load(Ordering::Relaxed)) {
            libc::fcntl(stream, libc::F_SETFD, libc::FD_CLOEXEC);
        }
    }
}
