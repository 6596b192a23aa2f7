use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use directories::ProjectDirs;
use gemmsmith_cache::{Store, Tunings};
use gemmsmith_geometry::{Accuracy, Constraints, architecture::Architecture};
use gemmsmith_runtime::RuntimeOptions;
use gemmsmith_select::Policy;
use parking_lot::Mutex;

const CACHE_VARIABLE: &str = "GEMMSMITH_CACHE";
const BINARY_CACHE_VARIABLE: &str = "GEMMSMITH_BINARY_CACHE";
const RECORD_VARIABLE: &str = "GEMMSMITH_RECORD";

/// Where something is kept on disk.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// Where its environment variable says (`none` is [`Nowhere`](Self::Nowhere)), and else in the usual place.
    #[default]
    Default,
    /// It is not used.
    Nowhere,
    /// At this path.
    At(PathBuf),
}

impl Location {
    /// Replaces `Default` with what `variable` says, if it is set, and makes a path absolute.
    fn or_variable(&self, variable: &'static str) -> Self {
        match (self, std::env::var_os(variable).filter(|value| !value.is_empty())) {
            (Self::Default, Some(value)) if value.eq_ignore_ascii_case("none") => Self::Nowhere,
            (Self::Default, Some(value)) => Self::At(anchored(variable, value.into())),
            (Self::At(path), _) => Self::At(absolute(path)),
            (other, _) => other.clone(),
        }
    }

