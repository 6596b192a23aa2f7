//! The functions for OpenCL, and those for either back end.

use std::{ptr::null_mut, time::Duration};

use facade::{
    Device, Engine, TuneOptions,
    engine::{
        Problem,
        back_end::{AnyEngine, on_back_end},
    },
    runtime::ContextRef,
};

use crate::{
    gemmsmith_engine, gemmsmith_operands, gemmsmith_options, gemmsmith_plan, gemmsmith_problem, gemmsmith_status,
    handles::{ENGINES, PLANS, for_opencl},
    operands::{cl_command_queue, cl_context, cl_device_id, cl_event},
    options::engine_options,
    reading::{deliver, deliver_event, not_null, queue_from, read},
    status::{Failure, guarded},
};

/// Creates an engine for a device of an OpenCL context, which it retains. `options` may be null.
///
/// # Safety
/// Every pointer, here and in the other functions, must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmsmith_engine_create(
    context: cl_context,
    device: cl_device_id,
    options: *const gemmsmith_options,
    engine: *mut *mut gemmsmith_engine,
) -> gemmsmith_status {
    // SAFETY: the caller vouches for what is not null, and null is refused before it is used.
    guarded(|| unsafe {
        deliver(engine, null_mut(), || {
            not_null(context, "context").and(not_null(device, "device"))?;
            let options = engine_options(options)?;
            let engine = Engine::with_options(ContextRef::from_raw(context), Device::from_raw(device), options)?;
            Ok(ENGINES.add(AnyEngine::OpenCl(engine)))
        })
    })
}

/// Destroys an engine. Work that is enqueued still completes. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn gemmsmith_engine_destroy(engine: *mut gemmsmith_engine) -> gemmsmith_status {
    guarded(|| ENGINES.remove(engine))
}

/// Enqueues a product, choosing and compiling its kernels if it is new. Unless `event` is null, it receives one
/// event for all of the work, which the caller releases.
///
/// # Safety
/// Every pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmsmith_gemm(
    engine: *const gemmsmith_engine,
    queue: cl_command_queue,
    problem: *const gemmsmith_problem,
    operands: *const gemmsmith_operands,
    event: *mut cl_event,
) -> gemmsmith_status {
    // SAFETY: the caller vouches for what is not null, and null is refused before it is used.
    guarded(|| unsafe {
        let engine = ENGINES.get(engine)?;
        let geometry = read(problem, "problem")?.geometry()?;
        let operands = read(operands, "operands")?;
        let engine = for_opencl(&engine)?;
        let queue = queue_from(queue)?;
        deliver_event(event, |wants_event| {
            operands.with_arguments(&geometry, wants_event, |arguments| geometry.launch(engine, queue, arguments))
        })
    })
}

/// Chooses and compiles the kernels for a problem.
///
/// # Safety
/// Every pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmsmith_plan_create(
    engine: *const gemmsmith_engine,
    problem: *const gemmsmith_problem,
    plan: *mut *mut gemmsmith_plan,
) -> gemmsmith_status {
    // SAFETY: the caller vouches for what is not null, and null is refused before it is used.
    guarded(|| unsafe {
        deliver(plan, null_mut(), || {
            let engine = ENGINES.get(engine)?;
            let geometry = read(problem, "problem")?.geometry()?;
            Ok(PLANS.add(engine.plan(&geometry)?))
        })
    })
}

/// The bytes of workspace that a call of the plan uses, from the engine's pool or from the operands.
///
/// # Safety
/// Every pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmsmith_plan_workspace_bytes(
    plan: *const gemmsmith_plan,
    bytes: *mut usize,
) -> gemmsmith_status {
    let needed = || Ok(on_back_end!(&*PLANS.get(plan)?, plan => plan.workspace_bytes()));
    // SAFETY: the caller vouches for what is not null, and null is refused before it is used.
    guarded(|| unsafe { deliver(bytes, 0, needed) })
}

/// Enqueues a plan's product. `event` is as for `gemmsmith_gemm`.
///
/// # Safety
/// Every pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmsmith_plan_enqueue(
    plan: *const gemmsmith_plan,
    queue: cl_command_queue,
    operands: *const gemmsmith_operands,
    event: *mut cl_event,
) -> gemmsmith_status {
    // SAFETY: the caller vouches for what is not null, and null is refused before it is used.
    guarded(|| unsafe {
        let plan = PLANS.get(plan)?;
        let operands = read(operands, "operands")?;
        let queue = queue_from(queue)?;
        let plan = for_opencl(&plan)?;
        let geometry = &plan.executable().derived().geometry;
        deliver_event(event, |wants_event| {
            operands.with_arguments(geometry, wants_event, |arguments| plan.launch(queue, arguments))
        })
    })
}

/// Destroys a plan. Work that is enqueued still completes. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn gemmsmith_plan_destroy(plan: *mut gemmsmith_plan) -> gemmsmith_status {
    guarded(|| PLANS.remove(plan))
}

/// Searches for about `seconds` for the fastest kernel, verifies it, and saves it. Later calls and new plans use it.
///
/// # Safety
/// Every pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gemmsmith_tune(
    engine: *const gemmsmith_engine,
    problem: *const gemmsmith_problem,
    seconds: f64,
) -> gemmsmith_status {
    guarded(|| {
        // SAFETY: the caller vouches for a problem that is not null.
        let geometry = unsafe { read(problem, "problem") }?.geometry()?;
        let options = TuneOptions::default().time(Duration::try_from_secs_f64(seconds).map_err(Failure::argument)?);
        on_back_end!(&*ENGINES.get(engine)?, engine => engine.tune(&geometry, &options))?;
        Ok(())
    })
}
