//! Standing between a program and whoever started us, unnoticed.

use std::{
    io,
    os::unix::process::ExitStatusExt,
    process::{self, Command, ExitStatus},
};

use anyhow::Result;
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2},
    iterator::{SignalsInfo, exfiltrator::WithRawSiginfo},
    low_level::emulate_default_handler,
};

use crate::exit::NotStarted;

const WATCHED: [i32; 7] = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// Runs the program to its end, and passes on the signals that other processes send us.
pub fn supervise(command: &mut Command) -> Result<ExitStatus> {
    let not_started = |program, error: io::Error| NotStarted { program, error };
    // The program must inherit what `nohup` has us ignore, so only those wait until it has started.
    let (ignored, others): (Vec<_>, Vec<_>) = WATCHED.into_iter().partition(|&signal| is_ignored(signal));
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(others)?;
    let mut child = command.spawn().map_err(|error| not_started(command.get_program().into(), error))?;
    ignored.into_iter().try_for_each(|signal| signals.add_signal(signal))?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // A terminal sends the signals of its keys to the program too. Those come from the kernel, with a positive code.
        let is_for_program = |signal: &libc::siginfo_t| signal.si_signo == SIGHUP || signal.si_code <= 0;
        for signal in signals.wait().filter(is_for_program) {
            // SAFETY: the child has not been waited for, so its number is still its own.
            unsafe { libc::kill(child.id() as libc::pid_t, signal.si_signo) };
        }
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid action, and with no new one the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Ends this process as the program ended.
pub fn end_as(status: ExitStatus) -> ! {
    let signal = status.signal().unwrap_or_default();
    if signal != 0 {
        // A core file of ours would replace the program's.
        // SAFETY: the limit is a valid structure.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        emulate_default_handler(signal).ok();
    }
    process::exit(status.code().unwrap_or(128 + signal))
}
