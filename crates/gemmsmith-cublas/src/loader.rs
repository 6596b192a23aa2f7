//! What the dynamic loader knows of the process. Nothing here loads anything.

use std::{
    ffi::{CStr, CString, OsStr, c_char, c_void},
    fs::File,
    ops::Range,
    os::unix::ffi::OsStrExt,
    ptr::NonNull,
    sync::{
        OnceLock,
        atomic::{AtomicPtr, Ordering},
    },
};

use object::{Object as _, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

/// The program, or a shared library.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    /// The loader's name for it, which is empty for the program.
    name: CString,
    /// What is added to an address in its file.
    bias: usize,
    segments: Vec<Range<usize>>,
}

/// Calls `visit` with each loaded object, until that returns false.
fn visit_objects(mut visit: &mut dyn FnMut(&libc::dl_phdr_info) -> bool) {
    unsafe extern "C" fn each(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> i32 {
        // SAFETY: the loader passes a valid description, and the pointer that it was given below.
        let goes_on = unsafe { (*visit.cast::<&mut dyn FnMut(&libc::dl_phdr_info) -> bool>())(&*info) };
        (!goes_on).into()
    }
    // SAFETY: the closure outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
}

/// It grows whenever an object is unloaded. Another may then come to have that one's addresses.
pub fn unload_count() -> u64 {
    let mut count = 0;
    visit_objects(&mut |info| {
        count = info.dlpi_subs;
        false
    });
    count
}

/// Like [`OnceLock::get_or_init`], for an `init` that may take the loader's lock. Threads race to run it, and none waits
/// for another: the one that waited might hold that lock, as it does while a library's constructor calls cuBLAS.
pub fn get_or_race<T>(cell: &OnceLock<T>, init: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = init();
        cell.get_or_init(|| value)
    })
}

/// All that are loaded, in the order of their loading.
pub fn objects() -> Vec<Object> {
    let mut objects = Vec::new();
    visit_objects(&mut |info| {
        // SAFETY: the loader's name and headers are valid during the visit.
        let (name, headers) = unsafe {
            (CStr::from_ptr(info.dlpi_name), std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()))
        };
        let bias = info.dlpi_addr as usize;
        let loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        let segments =
            loaded.map(|header| bias + header.p_vaddr as usize..bias + (header.p_vaddr + header.p_memsz) as usize);
        objects.push(Object { name: name.into(), bias, segments: segments.collect() });
        true
    });
    objects
}

pub fn object_at(objects: &[Object], address: usize) -> Option<&Object> {
    objects.iter().find(|object| object.contains(address))
}

pub type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

/// The C library's own `dlsym`. Ours stands in front of the plain name, but not of a version.
fn system_dlsym() -> Dlsym {
    const FIRST_VERSION: &CStr = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
    static FOUND: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    // SAFETY: they are C strings.
    dlsym_in(&FOUND, || unsafe { libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), FIRST_VERSION.as_ptr()) })
}

/// The `dlsym` that a program would have called without us: a later preload's, or else the C library's.
pub fn next_dlsym() -> Dlsym {
    static FOUND: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    dlsym_in(&FOUND, || next_definition(c"dlsym").map_or(std::ptr::null_mut(), NonNull::as_ptr))
}

/// Keeps what `find` gives. It takes no lock, since the search may itself lead to a call of `dlsym`.
fn dlsym_in(kept: &AtomicPtr<c_void>, find: impl FnOnce() -> *mut c_void) -> Dlsym {
    if kept.load(Ordering::Relaxed).is_null() {
        kept.store(find(), Ordering::Relaxed);
    }
    // SAFETY: it is null, or a function of this type.
    let function = unsafe { std::mem::transmute::<*mut c_void, Option<Dlsym>>(kept.load(Ordering::Relaxed)) };
    function.expect("the C library has dlsym")
}

/// The first definition behind ours in the global scope.
pub fn next_definition(symbol: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: it is a C string.
    let found = unsafe { system_dlsym()(libc::RTLD_NEXT, symbol.as_ptr()) };
    // The search starts from the return address, so this must not become a jump.
    NonNull::new(std::hint::black_box(found))
}

impl Object {
    /// The one that this code is part of.
    pub fn ours() -> &'static Self {
        static OURS: OnceLock<Object> = OnceLock::new();
        get_or_race(&OURS, || objects().into_iter().find(Self::is_ours).expect("this code is loaded"))
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segments.iter().any(|segment| segment.contains(&address))
    }

    /// Whether this code is part of it.
    pub fn is_ours(&self) -> bool {
        self.contains((object_at as *const c_void).addr())
    }

    /// The first definition in the object or in what it depends on. For the program, that is the global scope.
    pub fn definition(&self, symbol: &CStr) -> Option<NonNull<c_void>> {
        if self.name.is_empty() {
            return next_definition(symbol);
        }
        // SAFETY: the strings are C strings, and the reference that is taken is given back.
        unsafe {
            let handle = NonNull::new(libc::dlopen(self.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD))?;
            let found = system_dlsym()(handle.as_ptr(), symbol.as_ptr());
            libc::dlclose(handle.as_ptr());
            NonNull::new(found)
        }
    }

    /// Its own definition, and not that of anything that it depends on.
    pub fn own_definition(&self, symbol: &CStr) -> Option<NonNull<c_void>> {
        let found = if self.name.is_empty() {
            // SAFETY: it is a C string. The program comes first in the default scope.
            NonNull::new(unsafe { system_dlsym()(libc::RTLD_DEFAULT, symbol.as_ptr()) })
        } else {
            self.definition(symbol)
        };
        found.filter(|function| self.contains(function.addr().get()))
    }

    /// The object's imports whose names start with `prefix`, and the addresses that it has for them now. One that is bound
    /// lazily, and has not been called yet, has an address within the object itself.
    pub fn imports(&self, prefix: &str) -> Option<Vec<(String, usize)>> {
        let path =
            if self.name.is_empty() { "/proc/self/exe".as_ref() } else { OsStr::from_bytes(self.name.to_bytes()) };
        // SAFETY: the loader has the file mapped too, so the program already relies on nobody changing it.
        let bytes = unsafe { memmap2::Mmap::map(&File::open(path).ok()?) }.ok()?;
        let file = object::read::elf::ElfFile64::<object::NativeEndian>::parse(&*bytes).ok()?;
        let symbols = file.dynamic_symbol_table()?;
        let import = |(offset, relocation): (u64, object::Relocation)| {
            let RelocationTarget::Symbol(index) = relocation.target() else { return None };
            let name = symbols.symbol_by_index(index).ok().filter(ObjectSymbol::is_undefined)?.name().ok()?;
            // Another file may have taken this one's place since it was loaded.
            let slot = self.bias.wrapping_add(offset as usize);
            let is_wanted = name.starts_with(prefix) && slot.is_multiple_of(size_of::<usize>()) && self.contains(slot);
            // SAFETY: the slot is aligned, and within a loaded segment.
            is_wanted
                .then(|| (name.to_owned(), unsafe { std::ptr::with_exposed_provenance::<usize>(slot).read_volatile() }))
        };
        Some(file.dynamic_relocations()?.filter_map(import).collect())
    }
}
