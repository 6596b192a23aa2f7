//! Loaded programs, and their kernels.

use std::{
    ffi::{CString, c_void},
    ptr::null,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use gemmsmith_derived::EntryPoint;
use gemmsmith_runtime::{
    Error,
    driver::{Argument, RawHandle},
};
use smallvec::SmallVec;

use crate::{
    StreamRef,
    api::{DEPENDENT_LAUNCH, LaunchConfig, ask, call},
    context::Context,
    device::driver_version,
};

/// Values of `CUfunction_attribute`.
const MAX_THREADS_PER_BLOCK: i32 = 0;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: i32 = 8;

/// Earlier drivers cannot capture a dependent launch in a graph.
const DRIVER_WITH_DEPENDENT_LAUNCHES: [i32; 2] = [12, 3];

/// A cubin, loaded into a context.
#[derive(Debug)]
pub struct Module {
    raw: RawHandle,
    pub(crate) cubin: Vec<u8>,
    /// A graph does not keep the modules of its kernels loaded, and may outlive us.
    is_in_graph: AtomicBool,
    context: Arc<Context>,
}

impl Module {
    pub(crate) fn load(context: &Arc<Context>, cubin: Vec<u8>) -> Result<Self, Error> {
        // SAFETY: NVRTC made the bytes, or they have passed the checksum of those that it made.
        let raw =
            context.enter_relaxed(|| unsafe { ask!(module => cuModuleLoadData(&raw mut module, cubin.as_ptr())) })?;
        Ok(Self { raw: RawHandle(raw), cubin, is_in_graph: false.into(), context: context.clone() })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if !*self.is_in_graph.get_mut() {
            // SAFETY: no `Function` of it is left, and the driver waits for those that run.
            self.context.release(|| unsafe { call!(cuModuleUnload(self.raw.0)) });
        }
    }
}

/// A kernel, and the shape of its blocks.
#[derive(Debug)]
pub struct Function {
    raw: RawHandle,
    threads: u32,
    shared_bytes: u32,
    /// Whether it may be a dependent launch.
    pub(crate) is_dependent: bool,
    module: Arc<Module>,
}

impl Function {
    pub(crate) fn find(module: &Arc<Module>, entry_point: EntryPoint) -> Result<Self, Error> {
        let EntryPoint { name, group_size, dynamic_local_bytes, is_dependent } = entry_point;
        let c_name = CString::new(name).map_err(|error| Error::Build(error.to_string()))?;
        // SAFETY: the module is alive, and the name is a C string.
        let (raw, limit) = module.context.enter_relaxed(|| unsafe {
            let raw = ask!(function => cuModuleGetFunction(&raw mut function, module.raw.0, c_name.as_ptr()))?;
            if dynamic_local_bytes > 0 {
                call!(cuFuncSetAttribute(raw, MAX_DYNAMIC_SHARED_SIZE_BYTES, dynamic_local_bytes as i32))?;
            }
            Ok((raw, ask!(limit => cuFuncGetAttribute(&raw mut limit, MAX_THREADS_PER_BLOCK, raw))?))
        })?;
        if group_size as i32 > limit {
            return Err(Error::Build(format!("{name} needs blocks of {group_size}, and the driver allows it {limit}")));
        }
        let threads = group_size as u32;
        let shared_bytes = dynamic_local_bytes as u32;
        let is_dependent = is_dependent && driver_version()? >= DRIVER_WITH_DEPENDENT_LAUNCHES;
        Ok(Self { raw: RawHandle(raw), threads, shared_bytes, is_dependent, module: module.clone() })
    }

    pub(crate) fn keep_loaded(&self) {
        self.module.is_in_graph.store(true, Ordering::Relaxed);
    }

    /// # Safety
    /// Its context must be current, the arguments must be its own, and it must stay inside their memory.
    pub(crate) unsafe fn launch(
        &self,
        stream: StreamRef<'_>,
        blocks: usize,
        arguments: &[Argument<'_>],
        is_dependent: bool,
    ) -> Result<(), Error> {
        let blocks = u32::try_from(blocks).map_err(|_| Error::Build(format!("a grid cannot have {blocks} blocks")))?;
        let value_of = |argument: &Argument<'_>| match argument {
            Argument::Memory(address) => std::ptr::from_ref(address).cast::<c_void>(),
            Argument::Bytes(bytes) => bytes.as_ptr().cast(),
        };
        let values: SmallVec<[_; 11]> = arguments.iter().map(value_of).collect();
        let config = LaunchConfig {
            grid: [blocks, 1, 1],
            block: [self.threads, 1, 1],
            shared_bytes: self.shared_bytes,
            stream: stream.raw(),
            attributes: &raw const DEPENDENT_LAUNCH,
            attribute_count: is_dependent.into(),
        };
        // SAFETY: the caller vouches for the arguments, which the driver copies.
        unsafe { call!(cuLaunchKernelEx(&raw const config, self.raw.0, values.as_ptr(), null())) }
    }
}
