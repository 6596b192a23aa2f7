use std::{collections::BTreeMap, ops::Range, sync::OnceLock};

use gemmsmith_geometry::{Dialect, Geometry};
use smallvec::SmallVec;

use crate::{
    DeviceKey, Entry, UnknownEntry,
    nearest::{Index, Nearest, is_comparable},
};

/// What `gemmsmith calibrate` has measured on a device: numbers, by part and name.
pub type Calibration = BTreeMap<String, BTreeMap<String, f64>>;

/// The entries of one tuning file, sorted, with one for each key.
#[derive(Clone, Debug, Default)]
pub struct Tunings {
    pub(crate) entries: Vec<Entry>,
    /// `None` unless these come from a file.
    pub(crate) unknown: Option<Vec<UnknownEntry>>,
    /// The same, unless one was set.
    pub(crate) calibrations: Option<Vec<(DeviceKey, Calibration)>>,
    index: OnceLock<Index>,
}

impl Tunings {
    /// All the entries.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entries that this version cannot use. They are saved again as they were.
    pub fn unknown(&self) -> &[UnknownEntry] {
        self.unknown.as_deref().unwrap_or_default()
    }

    /// Replaces those, leaving out repeats.
    pub fn set_unknown(&mut self, entries: impl IntoIterator<Item = UnknownEntry>) {
        let mut seen = std::collections::HashSet::new();
        let is_new = |entry: &UnknownEntry| seen.insert((entry.device.name.clone(), entry.text.clone()));
        self.unknown = Some(entries.into_iter().filter(is_new).collect());
    }

    /// The entry that has the same key.
    pub fn rival_of(&self, entry: &Entry) -> Option<&Entry> {
        self.position(entry).ok().map(|index| &self.entries[index])
    }

    /// Adds an entry, and returns the one with the same key that it replaces.
    pub fn insert(&mut self, entry: Entry) -> Option<Entry> {
        self.index.take();
        match self.position(&entry) {
            Ok(index) => return Some(std::mem::replace(&mut self.entries[index], entry)),
            Err(index) => self.entries.insert(index, entry),
        }
        None
    }

    /// If an entry for all back ends otherwise has this key, gives a copy of it to each back end that has none, and
    /// removes it. One copy can then be replaced.
    pub fn split_by_back_end(&mut self, key: &Entry) {
        let Ok(index) = self.position(&key.for_back_end(None)) else { return };
        self.index.take();
        let for_all = self.entries.remove(index);
        for copy in [Dialect::OpenCl, Dialect::Cuda].map(|back_end| for_all.for_back_end(Some(back_end))) {
            if self.rival_of(&copy).is_none() {
                self.insert(copy);
            }
        }
    }

    /// Keeps only the entries that pass.
    pub fn retain(&mut self, keep: impl FnMut(&Entry) -> bool) {
        self.index.take();
        self.entries.retain(keep);
    }

    /// The entries for this device, back end and problem, whatever their workspace, constraints and mode, fastest first.
    pub fn exact(&self, device: &DeviceKey, geometry: &Geometry) -> SmallVec<[&Entry; 8]> {
        let problem = geometry.canonical().with_workspace(None);
        let first = self.entries.partition_point(|entry| {
            (&entry.device.name, &entry.device.vendor, &entry.geometry) < (&device.name, &device.vendor, &problem)
        });
        let same = self.entries[first..]
            .iter()
            .take_while(|entry| entry.device == *device && entry.geometry.with_workspace(None) == problem);
        let mut found: SmallVec<[&Entry; 8]> = same.filter(|entry| entry.device.shares_back_end_with(device)).collect();
        found.sort_by(|one, other| one.time().total_cmp(&other.time()));
        found
    }

    /// The `count` nearest entries of the same type and transposes, on the devices that pass, nearest first. The
    /// distance adds up the doublings between the sizes, and a little for unlike alignment and workspace.
    pub fn nearest(
        &self,
        geometry: &Geometry,
        count: usize,
        devices: impl Fn(&DeviceKey) -> bool,
    ) -> Vec<(&Entry, f64)> {
        self.nearest_within(f64::INFINITY, geometry, count, devices).into_vec()
    }

    /// The same, without those that are further away than `reach`.
    pub(crate) fn nearest_within(
        &self,
        reach: f64,
        geometry: &Geometry,
        count: usize,
        devices: impl Fn(&DeviceKey) -> bool,
    ) -> SmallVec<[(&Entry, f64); 8]> {
        let problem = geometry.canonical();
        let mut nearest = Nearest::new(count, reach);
        for group in self.comparable_groups(&problem).filter(|group| devices(&self.entries[group.start].device)) {
            self.index().search(group, &problem, &mut nearest);
        }
        nearest.found.into_iter().map(|(distance, index)| (&self.entries[index], distance.into())).collect()
    }

    /// Whether a device has any entry of the same type and transposes.
    pub(crate) fn has_comparable(&self, geometry: &Geometry, device: &DeviceKey) -> bool {
        self.comparable_groups(&geometry.canonical()).any(|group| self.entries[group.start].device == *device)
    }

    fn comparable_groups(&self, canonical: &Geometry) -> impl Iterator<Item = Range<usize>> {
        let groups = self.index().groups.iter().cloned();
        groups.filter(|group| is_comparable(&self.entries[group.start].geometry, canonical))
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.entries))
    }

    fn position(&self, entry: &Entry) -> Result<usize, usize> {
        self.entries.binary_search_by(|other| other.key().cmp(&entry.key()))
    }
}

/// Of entries with one key, the fastest stays; among equals, the first. It [inherits](Entry::inherit_from) from the others.
impl FromIterator<Entry> for Tunings {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by(|one, other| one.key().cmp(&other.key()).then(one.time().total_cmp(&other.time())));
        entries.dedup_by(|slower, kept| {
            let is_dropped = slower.conflicts_with(kept);
            if is_dropped {
                kept.inherit_from(slower);
            }
            is_dropped
        });
        Self { entries, ..Self::default() }
    }
}
