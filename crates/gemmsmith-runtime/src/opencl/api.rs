//! OpenCL's C functions as `Result`s, and owned handles. The wrappers of `opencl3` panic when a release fails, and
//! its queries allocate, so the runtime uses these.

use std::{ffi::c_void, marker::PhantomData, sync::LazyLock};

use crate::Error;

/// A handle, as the C functions take it.
pub(crate) type Raw = *mut c_void;

/// The loader, or whatever `OPENCL_DYLIB_PATH` names.
#[inline]
pub(crate) fn library() -> Option<&'static cl3::OpenClRuntime> {
    // Android's has no version in its name, which cl3 does not know.
    // SAFETY: it is the system's OpenCL.
    static ANDROID: LazyLock<Option<cl3::OpenClRuntime>> =
        LazyLock::new(|| unsafe { cl3::OpenClRuntime::load("libOpenCL.so") }.ok());
    cl3::load_library().as_ref().ok().or_else(|| if cfg!(target_os = "android") { ANDROID.as_ref() } else { None })
}

/// Calls a function that returns a status. The caller vouches for the arguments.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::opencl::api::status(stringify!($function), $crate::opencl::api::library().map_or(Some(-2000), |library| library.$function($($argument),*)))
    };
}

/// Calls a function that returns a new handle, and takes its status as a last argument.
macro_rules! create {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut code = -2001;
        let raw = $crate::opencl::api::library().and_then(|library| library.$function($($argument,)* &raw mut code));
        $crate::opencl::api::status(stringify!($function), Some(code)).map(|()| $crate::opencl::api::Handle::adopt(raw.unwrap_or_default()))
    }};
}

/// Calls a `clGet…Info` function for a value of fixed size.
macro_rules! query {
    ($function:ident($($argument:expr),*) -> $type:ty) => {{
        let mut value = <$type>::default();
        $crate::opencl::api::call!($function($($argument,)* size_of::<$type>(), (&raw mut value).cast(), std::ptr::null_mut())).map(|()| value)
    }};
}

/// Calls a `clGet…Info` function for a string.
macro_rules! query_text {
    ($function:ident($($argument:expr),*)) => {{
        let mut length = 0;
        $crate::opencl::api::call!($function($($argument,)* 0, std::ptr::null_mut(), &raw mut length)).and_then(|()| {
            let mut bytes = vec![0u8; length];
            $crate::opencl::api::call!($function($($argument,)* length, bytes.as_mut_ptr().cast(), std::ptr::null_mut()))?;
            Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().to_owned())
        })
    }};
}

pub(crate) use {call, create, query, query_text};

#[inline]
pub(crate) fn status(call: &'static str, code: Option<i32>) -> Result<(), Error> {
    match code.unwrap_or(-2001) {
        0 => Ok(()),
        code => Err(Error::OpenCl { call, code }),
    }
}

/// A kind of reference-counted object.
pub(crate) trait Kind {
    fn retain(raw: Raw) -> Result<(), Error>;
    fn release(raw: Raw) -> Result<(), Error>;
}

macro_rules! kinds {
    ($($name:ident: $retain:ident, $release:ident;)*) => {$(
        #[derive(Debug)]
        pub(crate) enum $name {}

        impl Kind for $name {
            fn retain(raw: Raw) -> Result<(), Error> {
                call!($retain(raw))
            }

            fn release(raw: Raw) -> Result<(), Error> {
                call!($release(raw))
            }
        }
    )*};
}

kinds! {
    OfContext: clRetainContext, clReleaseContext;
    OfQueue: clRetainCommandQueue, clReleaseCommandQueue;
    OfMemory: clRetainMemObject, clReleaseMemObject;
    OfEvent: clRetainEvent, clReleaseEvent;
    OfProgram: clRetainProgram, clReleaseProgram;
    OfKernel: clRetainKernel, clReleaseKernel;
}

/// One reference to an OpenCL object.
#[derive(Debug)]
pub(crate) struct Handle<K: Kind>(Raw, PhantomData<K>);

// SAFETY: OpenCL's functions may be called from any thread. The exception, setting a kernel's arguments, is done
// only through `&mut Kernel`.
unsafe impl<K: Kind> Send for Handle<K> {}
// SAFETY: as for `Send`.
unsafe impl<K: Kind> Sync for Handle<K> {}

impl<K: Kind> Handle<K> {
    /// Takes over a reference that the caller owns.
    pub fn adopt(raw: Raw) -> Self {
        Self(raw, PhantomData)
    }

    /// Adds a reference to a live object.
    pub fn retain(raw: Raw) -> Result<Self, Error> {
        K::retain(raw).map(|()| Self::adopt(raw))
    }

    pub fn raw(&self) -> Raw {
        self.0
    }

    pub fn into_raw(self) -> Raw {
        std::mem::ManuallyDrop::new(self).0
    }
}

impl<K: Kind> Drop for Handle<K> {
    fn drop(&mut self) {
        if let Err(error) = K::release(self.0) {
            tracing::warn!(%error, "an OpenCL object was not released");
        }
    }
}

/// Declares a borrowed handle, which can be had from ours, from `opencl3`'s, or from a raw one.
macro_rules! borrowed {
    ($(#[$doc:meta])* $name:ident: $ours:ty, $theirs:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name<'a>($crate::opencl::api::Raw, std::marker::PhantomData<&'a ()>);

        // SAFETY: OpenCL objects of this kind may be used from any thread.
        unsafe impl Send for $name<'_> {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $name<'_> {}

        impl $name<'_> {
            /// Borrows a raw handle.
            ///
            /// # Safety
            /// It must be a live object of this kind for as long as the result is used.
            pub unsafe fn from_raw(raw: *mut std::ffi::c_void) -> Self {
                Self(raw, std::marker::PhantomData)
            }

            /// The raw handle.
            pub fn raw(self) -> *mut std::ffi::c_void {
                self.0
            }
        }

        impl<'a> From<&'a $ours> for $name<'a> {
            fn from(owner: &'a $ours) -> Self {
                Self(owner.0.raw(), std::marker::PhantomData)
            }
        }

        impl<'a> From<&'a $theirs> for $name<'a> {
            fn from(owner: &'a $theirs) -> Self {
                Self(owner.get(), std::marker::PhantomData)
            }
        }
    };
}
pub(crate) use borrowed;
