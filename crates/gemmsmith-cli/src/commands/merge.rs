//! Adds entries to the user's tuning file.

use std::collections::BTreeMap;

use anyhow::Result;
use gemmsmith::{
    Device, Engine, Location,
    cache::{Calibration, DeviceKey, Entry, Store, Tunings, UnknownEntry},
    runtime::OpenCl,
    select::Policy,
    tune::Tuner,
};
use serde_json::json;

use crate::session::Session;

/// What other files hold.
#[derive(Default)]
pub struct Incoming {
    pub entries: Vec<Entry>,
    pub unknown: Vec<UnknownEntry>,
    pub calibrations: Vec<(DeviceKey, Calibration)>,
}

impl Incoming {
    /// Where two entries have one key, the faster recorded time wins. A device keeps the first calibration that it gets.
    pub fn add_to(&self, session: &Session, tunings: &mut Tunings) {
        let unknown = [tunings.unknown(), &self.unknown].concat();
        let calibrations = [tunings.calibrations(), &self.calibrations].concat();
        *tunings = tunings.entries().iter().chain(&self.entries).cloned().collect();
        tunings.set_unknown(unknown);
        for (device, calibration) in calibrations {
            match tunings.calibration(&device) {
                None => tunings.set_calibration(&device, Some(calibration)),
                Some(kept) if *kept == calibration => {}
                Some(_) => session.warn(format_args!(
                    "{} has a calibration already, so another is left out; `calibrate --forget` removes the first",
                    device.name
                )),
            }
        }
    }
}

pub fn run(session: &Session, store: &Store, incoming: &Incoming) -> Result<()> {
    let own = store.user();
    let mut by_key: BTreeMap<_, Vec<Entry>> = BTreeMap::new();
    for entry in &incoming.entries {
        let rivals = by_key.entry(entry.key()).or_insert_with(|| own.rival_of(entry).cloned().into_iter().collect());
        rivals.push(entry.clone());
    }
    let mut conflicts: Vec<_> =
        by_key.values_mut().filter(|rivals| rivals.iter().any(|entry| entry.params != rivals[0].params)).collect();

    // Files must merge on a machine with no OpenCL too.
    let present = if conflicts.is_empty() { Vec::new() } else { Device::by_platform().unwrap_or_default().concat() };
    let conflict_count = conflicts.len();
    let mut raced = Vec::new();
    for device in present {
        let key = DeviceKey::from(&device.profile()?);
        let here: Vec<_> = conflicts.extract_if(.., |rivals| rivals[0].is_for(&key)).collect();
        if !here.is_empty() {
            raced.extend(race(
                session,
                &session.engine_with(OpenCl::in_new_context(device)?, session.options().cache(Location::Nowhere))?,
                &here,
            )?);
        }
    }

    let raced_count = raced.len();
    let mut count = 0;
    store.update(|tunings| {
        incoming.add_to(session, tunings);
        raced.into_iter().for_each(|winner| drop(tunings.insert(winner)));
        count = tunings.entries().len();
    })?;
    let json = json!({"entries": count, "conflicts": conflict_count, "raced": raced_count});
    session.print(&json, format_args!("{count} entries; {conflict_count} conflicts, of which {raced_count} were raced"))
}

/// The winner of each conflict, with the time that it has just run.
fn race(session: &Session, engine: &Engine, conflicts: &[&mut Vec<Entry>]) -> Result<Vec<Entry>> {
    let options = super::tune::with_workers(session)?;
    let mut policy = Policy::default();
    policy.accuracy = conflicts.iter().map(|rivals| rivals[0].accuracy).max().unwrap_or_default();
    let mut tuner = Tuner::new(engine.runtime(), engine.store(), &policy, &options)?;
    let winner = |rivals: &&mut Vec<Entry>| {
        let note = |error: &_| session.note(format_args!("{:#} was not raced: {error}", rivals[0].as_stated().0));
        let mut winner = tuner.race(rivals).inspect_err(note).ok()?;
        winner.effort = rivals.iter().map(|entry| entry.effort).fold(0.0, f64::max);
        rivals.iter().for_each(|rival| winner.inherit_from(rival));
        Some(winner)
    };
    Ok(conflicts.iter().filter_map(winner).collect())
}
