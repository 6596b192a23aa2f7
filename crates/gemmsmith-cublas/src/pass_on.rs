//! Calling the real function in place of ours.

use std::{cell::Cell, sync::Arc};

use crate::{basics::Pointer, original::Library};

/// Values of `cublasStatus_t`.
pub const SUCCESS: i32 = 0;
pub const NOT_INITIALIZED: i32 = 1;
pub const EXECUTION_FAILED: i32 = 13;

thread_local! {
    /// cuBLAS does some of its work through `cublasLtMatmul`, which must not bring a call back to us.
    static IS_PASSING_ON: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside a call that we have passed on.
pub fn is_passing_on() -> bool {
    IS_PASSING_ON.get()
}

/// What to give in place of some of a call's arguments. The default changes nothing.
#[derive(Clone, Copy, Default)]
pub struct Redirection {
    /// An address, and the one to give for it.
    pub from: Pointer,
    pub to: Pointer,
    pub handle: Option<Pointer>,
    /// For the functions that are given a stream.
    pub stream: Option<Pointer>,
}

impl Redirection {
    /// One that changes only an address.
    pub fn between(from: Pointer, to: Pointer) -> Self {
        Self { from, to, ..Self::default() }
    }
}

/// A `cudaStream_t` among the arguments. It may be null, as other pointers may, so its value cannot tell it from those.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct StreamArgument(pub Pointer);

/// An argument of cuBLAS's.
pub trait Redirect: Sized {
    fn redirect(self, _: Redirection) -> Self {
        self
    }
}

impl Redirect for i32 {}
impl Redirect for i64 {}
impl Redirect for usize {}

impl Redirect for Pointer {
    fn redirect(self, redirection: Redirection) -> Self {
        if self == redirection.from { redirection.to } else { self }
    }
}

impl Redirect for StreamArgument {
    fn redirect(self, redirection: Redirection) -> Self {
        redirection.stream.map_or(self, Self)
    }
}

/// Calls a library's own function with the arguments that ours was given. It gives `None` if there is no such function.
pub type RealFunction<'a> = &'a dyn Fn(&Library, Redirection) -> Option<i32>;

/// The call as the program meant it.
pub struct RealCall<'a> {
    pub library: &'a Arc<Library>,
    pub function: RealFunction<'a>,
}

impl RealCall<'_> {
    /// Makes it, and returns its status.
    pub fn make(&self) -> i32 {
        self.make_with(Redirection::default())
    }

    /// The same, with other arguments in the place of some.
    pub fn make_with(&self, redirection: Redirection) -> i32 {
        let was_passing_on = IS_PASSING_ON.replace(true);
        let status = (self.function)(self.library, redirection);
        IS_PASSING_ON.set(was_passing_on);
        status.unwrap_or(NOT_INITIALIZED)
    }
}
