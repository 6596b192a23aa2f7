//! The functions of the real libraries.

use std::{ffi::CStr, sync::OnceLock};

/// Earlier versions are here too, because their calls must still be passed on.
const LIBRARIES: [&CStr; 7] = [
    c"libcublas.so.13",
    c"libcublasLt.so.13",
    c"libcublas.so.12",
    c"libcublasLt.so.12",
    c"libcublas.so.11",
    c"libcublasLt.so.11",
    c"libcublas.so.10",
];

/// A function that is looked up when it is first needed, by which time the program has loaded its library.
pub struct Original<F> {
    name: &'static CStr,
    found: OnceLock<F>,
}

impl<F: Copy> Original<F> {
    /// # Safety
    /// `F` must be a pointer to a function of this one's type.
    pub const unsafe fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("a symbol ends with a null byte") };
        Self { name, found: OnceLock::new() }
    }

    pub fn get(&self) -> Option<F> {
        self.found.get().copied().or_else(|| {
            let address = gemmsmith_boundary::original(self.name, &LIBRARIES)?;
            // SAFETY: the maker of `self` has vouched for the type.
            Some(*self.found.get_or_init(|| unsafe { std::mem::transmute_copy(&address) }))
        })
    }
}

/// The real function of this name and these arguments, if it is loaded. Unsafe to call, as the function is.
macro_rules! original {
    ($name:expr, ($($argument:ty),*)) => {{
        static ORIGINAL: $crate::original::Original<unsafe extern "C" fn($($argument),*) -> i32> =
            // SAFETY: whoever calls the function vouches for its type.
            unsafe { $crate::original::Original::new(concat!($name, "\0")) };
        ORIGINAL.get()
    }};
}
pub(crate) use original;
