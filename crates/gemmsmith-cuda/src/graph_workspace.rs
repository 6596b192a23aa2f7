//! The blocks of workspace that captured graphs hold.

use std::sync::atomic::{AtomicUsize, Ordering};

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
    pub capture: Capture,
    /// The last node that uses it; `None` while a call is being captured with it.
    pub last_node: Option<RawHandle>,
}

impl GraphWorkspace {
    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    pub fn forget(&self, memory: Memory) {
        for block in self.blocks.lock().extract_if(.., |block| block.memory == memory) {
            self.bytes.fetch_sub(block.memory.bytes, Ordering::Relaxed);
        }
    }
}
