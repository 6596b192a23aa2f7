//! The bounded pool of workspace.
//!
//! A block belongs to the queue that last used it. That queue may use it again at once, behind its last use, unless that
//! use waits for something that the new call does not. Any other may have it when that use is complete. So no call is
//! held up by what another waits for, unless the pool is full and the driver would rather [follow](Driver::follow).

use gemmsmith_derived::COUNTER_BYTES;
use parking_lot::{Mutex, RwLock};

use crate::{
    Error,
    driver::{Driver, Memory, QueueState, Token},
};

const SMALLEST_BLOCK: usize = 1 << 20;
/// With this many, idle blocks are taken back even if there is room for more.
const MANY_BLOCKS: usize = 64;

#[derive(Debug)]
pub(crate) struct Pool<D: Driver> {
    limit: usize,
    blocks: RwLock<Vec<Block<D>>>,
}

#[derive(Debug)]
struct Block<D: Driver> {
    owner: u64,
    /// The owner, if it can be asked later when it is done. If not, every use leaves an event.
    queue: Option<D::Queue>,
    /// It starts with counters that stay zero between calls, so that no call has to clear them.
    buffer: D::Buffer,
    last_use: Mutex<Use<D>>,
}

/// What a call asks of the pool.
pub(crate) struct Request<'a, 'q, D: Driver> {
    pub queue: D::QueueRef<'q>,
    pub state: QueueState,
    /// The call's wait list, whose events are alive.
    pub waits: &'a [Token],
    /// Counters included.
    pub bytes: usize,
}

/// A block, on loan while a call is enqueued.
pub(crate) struct Loan {
    pub memory: Memory,
    /// What the call must wait for, on an out-of-order queue.
    pub ready: Option<Token>,
    /// Whether the call must make an event even on an in-order queue.
    pub wants_event: bool,
}

/// A call that has used a block.
#[derive(Debug)]
struct Use<D: Driver> {
    /// `None` if it made no event, which happens only on an in-order queue.
    end: Option<D::Event>,
    /// Its wait list, on an out-of-order queue.
    waits: Vec<D::Event>,
}

impl<D: Driver> Use<D> {
    fn ending_with(end: Option<D::Event>) -> Self {
        Self { end, waits: Vec::new() }
    }

    fn of_call(end: Option<&D::Event>, request: &Request<'_, '_, D>) -> Result<Self, Error> {
        let waits = request.waits.iter().filter(|_| !request.state.is_in_order);
        // SAFETY: a request's events are alive.
        let waits = waits.map(|&event| unsafe { D::hold(event) }).collect::<Result<_, _>>()?;
        Ok(Self { end: end.map(D::share).transpose()?, waits })
    }

    /// Stands for a call that failed part of the way.
    fn of_whole_queue(driver: &D, queue: D::QueueRef<'_>) -> Self {
        // SAFETY: there are no events.
        let [end, waits] = [(); 2].map(|()| unsafe { driver.marker(queue, &[]) }.ok());
        Self { end, waits: waits.into_iter().collect() }
    }

    /// Whether a call on the same queue can follow this one without waiting for anything but the device.
    fn may_precede(&self, driver: &D, request: &Request<'_, '_, D>) -> bool {
        let is_awaited = |event: &D::Event| request.waits.contains(&D::token(event));
        request.state.is_in_order
            || self.end.as_ref().is_some_and(is_awaited)
            || self.waits.iter().all(|event| is_awaited(event) || driver.is_complete(event) == Ok(true))
    }
}

impl<D: Driver> Block<D> {
    fn bytes(&self) -> usize {
        D::memory(&self.buffer).bytes
    }

    /// Whether its last use left no event, and none can be had because its queue is now being captured.
    fn is_out_of_reach(&mut self, driver: &D) -> bool {
        let is_captured = |queue| !driver.state(D::borrow(queue)).is_ok_and(|state| !state.is_captured);
        self.last_use.get_mut().end.is_none() && self.queue.as_ref().is_some_and(is_captured)
    }

    fn last_event(&mut self, driver: &D) -> Option<&D::Event> {
        let (is_out_of_reach, end) = (self.is_out_of_reach(driver), &mut self.last_use.get_mut().end);
        if let (None, Some(queue), false) = (&end, &self.queue, is_out_of_reach) {
            // SAFETY: there are no events.
            *end = unsafe { driver.marker(D::borrow(queue), &[]) }.ok();
        }
        end.as_ref()
    }

    fn is_idle(&mut self, driver: &D) -> bool {
        !self.is_out_of_reach(driver)
            && self.last_event(driver).is_none_or(|event| driver.is_complete(event).unwrap_or(true))
    }
}

/// A call's work, which returns its last event if it made one.
pub(crate) type Enqueue<'a, D> = &'a mut dyn FnMut(Loan) -> Result<Option<<D as Driver>::Event>, Error>;

impl<D: Driver> Pool<D> {
    pub fn new(limit: usize) -> Self {
        Self { limit, blocks: RwLock::default() }
    }

    pub fn largest_loan(&self) -> usize {
        self.limit.saturating_sub(COUNTER_BYTES)
    }

