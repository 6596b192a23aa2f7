//! Steadies timings on PoCL.
//!
//! PoCL leaves it to the system to place its threads. After each pause, several may wake on one core, and a short timing
//! then takes up to twice as long as the calls of a busy program would.

const VARIABLE: &str = "POCL_AFFINITY";

/// Has PoCL pin a thread to each core, unless the user has said otherwise.
///
/// # Safety
/// The process must have one thread.
pub unsafe fn pin_pocl_threads() {
    // PoCL pins its threads to the first cores, whichever the process was given and however many others do the same.
    let has_fewer_threads = ["POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"].into_iter().any(is_set);
    if !is_set(VARIABLE) && !has_fewer_threads && has_every_core() {
        // SAFETY: the caller vouches that no other thread reads the environment.
        unsafe { std::env::set_var(VARIABLE, "1") };
    }
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some()
}

fn has_every_core() -> bool {
    // SAFETY: it only reads a setting.
    let online = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
    std::thread::available_parallelism().is_ok_and(|allowed| allowed.get() as libc::c_long == online)
}
