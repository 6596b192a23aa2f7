//! Whose cuBLAS: the library that a caller would have reached without us. A process may hold several, under any names.

use std::{
    ffi::{CStr, c_void},
    marker::PhantomData,
    ptr::NonNull,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use parking_lot::RwLock;

use crate::{
    defaults::Defaults,
    loader::{self, Object},
};

/// Each use of `original!` takes one of a library's slots for addresses. This must be more than there are uses.
const MOST_SYMBOLS: usize = 192;
const LT_PREFIX: &str = "cublasLt";

/// The callers that have been seen since the last object was unloaded, and their libraries.
static CALLERS: RwLock<Callers> = RwLock::new(Callers { unload_count: 0, known: Vec::new() });

struct Callers {
    unload_count: u64,
    known: Vec<(Object, Option<Arc<Library>>)>,
}

/// How a caller comes to a library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// The loader has bound its imports, and would have put any later preload first.
    Linked,
    /// It has asked `dlsym` for this very library's function.
    LookedUp,
    /// It is cuBLAS itself, at work on a call that the program has made.
    Internal,
}

/// One cuBLAS, with its cuBLASLt.
pub struct Library {
    pub route: Route,
    /// Where to look for a function of cuBLAS, and for one of cuBLASLt, in order.
    scopes: [Vec<Object>; 2],
    /// What [`loader::unload_count`] was when they were found.
    unload_count: u64,
    /// The address of each [`Symbol`], by its number; 0 if the library lacks that function.
    addresses: [OnceLock<usize>; MOST_SYMBOLS],
    /// `None` inside if the library has no cuBLASLt.
    pub defaults: OnceLock<Option<Defaults>>,
}

/// A function of the real libraries, of type `F`.
pub struct Symbol<F> {
    name: &'static CStr,
    number: OnceLock<usize>,
    function: PhantomData<F>,
}

impl<F: Copy> Symbol<F> {
    /// # Safety
    /// `F` must be a pointer to a function of this one's type.
    pub const unsafe fn new(name: &'static str) -> Self {
        Self { name: c_string(name), number: OnceLock::new(), function: PhantomData }
    }

    pub fn of(&self, library: &Library) -> Option<F> {
        static NUMBERED: AtomicUsize = AtomicUsize::new(0);
        let slot = &library.addresses[*self.number.get_or_init(|| NUMBERED.fetch_add(1, Ordering::Relaxed))];
        let find = || library.find(self.name).map_or(0, |function| function.as_ptr().expose_provenance());
        let address = *loader::get_or_race(slot, find);
        // SAFETY: the maker of `self` has vouched for the type.
        (address != 0)
            .then(|| unsafe { std::mem::transmute_copy(&std::ptr::with_exposed_provenance::<c_void>(address)) })
    }
}

