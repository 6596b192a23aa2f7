//! What one call computes on, with its types known only at run time.

use std::num::NonZeroUsize;

use gemmsmith_geometry::{Complex, Element, Geometry, Slot};

use crate::driver::{Memory, RawHandle};

/// A buffer in a slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoundBuffer {
    /// The buffer.
    pub memory: Memory,
    /// The element at which the operand starts.
    pub offset: usize,
    /// What the caller says that it holds.
    pub element: Element,
}

/// One product of a listed batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ListedProduct {
    /// Its α.
    pub alpha: Complex<f64>,
    /// Its β.
    pub beta: Complex<f64>,
    /// What it adds to the offsets of A, B and C. D's is C's.
    pub offsets: [usize; 3],
}

impl ListedProduct {
    pub(crate) fn shift(&self, slot: Slot) -> usize {
        slot.follows().map_or(0, |operand| self.offsets[operand as usize])
    }
}

/// All of a call but its problem and its queue. [`Operands`](crate::Operands) are the typed way to make them.
///
/// Nothing keeps the buffers alive, so the functions that take these are unsafe.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arguments<'a> {
    /// α, unless there is a list or it lies on the device.
    pub alpha: Complex<f64>,
    /// β, likewise.
    pub beta: Complex<f64>,
    /// By slot.
    pub slots: [Option<BoundBuffer>; Slot::ALL.len()],
    /// Memory to use in place of the pool.
    pub workspace: Option<BoundBuffer>,
    /// The events to start after.
    pub waits: &'a [RawHandle],
    /// Whether the call is to return an event, which on some drivers costs as much as a small kernel.
    pub wants_event: bool,
    /// The products of a listed batch.
    pub list: Option<&'a [ListedProduct]>,
    /// Whether A, B and C are arrays of 64-bit addresses, whose offsets count those. The kernels follow them unchecked.
    pub has_pointers: bool,
    /// The caller's promise that no two calls with this key ever run at the same time. Those that are captured in
    /// different graphs may then share their workspace.
    pub exclusion_key: Option<NonZeroUsize>,
}

impl Arguments<'_> {
    /// The buffer in a slot; null if there is none.
    #[inline]
    pub fn buffer(&self, slot: Slot) -> RawHandle {
        self.slots[slot as usize].map(|bound| bound.memory.raw).unwrap_or_default()
    }

    /// Whether A and B start at the same element of the same buffer.
    #[inline]
    pub(crate) fn has_one_input(&self) -> bool {
        let start = |slot: Slot| self.slots[slot as usize].map(|bound| (bound.memory.raw, bound.offset));
        start(Slot::A) == start(Slot::B)
    }

    /// The problem as a [Gram matrix](Geometry::as_gram), if it is one with these arguments; and else as it is.
    #[inline]
    pub fn specialise(&self, geometry: &Geometry) -> Geometry {
        self.has_one_input().then(|| geometry.as_gram()).flatten().unwrap_or(*geometry)
    }

    /// Whether any product has a β that is not 0, or may have one.
    pub fn has_beta(&self) -> bool {
        let zero = Complex::default();
        self.slots[Slot::Beta as usize].is_some()
            || self.list.map_or(self.beta != zero, |list| list.iter().any(|entry| entry.beta != zero))
    }
}
