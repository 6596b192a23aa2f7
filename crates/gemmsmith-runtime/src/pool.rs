//! The bounded pool of workspace.
//!
//! A block belongs to the queue that last used it. That queue may use it again at once, behind its last use, unless that
//! use waits for something that the new call does not. Any other may have it when that use is complete. So no call is
//! held up by what another waits for, unless the pool is full and the driver would rather [follow](Driver::follow).
//!
//! Where the driver [lends memory by the call](Driver::LENDS_BY_THE_CALL), a block is mostly a share of the limit. Only its
//! counters and a little room stay allocated, so the program can have the rest back between calls.

use gemmsmith_derived::COUNTER_BYTES;
use parking_lot::{Mutex, RwLock};

use crate::{
    Error,
    driver::{CapturedNeeds, Driver, Memory, QueueState, Token},
};

const SMALLEST_BLOCK: usize = 1 << 20;
/// With this many, idle blocks are taken back even if there is room for more.
const MANY_BLOCKS: usize = 64;
/// What stays allocated of a block whose memory is lent by the call. Tensor maps fit, and small products' partial sums.
const RESIDENT_BYTES: usize = 256 << 10;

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
    /// Its share of the limit: the most that a call may ask of it.
    bytes: usize,
    last_use: Mutex<Use<D>>,
}

/// What a call asks of the pool.
pub(crate) struct LoanRequest<'a, 'q, D: Driver> {
    pub queue: D::QueueRef<'q>,
    pub state: QueueState,
    /// The call's wait list, whose events are alive.
    pub waits: &'a [Token],
    /// Counters included.
    pub bytes: usize,
}

/// A block, on loan while a call is enqueued.
pub(crate) struct Loan {
    /// The block's own allocation, which starts with the counters.
    pub memory: Memory,
    /// The distance from `memory` to the call's workspace. That may be another allocation at a lower address, so add this
    /// with wrapping arithmetic.
    pub offset: usize,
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

