//! Whether we would beat cuBLAS. The answer rests on the problem and the tuning files alone, never on a timing made
//! meanwhile, so a call gives the same bits in every run.

use gemmsmith::{
    Element, Engine, Geometry,
    cache::DeviceKey,
    geometry::{DeviceProfile, routine::Problem},
    runtime::driver::Driver,
    select::{Choice, Source},
};
use gemmsmith_tally::Outcome;

/// The architectures whose coefficients have been fitted to timings of cuBLAS.
const TIMED_ARCHITECTURES: [u32; 1] = [90];
/// The multiply-adds of 16³, which is the smallest product that the stand-in's benchmark draws.
const LEAST_WORK: usize = 4096;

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

    let selector = engine.selector(problem).reading_c(reads_c);
    let choice = engine.choose(&selector).ok_or(Outcome::Invalid)?;
    selector.beats_cublas(choice.estimate).then_some(choice).ok_or(Outcome::Slower)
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
