//! Where results, notes and the log go.

use std::{
    fmt::Display,
    fs::File,
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use anyhow::Result;
use tracing::Level;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

use super::{Arguments, Session};
use crate::{
    cells::Cells,
    exit::{bad_input, tell},
};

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

    pub fn is_csv(&self) -> bool {
        self.arguments.csv
    }

    /// Prints a result that may also be a row of CSV.
    pub fn print_row(&self, row: &(impl serde::Serialize + Display + Cells)) -> Result<()> {
        if !self.arguments.csv {
            return self.print(row, row);
        }
        let (headings, cells): (Vec<_>, Vec<_>) = row.cells().into_iter().unzip();
        let mut writer = csv::Writer::from_writer(Vec::new());
        if !self.has_printed_header.replace(true) {
            writer.write_record(headings)?;
        }
        writer.write_record(cells)?;
        Ok(io::stdout().write_all(&writer.into_inner()?)?)
    }

    /// Prints a conclusion. Among JSON lines or CSV it would be in the way, so there it is a note.
    pub fn conclude(&self, text: impl Display) -> Result<()> {
        if self.arguments.json || self.arguments.csv {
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
}
