//! A stream's part in the capture of a graph, and which nodes its next one will follow.

use std::{collections::HashSet, ptr::null_mut};

use gemmsmith_runtime::{Error, driver::RawHandle};

use crate::{
    StreamRef,
    api::{EdgeData, Handle, api, call, edge_api},
};

/// `CU_STREAM_CAPTURE_STATUS_NONE`.
const NOT_CAPTURING: i32 = 0;
const ORDINARY_EDGE: EdgeData = 0;

/// A capture in progress. Many streams may take part in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Capture {
    /// No other capture of the process has it.
    id: u64,
    pub graph: RawHandle,
}

impl Capture {
    /// `None` if the stream is not being captured. Its context must be current.
    pub fn of(stream: StreamRef<'_>) -> Result<Option<Self>, Error> {
        let mut status = NOT_CAPTURING;
        let mut capture = Self { id: 0, graph: RawHandle::default() };
        let id = &raw mut capture.id;
        let graph = &raw mut capture.graph.0;
        // SAFETY: the stream is alive, and the last two results are optional.
        unsafe { call!(cuStreamGetCaptureInfo_v2(stream.raw(), &raw mut status, id, graph, null_mut(), null_mut())) }?;
        Ok((status != NOT_CAPTURING).then_some(capture))
    }
}

/// The nodes that a captured stream's next one will depend on. There are none if the driver will not say, as when their
/// edges would not be ordinary.
pub(crate) fn next_dependencies(stream: StreamRef<'_>) -> Vec<RawHandle> {
    let mut status = NOT_CAPTURING;
    let mut nodes: *const Handle = std::ptr::null();
    let mut count = 0;
    // SAFETY: the stream is alive, and the driver's list is valid until the next call on it.
    unsafe {
        let asked = call!(cuStreamGetCaptureInfo_v2(
            stream.raw(),
            &raw mut status,
            null_mut(),
            null_mut(),
            &raw mut nodes,
            &raw mut count
        ));
        if asked.is_err() || count == 0 {
            return Vec::new();
        }
        std::slice::from_raw_parts(nodes, count).iter().copied().map(RawHandle).collect()
    }
}

/// The nearest of `candidates` that will have ended before a captured stream's next node starts.
///
/// The stream's handle cannot tell: the driver reuses those of destroyed streams, and a program may set a stream's
/// dependencies as it likes. Only the graph's edges can.
pub(crate) fn nearest_finished(stream: StreamRef<'_>, candidates: &[RawHandle]) -> Option<RawHandle> {
    let mut edges: Vec<_> = next_dependencies(stream).into_iter().map(|node| (node, ORDINARY_EDGE)).collect();
    let mut visited = HashSet::new();
    while !edges.is_empty() && !candidates.is_empty() {
        // Every node that is reached has started by then. One that is reached by an ordinary edge has ended.
        if let Some(&(node, _)) = edges.iter().find(|(node, edge)| *edge == ORDINARY_EDGE && candidates.contains(node))
        {
            return Some(node);
        }
        let unvisited = edges.iter().filter(|(node, _)| visited.insert(node.0));
        edges = unvisited.flat_map(|&(node, _)| edges_into(node).unwrap_or_default()).collect();
    }
    None
}

fn edges_into(node: RawHandle) -> Result<Vec<(RawHandle, EdgeData)>, Error> {
    let api = api()?;
    // SAFETY: the node's graph is being captured, and so is alive. The lists are null, or as long as `count` says.
    let ask = |nodes: *mut RawHandle, edges: *mut EdgeData, count: &mut usize| unsafe {
        let status = match edge_api() {
            Some(later) => (later.cuGraphNodeGetDependencies_v2)(node.0, nodes.cast(), edges, count),
            None => (api.cuGraphNodeGetDependencies)(node.0, nodes.cast(), count),
        };
        api.check("cuGraphNodeGetDependencies", status)
    };
    let mut count = 0;
    ask(null_mut(), null_mut(), &mut count)?;
    let mut nodes = vec![RawHandle::default(); count];
    let mut edges = vec![ORDINARY_EDGE; count];
    if count > 0 {
        ask(nodes.as_mut_ptr(), edges.as_mut_ptr(), &mut count)?;
    }
    Ok(nodes.into_iter().zip(edges).take(count).collect())
}