pub const fn c_string(text: &'static str) -> &'static CStr {
    let Ok(text) = CStr::from_bytes_with_nul(text.as_bytes()) else { panic!("a symbol ends with a null byte") };
    text
}

/// The library's function of this name and these arguments, if it has one. Unsafe to call, as the function is.
macro_rules! original {
    ($library:expr, $name:expr, ($($argument:ty),*)) => {{
        static SYMBOL: $crate::original::Symbol<unsafe extern "C" fn($($argument),*) -> i32> =
            // SAFETY: whoever calls the function vouches for its type.
            unsafe { $crate::original::Symbol::new(concat!($name, "\0")) };
        SYMBOL.of($library)
    }};
}
pub(crate) use original;

/// A function that every version of cuBLAS has, and one of cuBLASLt. We export neither, so an object that defines one is
/// the real library.
const IDENTIFYING_SYMBOLS: [&CStr; 2] = [c"cublasGetStream_v2", c"cublasLtMatmulDescGetAttribute"];

/// Whether an object is itself cuBLAS or cuBLASLt.
pub fn is_cublas(object: &Object) -> bool {
    IDENTIFYING_SYMBOLS.iter().any(|symbol| object.own_definition(symbol).is_some())
}

impl Library {
    fn new(route: Route, scopes: [Vec<Object>; 2], unload_count: u64) -> Arc<Self> {
        Arc::new(Self {
            route,
            scopes,
            unload_count,
            addresses: [const { OnceLock::new() }; _],
            defaults: OnceLock::new(),
        })
    }

    /// One whose functions are all looked for in this object.
    fn of_object(route: Route, object: &Object, unload_count: u64) -> Arc<Self> {
        Self::new(route, [vec![object.clone()], vec![object.clone()]], unload_count)
    }

    /// The library in which `dlsym` has found a function.
    pub fn found_by_lookup(definer: &Object) -> Arc<Self> {
        Self::of_object(Route::LookedUp, definer, loader::unload_count())
    }

    /// The library that the code at `return_address` is linked to. If there is none, that code has called
    /// through a pointer, or called a function that jumped to ours.
    pub fn of_caller(return_address: usize, unload_count: u64) -> Option<Arc<Self>> {
        let callers = CALLERS.read();
        let known = callers.known.iter().find(|(caller, _)| caller.contains(return_address));
        if let Some((_, library)) = known.filter(|_| callers.unload_count == unload_count) {
            return library.clone();
        }
        drop(callers);

        let objects = loader::objects();
        let caller = loader::object_at(&objects, return_address)?;
        let route = if is_cublas(caller) { Route::Internal } else { Route::Linked };
        let library = scopes_of(caller, &objects).map(|scopes| Self::new(route, scopes, unload_count));
        let mut callers = CALLERS.write();
        if callers.unload_count != unload_count {
            *callers = Callers { unload_count, known: Vec::new() };
        }
        callers.known.push((caller.clone(), library.clone()));
        library
    }

    /// All the libraries that are loaded and have `symbol`, with the global one first.
    pub fn all_with(symbol: &CStr, unload_count: u64) -> Vec<Arc<Self>> {
        let objects = loader::objects();
        let mut libraries: Vec<&Object> = Vec::new();
        for object in &objects {
            let definer =
                object.definition(symbol).and_then(|function| loader::object_at(&objects, function.addr().get()));
            libraries.extend(definer.filter(|definer| !definer.is_ours() && !libraries.contains(definer)));
        }
        libraries.into_iter().map(|library| Self::of_object(Route::Linked, library, unload_count)).collect()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let address_in = |library| original!(library, "cublasGetStream_v2", ()).map(|function| function as usize);
        std::ptr::eq(self, other) || address_in(self) == address_in(other)
    }

    pub fn has_scopes_of(&self, other: &Self) -> bool {
        self.scopes == other.scopes
    }

    /// Whether its functions are sure to be where they were found.
    pub fn is_current(&self, unload_count: u64) -> bool {
        self.unload_count == unload_count
    }

    fn find(&self, symbol: &CStr) -> Option<NonNull<c_void>> {
        let objects = loader::objects();
        let definer = |function: NonNull<c_void>| loader::object_at(&objects, function.addr().get());
        let family = usize::from(symbol.to_bytes().starts_with(LT_PREFIX.as_bytes()));

        // A later preload that is no cuBLAS itself, such as a tracer, would have come before every caller's own library.
        let global = loader::next_definition(symbol);
        let global_library = loader::next_definition(IDENTIFYING_SYMBOLS[family]).and_then(definer);
        let interposed =
            global.filter(|&function| self.route != Route::LookedUp && definer(function) != global_library);
        let own = self.scopes[family].iter().filter_map(|scope| scope.definition(symbol));
        interposed
            .into_iter()
            .chain(own)
            .chain(global)
            .find(|&function| !definer(function).is_some_and(Object::is_ours))
    }
}

/// Where a caller finds cuBLAS and cuBLASLt.
///
/// The loader's choice depends on versions, on scopes and on the order of loading. But it has already made that choice for
/// the caller's other imports, such as `cublasCreate`, whose handles must come back to the same library.
fn scopes_of(caller: &Object, objects: &[Object]) -> Option<[Vec<Object>; 2]> {
    let mut scopes: [Vec<Object>; 2] = Default::default();
    for (name, address) in caller.imports("cublas").unwrap_or_default() {
        let scope = &mut scopes[usize::from(name.starts_with(LT_PREFIX))];
        let definer = loader::object_at(objects, address);
        scope.extend(
            definer.filter(|definer| *definer != caller && !definer.is_ours() && !scope.contains(definer)).cloned(),
        );
    }
    let is_linked = scopes.iter().any(|scope| !scope.is_empty())
        || IDENTIFYING_SYMBOLS.iter().any(|symbol| caller.definition(symbol).is_some());
    for scope in &mut scopes {
        scope.push(caller.clone());
    }
    is_linked.then_some(scopes)
}
