//! Counts what became of calls, over all the processes under one `gemmsmith run`.
//!
//! The counters are a file that each process maps, so none is lost when one is killed.

use std::{
    fs::File,
    io,
    path::Path,
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering},
    },
};

use memmap2::MmapRaw;

/// It names the file.
pub const VARIABLE: &str = "GEMMSMITH_TALLY";

/// What became of a call. All but the first two are reasons to leave it to cuBLAS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    ServedForCublas,
    ServedForClblast,
    Slower,
    OtherType,
    OtherMath,
    FactorsOnDevice,
    UnknownOption,
    Invalid,
    UntimedGpu,
    Failed,
}

impl Outcome {
    pub const ALL: [Self; 10] = [
        Self::ServedForCublas,
        Self::ServedForClblast,
        Self::Slower,
        Self::OtherType,
        Self::OtherMath,
        Self::FactorsOnDevice,
        Self::UnknownOption,
        Self::Invalid,
        Self::UntimedGpu,
        Self::Failed,
    ];

    /// What JSON calls it.
    pub fn name(self) -> &'static str {
        self.words()[0]
    }

    /// What follows a number of calls, in a report.
    pub fn description(self) -> &'static str {
        self.words()[1]
    }

    fn words(self) -> [&'static str; 2] {
        match self {
            Self::ServedForCublas => ["served_for_cublas", "served in place of cuBLAS"],
            Self::ServedForClblast => ["served_for_clblast", "served in place of CLBlast"],
            Self::Slower => ["slower", "passed on: cuBLAS is as fast at that size"],
            Self::OtherType => ["other_type", "passed on: cuBLAS is as fast in that type"],
            Self::OtherMath => ["other_math", "passed on: the program asks for TF32, pedantic or other special math"],
            Self::FactorsOnDevice => ["factors_on_device", "passed on: alpha and beta are on the device"],
            Self::UnknownOption => {
                ["unknown_option", "passed on: we lack that epilogue, layout, algorithm or attribute"]
            }
            Self::Invalid => ["invalid", "passed on: the arguments are not valid, or the matrices overlap"],
            Self::UntimedGpu => ["untimed_gpu", "passed on: nothing says that we are faster on this GPU"],
            Self::Failed => ["failed", "passed on after a failure, which a warning has named"],
        }
    }
}

const BYTES: usize = size_of::<[AtomicU64; Outcome::ALL.len()]>();

#[derive(Debug)]
pub struct Tally(MmapRaw);

impl Tally {
    /// Makes an empty file a tally.
    pub fn create(file: &File) -> io::Result<Self> {
        file.set_len(BYTES as u64)?;
        MmapRaw::map_raw(file).map(Self)
    }

    fn open(path: &Path) -> Option<Self> {
        let map = MmapRaw::map_raw(&File::options().read(true).write(true).open(path).ok()?).ok()?;
        (map.len() == BYTES).then_some(Self(map))
    }

    fn counter(&self, outcome: Outcome) -> &AtomicU64 {
        // SAFETY: the map starts on a page and has a counter for each outcome, which every process uses atomically.
        unsafe { AtomicU64::from_ptr(self.0.as_mut_ptr().cast::<u64>().add(outcome as usize)) }
    }

    pub fn calls(&self, outcome: Outcome) -> u64 {
        self.counter(outcome).load(Ordering::Relaxed)
    }
}

/// Counts a call, if this process runs under `gemmsmith run`.
pub fn count(outcome: Outcome) {
    static TALLY: LazyLock<Option<Tally>> = LazyLock::new(|| Tally::open(std::env::var_os(VARIABLE)?.as_ref()));
    if let Some(tally) = &*TALLY {
        tally.counter(outcome).fetch_add(1, Ordering::Relaxed);
    }
}
