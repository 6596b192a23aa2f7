//! One block of the pool, and what must end before it is used again.

use parking_lot::Mutex;

use super::{Enqueue, Loan, LoanRequest};
use crate::{Error, driver::Driver};

/// Workspace that belongs to one queue at a time.
#[derive(Debug)]
pub(super) struct Block<D: Driver> {
    pub owner: u64,
    /// The owner, if it can be asked later when it is done. If not, every use leaves an event.
    pub queue: Option<D::Queue>,
    /// It starts with counters that stay zero between calls, so that no call has to clear them.
    pub buffer: D::Buffer,
    /// Its share of the limit: the most that a call may ask of it.
    pub bytes: usize,
    pub last_use: Mutex<Use<D>>,
}

/// A call that has used a block.
#[derive(Debug)]
pub(super) struct Use<D: Driver> {
    /// `None` if it made no event, which happens only on an in-order queue.
    end: Option<D::Event>,
    /// Its wait list, on an out-of-order queue.
    waits: Vec<D::Event>,
}

impl<D: Driver> Use<D> {
    pub fn ending_with(end: Option<D::Event>) -> Self {
        Self { end, waits: Vec::new() }
    }

    fn of_call(end: Option<&D::Event>, request: &LoanRequest<'_, '_, D>) -> Result<Self, Error> {
        let waits = request.waits.iter().filter(|_| !request.state.is_in_order);
        // SAFETY: a request's events are alive.
        let waits = waits.map(|&event| unsafe { D::hold(event) }).collect::<Result<_, _>>()?;
        Ok(Self { end: end.map(D::share).transpose()?, waits })
    }

    /// Stands for a call that failed part of the way.
    fn of_whole_queue(driver: &D, queue: D::QueueRef<'_>) -> Self {
        // SAFETY: there are no events.
        let marker = || unsafe { driver.marker(queue, &[]) }.ok();
        Self { end: marker(), waits: marker().into_iter().collect() }
    }

    /// Whether a call on the same queue can follow this one without waiting for anything but the device.
    pub fn may_precede(&self, driver: &D, request: &LoanRequest<'_, '_, D>) -> bool {
        let is_awaited = |event: &D::Event| request.waits.contains(&D::raw_event(event));
        request.state.is_in_order
            || self.end.as_ref().is_some_and(is_awaited)
            || self.waits.iter().all(|event| is_awaited(event) || driver.is_complete(event) == Ok(true))
    }
}

impl<D: Driver> Block<D> {
    /// Runs `call` with the block, which its queue may use now, and notes that use.
    pub fn lend(
        &self,
        driver: &D,
        last_use: &mut Use<D>,
        request: &LoanRequest<'_, '_, D>,
        wants_event: bool,
        call: Enqueue<'_, D>,
    ) -> Result<Option<D::Event>, Error> {
        let memory = D::memory(&self.buffer);
        let ready = last_use.end.as_ref().map(D::raw_event);
        let (outcome, this_use) = if request.bytes <= memory.bytes {
            let outcome = call(Loan { memory, offset: 0, ready, wants_event });
            let this_use = outcome.as_ref().ok().and_then(|end| Use::of_call(end.as_ref(), request).ok());
            (outcome, this_use)
        } else {
            let borrowed = driver.allocate(request.bytes, Some(request.queue));
            let borrowed = borrowed.map_err(|error| Error::no_workspace(request.bytes, error))?;
            let offset = D::memory(&borrowed).raw.0.addr().wrapping_sub(memory.raw.0.addr());
            let outcome = call(Loan { memory, offset, ready, wants_event: false });
            driver.free(borrowed, request.queue);
            // The driver lets another queue have that memory only behind an event that comes after the release.
            // SAFETY: there are no events.
            let end = wants_event.then(|| unsafe { driver.marker(request.queue, &[]) }).transpose();
            (outcome, end.ok().map(Use::ending_with))
        };
        *last_use = this_use.unwrap_or_else(|| Use::of_whole_queue(driver, request.queue));
        outcome
    }

    /// Whether its last use left no event, and none can be had because its queue is now being captured.
    fn is_out_of_reach(&mut self, driver: &D) -> bool {
        let is_captured = |queue| !driver.state(D::borrow(queue)).is_ok_and(|state| !state.is_captured);
        self.last_use.get_mut().end.is_none() && self.queue.as_ref().is_some_and(is_captured)
    }

    pub fn last_event(&mut self, driver: &D) -> Option<&D::Event> {
        let is_out_of_reach = self.is_out_of_reach(driver);
        let end = &mut self.last_use.get_mut().end;
        if let (None, Some(queue), false) = (&end, &self.queue, is_out_of_reach) {
            // SAFETY: there are no events.
            *end = unsafe { driver.marker(D::borrow(queue), &[]) }.ok();
        }
        end.as_ref()
    }

    pub fn is_idle(&mut self, driver: &D) -> bool {
        !self.is_out_of_reach(driver)
            && self.last_event(driver).is_none_or(|event| driver.is_complete(event).unwrap_or(true))
    }
}
