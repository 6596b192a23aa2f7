//! What a handle of cuBLAS says of the calls that are made with it.

use std::ptr::null_mut;

use gemmsmith_tally::Outcome;

use crate::{
    basics::{Pointer, require},
    decode::PointerMode,
    original::{Library, original},
};

/// Values of `cublasMath_t`.
const DEFAULT_MATH: i32 = 0;
const TF32_MATH: i32 = 3;
/// `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`, a flag that we always obey.
const FULL_PRECISION_REDUCTION: i32 = 16;

/// Asks a handle for one of its settings.
macro_rules! setting {
    ($library:expr, $handle:expr, $getter:literal -> $type:ty) => {{
        let getter = original!($library, $getter, (Pointer, *mut $type));
        let mut value = <$type>::default();
        // SAFETY: the types are those of `cublas_api.h`, and the program vouches for its handle.
        let status = getter.map(|get| unsafe { get($handle, &raw mut value) });
        require(status == Some(0), Outcome::Invalid).map(|()| value)
    }};
}

/// Whether a handle's math mode allows TF32. Any other special mode is refused.
///
/// # Safety
/// The handle must be what cuBLAS takes.
pub unsafe fn asks_for_tf32(library: &Library, handle: Pointer) -> Result<bool, Outcome> {
    match setting!(library, handle, "cublasGetMathMode" -> i32)? & !FULL_PRECISION_REDUCTION {
        DEFAULT_MATH => Ok(false),
        TF32_MATH => Ok(true),
        _ => Err(Outcome::OtherMath),
    }
}

/// Where a handle's calls have their factors, and its stream. It refuses a handle that restricts cuBLAS.
///
/// # Safety
/// The handle must be what cuBLAS takes.
pub unsafe fn pointer_mode_and_stream(library: &Library, handle: Pointer) -> Result<(PointerMode, Pointer), Outcome> {
    let mode = PointerMode::decode(setting!(library, handle, "cublasGetPointerMode_v2" -> i32)?)?;
    // Versions before 11.4 have no such target.
    let multiprocessors = setting!(library, handle, "cublasGetSmCountTarget" -> i32).unwrap_or(0);
    require(multiprocessors == 0 && !has_logger(library), Outcome::Restricted)?;
    Ok((mode, setting!(library, handle, "cublasGetStream_v2" -> Pointer)?))
}

/// Whether the program has asked to be told of each call.
fn has_logger(library: &Library) -> bool {
    let mut callback = null_mut();
    // SAFETY: the type is that of `cublas_api.h`, and it only writes the result.
    original!(library, "cublasGetLoggerCallback", (*mut Pointer)).map(|get| unsafe { get(&raw mut callback) });
    !callback.is_null()
}
