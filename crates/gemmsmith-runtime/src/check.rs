//! What is checked of a call before anything is enqueued. The kernels' safety rests on it.

use gemmsmith_geometry::{Binding, Complex, Element, Footprint, Geometry, Operand, Slot};
use smallvec::SmallVec;

use crate::{
    Error,
    arguments::{Arguments, BoundBuffer, ListedProduct},
    driver::{Driver, Place, RawHandle},
};

const WORKSPACE: &str = "the workspace";

/// What a plan's kernels need beyond their problem.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    pub workspace_bytes: usize,
    /// Whether they read C whatever β is.
    pub adds_to_c: bool,
}

/// The memory that a call touches through one buffer.
struct Region<'a> {
    name: &'static str,
    raw: RawHandle,
    place: Place,
    is_written: bool,
    /// In bytes from the start of the root. For a listed batch, that of a matrix with no offset of its own.
    footprint: Footprint,
    list: Option<Shifts<'a>>,
}

/// The offsets that a listed batch gives one slot.
#[derive(Clone, Copy)]
struct Shifts<'a> {
    entries: &'a [ListedProduct],
    slot: Slot,
    element: Element,
}

/// # Safety
/// The buffers must be null or alive.
pub(crate) unsafe fn check<D: Driver>(
    driver: &D,
    geometry: &Geometry,
    needs: Needs,
    arguments: &Arguments<'_>,
) -> Result<(), Error> {
    check_form(geometry, arguments)?;
    if geometry.element().is_integer() {
        check_whole_factors(arguments)?;
    }
    if geometry.is_empty() {
        return Ok(());
    }
    let is_array = |binding: &Binding| geometry.has_pointers() && binding.slot.follows().is_some();
    // SAFETY: the caller vouches for the buffers.
    unsafe {
        if geometry.has_pointers() {
            for operand in Operand::ALL {
                check_addresses(driver, operand.into(), geometry.batch(), arguments)?;
            }
        }
        check_bindings(driver, geometry.bindings().filter(|binding| !is_array(binding)), needs, arguments)
    }
}

/// Checks an array of `count` addresses. The host never reads it, so nothing is known of the matrices.
///
/// # Safety
/// Its buffer must be null or alive.
unsafe fn check_addresses<D: Driver>(
    driver: &D,
    slot: Slot,
    count: usize,
    arguments: &Arguments<'_>,
) -> Result<(), Error> {
    // An address has the size and the alignment of this type.
    const ADDRESS: Element = Element::F64;
    let bound = arguments.slots[slot as usize].expect("the form has been checked");
    // SAFETY: the caller vouches for the buffer.
    let place = unsafe { usable_place(driver, BoundBuffer { element: ADDRESS, ..bound }, slot.name(), true, false) }?;
    let needed = bound.offset.saturating_add(count);
    let available = ADDRESS.values_in(place.bytes);
    if needed > available { Err(too_short(slot, slot.name(), needed, available)) } else { Ok(()) }
}

