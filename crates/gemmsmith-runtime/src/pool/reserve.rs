//! Workspace that stays with one queue, where the driver [lends memory by the call](Driver::LENDS_BY_THE_CALL).
//!
//! To borrow memory, give it back and leave an event costs the host as much as a launch does, and keeps the next kernel from
//! starting early. Most programs have one busy queue, and only small products notice that cost. So the first queue that needs
//! workspace keeps a little for good. No other queue ever gets it, so nothing needs to know when its uses end.

use gemmsmith_derived::COUNTER_BYTES;
use parking_lot::Mutex;

use super::{Enqueue, Loan, LoanRequest};
use crate::{Error, driver::Driver};

/// Its size is this part of the pool's limit, up to `MOST_BYTES`. The partial sums of a whole wave of large tiles fit in that.
const PART_OF_LIMIT: usize = 64;
const MOST_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub(super) struct Reserve<D: Driver> {
    bytes: usize,
    /// The queue that has it, and the memory. A call holds the lock while it is enqueued, since threads may share a queue.
    held: Mutex<Option<(u64, D::Buffer)>>,
}

impl<D: Driver> Reserve<D> {
    pub fn new(limit: usize) -> Self {
        let bytes = if D::LENDS_BY_THE_CALL { (limit / PART_OF_LIMIT).min(MOST_BYTES) } else { 0 };
        Self { bytes, held: Mutex::new(None) }
    }

    /// Runs `call` with the reserve; `None` if the request cannot have it.
    pub fn lend(
        &self,
        driver: &D,
        request: &LoanRequest<'_, '_, D>,
        call: Enqueue<'_, D>,
    ) -> Option<Result<Option<D::Event>, Error>> {
        if request.bytes > self.bytes || !request.state.is_in_order {
            return None;
        }
        let mut held = self.held.lock();
        if held.is_none() {
            *held = self.allocate(driver, request.queue).ok().map(|buffer| (request.state.identity, buffer));
        }
        let (_, buffer) = held.as_ref().filter(|(owner, _)| *owner == request.state.identity)?;
        Some(call(Loan { memory: D::memory(buffer), offset: 0, ready: None, wants_event: false }))
    }

    fn allocate(&self, driver: &D, queue: D::QueueRef<'_>) -> Result<D::Buffer, Error> {
        let buffer = driver.allocate(self.bytes, None)?;
        // SAFETY: a request fits, and every request includes the counters. There are no events.
        unsafe { driver.clear(queue, D::memory(&buffer).raw, [0, COUNTER_BYTES], &[]) }?;
        Ok(buffer)
    }

    /// The bytes that it holds now.
    pub fn bytes(&self) -> usize {
        if self.held.lock().is_some() { self.bytes } else { 0 }
    }

    /// Frees it, which waits for the device.
    pub fn release(&self) {
        *self.held.lock() = None;
    }
}
