//! The real cuBLAS as the fall-back of a product by residues. Its call is captured, and the device decides whether it runs.

use std::{ptr::null_mut, sync::Arc};

use gemmsmith::{
    cuda::{Cuda, StreamRef},
    geometry::codes::cublas::{POINTER_MODE_DEVICE, POINTER_MODE_HOST},
    runtime::{Error, FallBack, FallBackPlaces, Runtime, driver::RawHandle},
};
use gemmsmith_cuda::Conditionals;
use parking_lot::Mutex;

use crate::{
    basics::{Pointer, WORKSPACE_ALIGNMENT},
    decode::Decoded,
    original::{Library, original},
    pass_on::{NOT_INITIALIZED, RealCall, Redirection, SUCCESS},
};

/// The workspace that cuBLAS asks for on Hopper.
const WORKSPACE_BYTES: usize = 32 << 20;

/// Runs `launch` with a fall-back that enqueues the program's own call, or with none if there is no `cublas`. `output` may
/// send that call's result elsewhere.
///
/// # Safety
/// With `cublas`, the call's stream must be alive and not being captured, and its addresses those of the problem's matrices.
pub unsafe fn with_fall_back<P, R>(
    cublas: Option<&Mutex<CublasFallBack>>,
    call: &Decoded<P>,
    is_cublaslt: bool,
    real: &RealCall<'_>,
    output: Redirection,
    launch: impl FnOnce(Option<FallBack<'_>>) -> R,
) -> R {
    let Some(cublas) = cublas else { return launch(None) };
    // SAFETY: the caller vouches for the call.
    launch(Some(&|places| unsafe { cublas.lock().enqueue(call, is_cublaslt, real, output, &places) }))
}

/// The fall-backs of one context.
pub struct CublasFallBack {
    conditionals: Conditionals,
    /// A handle of our own for each library. To move the program's to another stream would reset its workspace.
    handles: Vec<(Arc<Library>, RawHandle)>,
}

impl CublasFallBack {
    pub fn new(runtime: &Runtime<Cuda>) -> Result<Self, Error> {
        Ok(Self { conditionals: Conditionals::new(runtime)?, handles: Vec::new() })
    }

    /// # Safety
    /// As for [`with_fall_back`].
    unsafe fn enqueue<P>(
        &mut self,
        call: &Decoded<P>,
        is_cublaslt: bool,
        real: &RealCall<'_>,
        output: Redirection,
        places: &FallBackPlaces,
    ) -> Result<(), Error> {
        // A call of cuBLASLt names its own stream and workspace. The other functions take them from their handle.
        let handle = if is_cublaslt { None } else { Some(self.handle_for(real.library)?) };
        let body = |stream: StreamRef<'_>| {
            if let Some(handle) = handle {
                // SAFETY: the handle is this library's, and the scratch is the fall-back's if it runs.
                unsafe { prepare(real.library, handle, stream, call.factors.are_on_device(), places) }?;
            }
            check(
                "the fall-back's product",
                Some(real.make_with(Redirection { handle, stream: Some(stream.raw()), ..output })),
            )
        };
        let gate = RawHandle(places.workspace.0.wrapping_byte_add(places.gate));
        // SAFETY: the gate lies in the call's workspace, and the caller vouches for the rest.
        unsafe { self.conditionals.launch(StreamRef::from_raw(call.stream), gate, body) }
    }

    fn handle_for(&mut self, library: &Arc<Library>) -> Result<Pointer, Error> {
        if let Some((_, handle)) = self.handles.iter().find(|(other, _)| other.is_same_as(library)) {
            return Ok(handle.0);
        }
        let mut handle = null_mut();
        let create = original!(library, "cublasCreate_v2", (*mut Pointer));
        // SAFETY: the type is that of `cublas_api.h`, and it only writes the result.
        let mut create = || create.map(|create| unsafe { create(&raw mut handle) });
        self.conditionals.apart_from_captures(|| check("cublasCreate", create()))?;
        self.handles.push((library.clone(), RawHandle(handle)));
        Ok(handle)
    }

    /// Gives up what it holds for a library that the program may be about to unload. That waits for the device, as the
    /// destruction of any handle does.
    pub fn release(&mut self, library: &Library) {
        for (_, handle) in self.handles.extract_if(.., |(other, _)| other.is_same_as(library)) {
            // SAFETY: the type is that of `cublas_api.h`, and the handle is ours.
            original!(library, "cublasDestroy_v2", (Pointer)).map(|destroy| unsafe { destroy(handle.0) });
            self.conditionals.release_graphs();
        }
    }
}

/// # Safety
/// The handle must be the library's.
unsafe fn prepare(
    library: &Library,
    handle: Pointer,
    stream: StreamRef<'_>,
    has_device_factors: bool,
    places: &FallBackPlaces,
) -> Result<(), Error> {
    let start = places.workspace.0.wrapping_byte_add(places.scratch.start);
    let workspace = start.map_addr(|address| address.next_multiple_of(WORKSPACE_ALIGNMENT));
    let room = places.scratch.end.wrapping_sub(places.scratch.start).saturating_sub(WORKSPACE_ALIGNMENT);
    let mode = if has_device_factors { POINTER_MODE_DEVICE } else { POINTER_MODE_HOST };
    let set_stream = original!(library, "cublasSetStream_v2", (Pointer, Pointer));
    let set_workspace = original!(library, "cublasSetWorkspace_v2", (Pointer, Pointer, usize));
    let set_mode = original!(library, "cublasSetPointerMode_v2", (Pointer, i32));
    // SAFETY: the types are those of `cublas_api.h`, and the caller vouches for the handle.
    unsafe {
        check("cublasSetStream", set_stream.map(|set| set(handle, stream.raw())))?;
        // With no workspace of ours, cuBLAS would allocate one, which the body of a conditional node may not do.
        check("cublasSetWorkspace", set_workspace.map(|set| set(handle, workspace, room.min(WORKSPACE_BYTES))))?;
        check("cublasSetPointerMode", set_mode.map(|set| set(handle, mode)))
    }
}

/// `status` is `None` if the library lacks the function.
fn check(function: &'static str, status: Option<i32>) -> Result<(), Error> {
    match status.unwrap_or(NOT_INITIALIZED) {
        SUCCESS => Ok(()),
        status => Err(Error::cuda(function, format!("cuBLAS's status is {status}"))),
    }
}
