//! What is checked of a call before anything is enqueued. The kernels' safety rests on it.

use gemmsmith_geometry::{Binding, Footprint, Geometry, Slot};
use smallvec::SmallVec;

use crate::{
    Error,
    arguments::{Arguments, Bound},
    driver::{Driver, Place},
};

const WORKSPACE: &str = "the workspace";

/// What a bundle's kernels need beyond their problem.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    pub workspace_bytes: usize,
    /// Whether they read C whatever β is.
    pub adds_to_c: bool,
}

/// The memory that a call touches through one buffer.
struct Region {
    name: &'static str,
    bound: Bound,
    place: Place,
    is_written: bool,
    /// In bytes from the start of the root: one for each product of a listed batch, and else one for all.
    footprints: SmallVec<[Footprint; 1]>,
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
    if geometry.is_empty() {
        return Ok(());
    }
    let (reads_c, mut regions) = (needs.adds_to_c || arguments.has_beta(), SmallVec::<[Region; 6]>::new());
    for binding in geometry.bindings() {
        let is_read = if binding.slot == Slot::C { reads_c } else { !binding.is_written };
        // With k = 0, A and B have no elements and need no buffers.
        let is_used = (is_read || binding.is_written) && binding.footprint.end() > 0;
        if let Some(bound) = arguments.slots[binding.slot as usize].filter(|_| is_used) {
            // SAFETY: the caller vouches for the buffer.
            let place = unsafe { usable_place(driver, bound, binding.slot.name(), is_read, binding.is_written) }?;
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

/// Whether the call has the slots, the types and the list that the problem takes.
fn check_form(geometry: &Geometry, arguments: &Arguments<'_>) -> Result<(), Error> {
    for (slot, bound) in Slot::ALL.into_iter().zip(&arguments.slots) {
        match (geometry.element_of(slot), bound.map(|bound| bound.element)) {
            (Some(expected), Some(given)) if expected != given => return Err(Error::WrongElement { expected, given }),
            (Some(_), None) => return Err(Error::Argument(format!("the problem needs {slot}, and the call has none"))),
            (None, Some(_)) => return Err(Error::Argument(format!("the call has {slot}, but the problem takes none"))),
            _ => {}
        }
    }
    let (given, expected) = (arguments.list.map(<[_]>::len), geometry.is_listed().then_some(geometry.batch()));
    if given != expected {
        let [given, expected] =
            [given, expected].map(|count| count.map_or("no list".into(), |count| format!("a list of {count}")));
        return Err(Error::Argument(format!("the problem takes {expected}, but the call has {given}")));
    }
    Ok(())
}

/// # Safety
/// The buffer must be null or alive.
unsafe fn usable_place<D: Driver>(
    driver: &D,
    bound: Bound,
    name: &str,
    is_read: bool,
    is_written: bool,
) -> Result<Place, Error> {
    let refuse = |fault: &str| Err(Error::Argument(format!("the buffer of {name} {fault}")));
    if bound.memory.token.0.is_null() {
        return refuse("is null");
    }
    // SAFETY: it is not null, so the caller vouches for it.
    match unsafe { driver.place(bound.memory) }? {
        place if place.is_foreign => refuse("belongs to another context"),
        place if place.is_read_only && is_written => refuse("is read-only"),
        place if place.is_write_only && is_read => refuse("is write-only, and this call reads it"),
        place if !place.start.is_multiple_of(bound.element.bytes()) => {
            refuse("is not aligned to the size of its elements")
        }
        place => Ok(place),
    }
}

fn operand_region(binding: Binding, bound: Bound, place: Place, arguments: &Arguments<'_>) -> Result<Region, Error> {
    let (Binding { slot, footprint, is_written, .. }, size) = (binding, bound.element.bytes());
    let shifts: SmallVec<[usize; 1]> = match arguments.list.filter(|_| slot.follows().is_some()) {
        Some(list) => list.iter().map(|entry| entry.shift(slot)).collect(),
        None => [0].into(),
    };
    let furthest = bound.offset.saturating_add(shifts.iter().copied().max().unwrap_or_default());
    let (needed, available) = (furthest.saturating_add(footprint.end()), place.bytes / size);
    if needed > available {
        return Err(match slot.follows().filter(|&operand| Slot::from(operand) == slot) {
            Some(operand) => Error::BufferTooShort { operand, needed, available },
            None => Error::Argument(format!(
                "{slot} needs a buffer of {needed} elements, offset included, but its buffer has {available}"
            )),
        });
    }
    let footprints = shifts.iter().map(|shift| footprint.in_bytes(size, bound.offset + shift, place.start)).collect();
    Ok(Region { name: slot.name(), bound, place, is_written, footprints })
}

fn workspace_region(needed: usize, bound: Bound, place: Place) -> Result<Region, Error> {
    let size = bound.element.bytes();
    let available = (place.bytes / size).saturating_sub(bound.offset) * size;
    if available < needed {
        return Err(Error::WorkspaceTooShort { needed, available });
    }
    let footprints = [Footprint::contiguous(place.start + bound.offset * size, needed)].into();
    Ok(Region { name: WORKSPACE, bound, place, is_written: true, footprints })
}

fn check_overlaps(regions: &[Region], has_one_address_space: bool) -> Result<(), Error> {
    for (index, written) in regions.iter().enumerate().filter(|(_, region)| region.is_written) {
        if written.footprints.len() > 1 && Footprint::any_conflict(&written.footprints, &[]) {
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

impl Region {
    /// Whether it conflicts with another part of the same root.
    fn meets(&self, other: &Self, has_one_address_space: bool) -> bool {
        let (one, two) = (self.place, other.place);
        if !has_one_address_space && self.bound.memory.token != other.bound.memory.token {
            return one.start < two.start + two.bytes && two.start < one.start + one.bytes;
        }
        match (&self.footprints[..], &other.footprints[..]) {
            // Each element of C is read by the work-item that then writes the same element of D.
            (one, two) if one == two && (self.name, other.name) == (Slot::D.name(), Slot::C.name()) => false,
            ([one], [two]) => one.overlaps(two),
            (one, two) => Footprint::any_conflict(one, two),
        }
    }
}
