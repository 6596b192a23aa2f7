//! Whether we would beat cuBLAS. The answer rests on the problem and the tuning files alone, never on a timing made
//! meanwhile, so a call gives the same bits in every run.

use gemmsmith::{
    Accuracy, Element, Engine, Geometry,
    cache::{DeviceKey, Entry},
    geometry::{
        Side,
        routine::{Form, Problem, Routine, Variant},
    },
    runtime::driver::Driver,
    select::{Choice, CublasMath, Selector, Source},
};
use gemmsmith_tally::Outcome;

use crate::{basics::require, settings::SETTINGS};

/// The multiply-adds of 16³, which is the smallest product that the stand-in's benchmark draws.
const LEAST_WORK: usize = 4096;
/// A routine takes several launches, and with less work than this those bind it.
const LEAST_ROUTINE_WORK: usize = 1 << 26;

/// With a shorter m, n or k, splitting into residues and joining them takes longer than all of cuBLAS's product.
const SHORTEST_RESIDUE_SIDE: usize = 384;
/// The least predicted speed over cuBLAS of a call whose data fail the proof, where the fall-back is our own.
const LEAST_FALL_BACK_SPEED: f64 = 0.9;

/// Below this order, cuBLAS solves a small batch in less time than our call takes the host.
const LEAST_BATCHED_ORDER: usize = 24;
/// With more sides than this, its kernels catch up with ours.
const MOST_BATCHED_SIDES: usize = 128;

/// What a routine needs in order to be served.
struct Threshold {
    /// The least order of its square matrix, and the least of its other size.
    sizes: [usize; 2],
    /// How much more than the margin its products must gain, to pay for its other steps.
    further_gain: f64,
}

/// The sizes are those from which each routine was faster on an H100.
fn threshold(variant: Variant) -> Threshold {
    match (variant.routine.form(), variant.side) {
        (Form::Vector | Form::RankK | Form::Rank2K, _) => Threshold { sizes: [256, 64], further_gain: 1.15 },
        _ if variant.routine == Routine::Trsm => Threshold { sizes: [4096, 4096], further_gain: 1.4 },
        (Form::Symmetric | Form::Triangular, Side::Left) => Threshold { sizes: [1024, 256], further_gain: 1.25 },
        (Form::Symmetric | Form::Triangular, Side::Right) => Threshold { sizes: [2048, 2048], further_gain: 1.4 },
    }
}

/// What can be said from a call's type alone, unless something has been measured.
pub fn screen_type(element: Element) -> Result<(), Outcome> {
    require(element.component() == Element::F32 || element.is_double(), Outcome::OtherType)
}

/// The same, from its m, n, k and batch.
pub fn screen_sizes(sizes: [usize; 4]) -> Result<(), Outcome> {
    require(sizes.into_iter().fold(1, usize::saturating_mul) >= LEAST_WORK, Outcome::Slower)
}

/// The same, from its type and the arithmetic that it allows.
pub fn screen_math(math: CublasMath, input: Element, [m, n, k, _]: [usize; 4]) -> Result<(), Outcome> {
    if math == CublasMath::Plain {
        return require(!input.is_double() || m.min(n).min(k) >= SHORTEST_RESIDUE_SIDE, Outcome::Slower);
    }
    require(input == Element::F32, Outcome::OtherType)?;
    require(math.is_modelled([m, n, k]), Outcome::Slower)
}

/// The same, for a routine. Its small steps pay only where most of its work is in large products.
pub fn screen_routine(problem: &Problem) -> Result<(), Outcome> {
    screen_type(problem.element)?;
    // The other routines have many small steps, which would all run on our own kernels.
    require(!problem.element.is_double() || problem.variant.routine.is_update(), Outcome::OtherType)?;
    let [order, other] = order_and_other_size(problem);
    let [least_order, least_other] = threshold(problem.variant).sizes;
    let work = order.saturating_mul(order).saturating_mul(other);
    require(order >= least_order && other >= least_other && work >= LEAST_ROUTINE_WORK, Outcome::Slower)
}

/// The same, for a batch of solves by pointers. In types other than f32, cuBLAS is about as fast as we are, or faster.
pub fn screen_batched_trsm(problem: &Problem, batch: usize) -> Result<(), Outcome> {
    require(problem.element == Element::F32, Outcome::OtherType)?;
    let [order, sides] = order_and_other_size(problem);
    require(order >= LEAST_BATCHED_ORDER && sides <= MOST_BATCHED_SIDES && batch > 1, Outcome::Slower)
}

/// Refuses a GPU on which nobody has timed us, unless the user has asked for invariant results. A program that only denies
/// cuBLAS its workspace has not asked.
pub fn screen_gpu(selector: &Selector<'_>) -> Result<(), Outcome> {
    require(selector.cublas_margin(CublasMath::Plain).is_some() || SETTINGS.is_invariant(), Outcome::UntimedGpu)
}

