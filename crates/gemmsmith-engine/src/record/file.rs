//! The file of a record, which many processes share.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::PathBuf,
    time::{Duration, Instant},
};

use gemmsmith_runtime::check_file_size;

use super::row::{self, CALLS_WIDTH, HEADER};

/// As many as a list of problems may hold.
pub(super) const MOST_PROBLEMS: usize = 100_000;
const LARGEST_FILE: u64 = 64 << 20;
/// Another recorder holds the lock for microseconds. One that holds it for this long may never let go.
pub(super) const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) struct RecordFile {
    path: PathBuf,
    seen: Seen,
    /// Whether the last wait for the lock was in vain, so that the next product does not wait too.
    was_locked_out: bool,
    has_warned: bool,
}

/// What is known of the whole lines that have been read from the file. Other processes may add more.
#[derive(Debug, Default)]
struct Seen {
    bytes: u64,
    lines: usize,
    /// Where each row starts, by its text without the calls.
    starts: HashMap<String, u64>,
    /// The start of the last line, and the part of its text that never changes.
    last: (u64, String),
    header: Header,
}

/// The last header in the file, which a new row would stand under.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Header {
    #[default]
    None,
    WithoutCalls,
    WithCalls,
}

impl RecordFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, seen: Seen::default(), was_locked_out: false, has_warned: false }
    }

    /// Adds to the calls of a row. A product must not fail for the sake of its record, so trouble is only a warning.
    pub fn add(&mut self, row: &str, calls: u64) {
        if let Err(error) = self.try_add(row, calls)
            && !self.has_warned
        {
            self.has_warned = true;
            tracing::warn!("problems are not being recorded in {}: {error}", self.path.display());
        }
    }

    fn try_add(&mut self, row: &str, calls: u64) -> io::Result<()> {
        // Reading a pipe or a terminal would never end.
        if fs::metadata(&self.path).is_ok_and(|about| !about.is_file()) {
            return Err(io::Error::other("it is not a plain file"));
        }
        let file = File::options().create(true).truncate(false).read(true).write(true).open(&self.path)?;
        let has_lock = lock(&file, if self.was_locked_out { Duration::ZERO } else { PATIENCE });
        self.was_locked_out = !has_lock;

        if !self.seen.still_holds(&file, row)? {
            self.seen = Seen::default();
        }
        let open_line = self.seen.catch_up(&file)?;
        match self.seen.starts.get(row) {
            Some(start) => add_to_cell(&file, start + row.len() as u64, calls),
            None => self.append(&format!("{row}{}\n", row::calls_cell(calls)), &open_line, has_lock),
        }
    }

    /// Adds a line to the file, whose unfinished last line is `open_line`.
    fn append(&self, line: &str, open_line: &str, has_lock: bool) -> io::Result<()> {
        let text = self.seen.text_before_new_row(open_line)? + line;
        let start = self.seen.bytes;
        check_file_size(start + text.len() as u64)?;
        // The system keeps each appended write whole. Without the lock a row may be repeated, and readers add those up.
        let mut file = File::options().append(true).open(&self.path)?;
        if !open_line.is_empty() {
            if !has_lock {
                return Err(io::Error::other("its last line is unfinished, and it cannot be locked"));
            }
            file.set_len(start)?;
        }
        let appended = file.write_all(text.as_bytes());
        if appended.is_err() && has_lock {
            file.set_len(start)?;
            file.write_all(open_line.as_bytes())?;
        }
        appended
    }
}

impl Seen {
    /// Whether the last line and this row are where they were. If not, the file has been renamed, emptied or edited.
    fn still_holds(&self, file: &File, row: &str) -> io::Result<bool> {
        let (last_start, last_text) = &self.last;
        if file.metadata()?.len() < self.bytes || read_at(file, *last_start, last_text.len())? != last_text.as_bytes() {
            return Ok(false);
        }
        let Some(&start) = self.starts.get(row) else { return Ok(true) };
        let found = read_at(file, start, row.len() + CALLS_WIDTH)?;
        Ok(str::from_utf8(&found).ok().and_then(row::split_calls).is_some_and(|(text, _)| text == row))
    }

    /// Reads the lines that are new. Returns the last line of the file, if that has no ending.
    fn catch_up(&mut self, mut file: &File) -> io::Result<String> {
        file.seek(SeekFrom::Start(self.bytes))?;
        let mut reader = BufReader::new(file.take(LARGEST_FILE));
        let mut line = String::new();
        while self.lines <= MOST_PROBLEMS && reader.read_line(&mut line)? > 0 && line.ends_with('\n') {
            self.note(&line);
            line.clear();
        }
        Ok(line)
    }

    fn note(&mut self, line: &str) {
        let counted = row::split_calls(line.trim_end()).map(|(text, _)| text);
        if let Some(text) = counted {
            self.starts.insert(text.into(), self.bytes);
        } else if trimmed(line) == HEADER {
            self.header = Header::WithCalls;
        } else if row::is_header_without_calls(trimmed(line)) {
            self.header = Header::WithoutCalls;
        }
        self.last = (self.bytes, counted.unwrap_or(line).into());
        self.bytes += line.len() as u64;
        self.lines += 1;
    }

    /// The text that replaces `open_line`, the unfinished last line, so that a row can follow.
    fn text_before_new_row(&self, open_line: &str) -> io::Result<String> {
        // An editor may leave the last line open, and so may a writer that was killed in the middle of a row.
        let last = trimmed(open_line);
        let closed = match last {
            "" => String::new(),
            _ if row::is_whole(last) => format!("{open_line}\n"),
            _ => format!("# cut short: {last}\n"),
        };
        match self.header {
            Header::None if self.lines == 0 && HEADER.starts_with(last) => Ok(format!("{HEADER}\n")),
            Header::None => Err(io::Error::other("the file holds something other than a record")),
            _ if self.lines > MOST_PROBLEMS => Err(io::Error::other("the record is full")),
            Header::WithoutCalls => Ok(format!("{closed}{HEADER}\n")),
            Header::WithCalls => Ok(closed),
        }
    }
}

/// Adds to the number in the cell that starts at byte `start`.
fn add_to_cell(mut file: &File, start: u64, calls: u64) -> io::Result<()> {
    let cell = read_at(file, start, CALLS_WIDTH)?;
    let before: u64 = String::from_utf8_lossy(&cell).trim_start().parse().map_err(io::Error::other)?;
    check_file_size(start + CALLS_WIDTH as u64)?;
    file.seek(SeekFrom::Start(start))?;
    file.write_all(row::calls_cell(before + calls).as_bytes())
}

/// At most `length` bytes.
fn read_at(mut file: &File, start: u64, length: usize) -> io::Result<Vec<u8>> {
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::with_capacity(length);
    file.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether the file could be locked within `patience`. Some file systems have no locks.
fn lock(file: &File, patience: Duration) -> bool {
    let started = Instant::now();
    loop {
        // The standard library cannot lock on Android.
        match fs4::fs_std::FileExt::try_lock_exclusive(file) {
            Ok(false) if started.elapsed() < patience => std::thread::sleep(Duration::from_millis(1)),
            outcome => return outcome.unwrap_or(false),
        }
    }
}

fn trimmed(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim_end()
}
