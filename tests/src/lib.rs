//! What the tests and benchmarks share. Everything here panics if its set-up fails.

mod batches;
mod driver;
mod invariance;
mod nvidia;
mod programs;
pub mod residues;
mod routines;
mod small;

pub use batches::{Solves, kinds_of_batches};
pub use driver::Driver;
use gemmsmith::{
    Device, Engine, EngineOptions, Geometry, HyperParams, Location,
    geometry::Family,
    opencl3::{
        command_queue::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CommandQueue},
        context::Context,
    },
    runtime,
};
pub use invariance::Witness;
pub use nvidia::{MockNvidia, counts_in};
pub use programs::{
    artifacts, compile, gemmsmith, in_own_process, in_shell, json_lines, output_of_c_program, run, source, with_python,
};
pub use routines::{every_routine, general_settings, verify_routine};
pub use small::Small;

/// The README's example is a test.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

/// So are the manual's.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/small-types.md")]
struct SmallTypes;

/// Options that touch none of the user's files.
pub fn options() -> EngineOptions {
    EngineOptions::default().cache(Location::Nowhere).binary_cache(Location::Nowhere).record(Location::Nowhere)
}

/// An engine on the preferred device.
pub fn engine(options: EngineOptions) -> Engine {
    Engine::open(Device::preferred().expect("the tests need an OpenCL device"), options).unwrap()
}

/// A context of the caller's own, an engine in it, and an out-of-order queue.
pub fn out_of_order_queue() -> (Context, Engine, CommandQueue) {
    let device = Device::preferred().unwrap();
    let context = Context::from_device(&device.raw().into()).unwrap();
    let queue = CommandQueue::create_default(&context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).unwrap();
    let engine = Engine::with_options(&context, device, options()).unwrap();
    (context, engine, queue)
}

/// Waits for something that another thread or process brings about. The limit only keeps a failure from hanging.
#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let wait = |_: &_| std::thread::sleep(std::time::Duration::from_millis(10));
    assert!((0..30_000).inspect(wait).any(|_| holds()), "it never came about that {what}");
}

/// A tiled kernel that packs A, copies B and splits k three ways: four launches.
pub const PACKED_AND_SPLIT: &str = "A_MIC2_PAD1_PLU0_LIW0_MIW1_WOS2_VEW1__B_MIC2_PAD1_PLU1_LIW0_MIW1_WOS1_VEW1__\
                                    C_UNR2_GAL2_PUN0_ICE3_IWI0_SZT0_MAD0_NAW64_UFO0_MAC16_SKW10_AFI0_MIA0";

/// What may follow the sizes of a problem with a square C: every feature of a signature, alone and together.
pub const SIGNATURES: [&str; 12] = [
    "NN:c32",
    "CR:c32:batch3",
    "TC:c64:upper",
    "RN:c32:colbias:out:rowmajor",
    "TN:bf16-bf16-f32",
    "TN:f16-f32-f32:rowbias:silu",
    "NT:f32-bf16-f16:lower",
    "NN:rowbias:gelu",
    "TN:bf16:colbias:gelu:out",
    "TT:f16:gelutanh:rowmajor",
    "NT:f64:rowbias:relu:batch2",
    "NT:lower:out",
];

/// The same for the small types, whose k must be a multiple of 32.
pub const SMALL_SIGNATURES: [&str; 9] = [
    "TN:q4_0-f32-f32",
    "TN:q4_0-f16-f16:rowbias:silu:batch2",
    "NN:bf16-q8_0-f32:out",
    "NT:f32-q8_0-f16:rowmajor",
    "TN:i8-i8-i32",
    "NT:i8-i8-i32:colbias:relu:lower",
    "TN:e4m3-e4m3-bf16:rowscaled:batch3",
    "NT:e5m2-e4m3-f32:scaled:rowmajor",
    "TN:e4m3-f32-f32:rowscaled",
];

/// The kernel of a family that an engine ranks first.
pub fn best_of(family: Family, engine: &Engine<impl runtime::driver::Driver>, geometry: &Geometry) -> HyperParams {
    let mut ranked = engine.choices(geometry).unwrap().into_iter().map(|choice| choice.derived.params);
    ranked.find(|params| params.family() == family).unwrap()
}

/// A skinny kernel that splits k in one launch, and so needs counters.
pub const FUSED: &str = "skinny_SID0_ROW2_COL2_RLN4_KLN1_RUN1_STG1_ICE3_FUS1";