/// # Safety
/// The buffers must be null or alive.
pub(crate) unsafe fn check_bindings<D: Driver>(
    driver: &D,
    bindings: impl Iterator<Item = Binding>,
    needs: Needs,
    arguments: &Arguments<'_>,
) -> Result<(), Error> {
    let reads_c = needs.adds_to_c || arguments.has_beta();
    let mut regions = SmallVec::<[Region<'_>; 8]>::new();
    for binding in bindings {
        let is_read = if binding.slot == Slot::C { reads_c } else { binding.slot != Slot::D };
        // With k = 0, A and B have no elements and need no buffers.
        let is_used = (is_read || binding.is_written) && binding.footprint.end() > 0;
        if let Some(bound) = arguments.slots[binding.slot as usize].filter(|_| is_used) {
            // SAFETY: the caller vouches for the buffer.
            let place = unsafe { usable_place(driver, bound, binding.name, is_read, binding.is_written) }?;
            regions.push(operand_region(binding, bound, place, arguments)?);
        }
    }
    if let Some(bound) = arguments.workspace.filter(|_| needs.workspace_bytes > 0) {
        // SAFETY: the caller vouches for the buffer.
        let place = unsafe { usable_place(driver, bound, WORKSPACE, true, true) }?;
        regions.push(workspace_region(needs.workspace_bytes, bound, place)?);
    }
    check_overlaps(&regions, D::HAS_ONE_ADDRESS_SPACE)
}

/// Whether a slot is filled with the type that the problem takes there, or is empty if it takes none.
pub(crate) fn check_slot(slot: Slot, expected: Option<Element>, arguments: &Arguments<'_>) -> Result<(), Error> {
    match (expected, arguments.slots[slot as usize].map(|bound| bound.element)) {
        (Some(expected), Some(given)) if expected != given => Err(Error::WrongElement { expected, given }),
        (Some(_), None) => Err(Error::Argument(format!("the problem needs {slot}, and the call has none"))),
        (None, Some(_)) => Err(Error::Argument(format!("the call has {slot}, but the problem takes none"))),
        _ => Ok(()),
    }
}

/// Whether the call has the slots, the types and the list that the problem takes.
fn check_form(geometry: &Geometry, arguments: &Arguments<'_>) -> Result<(), Error> {
    for slot in Slot::ALL {
        check_slot(slot, geometry.element_of(slot), arguments)?;
    }
    if geometry.is_gram() && !arguments.has_one_input() {
        return Err(Error::Argument("the problem is a Gram matrix, but A and B are not one matrix".into()));
    }
    if geometry.has_pointers() != arguments.has_pointers {
        let [expected, given] = [geometry.has_pointers(), arguments.has_pointers]
            .map(|has| if has { "arrays of addresses" } else { "matrices" });
        return Err(Error::Argument(format!("the problem takes {expected}, but the call has {given}")));
    }
    let given = arguments.list.map(<[_]>::len);
    let expected = geometry.is_listed().then_some(geometry.batch());
    if given != expected {
        let [given, expected] =
            [given, expected].map(|count| count.map_or("no list".into(), |count| format!("a list of {count}")));
        return Err(Error::Argument(format!("the problem takes {expected}, but the call has {given}")));
    }
    Ok(())
}

fn check_whole_factors(arguments: &Arguments<'_>) -> Result<(), Error> {
    let check = |name: &str, factor: Complex<f64>| match Element::I32.round(factor) {
        rounded if rounded == factor => Ok(()),
        _ => Err(Error::Argument(format!("{name} is {}, but a product of integers needs an i32", factor.re))),
    };
    let check_both = |alpha, beta| check("alpha", alpha).and_then(|()| check("beta", beta));
    match arguments.list {
        Some(list) => list.iter().try_for_each(|entry| check_both(entry.alpha, entry.beta)),
        None => check_both(arguments.alpha, arguments.beta),
    }
}

/// Where a buffer lies, if a kernel may use it in this way. An error calls it `name`.
///
/// # Safety
/// The buffer must be null or alive.
#[inline]
unsafe fn usable_place<D: Driver>(
    driver: &D,
    bound: BoundBuffer,
    name: &str,
    is_read: bool,
    is_written: bool,
) -> Result<Place, Error> {
    let refuse = |fault: &str| Err(Error::Argument(format!("the buffer of {name} {fault}")));
    if bound.memory.raw.0.is_null() {
        return refuse("is null");
    }
    // SAFETY: it is not null, so the caller vouches for it.
    match unsafe { driver.place(bound.memory) }? {
        place if place.is_foreign => refuse("belongs to another context"),
        place if place.is_read_only && is_written => refuse("is read-only"),
        place if place.is_write_only && is_read => refuse("is write-only, and this call reads it"),
        place if !place.start.is_multiple_of(bound.element.alignment()) => {
            refuse("is not aligned to the size of its elements")
        }
        place => Ok(place),
    }
}

#[inline]
fn operand_region<'a>(
    binding: Binding,
    bound: BoundBuffer,
    place: Place,
    arguments: &Arguments<'a>,
) -> Result<Region<'a>, Error> {
    let Binding { slot, name, footprint, is_written, .. } = binding;
    let element = bound.element;
    let entries = arguments.list.filter(|_| slot.follows().is_some());
    let shifts = entries.into_iter().flatten().map(|entry| entry.shift(slot));
    if element.is_blocked() {
        shifts.clone().chain([bound.offset]).try_for_each(|offset| check_starts_a_block(name, element, offset))?;
    }
    let needed = bound.offset.saturating_add(shifts.max().unwrap_or_default()).saturating_add(footprint.end());
    let available = element.values_in(place.bytes);
    if needed > available {
        return Err(too_short(slot, name, needed, available));
    }
    let footprint = footprint.in_bytes(element, bound.offset, place.start);
    let list = entries.map(|entries| Shifts { entries, slot, element });
    Ok(Region { name, raw: bound.memory.raw, place, is_written, footprint, list })
}

