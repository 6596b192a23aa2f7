//! What the tests and benchmarks share. Everything here panics if its set-up fails.

mod driver;
mod programs;
mod small;

pub use driver::Driver;
use gemmsmith::{Device, Engine, EngineOptions, Location};
pub use programs::{artifacts, compile, gemmsmith, in_own_process, json_lines, run, source};
pub use small::Small;

/// The README's example is a test.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

/// So are the manual's.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct Manual;

/// Options that touch none of the user's files.
pub fn options() -> EngineOptions {
    EngineOptions::default().cache(Location::Nowhere).binary_cache(Location::Nowhere).record(Location::Nowhere)
}

/// An engine on the preferred device.
pub fn engine(options: EngineOptions) -> Engine {
    Engine::open(Device::preferred().expect("the tests need an OpenCL device"), options).unwrap()
}

/// A tiled kernel that packs A, copies B and splits k three ways: four launches.
pub const PACKED_AND_SPLIT: &str = "A_MIC2_PAD1_PLU0_LIW0_MIW1_WOS2_VEW1__B_MIC2_PAD1_PLU1_LIW0_MIW1_WOS1_VEW1__\
                                    C_UNR2_GAL2_PUN0_ICE3_IWI0_SZT0_MAD0_NAW64_UFO0_MAC16_SKW10_AFI0_MIA0";

/// A skinny kernel that splits k in one launch, and so needs counters.
pub const FUSED: &str = "skinny_SID0_ROW2_COL2_RLN4_KLN1_RUN1_STG1_ICE3_FUS1";
