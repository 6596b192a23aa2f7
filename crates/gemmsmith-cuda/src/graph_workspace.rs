//! The blocks of workspace that captured graphs hold.

use std::{
    num::NonZeroUsize,
    sync::atomic::{AtomicUsize, Ordering},
};

use gemmsmith_runtime::driver::{Memory, RawHandle};
use parking_lot::Mutex;

use crate::capture::Capture;

/// The workspace of one engine's graphs.
#[derive(Debug, Default)]
pub(crate) struct GraphWorkspace {
    pub blocks: Mutex<Vec<Block>>,
    /// The total size of the blocks, which calls outside graphs read without the lock.
    pub bytes: AtomicUsize,
}

#[derive(Debug)]
pub(crate) struct Block {
    pub memory: Memory,
    /// The capture whose edges order all of its uses; `None` once it is shared by key.
    pub capture: Option<Capture>,
    /// The last node that uses it; `None` while a call is being captured with it.
    pub last_node: Option<RawHandle>,
    /// The key that every call which uses it has had. Only such calls may come to share it.
    pub exclusion_key: Option<NonZeroUsize>,
    /// The references that graphs hold.
    pub references: usize,
}

impl GraphWorkspace {
    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    /// Drops a graph's reference to some memory, and returns whether that was the last. Memory that is no block has only one.
    pub fn release(&self, memory: Memory) -> bool {
        let mut blocks = self.blocks.lock();
        let Some(index) = blocks.iter().position(|block| block.memory == memory) else { return true };
        blocks[index].references -= 1;
        let is_last = blocks[index].references == 0;
        if is_last {
            self.bytes.fetch_sub(blocks.remove(index).memory.bytes, Ordering::Relaxed);
        }
        is_last
    }
}
