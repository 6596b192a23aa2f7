//! The counters, in memory that every process shares, so that none is lost when one is killed.
//!
//! It is a System V segment. That needs no file system and no open descriptor, and it goes with its last user.

use std::{
    cell::UnsafeCell,
    io,
    os::unix::fs::MetadataExt,
    ptr::null,
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::{Duration, SystemTime},
};

use super::{Outcome, Totals};

/// The environment variable that tells a run's processes where the counters are. See `parse_variable`.
pub const VARIABLE: &str = "GEMMSMITH_TALLY";

/// How long a program that is ending waits for its report, at most.
const PATIENCE: Duration = Duration::from_secs(1);

/// One run's counters, and the two signals between its program and its reporter.
#[repr(C)]
pub struct Tally {
    /// A random number, which the variable repeats. In another container, the same identifier may name another segment.
    nonce: u64,
    /// The PID of the program's first process, and the inode of its PID namespace.
    program: [u64; 2],
    counters: [AtomicU64; Outcome::ALL.len()],
    totals: Totals,
    is_cancelled: AtomicBool,
    ended: UnsafeCell<libc::sem_t>,
    reported: UnsafeCell<libc::sem_t>,
}

// SAFETY: what changes after `create` is atomic, or a semaphore.
unsafe impl Sync for Tally {}

impl Tally {
    /// A new tally for the program that this process is about to become, and the value of [`VARIABLE`] for it.
    pub fn create(nonce: u64) -> io::Result<(&'static Self, String)> {
        // SAFETY: a new segment is zeroed, aligned and nobody else's, and it is never detached.
        unsafe {
            let identifier = libc::shmget(libc::IPC_PRIVATE, size_of::<Self>(), 0o600);
            let tally = attach(identifier);
            // Linux lets others attach to a removed segment until its last user has gone.
            libc::shmctl(identifier, libc::IPC_RMID, std::ptr::null_mut());
            let tally = &mut *tally?;
            tally.nonce = nonce;
            tally.program = this_process();
            libc::sem_init(tally.ended.get(), 1, 0);
            libc::sem_init(tally.reported.get(), 1, 0);
            Ok((tally, format!("{identifier}:{nonce}:{}", std::process::id())))
        }
    }

    pub(super) fn of_this_run() -> Option<&'static Self> {
        static TALLY: OnceLock<Option<&Tally>> = OnceLock::new();
        *TALLY.get_or_init(Self::attach_anew)
    }

    /// The tally of the run that this process is part of, at a new address that stays valid for good.
    pub fn attach_anew() -> Option<&'static Self> {
        let [identifier, nonce, _] = parse_variable()?;
        let identifier = identifier.try_into().ok()?;
        // SAFETY: the segment is read only once it is known to be large enough, and written only if it has the nonce.
        unsafe {
            let mut about: libc::shmid_ds = std::mem::zeroed();
            libc::shmctl(identifier, libc::IPC_STAT, &raw mut about);
            let tally = (about.shm_segsz >= size_of::<Self>()).then(|| attach(identifier))?.ok()?;
            (*tally).nonce.eq(&nonce).then(|| &*tally)
        }
    }

    pub(super) fn count(&self, outcome: Outcome) {
        self.counters[outcome as usize].fetch_add(1, Ordering::Relaxed);
    }

    /// The calls so far that have had this outcome.
    pub fn calls(&self, outcome: Outcome) -> u64 {
        self.counters[outcome as usize].load(Ordering::Relaxed)
    }

    /// What has been added up so far.
    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    /// Tells the reporter that the program has ended, or is about to.
    pub fn announce_end(&self) {
        // SAFETY: `create` has set the semaphore up.
        unsafe { libc::sem_post(self.ended.get()) };
    }

    /// Tells the reporter that there will be no program.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
        self.announce_end();
    }

    /// Waits for the program's end, runs `report`, and lets the program go on ending.
    pub fn report_at_end(&self, report: impl FnOnce()) {
        // SAFETY: `create` has set the semaphores up.
        unsafe {
            while libc::sem_wait(self.ended.get()) != 0
                && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
            {}
            if !self.is_cancelled.load(Ordering::Relaxed) {
                report();
            }
            libc::sem_post(self.reported.get());
        }
    }

    /// If this is the program's first process, waits until the report is written. A preloaded library calls this when the
    /// process exits. Otherwise the report could come after a shell's prompt, and a container would stop without it.
    pub fn wait_for_report() {
        // Every process of the run exits through here. The variable's PID spares the others from attaching the segment.
        let is_program = parse_variable().is_some_and(|[.., program]| program == u64::from(std::process::id()));
        let Some(tally) = is_program.then(Self::of_this_run).flatten().filter(|tally| tally.program == this_process())
        else {
            return;
        };
        tally.announce_end();
        let deadline = (SystemTime::now() + PATIENCE).duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let deadline = libc::timespec { tv_sec: deadline.as_secs() as _, tv_nsec: deadline.subsec_nanos() as _ };
        // SAFETY: `create` has set the semaphore up.
        unsafe { libc::sem_timedwait(tally.reported.get(), &raw const deadline) };
    }
}

/// The segment's identifier, its nonce, and the PID of the program's first process.
fn parse_variable() -> Option<[u64; 3]> {
    let numbers: Option<Vec<_>> = std::env::var(VARIABLE).ok()?.split(':').map(|number| number.parse().ok()).collect();
    numbers?.try_into().ok()
}

fn this_process() -> [u64; 2] {
    [std::process::id().into(), std::fs::metadata("/proc/self/ns/pid").map_or(0, |namespace| namespace.ino())]
}

fn attach(identifier: i32) -> io::Result<*mut Tally> {
    // SAFETY: it maps the segment at a free address, or fails.
    let address = unsafe { libc::shmat(identifier, null(), 0) };
    if address.addr() == usize::MAX { Err(io::Error::last_os_error()) } else { Ok(address.cast()) }
}
