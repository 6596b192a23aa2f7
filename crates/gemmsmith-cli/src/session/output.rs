//! Where results, notes, progress and the log go.

use std::{
    fmt::Display,
    fs::File,
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tracing::Level;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

use super::{Arguments, Session};
use crate::exit::{bad_input, tell};

/// Starts the log, and returns the file of `--log`.
pub(super) fn start_log(arguments: &Arguments) -> Result<Option<Arc<File>>> {
    let open = |path: &PathBuf| {
        let file = File::options().create(true).append(true).open(path);
        file.map(Arc::new).map_err(|error| bad_input(format!("{}: {error}", path.display())))
    };
    let log = arguments.log.as_ref().map(open).transpose()?;
    let (writer, level) = match &log {
        Some(file) => (BoxMakeWriter::new(file.clone()), Level::DEBUG),
        None if arguments.quiet => (BoxMakeWriter::new(io::stderr), Level::ERROR),
        None => (
            BoxMakeWriter::new(io::stderr),
            [Level::WARN, Level::INFO, Level::DEBUG][usize::from(arguments.verbose.min(2))],
        ),
    };
    tracing_subscriber::fmt()
        .with_writer(writer)
        .with_max_level(level)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    Ok(log)
}

impl Session {
    /// The descriptor of the file that `--log` has opened.
    #[cfg(target_os = "linux")]
    pub fn log_descriptor(&self) -> Option<i32> {
        self.log.as_deref().map(std::os::fd::AsRawFd::as_raw_fd)
    }

    pub fn is_json(&self) -> bool {
        self.arguments.json
    }

    /// Prints a result, as JSON or as text.
    pub fn print(&self, json: &impl serde::Serialize, text: impl Display) -> Result<()> {
        let line = if self.arguments.json { serde_json::to_string(json)? } else { text.to_string() };
        Ok(writeln!(io::stdout(), "{line}")?)
    }

    /// Prints a conclusion. Among JSON lines it would be in the way, so there it is a note.
    pub fn conclude(&self, text: impl Display) -> Result<()> {
        if self.arguments.json {
            self.note(text);
        } else {
            writeln!(io::stdout(), "{text}")?;
        }
        Ok(())
    }

    /// Tells the user something that is not a result.
    pub fn note(&self, text: impl Display) {
        if self.arguments.log.is_some() {
            tracing::info!("{text}");
        }
        if !self.arguments.quiet {
            tell(text);
        }
    }

    /// Tells the user of something that may make the results mislead, even with `--quiet`.
    pub fn warn(&self, text: impl Display) {
        if self.arguments.log.is_some() {
            tracing::warn!("{text}");
        }
        tell(format_args!("warning: {text}"));
    }

    pub fn progress(&self, steps: usize) -> ProgressBar {
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {elapsed:>3} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = if self.arguments.quiet { ProgressBar::hidden() } else { ProgressBar::new(steps as u64) };
        bar.with_style(style).with_finish(ProgressFinish::AndClear)
    }
}