    fn path(self, usual: impl FnOnce(ProjectDirs) -> Option<PathBuf>) -> Option<PathBuf> {
        match self {
            Self::Default => ProjectDirs::from("", "", "gemmsmith").and_then(usual),
            Self::Nowhere => None,
            Self::At(path) => Some(path),
        }
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

/// What a variable's path stood for when this process first read it, whatever the working directory is now.
fn anchored(variable: &'static str, path: PathBuf) -> PathBuf {
    static SEEN: Mutex<BTreeMap<(&str, PathBuf), PathBuf>> = Mutex::new(BTreeMap::new());
    SEEN.lock().entry((variable, path)).or_insert_with_key(|(_, path)| absolute(path)).clone()
}

/// How an [`Engine`](crate::Engine) chooses kernels, and what it may use.
#[derive(Clone, Debug)]
#[must_use]
pub struct EngineOptions {
    pub(crate) policy: Policy,
    pub(crate) workspace_limit: Option<usize>,
    cache: Location,
    binary_cache: Location,
    record: Location,
    imitation: Option<&'static Architecture>,
}

impl Default for EngineOptions {
    fn default() -> Self {
        let is_on =
            |value: OsString| !["", "0", "false", "no", "off"].iter().any(|off| value.eq_ignore_ascii_case(off));
        Self {
            policy: Policy::default().with_invariance(std::env::var_os(Self::INVARIANT_VARIABLE).is_some_and(is_on)),
            workspace_limit: None,
            cache: Location::Default,
            binary_cache: Location::Default,
            record: Location::Default,
            imitation: None,
        }
    }
}

impl EngineOptions {
    /// The environment variable that makes [`invariant`](Self::invariant) the default.
    pub const INVARIANT_VARIABLE: &str = "GEMMSMITH_INVARIANT";

    /// The arithmetic of f32 and f64 products.
    pub fn accuracy(mut self, accuracy: Accuracy) -> Self {
        self.policy.accuracy = accuracy;
        self
    }

    /// Makes an element's bits depend on nothing but its row, its column, the signature and the accuracy mode: not on m, n, the
    /// batch, alignment, workspace or tuning. It is off unless `GEMMSMITH_INVARIANT` is 1.
    pub fn invariant(mut self, is_invariant: bool) -> Self {
        self.policy.invariant = is_invariant;
        self
    }

    /// Allows split-k by atomics where there is no workspace. Results then vary from run to run.
    pub fn atomics(mut self, allowed: bool) -> Self {
        self.policy.atomics = allowed;
        self
    }

    /// Uses, and tunes, only the kernels that these admit.
    pub fn constraints(mut self, constraints: Constraints) -> Self {
        self.policy.constraints = constraints;
        self
    }

    /// Makes plans, and [`warm`](crate::Engine::warm), expect a β that is not 0. That changes only their speed.
    pub fn reads_c(mut self, expected: bool) -> Self {
        self.policy.reads_c = expected;
        self
    }

    /// Caps the pool of workspace. The default is 1 GiB or a sixteenth of the device, whichever is less.
    pub fn workspace_limit(mut self, bytes: usize) -> Self {
        self.workspace_limit = Some(bytes);
        self
    }

    /// The user's tuning file (`GEMMSMITH_CACHE`). `Nowhere` also leaves out the shipped entries.
    ///
    /// A file that is named here must be readable. With `Default`, one that is not gets a warning, and is left alone.
    pub fn cache(mut self, file: Location) -> Self {
        self.cache = file;
        self
    }

    /// The directory of compiled programs (`GEMMSMITH_BINARY_CACHE`).
    pub fn binary_cache(mut self, directory: Location) -> Self {
        self.binary_cache = directory;
        self
    }

    /// A CSV file to which each distinct problem is added (`GEMMSMITH_RECORD`). By default there is none.
    pub fn record(mut self, file: Location) -> Self {
        self.record = file;
        self
    }

    /// Runs the kernels of [another architecture](gemmsmith_geometry::DeviceProfile::imitating).
    pub fn imitating(mut self, architecture: Option<&'static Architecture>) -> Self {
        self.imitation = architecture;
        self
    }

    /// Which kernels it accepts.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Reads the tuning entries that an engine with these options would use. It needs no device.
    ///
    /// # Errors
    /// If the user's file exists and cannot be read.
    pub fn open_store(&self) -> Result<Store, gemmsmith_cache::Error> {
        self.read_store(true)
    }

    /// A program that never named a tuning file must not fail for the sake of one.
    pub(crate) fn engine_store(&self) -> Result<Store, gemmsmith_cache::Error> {
        self.read_store(self.cache != Location::Default)
    }

    fn read_store(&self, is_strict: bool) -> Result<Store, gemmsmith_cache::Error> {
        let location = self.cache.or_variable(CACHE_VARIABLE);
        let shipped = if location == Location::Nowhere { &[] } else { gemmsmith_tunings::FILES };
        let Some(path) = location.path(|usual| Some(usual.data_dir().join("tunings.ron"))) else {
            return Ok(Store::new(None, Tunings::default(), shipped));
        };
        let user = match Tunings::load_or_empty(&path) {
            Err(error) if !is_strict => {
                tracing::warn!("the tuning file is not used: {error}");
                Tunings::default()
            }
            other => other?,
        };
        if let all @ [first, ..] = user.unknown() {
            let path = path.display();
            let count = all.len();
            let reason = &first.reason;
            tracing::warn!("{path}: {count} of its entries are not understood, and are skipped; the first: {reason}");
        }
        Ok(Store::new(Some(path), user, shipped))
    }

    /// What the engine's runtime is given.
    pub fn runtime(&self) -> RuntimeOptions {
        let mut options = RuntimeOptions::default();
        options.workspace_limit = self.workspace_limit;
        options.imitation = self.imitation;
        options.binary_cache =
            self.binary_cache.or_variable(BINARY_CACHE_VARIABLE).path(|usual| Some(usual.cache_dir().join("programs")));
        options
    }

    /// The absolute paths that the options or the environment name, each with its variable. A relative path in a variable
    /// keeps the meaning that it has at the first call of this, or at the first engine's opening.
    pub fn named_paths(&self) -> impl Iterator<Item = (&'static str, PathBuf)> + use<> {
        let all = [
            (CACHE_VARIABLE, &self.cache),
            (BINARY_CACHE_VARIABLE, &self.binary_cache),
            (RECORD_VARIABLE, &self.record),
        ];
        all.map(|(variable, location)| Some((variable, location.or_variable(variable).path(|_| None)?)))
            .into_iter()
            .flatten()
    }

    /// The file in which problems are recorded.
    pub fn record_path(&self) -> Option<PathBuf> {
        self.record.or_variable(RECORD_VARIABLE).path(|_| None)
    }
}
