//! Memory that belongs to a graph.
//!
//! A graph says when it and all its instances are gone through a user object, whose destructor may not call the driver.
//! So that only sets a flag, and the next call frees the memory.

use std::{
    ffi::c_void,
    ptr::null_mut,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::ThreadId,
};

use gemmsmith_runtime::{
    Error,
    driver::{Memory, Token},
};
use parking_lot::Mutex;

use crate::{
    StreamRef,
    api::{ask, call},
    memory::Allocation,
};

/// `CU_STREAM_CAPTURE_STATUS_NONE`.
const NOT_CAPTURING: i32 = 0;
/// `CU_USER_OBJECT_NO_DESTRUCTOR_SYNC` and `CU_GRAPH_USER_OBJECT_MOVE`.
const NO_DESTRUCTOR_SYNC: u32 = 1;
const MOVE: u32 = 1;

/// One stream's part in a capture. Its nodes follow each other, so they can share a workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Capture {
    id: u64,
    graph: Token,
    stream: Token,
    /// The per-thread default streams all have one handle.
    thread: ThreadId,
}

impl Capture {
    /// `None` if the stream is not being captured. Its context must be current.
    pub fn of(stream: StreamRef<'_>) -> Result<Option<Self>, Error> {
        let (mut status, mut id, mut graph, raw) = (NOT_CAPTURING, 0, Token::default(), stream.raw());
        // SAFETY: the stream is alive, and the last two results are optional.
        unsafe {
            call!(cuStreamGetCaptureInfo_v2(
                raw,
                &raw mut status,
                &raw mut id,
                &raw mut graph.0,
                null_mut(),
                null_mut()
            ))
        }?;
        Ok((status != NOT_CAPTURING).then(|| Self {
            id,
            graph,
            stream: Token(raw),
            thread: std::thread::current().id(),
        }))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Captured {
    blocks: Mutex<Vec<Block>>,
    has_orphans: Arc<AtomicBool>,
}

#[derive(Debug)]
struct Block {
    allocation: Allocation,
    /// Whose workspace it is, if it is one.
    workspace_of: Option<Capture>,
    is_orphan: Arc<AtomicBool>,
}

/// What a user object holds: the flags that its end sets, in order.
type Flags = [Arc<AtomicBool>; 2];

unsafe extern "C" fn graph_is_gone(flags: *mut c_void) {
    // SAFETY: `give` made the box, and the driver calls this once.
    unsafe { Box::<Flags>::from_raw(flags.cast()) }.iter().for_each(|flag| flag.store(true, Ordering::Release));
}

impl Captured {
    /// The capture's workspace, if it has one that is large enough.
    pub fn workspace(&self, capture: Capture, bytes: usize) -> Option<Memory> {
        let blocks = self.blocks.lock();
        let own = blocks.iter().filter(|block| block.workspace_of == Some(capture));
        own.map(|block| block.allocation.memory).find(|memory| memory.bytes >= bytes)
    }

    /// Keeps an allocation for as long as the capture's graph can run. Its context must be current.
    pub fn give(&self, capture: Capture, allocation: Allocation, is_workspace: bool) -> Result<(), Error> {
        let is_orphan = Arc::new(AtomicBool::new(false));
        let flags: Box<Flags> = [is_orphan.clone(), self.has_orphans.clone()].into();
        self.blocks.lock().push(Block { allocation, workspace_of: is_workspace.then_some(capture), is_orphan });
        // SAFETY: the object owns the box, and the graph, which is alive while it is captured, owns the object.
        unsafe {
            let flags = Box::into_raw(flags).cast();
            let object =
                ask!(object => cuUserObjectCreate(&raw mut object, flags, graph_is_gone, 1, NO_DESTRUCTOR_SYNC))?;
            call!(cuGraphRetainUserObject(capture.graph.0, object, 1, MOVE))
        }
    }

    /// Frees the memory of graphs that are gone.
    pub fn sweep(&self, stream: StreamRef<'_>) {
        if self.has_orphans.load(Ordering::Relaxed) && self.has_orphans.swap(false, Ordering::Acquire) {
            let mut blocks = self.blocks.lock();
            let orphans = blocks.extract_if(.., |block| block.is_orphan.load(Ordering::Acquire));
            orphans.for_each(|block| block.allocation.free_on(stream));
        }
    }
}

impl Drop for Captured {
    /// A graph may outlive its engine.
    fn drop(&mut self) {
        let in_use = self.blocks.get_mut().iter_mut().filter(|block| !block.is_orphan.load(Ordering::Acquire));
        in_use.for_each(|block| block.allocation.forget());
    }
}
