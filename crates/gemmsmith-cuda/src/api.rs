//! The functions of `cuda.h` that we call.

use std::{
    ffi::{CStr, c_char, c_void},
    sync::LazyLock,
};

use gemmsmith_runtime::{Error, driver::RawHandle};
use libloading::Library;

/// A context, stream, event, module, function, graph or user object.
pub(crate) type Handle = *mut c_void;
/// A `CUdeviceptr`. Addresses are unified, so it is as wide as the host's.
pub(crate) type Address = *mut c_void;

pub(crate) const NOT_READY: i32 = 600;

/// A `CUlaunchConfig`.
#[repr(C)]
pub(crate) struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: Handle,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: u32,
}

/// A `CUlaunchAttribute`.
#[repr(C)]
pub(crate) struct LaunchAttribute {
    id: u64,
    value: [u64; 8],
}

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`, allowed.
pub(crate) static DEPENDENT_LAUNCH: LaunchAttribute = LaunchAttribute { id: 6, value: [1, 0, 0, 0, 0, 0, 0, 0] };

/// A `CUmemPoolProps`.
#[repr(C)]
#[derive(Default)]
pub(crate) struct PoolProperties {
    pub allocation_type: i32,
    pub handle_types: i32,
    pub location_type: i32,
    pub device: i32,
    pub rest: [u64; 9],
}

/// A `CUgraphEdgeData`. It is 0 for an ordinary edge, whose target starts when its source has ended.
pub(crate) type EdgeData = u64;

/// A `CUgraphNodeParams` of a conditional node.
#[repr(C)]
#[derive(Default)]
pub(crate) struct ConditionalNode {
    pub node_type: [i32; 4],
    pub condition: u64,
    pub condition_type: i32,
    pub body_count: u32,
    /// The driver sets this to an array of the bodies' graphs.
    pub bodies: RawHandle,
    pub context: RawHandle,
    pub rest: [u64; 26],
}

/// A `CUdevResource` of multiprocessors.
#[repr(C, align(8))]
#[derive(Default)]
pub(crate) struct DeviceResource {
    header: [u32; 24],
    pub multiprocessors: u32,
    rest: [u32; 31],
}

/// Declares a table of functions that return a status, and how to fill it from a library.
macro_rules! functions {
    ($table:ident { $($name:ident($($argument:ty),*);)* }) => {
        #[allow(non_snake_case, reason = "the names are NVIDIA's")]
        #[derive(Debug)]
        pub(crate) struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> i32,)*
        }

        impl $table {
            /// # Safety
            /// The library's functions of these names must have these types.
            unsafe fn of(library: &'static libloading::Library) -> Result<Self, &'static str> {
                // SAFETY: the caller vouches for the types, and the library is never unloaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name)).map_err(|_| stringify!($name))?,)* }) }
            }
        }
    };
}
pub(crate) use functions;

functions!(Api {
    cuInit(u32);
    cuDriverGetVersion(*mut i32);
    cuGetErrorString(i32, *mut *const c_char);
    cuDeviceGetCount(*mut i32);
    cuDeviceGet(*mut i32, i32);
    cuDeviceGetName(*mut c_char, i32, i32);
    cuDeviceGetUuid_v2(*mut [u8; 16], i32);
    cuDeviceGetAttribute(*mut i32, i32, i32);
    cuDeviceTotalMem_v2(*mut usize, i32);
    cuDevicePrimaryCtxRetain(*mut Handle, i32);
    cuDevicePrimaryCtxRelease_v2(i32);
    cuCtxGetCurrent(*mut Handle);
    cuCtxSetCurrent(Handle);
    cuCtxGetDevice(*mut i32);
    cuCtxGetId(Handle, *mut u64);
    cuCtxSynchronize();
    cuModuleGetLoadingMode(*mut i32);
    cuModuleLoadData(*mut Handle, *const u8);
    cuModuleUnload(Handle);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuFuncGetAttribute(*mut i32, i32, Handle);
    cuFuncSetAttribute(Handle, i32, i32);
    cuLaunchKernelEx(*const LaunchConfig, Handle, *const *const c_void, *const c_void);
    cuMemAlloc_v2(*mut Address, usize);
    cuMemFree_v2(Address);
    cuMemHostRegister_v2(*mut c_void, usize, u32);
    cuMemHostGetDevicePointer_v2(*mut Address, *mut c_void, u32);
    cuMemPoolCreate(*mut Handle, *const PoolProperties);
    cuMemPoolDestroy(Handle);
    cuMemPoolSetAttribute(Handle, i32, *const c_void);
    cuMemPoolTrimTo(Handle, usize);
    cuMemAllocFromPoolAsync(*mut Address, usize, Handle, Handle);
    cuMemFreeAsync(Address, Handle);
    cuMemcpyHtoDAsync_v2(Address, *const u8, usize, Handle);
    cuMemcpyDtoHAsync_v2(*mut u8, Address, usize, Handle);
    cuMemcpyAsync(Address, Address, usize, Handle);
    cuMemsetD8Async(Address, u8, usize, Handle);
    cuStreamCreate(*mut Handle, u32);
    cuStreamDestroy_v2(Handle);
    cuStreamSynchronize(Handle);
    cuStreamWaitEvent(Handle, Handle, u32);
    cuStreamGetId(Handle, *mut u64);
    cuStreamGetCtx(Handle, *mut Handle);
    cuStreamGetCaptureInfo_v2(Handle, *mut i32, *mut u64, *mut Handle, *mut *const Handle, *mut usize);
    cuThreadExchangeStreamCaptureMode(*mut i32);
    cuEventCreate(*mut Handle, u32);
    cuEventDestroy_v2(Handle);
    cuEventRecord(Handle, Handle);
    cuEventQuery(Handle);
    cuEventSynchronize(Handle);
    cuEventElapsedTime(*mut f32, Handle, Handle);
    cuUserObjectCreate(*mut Handle, *mut c_void, unsafe extern "C" fn(*mut c_void), u32, u32);
    cuUserObjectRelease(Handle, u32);
    cuGraphRetainUserObject(Handle, Handle, u32, u32);
    cuGraphNodeGetDependencies(Handle, *mut Handle, *mut usize);
    cuStreamBeginCapture_v2(Handle, i32);
    cuStreamEndCapture(Handle, *mut Handle);
    cuGraphInstantiateWithFlags(*mut Handle, Handle, u64);
    cuGraphLaunch(Handle, Handle);
    cuGraphDestroy(Handle);
    cuGraphExecDestroy(Handle);
});

// Drivers before 12.3 have only one kind of edge.
functions!(EdgeApi {
    cuGraphNodeGetDependencies_v2(Handle, *mut Handle, *mut EdgeData, *mut usize);
});

// Nor have they conditional nodes.
functions!(ConditionalApi {
    cuGraphCreate(*mut Handle, u32);
    cuGraphConditionalHandleCreate(*mut u64, Handle, Handle, u32, u32);
    cuGraphAddNode(*mut Handle, Handle, *const RawHandle, usize, *mut ConditionalNode);
    cuGraphExecUpdate_v2(Handle, Handle, *mut [u64; 3]);
    cuStreamBeginCaptureToGraph(Handle, Handle, *const Handle, *const EdgeData, usize, i32);
});

// Drivers before 12.4 have no green contexts.
functions!(ResourceApi {
    cuCtxGetDevResource(Handle, *mut DeviceResource, i32);
});

/// The driver's functions.
struct Tables {
    always: Api,
    edges: Option<EdgeApi>,
    conditionals: Option<ConditionalApi>,
    resources: Option<ResourceApi>,
}

static TABLES: LazyLock<Result<Tables, Error>> = LazyLock::new(|| {
    const NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    let refuse = |reason| Error::cuda("loading CUDA's driver", reason);
    // SAFETY: the driver's initialisers have no preconditions, and the types above are those of `cuda.h`.
    unsafe {
        let library =
            Library::new(NAME).map_err(|_| refuse(format!("{NAME} was not found: install NVIDIA's driver")))?;
        let library = &*Box::leak(library.into());
        let always = Api::of(library)
            .map_err(|name| refuse(format!("it has no {name}: a driver for CUDA 12 or later is needed")))?;
        always.check("cuInit", (always.cuInit)(0))?;
        Ok(Tables {
            always,
            edges: EdgeApi::of(library).ok(),
            conditionals: ConditionalApi::of(library).ok(),
            resources: ResourceApi::of(library).ok(),
        })
    }
});

pub(crate) fn api() -> Result<&'static Api, Error> {
    TABLES.as_ref().map(|tables| &tables.always).map_err(Error::clone)
}

pub(crate) fn edge_api() -> Option<&'static EdgeApi> {
    TABLES.as_ref().ok()?.edges.as_ref()
}

pub(crate) fn conditional_api() -> Option<&'static ConditionalApi> {
    TABLES.as_ref().ok()?.conditionals.as_ref()
}

pub(crate) fn resource_api() -> Option<&'static ResourceApi> {
    TABLES.as_ref().ok()?.resources.as_ref()
}

impl Api {
    pub fn check(&self, call: &'static str, status: i32) -> Result<(), Error> {
        if status == 0 {
            return Ok(());
        }
        let mut text = std::ptr::null();
        // SAFETY: for a status that it knows, the driver gives a static string.
        let text = unsafe { ((self.cuGetErrorString)(status, &raw mut text) == 0).then(|| CStr::from_ptr(text)) };
        Err(Error::cuda(call, format!("{} ({status})", text.unwrap_or(c"an unknown status").to_string_lossy())))
    }
}

/// Calls the driver. Unsafe, as the function is.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        $crate::api::api().and_then(|api| api.check(stringify!($name), (api.$name)($($argument),*)))
    };
}
pub(crate) use call;

/// Like `call!`, and returns what the function writes through the argument that is given as `&raw mut $result`.
macro_rules! ask {
    ($result:ident => $name:ident($($argument:expr),*)) => {{
        let mut $result = Default::default();
        $crate::api::call!($name($($argument),*)).map(|()| $result)
    }};
}
pub(crate) use ask;
