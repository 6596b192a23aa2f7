//! The symbols. They have no version, so they stand in front of any cuBLAS.

use std::{
    ffi::CStr,
    sync::atomic::{AtomicBool, Ordering},
};

use gemmsmith_boundary::guarded;
use gemmsmith_tally::Outcome;

use crate::{
    basics::Pointer,
    call::Call,
    cublaslt::Matmul,
    decode::Matrix,
    description::Storage,
    handles::{self, Owner},
    original::{Library, Route, original},
    pass_on::{
        EXECUTION_FAILED, NOT_INITIALIZED, RealCall, RealFunction, Redirect, Redirection, SUCCESS, StreamArgument,
        is_passing_on,
    },
    refusal::{Refusal, failed},
    server,
    settings::SETTINGS,
};

/// x86-64 passes this many integers and pointers in registers. Any more go on the stack.
const ARGUMENT_REGISTERS: usize = 6;

/// Exports a function whose first argument is a handle. `$body` is given the call's [`Owner`], and a [`RealFunction`].
macro_rules! export {
    ($name:expr, ($handle:ident: Pointer $(, $argument:ident: $type:ty)* $(,)?) |$owner:ident, $real:ident| $body:expr) => {
        const _: () = {
            /// Every argument is an integer or a pointer, so the first floating-point register is free for the return address.
            /// An [entry point](crate::entry_points) puts its number there, and skips the first instruction.
            #[unsafe(naked)]
            #[unsafe(export_name = $name)]
            unsafe extern "C" fn exported() {
                #[cfg(target_arch = "x86_64")]
                std::arch::naked_asm!("movq xmm0, [rsp]", "jmp {}", sym with_caller);
                #[cfg(target_arch = "aarch64")]
                std::arch::naked_asm!("fmov d0, x30", "b {}", sym with_caller);
            }

            unsafe extern "C" fn with_caller(origin: f64, $handle: Pointer $(, $argument: $type)*) -> i32 {
                const NAME: &CStr = crate::original::c_string(concat!($name, "\0"));
                const MAY_BE_JUMPED_TO: bool = [stringify!($handle) $(, stringify!($argument))*].len() <= ARGUMENT_REGISTERS;
                let find_owner = || handles::owner(origin.to_bits() as usize, $handle, NAME, MAY_BE_JUMPED_TO);
                let $owner = guarded(find_owner).unwrap_or(Owner::NotLoaded);
                let $real: RealFunction<'_> = &|library: &Library, redirection: Redirection| {
                    let real = original!(library, $name, (Pointer $(, $type)*))?;
                    // SAFETY: the program passes what the real function takes, which has this type.
                    Some(unsafe { real(redirection.handle.unwrap_or($handle) $(, $argument.redirect(redirection))*) })
                };
                $body
            }
        };
    };
}

/// Exports a function that tries to serve `$call`, and else calls the real one.
macro_rules! export_product {
    ($name:expr, $arguments:tt |$library:ident| $call:expr) => {
        export!(
            $name,
            $arguments | owner,
            function | {
                let Some(library) = owner.library() else { return NOT_INITIALIZED };
                let $library = &library;
                // SAFETY: the program passes what the real function takes.
                unsafe { stand_in(&$call, &RealCall { library: $library, function }) }
            }
        );
    };
}

// These use the macros above.
mod products;
mod routines;

/// # Safety
/// The pointers must be what cuBLAS takes.
unsafe fn stand_in(call: &impl Call, real: &RealCall<'_>) -> i32 {
    if is_passing_on() || real.library.route == Route::Internal {
        return real.make();
    }
    // SAFETY: the caller vouches for the pointers.
    let attempt = guarded(|| unsafe { call.attempt(real) }).unwrap_or_else(|| Err(failed("gemmsmith panicked").into()));
    if let Some(totals) = gemmsmith_tally::totals() {
        let sum = if attempt.is_ok() { &totals.served_multiply_adds } else { &totals.passed_multiply_adds };
        // SAFETY: the caller vouches for the pointers.
        sum.add(guarded(|| unsafe { call.multiply_adds() }).unwrap_or(0));
    }
    match attempt {
        Ok(()) => {
            gemmsmith_tally::count(Outcome::ServedForCublas);
            SUCCESS
        }
        Err(Refusal::Broken) => EXECUTION_FAILED,
        Err(Refusal::PassOn(outcome)) => {
            gemmsmith_tally::count(outcome);
            tracing::debug!("{}", outcome.description());
            if SETTINGS.is_invariant() {
                warn_of_varying_bits(outcome);
            }
            real.make()
        }
    }
}

/// Warns once for each reason. A user who has switched a type off knows.
fn warn_of_varying_bits(outcome: Outcome) {
    static HAS_WARNED: [AtomicBool; Outcome::ALL.len()] = [const { AtomicBool::new(false) }; Outcome::ALL.len()];
    if outcome != Outcome::SwitchedOff && !HAS_WARNED[outcome as usize].swap(true, Ordering::Relaxed) {
        tracing::warn!("a call's results may not be invariant, because it was {}", outcome.description());
    }
}

fn matrix(address: Pointer, data: i32, leading: impl Into<i64>, stride: i64) -> Matrix {
    Matrix { address, storage: Storage { data, is_row_major: false, leading: leading.into(), stride } }
}

/// cuBLAS gives a handle's memory back when that is destroyed, and so do we. No later call may come to do it: the context
/// is often destroyed next, and our pool would outlive that.
fn destroy(handle: Pointer, owner: Owner, function: RealFunction<'_>) -> i32 {
    handles::forget(handle);
    let status = match owner {
        Owner::Known(library) => {
            guarded(|| server::release_fall_backs(&library));
            RealCall { library: &library, function }.make()
        }
        // To leak a handle does less harm than to give it to the wrong library.
        Owner::Guessed(_) => SUCCESS,
        Owner::NotLoaded => NOT_INITIALIZED,
    };
    guarded(server::release_idle_memory);
    status
}

export!("cublasDestroy_v2", (handle: Pointer) |owner, function| destroy(handle, owner, function));
export!("cublasLtDestroy", (handle: Pointer) |owner, function| destroy(handle, owner, function));

// No function says how much workspace a handle has.
export!("cublasSetWorkspace_v2", (handle: Pointer, workspace: Pointer, bytes: usize) |owner, function| {
    let status = owner.library().map_or(NOT_INITIALIZED, |library| RealCall { library: &library, function }.make());
    if status == SUCCESS {
        handles::note_workspace(handle, bytes);
    }
    status
});

export_product!("cublasLtMatmul", (
    handle: Pointer, operation: Pointer, alpha: Pointer, a: Pointer, a_layout: Pointer, b: Pointer, b_layout: Pointer,
    beta: Pointer, c: Pointer, c_layout: Pointer, d: Pointer, d_layout: Pointer,
    algorithm: Pointer, workspace: Pointer, workspace_bytes: usize, stream: StreamArgument,
) |library| Matmul {
    library, handle, operation, factors: [alpha, beta], addresses: [a, b, c, d],
    layouts: [a_layout, b_layout, c_layout, d_layout], workspace, workspace_bytes, stream: stream.0,
});
