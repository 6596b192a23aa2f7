//! Keeps a CSV list of the problems that a program runs, for tuning later.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, Write},
    path::PathBuf,
    sync::Once,
};

use gemmsmith_geometry::{Geometry, Layout, Operand};
use parking_lot::Mutex;

const HEADER: &str = "m,n,k,trans_a,trans_b,trans_c,type,layout,lda,ldb,ldc,batch,stride_a,stride_b,stride_c,ws,listed";
/// As many as a list of problems may hold.
const MOST_PROBLEMS: usize = 100_000;
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Debug)]
pub(crate) struct Recorder {
    path: PathBuf,
    /// The lines of the file, and how many of its bytes they cover. Other processes may add more.
    known: Mutex<(HashSet<String>, u64)>,
    warning: Once,
}

impl Recorder {
    pub fn new(path: PathBuf) -> Self {
        Self { path, known: Mutex::default(), warning: Once::new() }
    }

    /// A product must not fail for the sake of its record, so trouble is only a warning.
    pub fn record(&self, geometry: &Geometry) {
        if let Err(error) = self.append(row(geometry)) {
            self.warning
                .call_once(|| tracing::warn!("problems are not being recorded in {}: {error}", self.path.display()));
        }
    }

    fn append(&self, row: String) -> io::Result<()> {
        let (lines, covered) = &mut *self.known.lock();
        if lines.contains(&row) {
            return Ok(());
        }
        let mut file = File::options().create(true).read(true).write(true).truncate(false).open(&self.path)?;
        // The standard library cannot lock on Android.
        fs4::fs_std::FileExt::lock_exclusive(&file)?;
        file.seek(io::SeekFrom::Start(*covered))?;
        let (mut reader, mut line) = (BufReader::new((&file).take(LARGEST_FILE)), String::new());
        while lines.len() <= MOST_PROBLEMS && reader.read_line(&mut line)? > 0 && line.ends_with('\n') {
            *covered += line.len() as u64;
            lines.insert(trimmed(&std::mem::take(&mut line)).to_owned());
        }
        // An editor may leave the last line open, and so may a writer that was killed in the middle of a row.
        let last = trimmed(&line);
        let ending = match last {
            "" => String::new(),
            _ if is_whole(last) => format!("{line}\n"),
            _ => format!("# cut short: {last}\n"),
        };
        let text = match lines.len() {
            0 if HEADER.starts_with(last) => format!("{HEADER}\n{row}\n"),
            _ if !lines.contains(HEADER) => {
                return Err(io::Error::other("the file holds something other than a record"));
            }
            _ if lines.contains(&row) || last == row => return Ok(()),
            count if count > MOST_PROBLEMS => return Err(io::Error::other("the record is full")),
            _ => format!("{ending}{row}\n"),
        };
        write_whole(&file, *covered, &text).inspect_err(|_| drop(write_whole(&file, *covered, &line)))
    }
}

fn trimmed(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim_end()
}

fn is_whole(row: &str) -> bool {
    row.starts_with('#') || [",true", ",false"].iter().any(|last_cell| row.to_lowercase().ends_with(last_cell))
}

/// Makes `text` all that the file holds from `start` on.
fn write_whole(mut file: &File, start: u64, text: &str) -> io::Result<()> {
    file.seek(io::SeekFrom::Start(start))?;
    file.write_all(text.as_bytes())?;
    file.set_len(start + text.len() as u64)
}

fn row(geometry: &Geometry) -> String {
    let each = |value: &dyn Fn(Operand) -> String| Operand::ALL.map(value).join(",");
    let transposes = each(&|operand| geometry.letter(operand).into());
    let leading = each(&|operand| geometry.leading_dimension(operand).to_string());
    let strides = each(&|operand| geometry.batch_stride(operand).to_string());
    let layout = if geometry.layout() == Layout::RowMajor { "row" } else { "column" };
    let workspace = geometry.workspace().map(|elements| elements.to_string()).unwrap_or_default();
    let (m, n, k, element, batch, listed) =
        (geometry.m(), geometry.n(), geometry.k(), type_cell(geometry), geometry.batch(), geometry.is_listed());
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
