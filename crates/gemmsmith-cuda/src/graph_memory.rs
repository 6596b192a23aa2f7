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

/// An allocation that a graph owns, through a CUDA user object.
struct Owned {
    memory: Memory,
    device: i32,
    /// The workspace that must forget the memory when it is freed. Memory that is not one of its blocks is ignored there.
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
    /// if the graph orders them. The context must be current, and relaxed.
    pub(crate) fn take_block(&self, stream: StreamRef<'_>, needs: CapturedNeeds) -> Result<Memory, Error> {
        let refuse = |reason: &dyn std::fmt::Display| Error::no_workspace(needs.least, reason);
        let capture = Capture::of(stream)?.ok_or_else(|| refuse(&"the capture has ended"))?;
        let mut blocks = self.graph_workspace.blocks.lock();
        let will_do = |block: &Block| block.capture == capture && block.memory.bytes >= needs.least;
        let candidates: Vec<_> =
            blocks.iter().filter(|block| will_do(block)).filter_map(|block| block.last_node).collect();
        if let Some(node) = capture::nearest_finished(stream, &candidates)
            && let Some(block) = blocks.iter_mut().find(|block| will_do(block) && block.last_node == Some(node))
        {
            block.last_node = None;
            return Ok(block.memory);
        }

        let room = needs.limit.saturating_sub(self.graph_workspace.bytes());
        if needs.least > room {
            return Err(refuse(&format_args!("graphs have room for only {room} more")));
        }
        let bytes = if needs.most <= room / 2 { needs.most } else { needs.least };
        let allocation = self.allocate_with_counters(bytes).map_err(|error| refuse(&error))?;
        let memory = self.give_to_graph(capture, allocation).map_err(|error| refuse(&error))?;
        blocks.push(Block { memory, capture, last_node: None });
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
        let memory = allocation.into_memory();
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
            workspace.forget(memory);
            // SAFETY: the address is ours, and nothing can use it any more.
            let free = || unsafe { call!(cuMemFreeAsync(memory.raw.0, self.private.raw())) };
            // The driver lets others have the memory only once it has seen the release complete.
            self.context.release(|| free().and_then(|()| self.private.finish()));
        }
    }
}
