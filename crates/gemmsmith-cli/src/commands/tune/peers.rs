//! Times a winner beside the peers.

use anyhow::{Result, bail};
use gemmsmith::{Accuracy, cache::Entry, runtime::driver::Driver, select::Source, tune::CountedProblem};
use gemmsmith_peers::Peer;

use crate::{measure::Bench, row::Row};

/// The row of an entry's kernel and the peers, which take turns. The stand-in for cuBLAS goes by the ratio to that one,
/// so the entry keeps it.
pub fn compare<D: Driver>(bench: &mut Bench<'_, D>, problem: &CountedProblem, entry: &Entry) -> Result<Row> {
    let row =
        bench.run_counted(problem, &[(entry.params.reflected_for(&problem.geometry), Source::Exact)])?.swap_remove(0);
    if let Some(failure) = &row.failure {
        bail!("{failure}");
    }
    // Beside `tf32`, cuBLAS does not run as it does for the calls that are served.
    if let Some(ratio) = row.over(&Peer::Cublas.to_string()).filter(|_| entry.accuracy != Accuracy::Tf32) {
        bench.engine.store().update(|tunings| {
            if let Some(mut stored) = tunings.rival_of(entry).filter(|stored| stored.params == entry.params).cloned() {
                stored.over_cublas = Some(ratio);
                tunings.insert(stored);
            }
        })?;
    }
    Ok(row)
}
