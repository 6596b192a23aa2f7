use std::path::{Path, PathBuf};

use anyhow::Result;
use gemmsmith::{
    Device,
    cache::{Entry, Store, Tunings},
    derived::{Reduction, WORKSPACE_ALIGNMENT, derive},
    geometry::{DeviceKind, DeviceProfile},
    runtime::driver::Driver,
};
use serde_json::{Value, json};

use super::{
    entries::{self, Filter},
    merge::{self, Incoming},
    prune::{self, Criteria},
};
use crate::{exit::bad_input, row::duration, session::Session};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Lists entries: the user's, and then the shipped ones
    List(Filter),
    /// Times the entries of the device in use, or those that --tuned-on names
    Bench(Filter),
    /// Verifies the entries of the device in use, or those that --tuned-on names
    Check(Filter),
    /// Adds the entries of other tuning files. Conflicts are raced on their device, if it is here
    Merge {
        /// Tuning files
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Adds the entries of MIOpenGEMM's files
    Import {
        /// .cachetxt files
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// Cut each entry's ws to what its parameters need
        #[arg(long)]
        trim_workspace: bool,
    },
    /// Drops the entries that pass the filters
    Prune {
        /// Other tuning files, whose entries are added first and then filtered too
        files: Vec<PathBuf>,
        #[command(flatten)]
        criteria: Criteria,
    },
}

pub fn run<D: Driver>(session: &Session, command: &Command) -> Result<()> {
    match command {
        Command::List(filter) => list(session, filter),
        Command::Bench(filter) | Command::Check(filter) => {
            let passes = filter.test()?;
            let engine = session.engine::<D>()?;
            let times = matches!(command, Command::Bench(_));
            let own = engine.profile().into();
            let entries = entries::select(engine.store(), |entry| {
                passes(entry) && (!filter.tuned_on.is_empty() || entry.device == own)
            })?;
            entries::run(session, &engine, &entries, times, !times)
        }
        Command::Merge { files } => merge::run(session, &writable(session)?, &load(files, Tunings::load)?),
        Command::Import { files, trim_workspace } => {
            let mut entries = load(files, Tunings::import)?.entries;
            entries.iter_mut().filter(|_| *trim_workspace).for_each(trim);
            merge::run(session, &writable(session)?, &Incoming { entries, ..Incoming::default() })
        }
        Command::Prune { files, criteria } => {
            prune::run::<D>(session, &writable(session)?, &load(files, Tunings::load)?, criteria)
        }
    }
}

fn load(files: &[PathBuf], read: fn(&Path) -> Result<Tunings, gemmsmith::cache::Error>) -> Result<Incoming> {
    let all = files.iter().map(|file| read(file).map_err(bad_input)).collect::<Result<Vec<_>>>()?;
    Ok(Incoming {
        entries: all.iter().flat_map(Tunings::entries).cloned().collect(),
        unknown: all.iter().flat_map(Tunings::unknown).cloned().collect(),
        calibrations: all.iter().flat_map(Tunings::calibrations).cloned().collect(),
    })
}

pub fn writable(session: &Session) -> Result<Store> {
    Some(session.options().open_store()?)
        .filter(|store| store.path().is_some())
        .ok_or_else(|| bad_input("name the file to write with --cache"))
}

fn list(session: &Session, filter: &Filter) -> Result<()> {
    // `--device` may name a device that is here, or one that only the files know.
    let device = session
        .named_device()
        .map(|wanted| Device::find(wanted).and_then(Device::name).unwrap_or(wanted.into()).to_lowercase());
    let passes = filter.test()?;
    let mut count = 0;
    for (layer, tunings) in ["user", "shipped"].into_iter().zip(session.options().open_store()?.layers()) {
        let on_device =
            |entry: &Entry| device.as_ref().is_none_or(|device| entry.device.name.to_lowercase().contains(device));
        for entry in tunings.entries().iter().filter(|entry| passes(entry) && on_device(entry)) {
            session.print(&entry_json(entry, layer), entry_text(entry, layer))?;
            count += 1;
        }
    }
    session.note(format_args!("{count} entries, with the times that were stored when they were tuned"));
    Ok(())
}

fn entry_json(entry: &Entry, layer: &str) -> Value {
    let (problem, params) = entry.as_stated();
    json!({
        "name": format!("{problem:#}"),
        "problem": problem,
        "device": &*entry.device.name,
        "vendor": &*entry.device.vendor,
        "back_end": entry.device.back_end,
        "params": params,
        "source": "exact",
        "layer": layer,
        "stored": true,
        "seconds": entry.seconds,
        "spread": entry.spread,
        "untuned_seconds": entry.untuned_seconds,
        "gflops": entry.seconds.map(|seconds| problem.flops() / seconds / 1e9),
        "error": entry.error,
        "accuracy": entry.accuracy,
        "constraints": entry.constraints.reflected_for(&problem),
        "driver": entry.driver,
        "cold": entry.cold,
        "reads_c": entry.reads_c,
        "effort": entry.effort,
        "evaluations": entry.evaluations,
    })
}

fn entry_text(entry: &Entry, layer: &str) -> String {
    let (problem, params) = entry.as_stated();
    let name = format!("{problem:#}");
    let time = entry.seconds.map_or("untimed".into(), duration);
    let through = entry.device.back_end.map(|back_end| format!(" ({back_end:?})")).unwrap_or_default();
    let mut words =
        vec![format!("{name:<28} {time:>9}  {:<8}  {layer:<7}  {}{through}", entry.accuracy, entry.device.name)];
    let gain = entry.untuned_seconds.zip(entry.seconds).map(|(untuned, tuned)| untuned / tuned);
    words.extend(gain.map(|gain| format!("{gain:.2}× untuned")));
    words.extend(entry.cold.then(|| "cold".into()));
    words.extend(entry.reads_c.then(|| "beta ≠ 0".into()));
    words.extend((!entry.constraints.is_empty()).then(|| entry.constraints.reflected_for(&problem).to_string()));
    format!("{}\n    {params}", words.join("  "))
}

/// Finds the need on the kind of device that MIOpenGEMM ran on.
fn trim(entry: &mut Entry) {
    let profile = DeviceProfile::generic(DeviceKind::Gpu);
    let size = entry.geometry.element().bytes();
    let Ok(roomy) = derive(&entry.geometry, &entry.params, &profile) else { return };
    // Copies do without alignment, and partial sums do not.
    let tighter = entry.geometry.within_workspace(roomy.workspace.bytes.saturating_sub(size));
    let tight = derive(&tighter, &entry.params, &profile)
        .ok()
        .filter(|tight| roomy.workspace.alignment == WORKSPACE_ALIGNMENT && tight.reduction != Reduction::Atomic);
    entry.geometry = entry.geometry.within_workspace(tight.unwrap_or(roomy).workspace.bytes);
}
