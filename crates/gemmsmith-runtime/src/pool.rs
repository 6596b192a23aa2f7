//! The bounded pool of workspace.
//!
//! A block belongs to the queue that last used it. That queue may use it again at once, behind its last use; any
//! other, only when that use is complete. So one queue never waits for another.

use gemmsmith_derived::COUNTER_BYTES;
use parking_lot::{Mutex, RwLock};

use crate::{Buffer, ContextRef, Error, Event, Queue, QueueRef, buffer::fill};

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
    /// `None` after a use that made no event, which only an in-order queue does.
    last_use: Mutex<Option<Event>>,
}

/// A block, on loan while a call is enqueued.
pub(crate) struct Loan<'a> {
    pub buffer: &'a Buffer<u8>,
    /// What the call must wait for. It leaves its own last event here.
    pub last_use: &'a mut Option<Event>,
    /// Whether to leave an event even on an in-order queue, so that a large block can be reclaimed promptly.
    pub wants_event: bool,
}

impl Slot {
    fn lend<R>(&self, limit: usize, call: impl FnOnce(Loan<'_>) -> R) -> R {
        call(Loan {
            buffer: &self.buffer,
            last_use: &mut self.last_use.lock(),
            wants_event: self.buffer.len() > limit / 8,
        })
    }

    fn last_event(&mut self) -> Result<&Event, Error> {
        let queue = QueueRef::from(&self.queue);
        let event = self.last_use.get_mut().take().map_or_else(|| queue.marker(&[]), Ok)?;
        queue.flush()?;
        Ok(self.last_use.get_mut().insert(event))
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

    /// Runs `call` with a block of at least `bytes`, counters included.
    pub fn lend<R>(
        &self,
        context: ContextRef<'_>,
        queue: QueueRef<'_>,
        bytes: usize,
        call: impl FnOnce(Loan<'_>) -> R,
    ) -> Result<R, Error> {
        if let Some(slot) =
            self.slots.read().iter().find(|slot| QueueRef::from(&slot.queue) == queue && slot.buffer.len() >= bytes)
        {
            return Ok(slot.lend(self.limit, call));
        }
        let mut slots = self.slots.write();
        let slot =
            self.acquire(&mut slots, context, queue, bytes).map_err(|reason| Error::NoWorkspace { bytes, reason })?;
        let result = slot.lend(self.limit, call);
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
            Ok(Slot { queue: owner, buffer, last_use: Mutex::new(Some(cleared)) })
        };
        allocate().map_err(|error: Error| error.to_string())
    }

    pub fn drain(&self) -> Result<(), Error> {
        self.slots.write().drain(..).try_for_each(|mut slot| slot.last_event()?.wait())
    }
}
