//! Shared libraries, and calls into them.

use crate::{Error, lookup::Loaded};

/// A library that stays loaded, as its threads and exit handlers expect.
#[derive(Clone, Copy)]
pub(crate) struct Shared(&'static Loaded);

impl Shared {
    /// Opens the first of `names` that the system's loader finds.
    pub fn open(names: &[&str]) -> Result<Self, Error> {
        // SAFETY: these are well-known libraries, whose initialisers have no preconditions.
        let library = names.iter().find_map(|&name| unsafe { libloading::Library::new(name) }.ok());
        let missing = || Error::Unavailable(format!("none of {} is on the library path", names.join(", ")));
        library.map(|library| Self(Box::leak(Box::new(Loaded::new(library))))).ok_or_else(missing)
    }

    /// # Safety
    /// `F` must be the function's type.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Result<F, Error> {
        let address =
            self.0.address_of(name).ok_or_else(|| Error::Unavailable(format!("the library has no {name}")))?;
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }
}

/// Looks a function up, and makes a closure that calls it with these arguments and checks its status. Unsafe: the
/// types must be those of the function, and the arguments valid whenever the closure is called.
macro_rules! bind {
    ($library:expr, $name:expr, $arguments:tt) => {{
        let name: &'static str = $name;
        bind!($library, name, $arguments as name)
    }};
    // For a name that is put together at run time, errors use another.
    ($library:expr, $name:expr, ($($argument:expr => $type:ty),* $(,)?) as $label:expr) => {
        $library.function::<unsafe extern "C" fn($($type),*) -> i32>($name).map(|function| move || match function($($argument as $type),*) {
            0 => Ok(()),
            status => Err($crate::Error::Status($label, status)),
        })
    };
}
pub(crate) use bind;

/// A bound call.
pub(crate) type Call<'a> = Box<dyn Fn() -> Result<(), Error> + 'a>;

/// A pointer to something that only a library looks into.
pub(crate) type Handle = *mut std::ffi::c_void;
