//! Memory that belongs to a graph.
//!
//! A graph says when it and all its instances are gone through a user object, whose destructor may not call the driver.
//! So that only lists the memory, and the next call on the device frees it, through any engine.

use std::{
    ffi::c_void,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use gemmsmith_derived::COUNTER_BYTES;
use gemmsmith_runtime::{
    Error,
    driver::{CapturedNeeds, Memory},
};
use parking_lot::Mutex;

use crate::{
    Cuda, StreamRef,
    api::{ask, call},
    capture::{self, Capture},
    graph_workspace::{Block, GraphWorkspace},
    memory::Allocation,
};

/// `CU_USER_OBJECT_NO_DESTRUCTOR_SYNC` and `CU_GRAPH_USER_OBJECT_MOVE`.
const NO_DESTRUCTOR_SYNC: u32 = 1;
const MOVE: u32 = 1;

/// The memory of graphs that are gone.
static ORPHANS: Mutex<Vec<Owned>> = Mutex::new(Vec::new());
static HAS_ORPHANS: AtomicBool = AtomicBool::new(false);

/// A reference to an allocation that a graph holds, through a CUDA user object.
struct Owned {
    memory: Memory,
    device: i32,
    /// The workspace that counts the references, if the memory is one of its blocks.
    workspace: Arc<GraphWorkspace>,
}

unsafe extern "C" fn graph_is_gone(owned: *mut c_void) {
    // SAFETY: `give_to_graph` made the box, and the driver calls this once.
    let owned = unsafe { Box::<Owned>::from_raw(owned.cast()) };
    let mut orphans = ORPHANS.lock();
    orphans.push(*owned);
    HAS_ORPHANS.store(true, Ordering::Relaxed);
}

impl Cuda {
    /// A block that the stream's next nodes may use, until [`return_block`](Self::return_block). Two calls share one only
    /// if the graph orders them, or if they have the same key. The context must be current, and relaxed.
    pub(crate) fn take_block(&self, stream: StreamRef<'_>, needs: CapturedNeeds) -> Result<Memory, Error> {
        let refuse = |reason: &dyn std::fmt::Display| Error::no_workspace(needs.least, reason);
        let capture = Capture::of(stream)?.ok_or_else(|| refuse(&"the capture has ended"))?;
        let mut blocks = self.graph_workspace.blocks.lock();
        let is_suitable =
            |block: &Block| block.exclusion_key == needs.exclusion_key && block.memory.bytes >= needs.least;
        if needs.exclusion_key.is_some()
            && let Some(block) = blocks.iter_mut().find(|block| is_suitable(block))
        {
            block.references += 1;
            block.capture = None;
            return self.refer_from_graph(capture, block.memory).map_err(|error| refuse(&error));
        }

        // A block of this capture may go to any call that follows its last use. Its key then says nothing.
        let will_do = |block: &Block| block.capture == Some(capture) && block.memory.bytes >= needs.least;
        let candidates: Vec<_> =
            blocks.iter().filter(|block| will_do(block)).filter_map(|block| block.last_node).collect();
        if let Some(node) = capture::nearest_finished(stream, &candidates)
            && let Some(block) = blocks.iter_mut().find(|block| will_do(block) && block.last_node == Some(node))
        {
            block.last_node = None;
            block.exclusion_key = None;
            return Ok(block.memory);
        }

        let room = needs.limit.saturating_sub(self.graph_workspace.bytes());
        if needs.least > room {
            return Err(refuse(&format_args!("graphs have room for only {room} more")));
        }
        // A program that gives keys has many small graphs, whose calls gain nothing from room to spare.
        let bytes = if needs.most <= room / 2 && needs.exclusion_key.is_none() { needs.most } else { needs.least };
        let allocation = self.allocate_with_counters(bytes).map_err(|error| refuse(&error))?;
        let memory = self.give_to_graph(capture, allocation).map_err(|error| refuse(&error))?;
        blocks.push(Block {
            memory,
            capture: Some(capture),
            last_node: None,
            exclusion_key: needs.exclusion_key,
            references: 1,
        });
        self.graph_workspace.bytes.fetch_add(bytes, Ordering::Relaxed);
        Ok(memory)
    }

    /// Lets calls that follow the stream's last node have the block.
    pub(crate) fn return_block(&self, stream: StreamRef<'_>, memory: Memory) {
        let [last_node] = capture::next_dependencies(stream)[..] else { return };
        let mut blocks = self.graph_workspace.blocks.lock();
        for block in blocks.iter_mut().filter(|block| block.memory == memory) {
            block.last_node = Some(last_node);
        }
    }

    fn allocate_with_counters(&self, bytes: usize) -> Result<Allocation, Error> {
        let allocation = Allocation::on_stream(&self.context, &self.pool, bytes, (&self.private).into())?;
        // SAFETY: every request includes the counters.
        unsafe { call!(cuMemsetD8Async(allocation.memory.raw.0, 0, COUNTER_BYTES, self.private.raw())) }?;
        self.private.finish()?;
        Ok(allocation)
    }

    /// Keeps stream-ordered memory for as long as the capture's graph can run. The context must be current.
    pub(crate) fn give_to_graph(&self, capture: Capture, allocation: Allocation) -> Result<Memory, Error> {
        self.refer_from_graph(capture, allocation.into_memory())
    }

    /// Gives the capture's graph one reference to the memory. If this fails, that reference is dropped.
    fn refer_from_graph(&self, capture: Capture, memory: Memory) -> Result<Memory, Error> {
        let owned = Owned { memory, device: self.context.device, workspace: self.graph_workspace.clone() };
        let owned = Box::into_raw(Box::new(owned)).cast();
        // SAFETY: the object owns the box, and the graph, which is alive while it is captured, owns the object.
        unsafe {
            let object =
                ask!(object => cuUserObjectCreate(&raw mut object, owned, graph_is_gone, 1, NO_DESTRUCTOR_SYNC))
                    .inspect_err(|_| graph_is_gone(owned))?;
            call!(cuGraphRetainUserObject(capture.graph.0, object, 1, MOVE))
                .inspect_err(|_| drop(call!(cuUserObjectRelease(object, 1))))?;
        }
        Ok(memory)
    }

    /// Frees the memory of the device's graphs that are gone.
    pub(crate) fn free_orphans(&self) {
        if !HAS_ORPHANS.load(Ordering::Relaxed) {
            return;
        }
        let mut all = ORPHANS.lock();
        let orphans: Vec<_> = all.extract_if(.., |orphan| orphan.device == self.context.device).collect();
        HAS_ORPHANS.store(!all.is_empty(), Ordering::Relaxed);
        drop(all);
        for Owned { memory, workspace, .. } in orphans {
            if !workspace.release(memory) {
                continue;
            }
            // SAFETY: the address is ours, and nothing can use it any more.
            let free = || unsafe { call!(cuMemFreeAsync(memory.raw.0, self.private.raw())) };
            // The driver lets others have the memory only once it has seen the release complete.
            self.context.release(|| free().and_then(|()| self.private.finish()));
        }
    }
}
