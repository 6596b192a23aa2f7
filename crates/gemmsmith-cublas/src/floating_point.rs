//! The thread's floating-point environment, which is the program's.

/// Room for a `fenv_t` of any architecture.
type Environment = [u64; 16];

unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> i32;
    fn fesetenv(environment: *const Environment) -> i32;
}

/// `FE_DFL_ENV`.
const DEFAULT: *const Environment = std::ptr::without_provenance(usize::MAX);

/// Runs `work` with the default rounding and no traps, and leaves no flag raised.
///
/// Fortran programs often trap on overflow and on division by zero. The cost model and the compiler do both.
pub fn in_default_environment<R>(work: impl FnOnce() -> R) -> R {
    struct Saved(Environment);
    impl Drop for Saved {
        fn drop(&mut self) {
            // SAFETY: `fegetenv` filled it.
            unsafe { fesetenv(&raw const self.0) };
        }
    }

    let mut saved = Saved([0; 16]);
    // SAFETY: the array is large enough, and Rust's own code assumes the default environment.
    unsafe {
        fegetenv(&raw mut saved.0);
        fesetenv(DEFAULT);
    }
    work()
}
