//! Hooks for the process that we are preloaded into: one for its exit, and one for AddressSanitizer.

use std::ffi::c_char;

use gemmsmith_tally::Tally;

/// The loader calls it when the process exits, after the program's own exit handlers.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        Tally::wait_for_report();
    }
    at_exit
};

/// AddressSanitizer refuses to start behind a preloaded library, in case that replaces `malloc`. This one does not.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}
