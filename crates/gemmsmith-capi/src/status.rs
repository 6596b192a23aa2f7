//! Statuses, and the boundary that no panic crosses.

use std::{cell::Cell, ffi::c_char};

use facade::{Error, runtime};

/// `GEMMSMITH_SUCCESS`, or one of the `GEMMSMITH_ERROR_` values. Later versions may add more of those.
pub type gemmsmith_status = i32;

/// The call did its work.
pub const GEMMSMITH_SUCCESS: gemmsmith_status = 0;
/// An argument is null or invalid, or the operands do not fit the problem. C is untouched.
pub const GEMMSMITH_ERROR_ARGUMENT: gemmsmith_status = 1;
/// An engine or plan was never created, or has been destroyed.
pub const GEMMSMITH_ERROR_HANDLE: gemmsmith_status = 2;
/// The device cannot compute this problem, such as f64 without `cl_khr_fp64`.
pub const GEMMSMITH_ERROR_UNSUPPORTED: gemmsmith_status = 3;
/// There is not enough device memory or workspace.
pub const GEMMSMITH_ERROR_MEMORY: gemmsmith_status = 4;
/// OpenCL refused a call, or no kernel compiled.
pub const GEMMSMITH_ERROR_OPENCL: gemmsmith_status = 5;
/// The tuning file could not be read or written.
pub const GEMMSMITH_ERROR_FILE: gemmsmith_status = 6;
/// Tuning found no kernel, or gemmsmith has a fault.
pub const GEMMSMITH_ERROR_INTERNAL: gemmsmith_status = 7;
/// CUDA's driver or NVRTC is missing, or refused a call.
pub const GEMMSMITH_ERROR_CUDA: gemmsmith_status = 8;

const LONGEST_MESSAGE: usize = 2047;

thread_local! {
    // An array needs no destructor, so it is still there for a call from an exit handler.
    static LAST_ERROR: Cell<[u8; LONGEST_MESSAGE + 1]> = const { Cell::new([0; LONGEST_MESSAGE + 1]) };
}

/// Why this thread's last failed call failed. The text stays valid until its next one does.
#[unsafe(no_mangle)]
pub extern "C" fn gemmsmith_last_error() -> *const c_char {
    LAST_ERROR.with(|message| message.as_ptr().cast_const().cast())
}

pub(crate) struct Failure(pub gemmsmith_status, pub String);

impl Failure {
    pub fn argument(message: impl std::fmt::Display) -> Self {
        Self(GEMMSMITH_ERROR_ARGUMENT, message.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use facade::tune::Error as Tune;
        let status = match &error {
            Error::Geometry(_) | Error::Shape(_) => GEMMSMITH_ERROR_ARGUMENT,
            Error::NotDerivable(_) => GEMMSMITH_ERROR_UNSUPPORTED,
            Error::Cache(_) | Error::Tune(Tune::Cache(_)) => GEMMSMITH_ERROR_FILE,
            Error::Runtime(error) | Error::Tune(Tune::Runtime(error)) => status_of(error),
            _ => GEMMSMITH_ERROR_INTERNAL,
        };
        Self(status, error.to_string())
    }
}

fn status_of(error: &runtime::Error) -> gemmsmith_status {
    match error {
        runtime::Error::OpenCl { .. } | runtime::Error::Build(_) => GEMMSMITH_ERROR_OPENCL,
        runtime::Error::Cuda { .. } => GEMMSMITH_ERROR_CUDA,
        runtime::Error::Interrupted(cause) if matches!(**cause, runtime::Error::Cuda { .. }) => GEMMSMITH_ERROR_CUDA,
        runtime::Error::Interrupted(_) => GEMMSMITH_ERROR_OPENCL,
        runtime::Error::NoWorkspace { .. } | runtime::Error::TooLarge { .. } | runtime::Error::NoHostMemory { .. } => {
            GEMMSMITH_ERROR_MEMORY
        }
        _ => GEMMSMITH_ERROR_ARGUMENT,
    }
}

/// Runs the body of an exported function.
pub(crate) fn guarded(body: impl FnOnce() -> Result<(), Failure>) -> gemmsmith_status {
    let panicked = || Err(Failure(GEMMSMITH_ERROR_INTERNAL, "gemmsmith panicked".into()));
    let Err(Failure(status, message)) = gemmsmith_boundary::guarded(body).unwrap_or_else(panicked) else {
        return GEMMSMITH_SUCCESS;
    };
    let mut text = [0; LONGEST_MESSAGE + 1];
    text[..LONGEST_MESSAGE].iter_mut().zip(message.replace('\0', " ").bytes()).for_each(|(place, byte)| *place = byte);
    LAST_ERROR.set(text);
    status
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(super::guarded(|| panic!("on purpose")), super::GEMMSMITH_ERROR_INTERNAL);
    }
}
