//! What is known of the program's handles, and cannot be asked of them.

use std::{collections::BTreeMap, ffi::CStr, sync::Arc};

use parking_lot::RwLock;

use crate::{basics::Pointer, entry_points, loader, original::Library};

static HANDLES: RwLock<BTreeMap<usize, Notes>> = RwLock::new(BTreeMap::new());

struct Notes {
    /// The library that the last call with the handle was meant for.
    library: Arc<Library>,
    /// What the program last gave to `cublasSetWorkspace`.
    workspace_bytes: Option<usize>,
}

/// The library that a call is meant for.
pub enum Owner {
    Known(Arc<Library>),
    /// The first of several, where nothing says which.
    Guessed(Arc<Library>),
    NotLoaded,
}

impl Owner {
    pub fn library(self) -> Option<Arc<Library>> {
        match self {
            Self::Known(library) => Some(library),
            Self::Guessed(library) => {
                tracing::warn!("several copies of cuBLAS are loaded, and a call does not show which it is for");
                Some(library)
            }
            Self::NotLoaded => None,
        }
    }
}

/// Goes by the entry point, if `origin` is the number of one. Otherwise it is a return address, and this goes by the caller;
/// failing that, by earlier calls with the handle; failing that, by what is loaded.
///
/// A function with no arguments on the stack is often reached by a jump, which leaves the return address of another
/// object. For those the handle comes first.
pub fn owner(origin: usize, handle: Pointer, symbol: &CStr, may_be_jumped_to: bool) -> Owner {
    if let Some(library) = entry_points::library_of(origin) {
        if !HANDLES.read().contains_key(&handle.addr()) {
            note_library(handle, library);
        }
        return Owner::Known(library.clone());
    }
    // This takes the loader's lock, so it is read only once in a call.
    let unload_count = loader::unload_count();
    let of_caller = Library::of_caller(origin, unload_count);
    let last_used = HANDLES.read().get(&handle.addr()).map(|notes| notes.library.clone());
    let of_handle = last_used.filter(|library| library.is_current(unload_count));
    let library = match (of_caller, of_handle) {
        (Some(of_caller), Some(of_handle)) if of_caller.is_same_as(&of_handle) => return Owner::Known(of_caller),
        (None, Some(of_handle)) => return Owner::Known(of_handle),
        (Some(_), Some(of_handle)) if may_be_jumped_to => return Owner::Known(of_handle),
        (Some(of_caller), _) => of_caller,
        (None, None) => match &Library::all_with(symbol, unload_count)[..] {
            [] => return Owner::NotLoaded,
            [only] => only.clone(),
            [first, ..] => return Owner::Guessed(first.clone()),
        },
    };
    note_library(handle, &library);
    Owner::Known(library)
}

fn note_library(handle: Pointer, library: &Arc<Library>) {
    let mut handles = HANDLES.write();
    let notes = handles.entry(handle.addr()).or_insert(Notes { library: library.clone(), workspace_bytes: None });
    notes.library = library.clone();
}

pub fn note_workspace(handle: Pointer, bytes: usize) {
    if let Some(notes) = HANDLES.write().get_mut(&handle.addr()) {
        notes.workspace_bytes = Some(bytes);
    }
}

/// What the program last gave a handle as its workspace, if it has given any.
pub fn workspace_bytes(handle: Pointer) -> Option<usize> {
    HANDLES.read().get(&handle.addr())?.workspace_bytes
}

pub fn forget(handle: Pointer) {
    HANDLES.write().remove(&handle.addr());
}
