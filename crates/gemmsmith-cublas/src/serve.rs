//! Enqueueing decoded calls.

use gemmsmith::{
    Complex, Element, Geometry,
    cuda::StreamRef,
    engine::Problem,
    geometry::{Signature, Slot, routine},
    runtime::{self, Arguments, FallBack, driver::Driver},
    select::CublasMath,
};
use gemmsmith_blas::RoutineProblem;
use gemmsmith_tally::Outcome;

use crate::{
    basics::require,
    compare,
    decode::Decoded,
    description::Description,
    fall_back::with_fall_back,
    floating_point::in_default_environment,
    margin,
    pass_on::{RealCall, Redirection},
    refusal::Refusal,
    server::Server,
    settings::SETTINGS,
};

/// Enqueues a call if we would be faster, and `is_understood` then agrees.
///
/// # Safety
/// The stream must be alive, and the addresses those of the problem's matrices.
pub unsafe fn serve(
    call: &Decoded<Description>,
    is_understood: impl FnOnce() -> bool,
    real: &RealCall<'_>,
) -> Result<(), Refusal> {
    let server = Server::of_current_context()?;
    server.record(&call.problem);
    let verdict = server.verdict(&call.problem)?;
    require(is_understood(), Outcome::UnknownOption)?;
    let problem = verdict.problem();
    let arguments = Arguments { has_pointers: problem.has_pointers(), ..call.arguments(problem) };
    // SAFETY: the caller vouches for it.
    let stream = unsafe { StreamRef::from_raw(call.stream) };
    // Only residues need to know this, and it takes the driver several calls to say.
    let is_captured = verdict.is_by_residues() && server.engine.cuda().state(stream)?.is_captured;
    // A conditional node would keep the program from cloning or nesting the graph that it captures.
    let cublas = (verdict.needs_cublas() && !is_captured).then(|| server.cublas_fall_back()).flatten();
    let output_slot = problem.output_slot();
    let output = arguments.buffer(output_slot).0;
    let launch_plans = |arguments: &Arguments<'_>, fall_back: Option<FallBack<'_>>| {
        let mut refusal = Outcome::Slower.into();
        for plan in verdict.plans(&server.engine, is_captured, cublas.is_some()) {
            // SAFETY: the caller vouches for the memory.
            match unsafe { plan.executable().launch_with(stream, arguments, fall_back) } {
                Err(error @ runtime::Error::NoWorkspace { .. }) => refusal = error.into(),
                Err(error) => return Err(error.into()),
                Ok(_) => {
                    tracing::info!(problem = %format_args!("{problem:#}"), params = %plan.params(), "served");
                    return Ok(());
                }
            }
        }
        Err(refusal)
    };
    let launch = |arguments: &Arguments<'_>| {
        let to_output = Redirection::between(output, arguments.buffer(output_slot).0);
        let is_cublaslt = call.problem.epilogue.is_some();
        // SAFETY: there is no `cublas` in a capture, and the caller vouches for the memory.
        unsafe {
            with_fall_back(cublas, call, is_cublaslt, real, to_output, |fall_back| launch_plans(arguments, fall_back))
        }
    };
    // The host does not know where the matrices of a batch by pointers are, so it cannot copy them.
    if SETTINGS.compares && !problem.has_pointers() {
        let output = compare::Output::among(problem.bindings(), problem.signature().triangle);
        // SAFETY: the caller vouches for the stream and the memory.
        unsafe { compare::sample(&server.engine, call, &arguments, output, &launch, real) };
    }
    launch(&arguments)
}

/// Enqueues a call of a routine, whose `problem` is in BLAS's terms, if we would be faster.
///
/// # Safety
/// As for [`serve`].
pub unsafe fn serve_routine(
    problem: &routine::Problem,
    call: &Decoded<RoutineProblem>,
    real: &RealCall<'_>,
) -> Result<(), Refusal> {
    let server = Server::of_current_context()?;
    let engine = &server.engine;
    let arguments = call.arguments(&call.problem);
    let triangle = problem.variant.routine.is_update().then_some(problem.variant.triangle);
    let output = compare::Output::among(call.problem.bindings().map_err(|_| Outcome::Invalid)?, triangle);
    // SAFETY: the caller vouches for it.
    let stream = unsafe { StreamRef::from_raw(call.stream) };
    // cuBLAS can take the place only of a whole routine, and only a rank-k update has one verdict for all of it.
    let wants_cublas = !SETTINGS.is_invariant()
        && problem.element.is_double()
        && problem.variant.routine.form() == routine::Form::RankK;
    let cublas =
        (wants_cublas && !engine.cuda().state(stream)?.is_captured).then(|| server.cublas_fall_back()).flatten();
    let given_output = arguments.buffer(Slot::C).0;
    let launch = |arguments: &Arguments<'_>| {
        let to_output = Redirection::between(given_output, arguments.buffer(Slot::C).0);
        // SAFETY: there is no `cublas` in a capture, and the caller vouches for the memory.
        let launched = unsafe {
            with_fall_back(cublas, call, false, real, to_output, |fall_back| {
                call.problem.launch_with(engine, stream, arguments, fall_back)
            })
        };
        Ok(launched.map(drop)?)
    };
    in_default_environment(|| {
        if !SETTINGS.is_invariant() {
            margin::judge_routine(engine, problem, cublas.is_some())?;
            server.warm(Signature::uniform(problem.element), CublasMath::Plain);
            if problem.element != Element::F32 {
                server.count_proofs();
            }
        }
        if SETTINGS.compares {
            // SAFETY: the caller vouches for the stream and the memory.
            unsafe { compare::sample(engine, call, &arguments, output, &launch, real) };
        }
        launch(&arguments)
    })
}

/// Enqueues a batch of solves by pointers, each of which is `problem`, if one kernel can take it.
///
/// # Safety
/// As for [`serve`].
pub unsafe fn serve_batched_trsm(problem: &routine::Problem, call: &Decoded<RoutineProblem>) -> Result<(), Refusal> {
    let engine = &Server::of_current_context()?.engine;
    let arguments = call.arguments(&call.problem);
    require(call.problem.takes_one_launch(engine.profile()) && arguments.alpha != Complex::ZERO, Outcome::Slower)?;
    in_default_environment(|| {
        let [m, n, k] = problem.product_sizes();
        let product = Geometry::builder(m, n, k).build().map_err(|_| Outcome::Invalid)?;
        margin::screen_gpu(&engine.selector(&product))?;
        // SAFETY: the caller vouches for the stream and the memory.
        Ok(unsafe { call.problem.launch(engine, StreamRef::from_raw(call.stream), &arguments) }.map(drop)?)
    })
}
