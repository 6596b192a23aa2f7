//! Reading cuBLASLt's descriptors, whose bytes are its own affair.

use std::ptr::null_mut;

use gemmsmith::geometry::codes::cublas::{COMPUTE_32F, REAL_32F};
use gemmsmith_tally::Outcome;

use crate::{
    basics::{Pointer, require},
    defaults::{Defaults, Setting},
    loader,
    original::{Library, original},
};

/// No version comes near this number of attributes.
const MOST_ATTRIBUTES: i32 = 128;
const LARGEST_ATTRIBUTE: usize = 64;

type Getter = unsafe extern "C" fn(Pointer, i32, *mut u8, usize, *mut usize) -> i32;

/// A `cublasLtMatmulDesc_t` or a `cublasLtMatrixLayout_t`.
#[derive(Clone, Copy)]
pub struct Descriptor {
    raw: Pointer,
    getter: Getter,
}

impl Defaults {
    /// Those of a library; `None` if it has no cuBLASLt.
    pub fn of(library: &Library) -> Option<&Self> {
        loader::get_or_race(&library.defaults, || Self::read(library)).as_ref()
    }

    fn read(library: &Library) -> Option<Self> {
        let create_operation = original!(library, "cublasLtMatmulDescCreate", (*mut Pointer, i32, i32))?;
        let destroy_operation = original!(library, "cublasLtMatmulDescDestroy", (Pointer))?;
        let create_layout = original!(library, "cublasLtMatrixLayoutCreate", (*mut Pointer, i32, u64, u64, i64))?;
        let destroy_layout = original!(library, "cublasLtMatrixLayoutDestroy", (Pointer))?;
        let mut operation = null_mut();
        let mut layout = null_mut();
        // SAFETY: the types are those of `cublasLt.h`, and the descriptors are destroyed last.
        unsafe {
            create_operation(&raw mut operation, COMPUTE_32F, REAL_32F);
            create_layout(&raw mut layout, REAL_32F, 1, 1, 1);
            let of_operation = Descriptor::of_operation(library, operation).map(Descriptor::settings);
            let of_layout = Descriptor::of_layout(library, layout).map(Descriptor::settings);
            destroy_operation(operation);
            destroy_layout(layout);
            Some(Self { operation: of_operation.ok()?, layout: of_layout.ok()? })
        }
    }
}

impl Descriptor {
    /// # Safety
    /// It must be null, or a live `cublasLtMatmulDesc_t` of this library for as long as the result is used.
    pub unsafe fn of_operation(library: &Library, raw: Pointer) -> Result<Self, Outcome> {
        Self::new(raw, original!(library, "cublasLtMatmulDescGetAttribute", (Pointer, i32, *mut u8, usize, *mut usize)))
    }

    /// # Safety
    /// It must be null, or a live `cublasLtMatrixLayout_t` of this library for as long as the result is used.
    pub unsafe fn of_layout(library: &Library, raw: Pointer) -> Result<Self, Outcome> {
        Self::new(
            raw,
            original!(library, "cublasLtMatrixLayoutGetAttribute", (Pointer, i32, *mut u8, usize, *mut usize)),
        )
    }

    fn new(raw: Pointer, getter: Option<Getter>) -> Result<Self, Outcome> {
        getter.filter(|_| !raw.is_null()).map(|getter| Self { raw, getter }).ok_or(Outcome::Invalid)
    }

    /// Fills `bytes`, which must have the attribute's size. Without any, it returns that size.
    fn read(self, attribute: i32, bytes: &mut [u8]) -> Result<usize, Outcome> {
        let mut size = 0;
        let place = if bytes.is_empty() { null_mut() } else { bytes.as_mut_ptr() };
        // SAFETY: the descriptor is alive, and the library writes no more than it is told to.
        let status = unsafe { (self.getter)(self.raw, attribute, place, bytes.len(), &raw mut size) };
        require(status == 0, Outcome::UnknownOption).map(|()| size)
    }

    pub fn int(self, attribute: i32) -> Result<i32, Outcome> {
        let mut bytes = [0; 4];
        self.read(attribute, &mut bytes).map(|_| i32::from_ne_bytes(bytes))
    }

    pub fn long(self, attribute: i32) -> Result<i64, Outcome> {
        let mut bytes = [0; 8];
        self.read(attribute, &mut bytes).map(|_| i64::from_ne_bytes(bytes))
    }

    /// Every attribute that the loaded version has.
    fn settings(self) -> Vec<Setting> {
        let setting = |attribute| {
            let mut bytes = vec![0; self.read(attribute, &mut []).ok()?];
            self.read(attribute, &mut bytes).ok().map(|_| (attribute, bytes))
        };
        (0..MOST_ATTRIBUTES).filter_map(setting).collect()
    }

    /// Whether all attributes but these are as in a new descriptor. That covers those of versions later than we know.
    pub fn sets_only(self, understood: &[i32], defaults: &[Setting]) -> bool {
        let mut room = [0; LARGEST_ATTRIBUTE];
        let is_harmless = |(attribute, default): &Setting| {
            let is_default = |bytes: &mut [u8]| self.read(*attribute, bytes).is_ok() && bytes == default;
            understood.contains(attribute) || room.get_mut(..default.len()).is_some_and(is_default)
        };
        defaults.iter().all(is_harmless)
    }
}