    pub fn bytes(&self) -> usize {
        self.blocks.read().iter().map(Block::bytes).sum()
    }

    /// Runs `call` with a block that is large enough, and passes on its event.
    pub fn lend(
        &self,
        driver: &D,
        request: &Request<'_, '_, D>,
        call: Enqueue<'_, D>,
    ) -> Result<Option<D::Event>, Error> {
        if request.state.is_captured && request.bytes <= self.limit {
            return call(self.captured_loan(driver, request)?);
        }
        let mut lend = |block: &Block<D>, last_use: &mut Use<D>| {
            // An event lets a large block be taken back promptly.
            let wants_event = block.queue.is_none() || block.bytes() > self.limit / 8;
            let ready = last_use.end.as_ref().map(D::token);
            let outcome = call(Loan { memory: D::memory(&block.buffer), ready, wants_event });
            let this_use = outcome.as_ref().ok().and_then(|end| Use::of_call(end.as_ref(), request).ok());
            *last_use = this_use.unwrap_or_else(|| Use::of_whole_queue(driver, request.queue));
            outcome
        };
        let is_own = |block: &&Block<D>| block.owner == request.state.identity && block.bytes() >= request.bytes;
        for block in self.blocks.read().iter().filter(is_own) {
            let mut last_use = block.last_use.lock();
            if last_use.may_precede(driver, request) {
                return lend(block, &mut last_use);
            }
        }
        let mut blocks = self.blocks.write();
        let block = self.acquire(driver, &mut blocks, request)?;
        let outcome = lend(&block, &mut block.last_use.lock());
        blocks.push(block);
        outcome
    }

    /// A recording may run at any time, so it has memory of its own. Sizes double, so it outgrows few blocks.
    fn captured_loan(&self, driver: &D, request: &Request<'_, '_, D>) -> Result<Loan, Error> {
        let sizes = [request.bytes, generous(request.bytes).min(self.limit)];
        let (memory, is_new) = driver.captured_workspace(request.queue, sizes)?;
        if is_new {
            // SAFETY: every request includes the counters, and there are no events.
            unsafe { driver.clear(request.queue, memory.token, [0, COUNTER_BYTES], &[]) }?;
        }
        Ok(Loan { memory, ready: None, wants_event: false })
    }

    fn acquire(&self, driver: &D, blocks: &mut Vec<Block<D>>, request: &Request<'_, '_, D>) -> Result<Block<D>, Error> {
        let (&Request { queue, bytes, .. }, owner) = (request, request.state.identity);
        let room = |blocks: &[Block<D>]| self.limit - blocks.iter().map(Block::bytes).sum::<usize>();
        let refusal = |room| Error::no_workspace(bytes, format!("{room} of the pool's {} bytes are free", self.limit));
        if bytes > self.limit {
            return Err(refusal(room(blocks)));
        }
        let retained = driver.retain(queue)?;

        // Taking another queue's block while there is room for one each would make queues trade it back and forth.
        let is_crowded = room(blocks) < bytes || blocks.len() >= MANY_BLOCKS;
        let mut taken: Vec<_> =
            blocks.extract_if(.., |block| (is_crowded || block.owner == owner) && block.is_idle(driver)).collect();
        while room(blocks) < bytes && taken.iter().all(|block| block.bytes() < bytes) {
            let oldest = &mut blocks[0];
            if !oldest.last_event(driver).is_some_and(|event| driver.follow(queue, event)) {
                break;
            }
            taken.push(blocks.remove(0));
        }
        let reused = taken.iter().position(|block| block.bytes() >= bytes).map(|index| taken.swap_remove(index).buffer);
        taken.into_iter().for_each(|block| driver.free(block.buffer, queue));

        let (buffer, ready) = match reused {
            Some(buffer) => (buffer, None),
            None if bytes > room(blocks) => return Err(refusal(room(blocks))),
            None => allocate(driver, queue, bytes, room(blocks)).map_err(|error| Error::no_workspace(bytes, error))?,
        };
        Ok(Block { owner, queue: retained, buffer, last_use: Mutex::new(Use::ending_with(ready)) })
    }

    pub fn drain(&self, driver: &D) -> Result<(), Error> {
        self.blocks
            .write()
            .drain(..)
            .try_for_each(|mut block| block.last_event(driver).map_or(Ok(()), |event| driver.wait(event)))
    }
}

fn generous(bytes: usize) -> usize {
    bytes.max(SMALLEST_BLOCK).next_power_of_two()
}

/// A new block's buffer, and the event after which its counters are zero.
fn allocate<D: Driver>(
    driver: &D,
    queue: D::QueueRef<'_>,
    bytes: usize,
    room: usize,
) -> Result<(D::Buffer, Option<D::Event>), Error> {
    let generous = generous(bytes);
    let buffer = driver.allocate(if generous <= room / 2 { generous } else { bytes }, Some(queue))?;
    // This also makes a lazy driver find the memory now, before anything that writes C is enqueued.
    // SAFETY: every request includes the counters, and there are no events.
    let cleared = unsafe { driver.clear(queue, D::memory(&buffer).token, [0, COUNTER_BYTES], &[]) }?;
    Ok((buffer, cleared))
}
