use std::ffi::{CStr, c_char};

use facade::{Accuracy, EngineOptions, Location};

use crate::{
    reading::{pick, read},
    status::Failure,
};

/// The fastest arithmetic that is as accurate as f32 FMA, to within a rounding.
pub const GEMMSMITH_STANDARD: i32 = 0;
/// f32 FMA only.
pub const GEMMSMITH_IEEE: i32 = 1;
/// f32 operands may be rounded to TF32.
pub const GEMMSMITH_TF32: i32 = 2;
/// Each row and column of an f32 result is about as accurate as with FMA, but operands may lose their last bits.
pub const GEMMSMITH_FAST: i32 = 3;

/// How an engine chooses kernels, and what it may use.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct gemmsmith_options {
    /// `sizeof(gemmsmith_options)`.
    pub size: usize,
    /// The tuning file; "none" for no tuning at all; null for `GEMMSMITH_CACHE`, or else the user's file.
    pub cache: *const c_char,
    /// The most bytes of pooled workspace, if `limit_workspace` is set.
    pub workspace_bytes: usize,
    /// Whether `workspace_bytes` replaces the default limit.
    pub limit_workspace: i32,
    /// `GEMMSMITH_STANDARD`, `GEMMSMITH_IEEE`, `GEMMSMITH_FAST` or `GEMMSMITH_TF32`.
    pub accuracy: i32,
    /// Whether split-k may use atomics where there is no workspace. Results then vary from run to run.
    pub atomics: i32,
    /// Must be 0.
    pub reserved: i32,
    /// Whether an element's bits must not depend on the sizes, the batch, alignment, workspace or tuning. With 0,
    /// `GEMMSMITH_INVARIANT` decides.
    pub invariant: i32,
    /// Must be 0.
    pub reserved_2: i32,
}

impl gemmsmith_options {
    /// # Safety
    /// `cache` must be null or a C string.
    unsafe fn engine_options(&self) -> Result<EngineOptions, Failure> {
        pick(&[()], self.reserved, "reserved")?;
        pick(&[()], self.reserved_2, "reserved_2")?;
        // SAFETY: the caller vouches for the string.
        let cache = (!self.cache.is_null())
            .then(|| unsafe { CStr::from_ptr(self.cache) }.to_str())
            .transpose()
            .map_err(Failure::argument)?;
        let cache =
            cache.map_or(
                Location::Default,
                |path| if path == "none" { Location::Nowhere } else { Location::At(path.into()) },
            );
        let accuracy =
            pick(&[Accuracy::Standard, Accuracy::Ieee, Accuracy::Tf32, Accuracy::Fast], self.accuracy, "accuracy")?;
        let options = EngineOptions::default().accuracy(accuracy).atomics(self.atomics != 0).cache(cache);
        let options = if self.invariant == 0 { options } else { options.invariant(true) };
        Ok(if self.limit_workspace == 0 { options } else { options.workspace_limit(self.workspace_bytes) })
    }
}

/// # Safety
/// The pointer must be null, or to valid options.
pub(crate) unsafe fn engine_options(options: *const gemmsmith_options) -> Result<EngineOptions, Failure> {
    // SAFETY: the caller vouches for what is not null.
    if options.is_null() { Ok(EngineOptions::default()) } else { unsafe { read(options, "options")?.engine_options() } }
}
