use std::sync::Arc;

use gemmsmith_geometry::{Accuracy, Constraints, DeviceProfile, Dialect, Geometry, HyperParams};

/// The device that an entry was tuned on. Two are the same device if their names and vendors agree.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceKey {
    /// Its name.
    pub name: Arc<str>,
    /// Its vendor.
    pub vendor: Arc<str>,
    /// What it shares with devices that like the same kernels, such as `sm_90`; empty if that is not known.
    pub architecture: Arc<str>,
    /// The back end that reaches it, if there are several. They launch differently, so each has its own entries. An entry
    /// with none serves them all.
    pub back_end: Option<Dialect>,
}

impl DeviceKey {
    /// A device of unknown architecture.
    pub fn new(name: &str, vendor: &str) -> Self {
        Self { name: name.into(), vendor: vendor.into(), architecture: "".into(), back_end: None }
    }

    /// Whether an entry of one may serve the other, as far as their back ends go.
    pub fn shares_back_end_with(&self, other: &Self) -> bool {
        self.back_end.zip(other.back_end).is_none_or(|(ours, theirs)| ours == theirs)
    }

    /// Whether the two are known to be of one architecture.
    pub fn resembles(&self, other: &Self) -> bool {
        !self.architecture.is_empty() && self.architecture == other.architecture
    }
}

impl From<&DeviceProfile> for DeviceKey {
    fn from(profile: &DeviceProfile) -> Self {
        let architecture =
            profile.compute_capability.map_or(profile.target.clone(), |capability| format!("sm_{capability}"));
        // An imitation's timings say nothing of the architecture itself.
        let architecture = if profile.is_imitation { String::new() } else { architecture };
        let back_end = profile.compute_capability.map(|_| profile.dialect);
        Self { architecture: architecture.into(), back_end, ..Self::new(&profile.name, &profile.vendor) }
    }
}

impl PartialEq for DeviceKey {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.vendor == other.vendor
    }
}

/// One result of tuning. Its key is its first four fields; geometry, constraints and parameters are canonical.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// The device.
    pub device: DeviceKey,
    /// The problem, with the cap on workspace that the search had.
    pub geometry: Geometry,
    /// The constraints of the search.
    pub constraints: Constraints,
    /// Its accuracy mode.
    pub accuracy: Accuracy,
    /// The winner.
    pub params: HyperParams,
    /// The problem as it was stated, if that is not its canonical form.
    pub stated_as: Option<Geometry>,
    /// The seconds of one call; `None` for an imported entry.
    pub seconds: Option<f64>,
    /// The spread of those, as a share of them.
    pub spread: Option<f64>,
    /// The seconds of the cost model's choice, in the same rounds.
    pub untuned_seconds: Option<f64>,
    /// Its relative error.
    pub error: Option<f64>,
    /// The version of the driver that it was measured on.
    pub driver: String,
    /// Whether it was timed with the larger input read from memory in every call.
    pub cold: bool,
    /// Whether it was timed with a β other than 0.
    pub reads_c: bool,
    /// Whether its search tried only the programs of the cost model's menu.
    pub menu_only: bool,
    /// The seconds that its longest search was given.
    pub effort: f64,
    /// The candidates that were tried.
    pub evaluations: usize,
    /// The descents that its longest search made, if it was asked for a number of them.
    pub descents: Option<usize>,
    /// Its speed over that of cuBLAS, if the two were timed side by side.
    pub over_cublas: Option<f64>,
    /// Whether it won a race against the choice of a program with no constraints and no cap on workspace. Only an entry
    /// whose own search could not try that choice runs such a race.
    pub beats_unrestricted: bool,
    /// The fastest of the other candidates, from which a longer search goes on.
    pub runners_up: Vec<HyperParams>,
    /// Hashes of the candidates that have been tried, which a longer search passes over.
    pub tried: Vec<u16>,
}

/// An entry with a key or a field that this version does not know.
#[derive(Clone, Debug, PartialEq)]
pub struct UnknownEntry {
    /// The device that it is listed under.
    pub device: DeviceKey,
    /// Why it cannot be read.
    pub reason: String,
    pub(crate) text: Box<ron::value::RawValue>,
}

impl Entry {
    /// An entry that has not been measured. The geometry and the parameters are made canonical.
    pub fn new(device: DeviceKey, geometry: &Geometry, params: HyperParams) -> Self {
        Self {
            device,
            geometry: geometry.canonical(),
            constraints: Constraints::default(),
            accuracy: Accuracy::default(),
            params: params.reflected_for(geometry),
            stated_as: Some(*geometry).filter(|stated| *stated != geometry.canonical()),
            seconds: None,
            spread: None,
            untuned_seconds: None,
            error: None,
            driver: String::new(),
            cold: false,
            reads_c: false,
            menu_only: false,
            effort: 0.0,
            evaluations: 0,
            descents: None,
            over_cublas: None,
            beats_unrestricted: false,
            runners_up: Vec::new(),
            tried: Vec::new(),
        }
    }

    /// Its problem as the user stated it, and the parameters for that.
    pub fn as_stated(&self) -> (Geometry, HyperParams) {
        let problem = self.stated_as.unwrap_or(self.geometry).with_workspace(self.geometry.workspace());
        (problem, self.params.reflected_for(&problem))
    }

    /// Why its timing does not hold under the conditions of another entry, as words to follow "it was timed".
    pub fn mismatch_with(&self, other: &Self) -> Option<String> {
        if self.driver != other.driver {
            Some(format!("with driver {:?}", self.driver))
        } else if self.cold != other.cold {
            Some(if self.cold { "cold" } else { "warm" }.into())
        } else if self.reads_c != other.reads_c {
            Some(if self.reads_c { "with a beta other than 0" } else { "with a beta of 0" }.into())
        } else {
            None
        }
    }

    /// Whether the two have the same key.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    /// Whether it was tuned on this very device, and serves its back end.
    pub fn is_for(&self, device: &DeviceKey) -> bool {
        self.device == *device && self.device.shares_back_end_with(device)
    }

    /// The same entry, for another back end or for all.
    #[must_use]
    pub fn for_back_end(&self, back_end: Option<Dialect>) -> Self {
        Self { device: DeviceKey { back_end, ..self.device.clone() }, ..self.clone() }
    }

    /// Whether its search had constraints, or a cap on workspace.
    pub fn is_restricted(&self) -> bool {
        !self.constraints.is_empty() || self.geometry.workspace().is_some()
    }

    /// Takes what was measured of a rival and not of this entry, if the two have the same kernel.
    pub fn inherit_from(&mut self, rival: &Self) {
        if self.params == rival.params {
            self.over_cublas = self.over_cublas.or(rival.over_cublas);
            self.beats_unrestricted |= rival.beats_unrestricted;
        }
    }

    /// Whether this one was measured to be faster. Any measured entry beats one that was not.
    pub fn beats(&self, other: &Self) -> bool {
        self.time() < other.time()
    }

    pub(crate) fn time(&self) -> f64 {
        self.seconds.unwrap_or(f64::INFINITY)
    }

    /// What a file has only one entry for. Entries of one device and problem sort next to each other.
    pub fn key(&self) -> (&str, &str, &Geometry, &Constraints, Accuracy, Option<Dialect>) {
        let DeviceKey { name, vendor, back_end, .. } = &self.device;
        (name, vendor, &self.geometry, &self.constraints, self.accuracy, *back_end)
    }
}
