//! Finds the workspace of one call: the caller's own, or a loan from the pool.

use gemmsmith_derived::{COUNTER_BYTES, Workspace};

use crate::{
    Error,
    arguments::{Arguments, BoundBuffer},
    driver::{Driver, RawHandle},
    pool::{LoanRequest, Pool},
    step::{Events, Launcher, WantedEvents},
};

/// Where a call's kernels find their workspace.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placement {
    pub memory: RawHandle,
    /// In bytes, from `memory`.
    pub offset: usize,
    /// In bytes from there, the word that says how many products are wanted; 0 if all are.
    pub gate: usize,
    /// The event after which it may be used, on an out-of-order queue.
    pub ready: Option<RawHandle>,
}

/// Runs `launch` in the caller's workspace, which may hold anything.
///
/// # Safety
/// The workspace must be alive and have room for the layout, and the events must be alive.
pub(crate) unsafe fn in_callers<D: Driver>(
    workspace: BoundBuffer,
    layout: &Workspace,
    launcher: &Launcher<'_, '_, D>,
    waits: &[RawHandle],
    launch: impl FnOnce(Placement) -> Result<Events<D>, Error>,
) -> Result<Events<D>, Error> {
    let start = workspace.offset * workspace.element.bytes();
    let (memory, offset) = if D::HAS_ONE_ADDRESS_SPACE {
        // These kernels find their counters at the pointer itself.
        let aligned = |address: usize| (address + start).next_multiple_of(layout.alignment);
        (RawHandle(workspace.memory.raw.0.map_addr(aligned)), 0)
    } else {
        // A buffer that is known by a handle starts on an aligned address.
        (workspace.memory.raw, start.next_multiple_of(layout.alignment))
    };
    let cleared = if layout.has_counters {
        // SAFETY: the caller vouches that the workspace holds the counters, and for the events.
        unsafe { launcher.driver.clear(launcher.queue, memory, [offset, COUNTER_BYTES], waits) }?
    } else {
        None
    };
    launch(Placement { memory, offset, gate: 0, ready: cleared.as_ref().map(D::raw_event) })
}

/// Runs `launch` in a block of the pool. It is told which events the pool needs of it.
pub(crate) fn in_pool<D: Driver>(
    pool: &Pool<D>,
    layout: &Workspace,
    launcher: &Launcher<'_, '_, D>,
    arguments: &Arguments<'_>,
    launch: impl Fn(Placement, WantedEvents) -> Result<Events<D>, Error>,
) -> Result<Events<D>, Error> {
    // Kernels that do not count keep clear of the block's counters.
    let offset = if layout.has_counters { 0 } else { COUNTER_BYTES };
    let request = LoanRequest {
        queue: launcher.queue,
        state: launcher.state,
        waits: arguments.waits,
        exclusion_key: arguments.exclusion_key,
        bytes: offset + layout.bytes,
    };
    let mut events = Events::<D>::new();
    let last = pool.lend(launcher.driver, &request, &mut |loan| {
        let placement =
            Placement { memory: loan.memory.raw, offset: loan.offset.wrapping_add(offset), gate: 0, ready: loan.ready };
        events = launch(placement, WantedEvents::last_if(loan.wants_event))?;
        Ok(events.pop().flatten())
    })?;
    events.push(last);
    Ok(events)
}
