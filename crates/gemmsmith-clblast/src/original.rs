//! Finds the library that a stand-in stands in front of.

use std::{
    ffi::{CStr, c_void},
    mem::MaybeUninit,
    ptr::NonNull,
};

/// The function that we export as `symbol`, as the loaded library with one of these `names` defines it.
pub fn original(symbol: &CStr, names: &[&CStr]) -> Option<NonNull<c_void>> {
    // SAFETY: the strings are C strings, and these calls load nothing. A handle that is found is never closed, so
    // the function stays valid.
    unsafe {
        // A library that the program has opened privately is not behind us in the order of search.
        let opened = names.iter().map(|name| libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD));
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
