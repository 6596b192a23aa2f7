//! The symbols. The C++ names are those of the Itanium ABI for `clblast.h`, on systems whose `size_t` is a `long`.

mod gemm;
mod routines;

/// Exports one function, for one type, under each of several names.
macro_rules! export {
    (@one $element:ty, $name:expr, ($($argument:ident: $type:ty),*) $body:block) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            unsafe extern "C" fn exported($($argument: $type),*) -> i32 {
                #[cfg(unix)]
                if let Some(real) = $crate::original::unless_served(<$element as gemmsmith::Stored>::TYPE, $name) {
                    // SAFETY: CLBlast's function of this name has this type, and the program passes what it takes.
                    return $crate::original::pass_on(|| unsafe {
                        std::mem::transmute::<std::ptr::NonNull<std::ffi::c_void>, unsafe extern "C" fn($($type),*) -> i32>(real)($($argument),*)
                    });
                }
                $crate::status::guarded(|| $body)
            }
        };
    };
    ($element:ty, [$($name:expr),*] $arguments:tt $body:block) => {$(
        $crate::exports::export! { @one $element, $name, $arguments $body }
    )*};
}
use export;

#[unsafe(export_name = "CLBlastClearCache")]
extern "C" fn clear_cache() -> i32 {
    crate::status::guarded(crate::engines::clear)
}

#[unsafe(export_name = "_ZN7clblast10ClearCacheEv")]
extern "C" fn clear_cache_for_cpp() -> i32 {
    crate::status::guarded(crate::engines::clear)
}
