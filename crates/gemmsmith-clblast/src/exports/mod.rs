//! The symbols. The C++ names are those of the Itanium ABI for `clblast.h`, on systems whose `size_t` is a `long`.

mod gemm;
mod routines;

/// Exports one function under each of several names.
macro_rules! export {
    ([$($name:expr),*] $arguments:tt $body:block) => {$(
        const _: () = {
            #[unsafe(export_name = $name)]
            unsafe extern "C" fn exported $arguments -> i32 {
                $crate::status::guarded(|| $body)
            }
        };
    )*};
}
use export;

export! { ["CLBlastClearCache", "_ZN7clblast10ClearCacheEv"] () { crate::engines::clear() } }
