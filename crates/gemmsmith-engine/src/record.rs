//! Keeps a CSV list of the problems that a program runs, for tuning later.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::PathBuf,
    sync::Once,
    time::{Duration, Instant},
};

use gemmsmith_geometry::{Geometry, Layout, Operand};
use gemmsmith_runtime::check_file_size;
use parking_lot::Mutex;

const HEADER: &str = "m,n,k,trans_a,trans_b,trans_c,type,layout,lda,ldb,ldc,batch,stride_a,stride_b,stride_c,ws,listed";
/// As many as a list of problems may hold.
const MOST_PROBLEMS: usize = 100_000;
const LARGEST_FILE: u64 = 64 << 20;
/// Another recorder holds the lock for microseconds. One that holds it for this long may never let go.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(crate) struct Recorder {
    path: PathBuf,
    state: Mutex<State>,
    warning: Once,
}

#[derive(Debug, Default)]
struct State {
    seen: Seen,
    /// Whether the last wait for the lock was in vain, so that the next product does not wait too.
    was_locked_out: bool,
}

/// The whole lines that have been read from the file. Other processes may add more.
#[derive(Debug, Default)]
struct Seen {
    lines: HashSet<String>,
    bytes: u64,
    last_line: String,
}

impl Recorder {
    pub fn new(path: PathBuf) -> Self {
        Self { path, state: Mutex::default(), warning: Once::new() }
    }

    /// A product must not fail for the sake of its record, so trouble is only a warning.
    pub fn record(&self, geometry: &Geometry) {
        if let Err(error) = self.add(&row(geometry)) {
            self.warning
                .call_once(|| tracing::warn!("problems are not being recorded in {}: {error}", self.path.display()));
        }
    }

    fn add(&self, row: &str) -> io::Result<()> {
        let state = &mut *self.state.lock();
        if state.seen.lines.contains(row) {
            return Ok(());
        }
        // Reading a pipe or a terminal would never end.
        if fs::metadata(&self.path).is_ok_and(|about| !about.is_file()) {
            return Err(io::Error::other("it is not a plain file"));
        }
        let file = File::options().create(true).read(true).append(true).open(&self.path)?;
        let has_lock = lock(&file, if state.was_locked_out { Duration::ZERO } else { PATIENCE });
        state.was_locked_out = !has_lock;

        let open_line = state.seen.catch_up(&file)?;
        let Some(text) = state.seen.text_to_append(row, &open_line)? else { return Ok(()) };
        let start = state.seen.bytes;
        check_file_size(start + text.len() as u64)?;
        if !open_line.is_empty() {
            if !has_lock {
                return Err(io::Error::other("its last line is unfinished, and it cannot be locked"));
            }
            file.set_len(start)?;
        }
        // The system keeps each appended write whole. Without the lock a row may be repeated, which does no harm.
        let appended = (&file).write_all(text.as_bytes());
        if appended.is_err() && has_lock {
            file.set_len(start)?;
            (&file).write_all(open_line.as_bytes())?;
        }
        appended
    }
}

impl Seen {
    /// Reads the lines that are new. Returns the last line of the file, if that has no ending.
    fn catch_up(&mut self, mut file: &File) -> io::Result<String> {
        file.seek(SeekFrom::Start(self.bytes - self.last_line.len() as u64))?;
        let mut found = Vec::new();
        file.take(self.last_line.len() as u64).read_to_end(&mut found)?;
        if found != self.last_line.as_bytes() {
            // The file has been renamed, emptied or edited.
            *self = Self::default();
            file.rewind()?;
        }
        let mut reader = BufReader::new(file.take(LARGEST_FILE));
        let mut line = String::new();
        while self.lines.len() <= MOST_PROBLEMS && reader.read_line(&mut line)? > 0 && line.ends_with('\n') {
            self.bytes += line.len() as u64;
            self.lines.insert(trimmed(&line).to_owned());
            self.last_line = std::mem::take(&mut line);
        }
        Ok(line)
    }

    /// The text that adds a row. It replaces `open_line`, the unfinished last line. `None` if the file has that row.
    fn text_to_append(&self, row: &str, open_line: &str) -> io::Result<Option<String>> {
        // An editor may leave the last line open, and so may a writer that was killed in the middle of a row.
        let last = trimmed(open_line);
        let closed = match last {
            "" => String::new(),
            _ if is_whole(last) => format!("{open_line}\n"),
            _ => format!("# cut short: {last}\n"),
        };
        match self.lines.len() {
            0 if HEADER.starts_with(last) => Ok(Some(format!("{HEADER}\n{row}\n"))),
            _ if !self.lines.contains(HEADER) => Err(io::Error::other("the file holds something other than a record")),
            _ if self.lines.contains(row) || last == row => Ok(None),
            count if count > MOST_PROBLEMS => Err(io::Error::other("the record is full")),
            _ => Ok(Some(format!("{closed}{row}\n"))),
        }
    }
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

fn is_whole(row: &str) -> bool {
    row.starts_with('#') || [",true", ",false"].iter().any(|last_cell| row.to_lowercase().ends_with(last_cell))
}

fn row(geometry: &Geometry) -> String {
    let each = |value: &dyn Fn(Operand) -> String| Operand::ALL.map(value).join(",");
    let transposes = each(&|operand| geometry.letter(operand).into());
    let leading = each(&|operand| geometry.leading_dimension(operand).to_string());
    let strides = each(&|operand| geometry.batch_stride(operand).to_string());
    let layout = if geometry.layout() == Layout::RowMajor { "row" } else { "column" };
    let workspace = geometry.workspace().map(|elements| elements.to_string()).unwrap_or_default();
    let m = geometry.m();
    let n = geometry.n();
    let k = geometry.k();
    let element = type_cell(geometry);
    let batch = geometry.batch();
    let listed = geometry.is_listed();
    format!("{m},{n},{k},{transposes},{element},{layout},{leading},{batch},{strides},{workspace},{listed}")
}

/// Records that exist keep their header, so all that it has no column for follows the type, as in a problem's string.
fn type_cell(geometry: &Geometry) -> String {
    let mut parts = vec![geometry.signature().types()];
    parts.extend(geometry.words());
    if geometry.signature().epilogue.separate_output {
        parts.push(format!("ldd{}:strideD{}", geometry.output_leading_dimension(), geometry.output_batch_stride()));
    }
    parts.join(":")
}
