//! What is checked of a call before anything is enqueued. The kernels' safety rests on it.

use cl3::memory as cl;
use gemmsmith_geometry::{Footprint, Geometry, Operand, Scalar};

use crate::{
    Error, Operands, View,
    api::{Raw, query},
};

const NAMES: [&str; 4] = ["A", "B", "C", "the workspace"];

/// Where a view's buffer lies.
#[derive(Clone, Copy)]
struct Place {
    memory: Raw,
    /// The buffer that it is a sub-buffer of, or else itself.
    root: Raw,
    /// Its first element in the root, and its length.
    start: usize,
    length: usize,
}

fn place<T>(view: View<'_, T>, index: usize, is_read: bool, context: Raw) -> Result<Place, Error> {
    let (memory, name) = (view.memory, NAMES[index]);
    if memory.is_null() {
        return Err(Error::Argument(format!("the buffer of {name} is null")));
    }
    if query!(clGetMemObjectInfo(memory, cl::CL_MEM_CONTEXT) -> Raw)? != context {
        return Err(Error::Argument(format!("the buffer of {name} belongs to another context")));
    }
    let flags = query!(clGetMemObjectInfo(memory, cl::CL_MEM_FLAGS) -> u64)?;
    if index >= 2 && flags & cl::CL_MEM_READ_ONLY != 0 {
        return Err(Error::Argument(format!("the buffer of {name} is read-only")));
    }
    if is_read && flags & cl::CL_MEM_WRITE_ONLY != 0 {
        return Err(Error::Argument(format!("the buffer of {name} is write-only, and this call reads it")));
    }
    let length = query!(clGetMemObjectInfo(memory, cl::CL_MEM_SIZE) -> usize)? / size_of::<T>();
    let parent = query!(clGetMemObjectInfo(memory, cl::CL_MEM_ASSOCIATED_MEMOBJECT) -> Raw)?;
    if parent.is_null() {
        return Ok(Place { memory, root: memory, start: 0, length });
    }
    Ok(Place {
        memory,
        root: parent,
        start: query!(clGetMemObjectInfo(memory, cl::CL_MEM_OFFSET) -> usize)? / size_of::<T>(),
        length,
    })
}

pub(crate) fn check<T: Scalar>(
    geometry: &Geometry,
    workspace_bytes: usize,
    adds_to_c: bool,
    operands: &Operands<'_, T>,
    context: Raw,
) -> Result<(), Error> {
    if T::ELEMENT != geometry.element() {
        return Err(Error::WrongElement { expected: geometry.element(), given: T::ELEMENT });
    }
    let (given, expected) = (operands.list.map(<[_]>::len), geometry.is_listed().then_some(geometry.batch()));
    if given != expected {
        let describe = |count: Option<usize>| count.map_or("no list".into(), |count| format!("a list of {count}"));
        return Err(Error::Argument(format!(
            "the problem takes {}, but the call has {}",
            describe(expected),
            describe(given)
        )));
    }
    if geometry.is_empty() {
        return Ok(());
    }

    let [a, b, c] = operands.views;
    let mut betas = operands.list.unwrap_or_default().iter().map(|entry| entry.beta).chain([operands.beta]);
    let c_place = place(c, 2, adds_to_c || betas.any(|beta| beta.to_f64() != 0.0), context)?;
    let mut places = [c_place; 4];
    // With k = 0, A and B have no elements and need no buffers.
    if geometry.k() > 0 {
        (places[0], places[1]) = (place(a, 0, true, context)?, place(b, 1, true, context)?);
    }
    let workspace = operands.workspace.filter(|_| workspace_bytes > 0);
    if let Some(view) = workspace {
        places[3] = place(view, 3, true, context)?;
        let available = places[3].length.saturating_sub(view.offset) * size_of::<T>();
        if available < workspace_bytes {
            return Err(Error::WorkspaceTooShort { needed: workspace_bytes, available });
        }
    }
    let scratch = workspace.map_or(Footprint::contiguous(0, 0), |view| {
        Footprint::contiguous(view.offset, workspace_bytes / size_of::<T>())
    });
    let footprint = |operand: Operand, shift: usize| {
        geometry.footprint(operand, operands.views[operand as usize].offset.saturating_add(shift))
    };

    let Some(list) = operands.list else {
        let [a, b, c] = Operand::ALL.map(|operand| [footprint(operand, 0)]);
        return check_footprints(&places, [&a, &b, &c, &[scratch]], workspace.is_some());
    };
    let [a, b, c] = Operand::ALL.map(|operand| {
        list.iter().map(|entry| footprint(operand, entry.offsets[operand as usize])).collect::<Vec<_>>()
    });
    check_footprints(&places, [&a, &b, &c, &[scratch]], workspace.is_some())
}

fn check_footprints(places: &[Place; 4], footprints: [&[Footprint]; 4], has_workspace: bool) -> Result<(), Error> {
    for operand in Operand::ALL {
        let needed = footprints[operand as usize].iter().map(Footprint::end).max().unwrap_or_default();
        let available = places[operand as usize].length;
        if needed > available {
            return Err(Error::BufferTooShort { operand, needed, available });
        }
    }
    if footprints[2].len() > 1 && Footprint::any_conflict(footprints[2], &[]) {
        return Err(Error::Overlap { written: "one matrix of C", other: "another" });
    }
    for written in 2..3 + usize::from(has_workspace) {
        for other in 0..written {
            let (one, two) = (places[written], places[other]);
            let overlap = match (footprints[written], footprints[other]) {
                // OpenCL leaves overlapping sub-buffers undefined, whichever elements are used.
                _ if one.memory != two.memory => {
                    one.root == two.root && one.start < two.start + two.length && two.start < one.start + one.length
                }
                ([one], [two]) => one.overlaps(two),
                (one, two) => Footprint::any_conflict(one, two),
            };
            if overlap {
                return Err(Error::Overlap { written: NAMES[written], other: NAMES[other] });
            }
        }
    }
    Ok(())
}