fn check_starts_a_block(name: &str, element: Element, offset: usize) -> Result<(), Error> {
    match element.block_length() {
        length if offset.is_multiple_of(length) => Ok(()),
        length => Err(Error::Argument(format!(
            "{name} is {element}, so its offsets count values in whole blocks of {length}, and one is {offset}"
        ))),
    }
}

#[cold]
fn too_short(slot: Slot, name: &'static str, needed: usize, available: usize) -> Error {
    match slot.follows().filter(|&operand| Slot::from(operand) == slot) {
        Some(operand) => Error::BufferTooShort { operand, name, needed, available },
        None => Error::Argument(format!(
            "{slot} needs a buffer of {needed} elements, offset included, but its buffer has {available}"
        )),
    }
}

fn workspace_region(needed: usize, bound: BoundBuffer, place: Place) -> Result<Region<'static>, Error> {
    let size = bound.element.bytes();
    let available = (place.bytes / size).saturating_sub(bound.offset) * size;
    if available < needed {
        return Err(Error::WorkspaceTooShort { needed, available });
    }
    let footprint = Footprint::contiguous(place.start + bound.offset * size, needed);
    Ok(Region { name: WORKSPACE, raw: bound.memory.raw, place, is_written: true, footprint, list: None })
}

fn check_overlaps(regions: &[Region<'_>], has_one_address_space: bool) -> Result<(), Error> {
    for (index, written) in regions.iter().enumerate().filter(|(_, region)| region.is_written) {
        if written.list.is_some() && Footprint::any_conflict(&written.footprints(), &[]) {
            let written = if written.name == Slot::C.name() { "one matrix of C" } else { "one matrix of D" };
            return Err(Error::Overlap { written, other: "another" });
        }
        // A pair of written regions is compared at the later one.
        let others = regions.iter().enumerate().filter(|&(at, other)| at < index || !other.is_written);
        for (_, other) in others.filter(|(_, other)| other.place.root == written.place.root) {
            if written.meets(other, has_one_address_space) {
                return Err(Error::Overlap { written: written.name, other: other.name });
            }
        }
    }
    Ok(())
}

impl Region<'_> {
    /// One for each product of a listed batch, and else one for all.
    fn footprints(&self) -> Vec<Footprint> {
        let Some(Shifts { entries, slot, element }) = self.list else { return vec![self.footprint] };
        entries.iter().map(|entry| self.footprint.moved(element.bytes_of(entry.shift(slot)))).collect()
    }

    /// Whether it conflicts with another part of the same root.
    fn meets(&self, other: &Self, has_one_address_space: bool) -> bool {
        let one = self.place;
        let two = other.place;
        if !has_one_address_space && self.raw != other.raw {
            return one.start < two.start + two.bytes && two.start < one.start + one.bytes;
        }
        // Each element of C is read by the work-item that then writes the same element of D.
        if self.footprint == other.footprint && (self.name, other.name) == (Slot::D.name(), Slot::C.name()) {
            return false;
        }
        match (self.list, other.list) {
            (None, None) => self.footprint.overlaps(&other.footprint),
            _ => Footprint::any_conflict(&self.footprints(), &other.footprints()),
        }
    }
}
