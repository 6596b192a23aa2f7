//! The routines that are built on GEMM.

use gemmsmith::{
    Complex, Element, Engine, Error, Layout, Triangle,
    geometry::{
        Diagonal, Side,
        routine::{Problem, Routine, Transpose, Variant},
    },
    runtime::{driver::Driver, timing::Contender},
    tune::Fixture,
    verify::{Conditioning, Settings},
};
use gemmsmith_blas::RoutineProblem;

/// Every routine with every option that it has, on tightly packed matrices.
pub fn every_routine(element: Element, layout: Layout, sizes: [usize; 2]) -> Vec<Problem> {
    let mut problems: Vec<Problem> = Vec::new();
    let routines = Routine::KNOWN.iter().filter(|routine| element.is_complex() || !routine.is_hermitian());
    for (&routine, choice) in routines.flat_map(|routine| (0..24).map(move |choice| (routine, choice))) {
        let side = Side::KNOWN[choice % 2];
        let triangle = Triangle::KNOWN[choice / 2 % 2];
        let diagonal = Diagonal::KNOWN[choice / 4 % 2];
        let transpose = [Transpose::No, Transpose::Yes, Transpose::Conjugate][choice / 8];
        let variant = Variant { routine, side, triangle, diagonal };
        let problem = Problem { variant, element, layout, transpose, sizes, leading: [None; 3] };
        let meaning = |problem: &Problem| (problem.variant.to_string(), problem.operation());
        if !problems.iter().any(|earlier| meaning(earlier) == meaning(&problem)) {
            problems.push(problem);
        }
    }
    problems
}

/// Factors and offsets that are special in no way.
pub fn general_settings() -> Settings {
    let mut settings = Settings::default();
    settings.alpha = Complex::new(-0.7, 0.4);
    settings.beta = Complex::new(1.3, -0.2);
    settings.offsets = [1, 2, 3];
    settings
}

/// Runs a routine once, and returns its error.
///
/// # Errors
/// If it is refused, or its result is wrong.
pub fn verify_routine(engine: &Engine<impl Driver>, problem: &Problem, settings: &Settings) -> Result<f64, Error> {
    let fixture = Fixture::of_routine(engine.runtime(), problem, settings, Conditioning::Good)?;
    engine.running(&RoutineProblem::from(problem), &fixture).time(1)?;
    Ok(fixture.check()?)
}
