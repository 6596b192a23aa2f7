//! The bounded pool of workspace.
//!
//! A block belongs to the queue that last used it. That queue may use it again at once, behind its last use, unless that
//! use waits for something that the new call does not. Any other may have it when that use is complete. So no call is
//! held up by what another waits for, unless the pool is full and the driver would rather [follow](Driver::follow).
//!
//! Where the driver [lends memory by the call](Driver::LENDS_BY_THE_CALL), a block is mostly a share of the limit. Only its
//! counters and a little room stay allocated, so the program can have the rest back between calls.

mod block;
mod reserve;

use std::num::NonZeroUsize;

use block::{Block, Use};
use gemmsmith_derived::COUNTER_BYTES;
use parking_lot::{Mutex, RwLock};
use reserve::Reserve;

use crate::{
    Error,
    driver::{CapturedNeeds, Driver, Memory, QueueState, RawHandle},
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
    reserve: Reserve<D>,
}

/// What a call asks of the pool.
pub(crate) struct LoanRequest<'a, 'q, D: Driver> {
    pub queue: D::QueueRef<'q>,
    pub state: QueueState,
    /// The call's wait list, whose events are alive.
    pub waits: &'a [RawHandle],
    pub exclusion_key: Option<NonZeroUsize>,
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
    pub ready: Option<RawHandle>,
    /// Whether the call must make an event even on an in-order queue.
    pub wants_event: bool,
}

/// A call's work, which returns its last event if it made one.
pub(crate) type Enqueue<'a, D> = &'a mut dyn FnMut(Loan) -> Result<Option<<D as Driver>::Event>, Error>;

impl<D: Driver> Pool<D> {
    pub fn new(driver: &D, limit: usize) -> Result<Self, Error> {
        driver.limit_idle_memory(limit)?;
        Ok(Self { limit, blocks: RwLock::default(), reserve: Reserve::new(limit) })
    }

    pub fn largest_loan(&self) -> usize {
        self.limit.saturating_sub(COUNTER_BYTES)
    }

    pub fn bytes(&self) -> usize {
        total_bytes(&self.blocks.read()) + self.reserve.bytes()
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
        if let Some(outcome) = self.reserve.lend(driver, request, call) {
            return outcome;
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
        let wanted = CapturedNeeds {
            least: request.bytes,
            most: generous(request.bytes),
            limit: self.limit - self.limit / 4,
            exclusion_key: request.exclusion_key,
        };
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
        self.reserve.release();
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
    if request.bytes > limit {
        return Err(no_room(request.bytes, blocks, limit));
    }
    let queue = driver.retain(request.queue)?;

    let mut taken = take_back(driver, blocks, request, limit);
    let room = limit.saturating_sub(total_bytes(blocks));
    if request.bytes > room {
        retire(driver, taken, blocks, request.queue);
        return Err(no_room(request.bytes, blocks, limit));
    }

    let is_large_enough = |block: &Block<D>| D::LENDS_BY_THE_CALL || block.bytes >= request.bytes;
    let reused = taken.iter().position(is_large_enough).map(|index| taken.swap_remove(index));
    retire(driver, taken, blocks, request.queue);
    let (buffer, cleared) = match reused {
        Some(block) => (block.buffer, None),
        None => allocate(driver, request.queue, request.bytes, room)
            .map_err(|error| Error::no_workspace(request.bytes, error))?,
    };

    let bytes = if D::LENDS_BY_THE_CALL { request.bytes } else { D::memory(&buffer).bytes };
    let last_use = Mutex::new(Use::ending_with(cleared));
    Ok(Block { owner: request.state.identity, queue, buffer, bytes, last_use })
}

fn no_room<D: Driver>(bytes: usize, blocks: &[Block<D>], limit: usize) -> Error {
    let room = limit.saturating_sub(total_bytes(blocks));
    Error::no_workspace(bytes, format!("{room} of the pool's {limit} bytes are free"))
}

/// Gives up the shares of the limit that `taken` hold.
fn retire<D: Driver>(driver: &D, taken: Vec<Block<D>>, blocks: &mut Vec<Block<D>>, queue: D::QueueRef<'_>) {
    for mut block in taken {
        if D::LENDS_BY_THE_CALL {
            // To free what stays allocated would wait for the device, so the block stays, with no share.
            block.bytes = 0;
            blocks.push(block);
        } else {
            driver.free(block.buffer, queue);
        }
    }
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
    let cleared = unsafe { driver.clear(queue, D::memory(&buffer).raw, [0, COUNTER_BYTES], &[]) }?;
    Ok((buffer, cleared))
}
