//! Counts what became of calls, over all the processes under one `gemmsmith run`.
//!
//! ```
//! use gemmsmith_tally::{Outcome, count};
//!
//! // Outside a run, this does nothing.
//! count(Outcome::Slower);
//! assert_eq!(Outcome::Slower.name(), "slower");
//! ```

#[cfg(target_os = "linux")]
mod shared;
mod totals;

#[cfg(target_os = "linux")]
pub use shared::{Tally, VARIABLE};
pub use totals::{Sum, Totals};

/// What became of a call. All but the first two are reasons to pass it on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// We served a call of cuBLAS.
    ServedForCublas,
    /// We served a call of CLBlast.
    ServedForClblast,
    /// The user has not asked for that type to be served.
    SwitchedOff,
    /// cuBLAS is as fast at that size.
    Slower,
    /// cuBLAS is as fast in that type.
    OtherType,
    /// We only count the calls of that function.
    OtherFunction,
    /// The program asks for special arithmetic that we lack.
    OtherMath,
    /// α and β are on the device in a routine of several steps, or are vectors.
    FactorsOnDevice,
    /// We lack that epilogue, layout, algorithm or attribute.
    UnknownOption,
    /// The arguments are not valid, so cuBLAS must say what is wrong with them.
    Invalid,
    /// Nothing says that we are faster on this GPU.
    UntimedGpu,
    /// The program limits or watches cuBLAS in a way that our kernels would not honour.
    Restricted,
    /// There was no room for our workspace.
    NoMemory,
    /// We failed, and have logged why.
    Failed,
}

impl Outcome {
    /// Every outcome, in the order of a report.
    pub const ALL: [Self; 14] = [
        Self::ServedForCublas,
        Self::ServedForClblast,
        Self::SwitchedOff,
        Self::Slower,
        Self::OtherType,
        Self::OtherFunction,
        Self::OtherMath,
        Self::FactorsOnDevice,
        Self::UnknownOption,
        Self::Invalid,
        Self::UntimedGpu,
        Self::Restricted,
        Self::NoMemory,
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
            Self::SwitchedOff => ["switched_off", "passed on: --serve or GEMMSMITH_SERVE leaves that type out"],
            Self::Slower => ["slower", "passed on: cuBLAS is as fast at that size"],
            Self::OtherType => ["other_type", "passed on: cuBLAS is as fast in that type"],
            Self::OtherFunction => ["other_function", "passed on: we lack that function"],
            Self::OtherMath => ["other_math", "passed on: the program asks for pedantic or other special math"],
            Self::FactorsOnDevice => {
                ["factors_on_device", "passed on: we cannot read that call's alpha and beta on the device"]
            }
            Self::UnknownOption => {
                ["unknown_option", "passed on: we lack that epilogue, layout, algorithm or attribute"]
            }
            Self::Invalid => [
                "invalid",
                "passed on: the arguments are not valid, the matrices overlap, or the stream is of another context",
            ],
            Self::UntimedGpu => ["untimed_gpu", "passed on: nothing says that we are faster on this GPU"],
            Self::Restricted => [
                "restricted",
                "passed on: the program limits its workspace or multiprocessors, logs its calls, or loads kernels eagerly",
            ],
            Self::NoMemory => ["no_memory", "passed on for want of memory"],
            Self::Failed => ["failed", "passed on after a failure, which a warning has named"],
        }
    }
}

/// Counts a call, if this process runs under `gemmsmith run`.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "`run` needs Linux"))]
pub fn count(outcome: Outcome) {
    #[cfg(target_os = "linux")]
    if let Some(tally) = Tally::of_this_run() {
        tally.count(outcome);
    }
}

/// The totals of the `gemmsmith run` that this process runs under, if it does.
pub fn totals() -> Option<&'static Totals> {
    #[cfg(target_os = "linux")]
    return Tally::of_this_run().map(Tally::totals);
    #[cfg(not(target_os = "linux"))]
    None
}
