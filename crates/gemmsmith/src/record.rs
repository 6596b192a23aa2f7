//! Keeps a CSV list of the problems that a program runs, for tuning later.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufRead, BufReader, Seek, Write},
    path::PathBuf,
};

use gemmsmith_geometry::{Geometry, Layout, Operand};
use parking_lot::Mutex;

const HEADER: &str = "m,n,k,trans_a,trans_b,trans_c,type,layout,lda,ldb,ldc,batch,stride_a,stride_b,stride_c,ws,listed";
/// As many as a list of problems may hold.
const MOST_PROBLEMS: usize = 100_000;

#[derive(Debug)]
pub(crate) struct Recorder {
    path: PathBuf,
    /// The lines of the file, and how many of its bytes they cover. Other processes may add more.
    known: Mutex<(HashSet<String>, u64)>,
}

impl Recorder {
    pub fn new(path: PathBuf) -> Self {
        Self { path, known: Mutex::default() }
    }

    /// A product must not fail for the sake of its record, so trouble is only logged.
    pub fn record(&self, geometry: &Geometry) {
        if let Err(error) = self.append(row(geometry)) {
            tracing::warn!(%error, path = %self.path.display(), "a problem was not recorded");
        }
    }

    fn append(&self, row: String) -> io::Result<()> {
        let (lines, covered) = &mut *self.known.lock();
        if lines.contains(&row) {
            return Ok(());
        }
        let mut file = File::options().create(true).read(true).append(true).open(&self.path)?;
        file.lock()?;
        file.seek(io::SeekFrom::Start(*covered))?;
        let (mut reader, mut line, mut start) = (BufReader::new(&file), String::new(), "");
        while lines.len() <= MOST_PROBLEMS && reader.read_line(&mut line)? > 0 {
            start = if line.ends_with('\n') { "" } else { "\n" };
            *covered += line.len() as u64;
            lines.insert(std::mem::take(&mut line).trim_start_matches('\u{feff}').trim_end().to_owned());
        }
        match lines.len() {
            0 => file.write_all(format!("{HEADER}\n{row}\n").as_bytes()),
            _ if !lines.contains(HEADER) => Err(io::Error::other("the file holds something other than a record")),
            _ if lines.contains(&row) => Ok(()),
            count if count > MOST_PROBLEMS => Err(io::Error::other("the record is full")),
            _ => file.write_all(format!("{start}{row}\n").as_bytes()),
        }
    }
}

fn row(geometry: &Geometry) -> String {
    let each = |value: &dyn Fn(Operand) -> String| Operand::ALL.map(value).join(",");
    let transposes = each(&|operand| if geometry.is_transposed(operand) { "T" } else { "N" }.into());
    let leading = each(&|operand| geometry.leading_dimension(operand).to_string());
    let strides = each(&|operand| geometry.batch_stride(operand).to_string());
    let layout = if geometry.layout() == Layout::RowMajor { "row" } else { "column" };
    let workspace = geometry.workspace().map(|elements| elements.to_string()).unwrap_or_default();
    let (m, n, k, element, batch, listed) =
        (geometry.m(), geometry.n(), geometry.k(), geometry.element(), geometry.batch(), geometry.is_listed());
    format!("{m},{n},{k},{transposes},{element},{layout},{leading},{batch},{strides},{workspace},{listed}")
}
