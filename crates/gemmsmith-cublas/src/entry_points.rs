//! The addresses that `dlsym` hands out. Each stands for one function of one cuBLAS, since nothing in a call through a
//! pointer says which library it is for.

use std::{
    ffi::c_void,
    ptr::NonNull,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use parking_lot::Mutex;

use crate::original::Library;

/// Enough for every function of six libraries. It is also less than any return address, so the two are never confused.
const COUNT: usize = 1024;
/// The bytes from one entry point to the next.
const SPACING: usize = 16;
/// An export starts with one instruction of this length, which passes its return address on. An entry point passes its own
/// number in the same way, and goes on after that instruction.
const FIRST_INSTRUCTION_BYTES: usize = if cfg!(target_arch = "x86_64") { 5 } else { 4 };

/// Where each entry point goes on.
static TARGETS: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; _];
static LIBRARIES: [OnceLock<Arc<Library>>; COUNT] = [const { OnceLock::new() }; _];
/// The real function of each entry point that has been handed out.
static REAL_FUNCTIONS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

#[unsafe(naked)]
unsafe extern "C" fn entry_points() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".set .Lentry_point, 0",
        ".rept {count}",
        ".balign {spacing}", "mov r11d, OFFSET .Lentry_point", "jmp 2f", ".set .Lentry_point, .Lentry_point + 1",
        ".endr",
        "2:", "movq xmm0, r11", "lea rax, [rip + {targets}]", "jmp [rax + 8 * r11]",
        count = const COUNT, spacing = const SPACING, targets = sym TARGETS,
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".set .Lentry_point, 0",
        ".rept {count}",
        ".balign {spacing}", "mov x16, #.Lentry_point", "b 2f", ".set .Lentry_point, .Lentry_point + 1",
        ".endr",
        "2:", "fmov d0, x16", "adrp x17, {targets}", "add x17, x17, :lo12:{targets}", "ldr x17, [x17, x16, lsl #3]", "br x17",
        count = const COUNT, spacing = const SPACING, targets = sym TARGETS,
    );
}

/// An entry point that leads to one of our exports, which then passes calls on to `real`. `None` if all are taken.
pub fn bind(export: NonNull<c_void>, real: NonNull<c_void>, library: Arc<Library>) -> Option<NonNull<c_void>> {
    let mut real_functions = REAL_FUNCTIONS.lock();
    // Another library may have come to lie where one was unloaded.
    let is_bound_so = |&number: &usize| {
        real_functions[number] == real.addr().get()
            && library_of(number).is_some_and(|bound| bound.has_scopes_of(&library))
    };
    let number = (0..real_functions.len()).find(is_bound_so).unwrap_or(real_functions.len());
    if number == real_functions.len() {
        LIBRARIES.get(number)?.get_or_init(|| library);
        TARGETS[number].store(export.addr().get() + FIRST_INSTRUCTION_BYTES, Ordering::Release);
        real_functions.push(real.addr().get());
    }
    let first = (entry_points as *mut c_void).map_addr(|start| start.next_multiple_of(SPACING));
    NonNull::new(first.wrapping_byte_add(number * SPACING))
}

/// The library of the entry point with this number; `None` for a return address.
pub fn library_of(number: usize) -> Option<&'static Arc<Library>> {
    LIBRARIES.get(number)?.get()
}