fn order_and_other_size(problem: &Problem) -> [usize; 2] {
    let side = if problem.variant.routine.is_update() { 0 } else { problem.variant.side as usize };
    [problem.sizes[side], problem.sizes[1 - side]]
}

/// The kernels with which to serve a selector's problem, or why to leave it to cuBLAS. Where that may use TF32, the
/// selector's policy must allow it too.
pub fn choose(engine: &Engine<impl Driver>, selector: &Selector<'_>, math: CublasMath) -> Result<Choice, Outcome> {
    if let Some((choice, over_cublas)) = measured(engine, selector, math) {
        return (over_cublas > 1.0).then_some(choice).ok_or(Outcome::Slower);
    }
    let problem = selector.geometry();
    let margin = selector.cublas_margin(math).ok_or(Outcome::UntimedGpu)?;
    let sizes = [problem.m(), problem.n(), problem.k(), problem.batch()];
    for element in problem.signature().elements() {
        screen_type(element)?;
        screen_math(math, element, sizes)?;
    }
    screen_sizes(sizes)?;

    let choice = match math {
        CublasMath::Plain => model_choice(engine, selector)?,
        CublasMath::Tf32 => selector.scaled_tf32_choices().into_iter().next().ok_or(Outcome::NoMemory)?,
    };
    (selector.speed_over_cublas(choice.estimate, math) >= margin).then_some(choice).ok_or(Outcome::Slower)
}

/// The engine's own choice, unless that is one of our f64 kernels.
fn model_choice(engine: &Engine<impl Driver>, selector: &Selector<'_>) -> Result<Choice, Outcome> {
    let choice = engine.choose(selector).ok_or(Outcome::Invalid)?;
    require(CublasMath::Plain.may_be_served_by(&choice.derived), Outcome::Slower)?;
    Ok(choice)
}

/// Whether a product by residues beats cuBLAS, and stays close to it even if its data fail the proof.
pub fn wins_with_own_fall_back(engine: &Engine<impl Driver>, selector: &Selector<'_>, choice: &Choice) -> bool {
    let Some(fall_back) = engine.parts_of(&choice.derived).ok().flatten().and_then(|parts| parts.fall_back) else {
        return false;
    };
    let speed = |estimate| selector.speed_over_cublas(estimate, CublasMath::Plain);
    speed(choice.estimate) >= 1.0
        && speed(selector.fallen_back_estimate(&choice.derived, &fall_back)) >= LEAST_FALL_BACK_SPEED
}

/// Refuses a routine unless we would win its largest product by enough. `has_cublas` says whether that is its fall-back.
pub fn judge_routine(engine: &Engine<impl Driver>, problem: &Problem, has_cublas: bool) -> Result<(), Outcome> {
    let [order, other] = order_and_other_size(problem);
    let largest_product = if problem.variant.routine.is_update() {
        Geometry::builder(order, order, other).triangle(problem.variant.triangle)
    } else {
        Geometry::builder(order / 2, other, order / 2)
    };
    let largest_product = largest_product.element(problem.element).build().map_err(|_| Outcome::Invalid)?;
    let selector = engine.selector(&largest_product).reading_c(true);
    let margin = selector.cublas_margin(CublasMath::Plain).ok_or(Outcome::UntimedGpu)?;
    let choice = model_choice(engine, &selector)?;
    let needs_own_fall_back = problem.element.is_double() && !has_cublas;
    require(!needs_own_fall_back || wins_with_own_fall_back(engine, &selector, &choice), Outcome::Slower)?;
    let speed = selector.speed_over_cublas(choice.estimate, CublasMath::Plain);
    require(speed >= margin * threshold(problem.variant).further_gain, Outcome::Slower)
}

/// The kernels that `tune` has timed beside cuBLAS for this very problem, and their speed over its.
fn measured(engine: &Engine<impl Driver>, selector: &Selector<'_>, math: CublasMath) -> Option<(Choice, f64)> {
    // `tune` times no batches by pointers. Where the factors lie makes no difference.
    let problem = Some(selector.geometry()).filter(|problem| !problem.has_pointers())?.without_indirection();
    let tunings = engine.store().user();
    let was_timed_so = |entry: &&Entry| math == CublasMath::Plain || entry.accuracy == Accuracy::Tf32;
    tunings.exact(&DeviceKey::from(engine.profile()), &problem).into_iter().filter(was_timed_so).find_map(|entry| {
        let over_cublas = entry.over_cublas?;
        let choice = selector.admit(&entry.params.reflected_for(&problem))?;
        let is_this_entry = |other: &Choice| other.source == Source::Exact && other.derived == choice.derived;
        let serves = !entry.is_restricted() || engine.rank(selector).ok()?.iter().any(is_this_entry);
        serves.then_some((choice, over_cublas))
    })
}