    fn of_call(end: Option<&D::Event>, request: &LoanRequest<'_, '_, D>) -> Result<Self, Error> {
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
    fn may_precede(&self, driver: &D, request: &LoanRequest<'_, '_, D>) -> bool {
        let is_awaited = |event: &D::Event| request.waits.contains(&D::token(event));
        request.state.is_in_order
            || self.end.as_ref().is_some_and(is_awaited)
            || self.waits.iter().all(|event| is_awaited(event) || driver.is_complete(event) == Ok(true))
    }
}

impl<D: Driver> Block<D> {
    /// Runs `call` with the block, which its queue may use now, and notes that use.
    fn lend(
        &self,
        driver: &D,
        last_use: &mut Use<D>,
        request: &LoanRequest<'_, '_, D>,
        wants_event: bool,
        call: Enqueue<'_, D>,
    ) -> Result<Option<D::Event>, Error> {
        let memory = D::memory(&self.buffer);
        let ready = last_use.end.as_ref().map(D::token);
        let (outcome, this_use) = if request.bytes <= memory.bytes {
            let outcome = call(Loan { memory, offset: 0, ready, wants_event });
            let this_use = outcome.as_ref().ok().and_then(|end| Use::of_call(end.as_ref(), request).ok());
            (outcome, this_use)
        } else {
            let borrowed = driver.allocate(request.bytes, Some(request.queue));
            let borrowed = borrowed.map_err(|error| Error::no_workspace(request.bytes, error))?;
            let offset = D::memory(&borrowed).token.0.addr().wrapping_sub(memory.token.0.addr());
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

    fn last_event(&mut self, driver: &D) -> Option<&D::Event> {
        let is_out_of_reach = self.is_out_of_reach(driver);
        let end = &mut self.last_use.get_mut().end;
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
    pub fn new(driver: &D, limit: usize) -> Result<Self, Error> {
        driver.limit_idle_memory(limit)?;
        Ok(Self { limit, blocks: RwLock::default() })
    }

    pub fn largest_loan(&self) -> usize {
        self.limit.saturating_sub(COUNTER_BYTES)
    }

    pub fn bytes(&self) -> usize {
        total_bytes(&self.blocks.read())
    }

    /// Runs `call` with a block that is large enough, and passes on its event.
    pub fn lend(
        &self,
        driver: &D,
        request: &LoanRequest<'_, '_, D>,
        call: Enqueue<'_, D>,
    ) -> Result<Option<D::Event>, Error> {
        if request.state.is_captured {
            return self.lend_to_capture(driver, request, call);
        }
        // An event lets a large block be taken back promptly.
        let wants_event = |block: &Block<D>| block.queue.is_none() || block.bytes > self.limit / 8;
        let limit = self.limit - driver.captured_bytes();
        let blocks = self.blocks.read();
        // Captured graphs may have taken some of the limit since the blocks were shared out.
        if limit == self.limit || total_bytes(&blocks) <= limit {
            for block in
                blocks.iter().filter(|block| block.owner == request.state.identity && block.bytes >= request.bytes)
            {
                let mut last_use = block.last_use.lock();
                if last_use.may_precede(driver, request) {
                    return block.lend(driver, &mut last_use, request, wants_event(block), call);
                }
            }
        }
        drop(blocks);

        let mut blocks = self.blocks.write();
        let block = acquire(driver, &mut blocks, request, limit)?;
        let outcome = block.lend(driver, &mut block.last_use.lock(), request, wants_event(&block), call);
        blocks.push(block);
        outcome
    }

    /// A captured graph may run at any time, so it has memory of its own. Sizes double, so it outgrows few blocks. All
    /// graphs together leave a quarter of the limit to other calls.
    fn lend_to_capture(
        &self,
        driver: &D,
        request: &LoanRequest<'_, '_, D>,
        call: Enqueue<'_, D>,
    ) -> Result<Option<D::Event>, Error> {
        let wanted =
            CapturedNeeds { least: request.bytes, most: generous(request.bytes), limit: self.limit - self.limit / 4 };
        let mut event = None;
        driver.with_captured_workspace(request.queue, wanted, &mut |memory| {
            event = call(Loan { memory, offset: 0, ready: None, wants_event: false })?;
            Ok(())
        })?;
        Ok(event)
    }

    pub fn drain(&self, driver: &D) -> Result<(), Error> {
        for mut block in self.blocks.write().drain(..) {
            block.last_event(driver).map_or(Ok(()), |event| driver.wait(event))?;
        }
        driver.release_idle_memory();
        Ok(())
    }
}

fn total_bytes<D: Driver>(blocks: &[Block<D>]) -> usize {
    blocks.iter().map(|block| block.bytes).sum()
}

/// A block for the request's queue, which with `blocks` is within `limit`.
fn acquire<D: Driver>(
    driver: &D,
    blocks: &mut Vec<Block<D>>,
    request: &LoanRequest<'_, '_, D>,
    limit: usize,
) -> Result<Block<D>, Error> {
    let LoanRequest { queue, bytes, .. } = *request;
    let room = |blocks: &[Block<D>]| limit.saturating_sub(total_bytes(blocks));
    let refusal = |room| Error::no_workspace(bytes, format!("{room} of the pool's {limit} bytes are free"));
    if bytes > limit {
        return Err(refusal(room(blocks)));
    }
    let retained = driver.retain(queue)?;

    let mut taken = take_back(driver, blocks, request, limit);
    let will_do = |block: &Block<D>| D::LENDS_BY_THE_CALL || block.bytes >= bytes;
    let reused = taken.iter().position(will_do).filter(|_| bytes <= room(blocks)).map(|index| taken.swap_remove(index));
    for mut block in taken {
        if D::LENDS_BY_THE_CALL {
            // To free what stays allocated would wait for the device.
            block.bytes = 0;
            blocks.push(block);
        } else {
            driver.free(block.buffer, queue);
        }
    }

    let (buffer, ready) = match reused {
        Some(block) => (block.buffer, None),
        None if bytes > room(blocks) => return Err(refusal(room(blocks))),
        None => allocate(driver, queue, bytes, room(blocks)).map_err(|error| Error::no_workspace(bytes, error))?,
    };
    let bytes = if D::LENDS_BY_THE_CALL { bytes } else { D::memory(&buffer).bytes };
    let last_use = Mutex::new(Use::ending_with(ready));
    Ok(Block { owner: request.state.identity, queue: retained, buffer, bytes, last_use })
}

/// Removes the blocks that the request's queue may have, until there is room for it if that can be.
fn take_back<D: Driver>(
    driver: &D,
    blocks: &mut Vec<Block<D>>,
    request: &LoanRequest<'_, '_, D>,
    limit: usize,
) -> Vec<Block<D>> {
    let lacks_room = |blocks: &[Block<D>]| total_bytes(blocks) + request.bytes > limit;
    // Taking another queue's block while there is room for one each would make queues trade it back and forth.
    let is_crowded = lacks_room(blocks) || blocks.len() >= MANY_BLOCKS;
    let is_free = |block: &mut Block<D>| {
        let is_own = block.owner == request.state.identity;
        is_own && D::LENDS_BY_THE_CALL || (is_own || is_crowded) && block.is_idle(driver)
    };
    let mut taken: Vec<_> = blocks.extract_if(.., is_free).collect();
    if D::LENDS_BY_THE_CALL {
        // The driver reuses what another queue has freed only behind an event, even if that is complete.
        for block in taken.iter_mut().filter(|block| block.owner != request.state.identity) {
            if let Some(event) = block.last_event(driver) {
                driver.follow(request.queue, event);
            }
        }
    }
    while lacks_room(blocks) {
        let Some(oldest) = blocks.iter().position(|block| block.bytes > 0) else { break };
        if !blocks[oldest].last_event(driver).is_some_and(|event| driver.follow(request.queue, event)) {
            break;
        }
        taken.push(blocks.remove(oldest));
    }
    taken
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
    let buffer = if D::LENDS_BY_THE_CALL {
        driver.allocate(RESIDENT_BYTES.min(room), None)?
    } else {
        driver.allocate(if generous <= room / 2 { generous } else { bytes }, Some(queue))?
    };
    // This also makes a lazy driver find the memory now, before anything that writes C is enqueued.
    // SAFETY: every request includes the counters, and there are no events.
    let cleared = unsafe { driver.clear(queue, D::memory(&buffer).token, [0, COUNTER_BYTES], &[]) }?;
    Ok((buffer, cleared))
}
