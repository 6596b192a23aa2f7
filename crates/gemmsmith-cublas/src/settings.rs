//! What holds for the whole process.

use std::{env, sync::LazyLock};

use gemmsmith::{Accuracy, Element, EngineOptions, select::CublasMath};
use gemmsmith_boundary::{COMPARE_VARIABLE, ServedTypes};
use gemmsmith_tally::Outcome;

use crate::{basics::require, floating_point::in_default_environment, margin};

/// A program that gives cuBLAS less workspace than this does so to keep it from splitting k, so that a row's bits do not
/// depend on how many rows there are. It gets invariant results. PyTorch's least default is just this much.
const LEAST_WORKSPACE_BYTES: usize = 1 << 20;

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| in_default_environment(Settings::read));

pub struct Settings {
    pub options: EngineOptions,
    /// Whether `gemmsmith run --compare` has started the program.
    pub compares: bool,
    /// Whether even a call that we would never expect to win must be decoded: to be recorded, or looked up.
    decodes_all: bool,
    /// Whether NVIDIA's variables make cuBLAS use other arithmetic than a program asks for, in f32 and in f64.
    overrides_single: bool,
    overrides_double: bool,
    /// Whether they keep it from TF32, whatever a program asks for.
    pub forbids_tf32: bool,
    /// Whether they make it log its calls. The log would lack those that we served.
    is_logging: bool,
    /// Whether MPS gives the process only some of the multiprocessors.
    pub shares_the_gpu: bool,
    /// The size of the workspace that they give to each handle.
    default_workspace_bytes: Option<usize>,
}

impl Settings {
    fn read() -> Self {
        let options = gemmsmith_boundary::stand_in_options();
        let store = options.open_store().unwrap_or_default();
        let has_measurements = store.user().entries().iter().any(|entry| entry.over_cublas.is_some());
        let is_on = |name| env::var(name).is_ok_and(|value| value.trim().parse::<u32>().is_ok_and(|level| level > 0));
        Self {
            compares: is_on(COMPARE_VARIABLE),
            decodes_all: has_measurements || options.record_path().is_some(),
            overrides_single: is_on("NVIDIA_TF32_OVERRIDE") || is_on("CUBLAS_EMULATE_SINGLE_PRECISION"),
            overrides_double: is_on("CUBLAS_EMULATE_DOUBLE_PRECISION"),
            forbids_tf32: env::var("NVIDIA_TF32_OVERRIDE").is_ok_and(|value| value == "0"),
            is_logging: ["CUBLAS_LOGINFO_DBG", "CUBLASLT_LOG_LEVEL", "CUBLASLT_LOG_MASK"].into_iter().any(is_on),
            shares_the_gpu: env::var("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE")
                .is_ok_and(|share| share.trim().parse::<f64>().is_ok_and(|share| share < 100.0)),
            default_workspace_bytes: env::var("CUBLAS_WORKSPACE_CONFIG").ok().and_then(|text| largest_buffer(&text)),
            options,
        }
    }

    /// Whether the user has asked for invariant results.
    pub fn is_invariant(&self) -> bool {
        self.options.policy().invariant
    }

    /// Whether a call has been denied its workspace. Without any of its own, it has the default one.
    pub fn is_denied(&self, own_workspace_bytes: Option<usize>) -> bool {
        own_workspace_bytes.or(self.default_workspace_bytes).is_some_and(|bytes| bytes < LEAST_WORKSPACE_BYTES)
    }

    /// The screen for a call with this workspace of its own.
    pub fn screen(&self, own_workspace_bytes: Option<usize>) -> Screen {
        let is_invariant = self.is_invariant() || self.is_denied(own_workspace_bytes);
        Screen { is_invariant, lets_all_through: is_invariant || self.decodes_all }
    }

    /// Refuses a call with these sums if cuBLAS's variables ask for what we would not do.
    pub fn screen_variables(&self, sums: Element) -> Result<(), Outcome> {
        let is_overridden = if sums.is_double() { self.overrides_double } else { self.overrides_single };
        require(!is_overridden, Outcome::OtherMath)?;
        require(!self.is_logging, Outcome::Restricted)
    }
}

/// Refuses the calls that we would not win as soon as their type, sizes or arithmetic are known. That lets most calls which are
/// passed on cost next to nothing.
#[derive(Clone, Copy)]
pub struct Screen {
    /// Whether the call is to have invariant results.
    pub is_invariant: bool,
    lets_all_through: bool,
}

impl Screen {
    pub fn check_type(self, element: Element) -> Result<(), Outcome> {
        require(ServedTypes::of_process().contains(element), Outcome::SwitchedOff)?;
        if self.lets_all_through { Ok(()) } else { margin::screen_type(element) }
    }

    pub fn check_sizes(self, sizes: [usize; 4]) -> Result<(), Outcome> {
        if self.lets_all_through { Ok(()) } else { margin::screen_sizes(sizes) }
    }

    pub fn check_math(self, math: CublasMath, input: Element, sizes: [usize; 4]) -> Result<(), Outcome> {
        // `--accuracy ieee` promises f32 FMA for every served call, so one that allows TF32 is faster with cuBLAS.
        let is_too_loose = math == CublasMath::Tf32 && SETTINGS.options.policy().accuracy == Accuracy::Ieee;
        require(!is_too_loose || self.is_invariant, Outcome::OtherMath)?;
        if self.lets_all_through { Ok(()) } else { margin::screen_math(math, input, sizes) }
    }
}

/// The bytes of the largest buffer in a list such as `:4096:2:16:8`, which has pairs of KiB and counts.
fn largest_buffer(configuration: &str) -> Option<usize> {
    let numbers: Vec<usize> = configuration.split(':').filter_map(|number| number.trim().parse().ok()).collect();
    numbers.chunks_exact(2).map(|pair| if pair[1] > 0 { pair[0].saturating_mul(1024) } else { 0 }).max()
}
