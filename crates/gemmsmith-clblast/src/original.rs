//! Finds the library that a stand-in stands in front of.

use std::{
    cell::Cell,
    ffi::{CStr, CString, c_void},
    mem::MaybeUninit,
    ptr::NonNull,
};

use gemmsmith::Element;
use gemmsmith_boundary::{ServedTypes, guarded};
use gemmsmith_tally::Outcome;

const NAMES: [&CStr; 2] = [c"libclblast.so.1", c"libclblast.so"];

thread_local! {
    /// CLBlast's C functions call its C++ ones, and so bring a call back to us.
    static IS_PASSING_ON: Cell<bool> = const { Cell::new(false) };
}

/// CLBlast's own function, if the user leaves its type to CLBlast. A program that has no CLBlast is served all the same.
pub fn unless_served(element: Element, symbol: &str) -> Option<NonNull<c_void>> {
    let is_served = guarded(|| ServedTypes::of_process().contains(element))?;
    if is_served { None } else { original(&CString::new(symbol).ok()?) }
}

/// Makes a call of CLBlast's own, and counts it.
pub fn pass_on(call: impl FnOnce() -> i32) -> i32 {
    let is_nested = IS_PASSING_ON.replace(true);
    if !is_nested {
        gemmsmith_tally::count(Outcome::SwitchedOff);
    }
    let status = call();
    IS_PASSING_ON.set(is_nested);
    status
}

/// The function that we export as `symbol`, as the loaded CLBlast defines it.
pub fn original(symbol: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the strings are C strings, and these calls load nothing. A handle that is found is never closed, so
    // the function stays valid.
    unsafe {
        // A library that the program has opened privately is not behind us in the order of search.
        let opened = NAMES.iter().map(|name| libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD));
        let handles = [libc::RTLD_NEXT].into_iter().chain(opened.filter(|handle| !handle.is_null()));
        let mut found = handles.filter_map(|handle| NonNull::new(libc::dlsym(handle, symbol.as_ptr())));
        // We may be installed under one of those names ourselves.
        found.find(|function| library_of(function.as_ptr()) != library_of(library_of as *const c_void))
    }
}

fn library_of(function: *const c_void) -> Option<usize> {
    let mut about = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` takes any address, and fills the structure if it succeeds.
    unsafe { (libc::dladdr(function, about.as_mut_ptr()) != 0).then(|| about.assume_init().dli_fbase.addr()) }
}
