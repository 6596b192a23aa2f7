//! Stands in front of `dlsym`, through which JAX, Julia and cuDNN find cuBLAS.
//!
//! A lookup of a function that we export gets an [entry point](crate::entry_points) that is bound to the real one. Every
//! other lookup is a jump to the next `dlsym`, which so sees the caller's own return address. `RTLD_NEXT` and `RTLD_DEFAULT`
//! are resolved from that.

use std::{
    ffi::{CStr, c_char, c_void},
    ptr::NonNull,
};

use gemmsmith_boundary::guarded;

use crate::{
    entry_points,
    loader::{self, Object},
    original::{self, Library},
};

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym() {
    // `route` says where to jump. That function gets the same arguments, and the return address as a third.
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        "push rdi", "push rsi", "push rax", "call {}", "pop rcx", "pop rsi", "pop rdi", "mov rdx, [rsp]", "jmp rax",
        sym route,
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        "stp x29, x30, [sp, #-32]!", "stp x0, x1, [sp, #16]", "bl {}", "mov x16, x0",
        "ldp x0, x1, [sp, #16]", "ldp x29, x30, [sp], #32", "mov x2, x30", "br x16",
        sym route,
    );
}

/// The function that is to answer a lookup.
///
/// Sanitizers and allocators call `dlsym` before they can serve `malloc` or `strncmp`. So for any name but cuBLAS's, this
/// uses nothing of the C library's but the loader.
unsafe extern "C" fn route(scope: *mut c_void, name: *const c_char) -> *const c_void {
    // SAFETY: the caller of `dlsym` passes a C string.
    let is_for_us =
        scope != libc::RTLD_NEXT && unsafe { starts_with_cublas(name) && is_exported(CStr::from_ptr(name)) };
    if is_for_us { look_up as _ } else { loader::next_dlsym() as _ }
}

/// # Safety
/// The name must be a C string.
unsafe fn starts_with_cublas(name: *const c_char) -> bool {
    // SAFETY: the comparison stops at the first difference, and so at the string's end. A volatile read keeps the compiler
    // from calling the C library for it.
    b"cublas".iter().enumerate().all(|(at, &letter)| unsafe { name.cast::<u8>().add(at).read_volatile() } == letter)
}

fn is_exported(name: &CStr) -> bool {
    guarded(|| our_export(name).is_some()).unwrap_or(false)
}

fn our_export(name: &CStr) -> Option<NonNull<c_void>> {
    Object::ours().own_definition(name)
}

/// `dlsym`, for a function that we export.
unsafe extern "C" fn look_up(scope: *mut c_void, name: *const c_char, return_address: usize) -> *mut c_void {
    // SAFETY: these are the arguments that the caller meant for `dlsym`.
    let Some(found) = NonNull::new(unsafe { loader::next_dlsym()(scope, name) }) else { return std::ptr::null_mut() };
    // SAFETY: `route` has read it as a C string.
    let symbol = unsafe { CStr::from_ptr(name) };
    let Some(answer) = guarded(|| answer(scope, symbol, found, return_address)).unwrap_or(Some(found)) else {
        // Nothing behind us has the function, so this fails as the lookup would have without us, and sets `dlerror`.
        return loader::next_definition(symbol).map_or(std::ptr::null_mut(), NonNull::as_ptr);
    };
    // Some of our own lookups may have failed, and the caller's has not.
    // SAFETY: it has no preconditions.
    unsafe { libc::dlerror() };
    answer.as_ptr()
}

/// What a caller gets in place of the function that the loader has `found`; `None` if only we have one.
fn answer(scope: *mut c_void, symbol: &CStr, found: NonNull<c_void>, return_address: usize) -> Option<NonNull<c_void>> {
    let objects = loader::objects();
    let caller = loader::object_at(&objects, return_address);
    let export = our_export(symbol)?;
    let real = if found == export {
        // The default scope goes on to what the caller itself depends on.
        let of_caller = || caller.filter(|_| scope == libc::RTLD_DEFAULT)?.definition(symbol);
        loader::next_definition(symbol).or_else(of_caller)?
    } else {
        found
    };

    // A caller that defines the function, such as a tracer, may be called by us in turn.
    let wants_real =
        caller.is_some_and(|caller| caller.own_definition(symbol).is_some() || original::is_cublas(caller));
    let definer = loader::object_at(&objects, real.addr().get()).filter(|definer| original::is_cublas(definer));
    let entry_point = |definer: &Object| entry_points::bind(export, real, Library::found_by_lookup(definer));
    Some(definer.filter(|_| !wants_real).and_then(entry_point).unwrap_or(real))
}
