//! Whether we would beat cuBLAS. The answer rests on the problem and the tuning files alone, never on a timing made
//! meanwhile, so a call gives the same bits in every run.

use gemmsmith::{
    Accuracy, Element, Engine, Geometry,
    cache::DeviceKey,
    geometry::{DeviceProfile, routine::Problem},
    runtime::driver::Driver,
    select::{Choice, Roofline, Source},
};
use gemmsmith_tally::Outcome;

/// The architectures on which the estimates below have been compared with cuBLAS.
const TIMED_ARCHITECTURES: [u32; 1] = [90];
/// With fewer multiply-adds than this, a product is all launch, and not even worth the time that choosing takes.
const LEAST_WORK: usize = 2_000_000;

/// cuBLAS at its best, fitted to 430 products on an H100: the shares that it reaches of the peaks of FMA and of memory,
/// the side of its smallest tile, and the cost of its launch.
const ARITHMETIC_SHARE: f64 = 0.78;
const MEMORY_SHARE: f64 = 0.95;
const SMALLEST_TILE: usize = 16;
const LAUNCH_SECONDS: f64 = 7e-6;

/// The least order of a triangle, and the fewest right-hand sides, at which our TRSM was faster on an H100.
const SMALLEST_TRSM: [usize; 2] = [4096, 4096];

/// What can be said from a call's type alone, unless something has been measured.
pub fn screen_type(element: Element) -> Result<(), Outcome> {
    (element.component() == Element::F32).then_some(()).ok_or(Outcome::OtherType)
}

/// The same, from its m, n, k and batch.
pub fn screen_sizes(sizes: [usize; 4]) -> Result<(), Outcome> {
    (sizes.into_iter().fold(1, usize::saturating_mul) >= LEAST_WORK).then_some(()).ok_or(Outcome::Slower)
}

/// The same, for TRSM. Its many small steps pay only where most of its work is in large products.
pub fn screen_trsm(problem: &Problem) -> Result<(), Outcome> {
    screen_type(problem.element)?;
    let side = problem.variant.side as usize;
    let is_large = problem.sizes[side] >= SMALLEST_TRSM[0] && problem.sizes[1 - side] >= SMALLEST_TRSM[1];
    is_large.then_some(()).ok_or(Outcome::Slower)
}

/// Whether anything is known of cuBLAS's speed on a GPU.
pub fn screen_architecture(profile: &DeviceProfile) -> Result<(), Outcome> {
    let is_timed = profile.compute_capability.is_some_and(|capability| TIMED_ARCHITECTURES.contains(&capability));
    is_timed.then_some(()).ok_or(Outcome::UntimedGpu)
}

/// The kernels with which to serve a problem, or why to leave it to cuBLAS.
pub fn choose(engine: &Engine<impl Driver>, problem: &Geometry, reads_c: bool) -> Result<Choice, Outcome> {
    if let Some((choice, over_cublas)) = measured(engine, problem) {
        return (over_cublas > 1.0).then_some(choice).ok_or(Outcome::Slower);
    }
    screen_architecture(engine.profile())?;
    problem.signature().elements().into_iter().try_for_each(screen_type)?;
    screen_sizes([problem.m(), problem.n(), problem.k(), problem.batch()])?;

    let choice =
        engine.rank(&engine.selector(problem).reading_c(reads_c)).map_err(|_| Outcome::Invalid)?.swap_remove(0);
    (choice.seconds < cublas_seconds(problem, engine.profile(), reads_c)).then_some(choice).ok_or(Outcome::Slower)
}

fn cublas_seconds(problem: &Geometry, profile: &DeviceProfile, reads_c: bool) -> f64 {
    let roofline = Roofline::new(problem, profile, Accuracy::Ieee);
    // A single row or column gets a kernel of its own.
    let padding = |side: usize| if side == 1 { 1.0 } else { side.next_multiple_of(SMALLEST_TILE) as f64 / side as f64 };
    let arithmetic = problem.flops() * padding(problem.m()) * padding(problem.n()) / roofline.flops;
    let c_bytes = problem.m() * problem.n() * problem.batch() * problem.element().bytes();
    let memory = (roofline.bytes + if reads_c { c_bytes as f64 } else { 0.0 }) / roofline.bandwidth;
    LAUNCH_SECONDS + arithmetic / ARITHMETIC_SHARE + memory / MEMORY_SHARE
}

/// The kernels that `tune` has timed beside cuBLAS for this very problem, and their speed over its.
fn measured(engine: &Engine<impl Driver>, problem: &Geometry) -> Option<(Choice, f64)> {
    let tunings = engine.store().user();
    let selector = engine.selector(problem);
    tunings.exact(&DeviceKey::from(engine.profile()), problem).into_iter().find_map(|entry| {
        let over_cublas = entry.over_cublas?;
        let choice = selector.admit(&entry.params.reflected_for(problem))?;
        let is_this_entry = |other: &Choice| other.source == Source::Exact && other.derived == choice.derived;
        let serves = !entry.is_restricted() || engine.rank(&selector).ok()?.iter().any(is_this_entry);
        serves.then_some((choice, over_cublas))
    })
}
