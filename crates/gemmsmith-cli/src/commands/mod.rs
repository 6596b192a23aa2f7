//! One module for each subcommand.

pub mod bench;
pub mod cache;
pub mod calibrate;
pub mod check;
pub mod compare;
pub mod devices;
pub mod emit;
mod entries;
pub mod explain;
mod merge;
mod prune;
#[cfg(target_os = "linux")]
pub mod run;
pub mod runcache;
pub mod soak;
pub mod tune;
pub mod warm;

use anyhow::Result;

use crate::{row::Row, session::Session};

/// Prints the rows of each item as they come, under a progress bar. An item that fails does not stop the rest: its
/// `blank` row says why.
fn each<T>(
    session: &Session,
    items: &[T],
    blank: impl Fn(&T) -> Row,
    mut run: impl FnMut(&T) -> Result<Vec<Row>>,
) -> Result<Vec<Row>> {
    let bar = session.progress(items.len());
    let mut rows = Vec::new();
    for item in items {
        let blank = blank(item);
        bar.set_message(blank.label());
        for row in run(item).unwrap_or_else(|error| vec![blank.failed(error)]) {
            bar.suspend(|| session.print_row(&row))?;
            rows.push(row);
        }
        bar.inc(1);
    }
    Ok(rows)
}
