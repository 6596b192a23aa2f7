//! One worker, from its caller's side.

use std::{
    ffi::OsString,
    io::{self, BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    time::Duration,
};

use gemmsmith_find::Failure;

use crate::protocol::{Reply, Setup, read_reply};

/// A running worker, which is killed when this is dropped.
#[derive(Debug)]
pub struct Process {
    child: Child,
    replies: Receiver<Reply>,
    is_open: bool,
}

impl Process {
    /// Starts a worker. It opens the device while the caller goes on.
    ///
    /// # Errors
    /// If the command cannot be run.
    pub fn start(command: &[OsString], setup: &Setup) -> io::Result<Self> {
        let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        // A worker that has several back ends takes the one of this device.
        command.env("GEMMSMITH_DEVICE", &setup.device).envs(gemmsmith_runtime::Device::loader_environment());
        // In a group of its own, a worker does not get the terminal's Ctrl-C, and can still verify the best so far.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child =
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;

        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, replies) = mpsc::channel();
        std::thread::spawn(move || {
            let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
            lines.filter_map(|line| read_reply(&line)).try_for_each(|reply| sender.send(reply))
        });
        let mut process = Self { child, replies, is_open: false };
        process.send(setup);
        Ok(process)
    }

    /// Sends a message. A worker that cannot be written to is dead, which the wait for its reply reports.
    pub fn send(&mut self, message: &impl serde::Serialize) {
        let line = serde_json::to_string(message).expect("JSON can hold every message");
        if let Some(input) = &mut self.child.stdin {
            input.write_all((line + "\n").as_bytes()).ok();
        }
    }

    /// Waits until the device is open; `None` if it is not within `patience`.
    pub fn opened(&mut self, patience: Duration) -> Option<Result<(), Failure>> {
        if !self.is_open {
            if let Err(failure) = self.receive(patience)? {
                return Some(Err(Failure::Crashed(failure.to_string())));
            }
            self.is_open = true;
        }
        Some(Ok(()))
    }

    /// The next reply; `None` if there is none within `patience`.
    pub fn receive(&mut self, patience: Duration) -> Option<Reply> {
        match self.replies.recv_timeout(patience) {
            Ok(reply) => Some(reply),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => {
                self.child.kill().ok();
                Some(Err(Failure::Crashed(
                    self.child
                        .wait()
                        .map_or_else(|error| error.to_string(), |status| format!("the worker ended with {status}")),
                )))
            }
        }
    }

    /// Lets it begin to die, so that several can do so at once.
    pub fn dismiss(&mut self) {
        self.child.kill().ok();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.dismiss();
        self.child.wait().ok();
    }
}
