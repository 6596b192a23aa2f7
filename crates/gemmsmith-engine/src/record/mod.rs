//! Counts the calls of each problem that a program runs, in a CSV file, for tuning later.

mod file;
mod row;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Once, Weak},
};

use gemmsmith_geometry::Geometry;
use parking_lot::Mutex;

use self::file::{MOST_PROBLEMS, PATIENCE, RecordFile};

/// A count is written each time that it has grown by one part in this many. A process that is killed loses at most that
/// share of its calls, and a million calls take under a thousand writes.
const PARTS_UNWRITTEN: u64 = 64;

/// Engines in static variables are never dropped, so their last calls are written when the process exits.
static RECORDERS: Mutex<Vec<Weak<Recorder>>> = Mutex::new(Vec::new());

#[derive(Debug)]
pub(crate) struct Recorder {
    state: Mutex<State>,
    /// A forked child has a copy of the counts, which are not its own to write.
    process: u32,
}

#[derive(Debug)]
struct State {
    /// By problem, and by whether the calls read C.
    counts: HashMap<(Geometry, bool), Count>,
    file: RecordFile,
}

#[derive(Debug)]
struct Count {
    row: String,
    written: u64,
    unwritten: u64,
}

impl Count {
    fn write_to(&mut self, file: &mut RecordFile) {
        file.add(&self.row, self.unwritten);
        self.written += self.unwritten;
        self.unwritten = 0;
    }
}

impl Recorder {
    pub fn new(path: PathBuf) -> Arc<Self> {
        static AT_EXIT: Once = Once::new();
        // SAFETY: the function may run at any time. If its library is unloaded first, it runs then.
        AT_EXIT.call_once(|| _ = unsafe { libc::atexit(finish_all) });

        let state = State { counts: HashMap::new(), file: RecordFile::new(path) };
        let recorder = Arc::new(Self { state: state.into(), process: std::process::id() });
        let mut recorders = RECORDERS.lock();
        recorders.retain(|other| other.strong_count() > 0);
        recorders.push(Arc::downgrade(&recorder));
        recorder
    }

    /// Adds to a problem's calls. A problem that is only planned gets its row with none.
    pub fn add(&self, geometry: &Geometry, reads_c: bool, calls: u64) {
        let geometry = geometry.without_indirection().without_sliding();
        let State { counts, file } = &mut *self.state.lock();
        if let Some(count) = counts.get_mut(&(geometry, reads_c)) {
            count.unwritten += calls;
            if count.unwritten > count.written / PARTS_UNWRITTEN {
                count.write_to(file);
            }
        } else if counts.len() <= MOST_PROBLEMS {
            let mut count = Count { row: row::without_calls(&geometry, reads_c), written: 0, unwritten: calls };
            count.write_to(file);
            counts.insert((geometry, reads_c), count);
        }
    }

    /// Writes the calls that the file still lacks.
    fn finish(&self) {
        if self.process != std::process::id() {
            return;
        }
        let Some(mut state) = self.state.try_lock_for(PATIENCE) else { return };
        let State { counts, file } = &mut *state;
        for count in counts.values_mut().filter(|count| count.unwritten > 0) {
            count.write_to(file);
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.finish();
    }
}

extern "C" fn finish_all() {
    // In a forked child, the lock may belong to a thread that does not exist.
    let Some(recorders) = RECORDERS.try_lock_for(PATIENCE) else { return };
    for recorder in recorders.iter().filter_map(Weak::upgrade) {
        recorder.finish();
    }
}
