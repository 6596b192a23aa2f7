//! The bounded pool of workspace.
//!
//! A block belongs to the queue that last used it. That queue may use it again at once, behind its last use, unless that
//! use waits for something that the new call does not. Any other may have it only when that use is complete. So no call
//! is held up by what another waits for.

use gemmsmith_derived::COUNTER_BYTES;
use parking_lot::{Mutex, RwLock};

use crate::{Buffer, ContextRef, Error, Event, EventRef, Queue, QueueRef, buffer::fill};

const SMALLEST_BLOCK: usize = 1 << 20;

#[derive(Debug)]
pub(crate) struct Pool {
    limit: usize,
    slots: RwLock<Vec<Slot>>,
}

#[derive(Debug)]
struct Slot {
    queue: Queue,
    /// Every block starts with counters that stay zero between calls, so that no call has to clear them.
    buffer: Buffer<u8>,
    last_use: Mutex<Use>,
}

/// What a call asks of the pool.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub queue: QueueRef<'a>,
    /// The call's wait list, if the queue is out of order.
    pub waits: Option<&'a [EventRef<'a>]>,
    /// Counters included.
    pub bytes: usize,
}

/// A call that has used a block.
#[derive(Debug, Default)]
pub(crate) struct Use {
    /// `None` if it made no event, which happens only on an in-order queue.
    pub end: Option<Event>,
    /// Its wait list, on an out-of-order queue.
    waits: Vec<Event>,
}

impl Use {
    pub fn new(end: Option<&Event>, request: Request<'_>) -> Result<Self, Error> {
        let waits = request.waits.unwrap_or_default().iter().map(|&event| Event::retain(event));
        Ok(Self { end: end.map(|end| Event::retain(end.into())).transpose()?, waits: waits.collect::<Result<_, _>>()? })
    }

    /// Stands for a call that failed part of the way.
    pub fn of_whole_queue(queue: QueueRef<'_>) -> Self {
        Self { end: queue.marker(&[]).ok(), waits: queue.marker(&[]).into_iter().collect() }
    }

    /// Whether a call on the same queue can follow this one without waiting for anything but the device.
    fn may_precede(&self, request: Request<'_>) -> bool {
        let Some(waits) = request.waits else { return true };
        let is_awaited = |event: &Event| waits.contains(&event.into());
        self.end.as_ref().is_some_and(is_awaited)
            || self.waits.iter().all(|event| is_awaited(event) || event.is_complete() == Ok(true))
    }
}

/// A block, on loan while a call is enqueued.
pub(crate) struct Loan<'a> {
    pub buffer: &'a Buffer<u8>,
    /// What the call must wait for. It leaves its own use here.
    pub last_use: &'a mut Use,
    /// Whether to leave an event even on an in-order queue, so that a large block can be reclaimed promptly.
    pub wants_event: bool,
}

impl Slot {
    fn loan<'a>(&'a self, last_use: &'a mut Use, limit: usize) -> Loan<'a> {
        Loan { buffer: &self.buffer, last_use, wants_event: self.buffer.len() > limit / 8 }
    }

    fn last_event(&mut self) -> Result<&Event, Error> {
        let (queue, end) = (QueueRef::from(&self.queue), &mut self.last_use.get_mut().end);
        let event = end.take().map_or_else(|| queue.marker(&[]), Ok)?;
        queue.flush()?;
        Ok(end.insert(event))
    }

    fn is_idle(&mut self) -> bool {
        self.last_event().and_then(Event::is_complete).unwrap_or(true)
    }
}

impl Pool {
    pub fn new(limit: usize) -> Self {
        Self { limit, slots: RwLock::default() }
    }

    pub fn largest_loan(&self) -> usize {
        self.limit.saturating_sub(COUNTER_BYTES)
    }

    pub fn bytes(&self) -> usize {
        self.slots.read().iter().map(|slot| slot.buffer.len()).sum()
    }

    /// Runs `call` with a block that is large enough.
    pub fn lend<R>(
        &self,
        context: ContextRef<'_>,
        request: Request<'_>,
        call: impl FnOnce(Loan<'_>) -> R,
    ) -> Result<R, Error> {
        let Request { queue, bytes, .. } = request;
        let is_own = |slot: &&Slot| QueueRef::from(&slot.queue) == queue && slot.buffer.len() >= bytes;
        for slot in self.slots.read().iter().filter(is_own) {
            let mut last_use = slot.last_use.lock();
            if last_use.may_precede(request) {
                return Ok(call(slot.loan(&mut last_use, self.limit)));
            }
        }
        let mut slots = self.slots.write();
        let slot =
            self.acquire(&mut slots, context, queue, bytes).map_err(|reason| Error::NoWorkspace { bytes, reason })?;
        let result = call(slot.loan(&mut slot.last_use.lock(), self.limit));
        slots.push(slot);
        Ok(result)
    }

    fn acquire(
        &self,
        slots: &mut Vec<Slot>,
        context: ContextRef<'_>,
        queue: QueueRef<'_>,
        bytes: usize,
    ) -> Result<Slot, String> {
        let owner = Queue::retain(queue).map_err(|error| error.to_string())?;
        let room = |slots: &[Slot]| self.limit - slots.iter().map(|slot| slot.buffer.len()).sum::<usize>();
        // Taking another queue's block while there is room for one each would make queues trade it back and forth.
        let crowded = room(slots) < bytes || slots.len() >= 64;
        let mut idle: Vec<_> =
            slots.extract_if(.., |slot| (crowded || QueueRef::from(&slot.queue) == queue) && slot.is_idle()).collect();
        if let Some(index) = idle.iter().position(|slot| slot.buffer.len() >= bytes) {
            return Ok(Slot { queue: owner, last_use: Mutex::default(), ..idle.swap_remove(index) });
        }
        drop(idle);
        if bytes > room(slots) {
            return Err(format!("{} of the pool's {} bytes are free", room(slots), self.limit));
        }

        let generous = bytes.max(SMALLEST_BLOCK).next_power_of_two();
        let allocate = || {
            let buffer = Buffer::new(context, if generous <= room(slots) / 2 { generous } else { bytes })?;
            // This also makes a lazy driver find the memory now, before anything that writes C is enqueued.
            let cleared = fill(queue, buffer.at(0).memory, [0, COUNTER_BYTES], &[0; 4], &[])?;
            Ok(Slot { queue: owner, buffer, last_use: Mutex::new(Use { end: Some(cleared), waits: Vec::new() }) })
        };
        allocate().map_err(|error: Error| error.to_string())
    }

    pub fn drain(&self) -> Result<(), Error> {
        self.slots.write().drain(..).try_for_each(|mut slot| slot.last_event()?.wait())
    }
}
