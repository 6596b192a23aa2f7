//! Opening a device, and what is known of it.

use std::{ffi::CStr, sync::Arc};

use gemmsmith_geometry::{DeviceKind, DeviceProfile, Dialect, NvidiaUnits};
use gemmsmith_runtime::Error;

use crate::{
    Stream,
    api::{DeviceResource, ask, call, resource_api},
    context::Context,
    graph_workspace::GraphWorkspace,
    nvrtc::Nvrtc,
    pool::MemoryPool,
    shipped,
};

/// Values of `CUdevice_attribute`.
const MAX_THREADS_PER_BLOCK: i32 = 1;
const MAX_SHARED_MEMORY_PER_BLOCK: i32 = 8;
const CLOCK_RATE: i32 = 13;
const MULTIPROCESSOR_COUNT: i32 = 16;
const COMPUTE_CAPABILITY_MAJOR: i32 = 75;
const COMPUTE_CAPABILITY_MINOR: i32 = 76;
const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: i32 = 97;

/// The room beside a kernel's large array for its small ones, which the large one's alignment rounds up.
const STATIC_SHARED_BYTES: usize = 1024;

/// The CUDA back end, on one context of one GPU. Its calls may come from any thread, whatever context is current there.
#[derive(Debug)]
pub struct Cuda {
    pub(crate) pool: MemoryPool,
    pub(crate) graph_workspace: Arc<GraphWorkspace>,
    /// Whether a kernel stays a dependent launch when it is captured.
    pub(crate) has_programmatic_edges: bool,
    /// For allocations and copies that must neither wait for the caller's work nor become part of a graph.
    pub(crate) private: Stream,
    pub(crate) context: Arc<Context>,
}

impl Stream {
    /// Creates one.
    ///
    /// # Errors
    /// If the driver refuses.
    pub fn new(cuda: &Cuda) -> Result<Self, Error> {
        Self::blocking(&cuda.context)
    }
}

impl Cuda {
    /// Whether its context is this thread's current one. It may be asked of a context that has been destroyed.
    pub fn is_current(&self) -> bool {
        self.context.is_current()
    }

    /// How many GPUs the driver offers.
    ///
    /// # Errors
    /// If there is no driver, or no GPU.
    pub fn device_count() -> Result<usize, Error> {
        // SAFETY: it only writes the result.
        unsafe { ask!(count => cuDeviceGetCount(&raw mut count)) }.map(|count: i32| count as usize)
    }

    /// Works in a GPU's primary context, which CUDA's runtime and most libraries share.
    ///
    /// # Errors
    /// If there is no such GPU, or no driver.
    pub fn primary(ordinal: usize) -> Result<Self, Error> {
        Self::find(&format!("cuda:{ordinal}"))
    }

    /// Works in the calling thread's current context.
    ///
    /// # Errors
    /// If there is none, or no driver.
    ///
    /// # Safety
    /// The context must outlive this, and all that is made from it.
    pub unsafe fn current() -> Result<Self, Error> {
        // SAFETY: the caller vouches for the context.
        Self::new(unsafe { Context::current() }?)
    }

    /// Gives the graphs that capture its calls only ordinary edges. A program that knows no other kind can then inspect them.
    #[must_use]
    pub fn with_ordinary_graph_edges(self) -> Self {
        Self { has_programmatic_edges: false, ..self }
    }

    /// Whether its context has only some of the GPU's multiprocessors, as a green context has.
    pub fn is_partial(&self) -> bool {
        /// `CU_DEV_RESOURCE_TYPE_SM`.
        const MULTIPROCESSORS: i32 = 1;
        let mut resource = DeviceResource::default();
        // SAFETY: the context is alive, and the structure is at least as large as the driver's.
        let status = resource_api()
            .map(|api| unsafe { (api.cuCtxGetDevResource)(self.context.raw.0, &raw mut resource, MULTIPROCESSORS) });
        status == Some(0)
            && self.attribute(MULTIPROCESSOR_COUNT).is_ok_and(|all| (resource.multiprocessors as usize) < all)
    }

    /// Whether the driver loads all of a program's kernels at its start, so that no later launch waits for the device.
    ///
    /// # Errors
    /// If there is no driver.
    pub fn loads_eagerly() -> Result<bool, Error> {
        /// `CU_MODULE_EAGER_LOADING`.
        const EAGER: i32 = 1;
        // SAFETY: it only writes the result.
        unsafe { ask!(mode => cuModuleGetLoadingMode(&raw mut mode)) }.map(|mode: i32| mode == EAGER)
    }

    /// Whether `--device` means a CUDA device by this.
    pub fn is_named_by(name: &str) -> bool {
        name.split(':').next().is_some_and(|kind| kind.trim().eq_ignore_ascii_case("cuda"))
    }

    /// Opens `cuda:N`; or `cuda`, which is the first.
    pub(crate) fn find(name: &str) -> Result<Self, Error> {
        let count = Self::device_count()? as i32;
        let ordinal = name.split_once(':').map_or(Some(0), |(_, ordinal)| ordinal.trim().parse().ok());
        let unknown = || Error::unknown_device(name, (0..count).map(|ordinal| format!("cuda:{ordinal}")).collect());
        Self::new(Context::primary(ordinal.filter(|ordinal| (0..count).contains(ordinal)).ok_or_else(unknown)?)?)
    }

    fn new(context: Arc<Context>) -> Result<Self, Error> {
        Ok(Self {
            pool: MemoryPool::new(&context)?,
            graph_workspace: Arc::default(),
            has_programmatic_edges: true,
            private: Stream::apart(&context)?,
            context,
        })
    }

    /// The compiler. It is loaded only once a program is wanted that has not been compiled.
    pub(crate) fn nvrtc(&self) -> Result<&'static Nvrtc, Error> {
        let nvrtc = Nvrtc::for_driver(driver_version()?[0])?;
        nvrtc.check_architecture(self.compute_capability()?).map(|()| nvrtc)
    }

    fn attribute(&self, attribute: i32) -> Result<usize, Error> {
        // SAFETY: it only writes the result.
        unsafe { ask!(value => cuDeviceGetAttribute(&raw mut value, attribute, self.context.device)) }
            .map(|value: i32| value as usize)
    }

    fn compute_capability(&self) -> Result<u32, Error> {
        Ok((10 * self.attribute(COMPUTE_CAPABILITY_MAJOR)? + self.attribute(COMPUTE_CAPABILITY_MINOR)?) as u32)
    }

    pub(crate) fn describe(&self) -> Result<DeviceProfile, Error> {
        let mut name = [0u8; 256];
        let device = self.context.device;
        let [major, minor] = driver_version()?;
        // SAFETY: it writes no more than it is told to.
        let global_bytes = unsafe {
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
            ask!(bytes => cuDeviceTotalMem_v2(&raw mut bytes, device))?
        };
        let mut profile = DeviceProfile::generic(DeviceKind::Gpu);
        // These two are as NVIDIA's OpenCL gives them, so that tuning entries serve both back ends.
        profile.name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into();
        profile.vendor = "NVIDIA Corporation".into();
        profile.driver = format!("CUDA {major}.{minor}");
        profile.dialect = Dialect::Cuda;
        profile.compute_units = self.attribute(MULTIPROCESSOR_COUNT)?;
        profile.megahertz = self.attribute(CLOCK_RATE)? / 1000;
        profile.largest_group = self.attribute(MAX_THREADS_PER_BLOCK)?;
        profile.local_bytes = self.attribute(MAX_SHARED_MEMORY_PER_BLOCK)?;
        profile.global_bytes = global_bytes;
        profile.largest_buffer_bytes = global_bytes;
        profile.compute_capability = Some(self.compute_capability()?);
        profile.has_coherent_groups = profile.compute_capability >= Some(70);
        Ok(profile)
    }

    /// CUDA documents all of this, so nothing is probed.
    pub(crate) fn units(&self) -> Result<Option<NvidiaUnits>, Error> {
        let capability = self.compute_capability()?;
        let mut units = NvidiaUnits::new(self.attribute(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? - STATIC_SHARED_BYTES);
        units.has_wgmma = capability == 90;
        // With no compiler at all, every program comes from a directory that a recent one has filled.
        let can_have_maps = || shipped::directory().is_some() || self.nvrtc().ok().is_none_or(Nvrtc::has_tensor_maps);
        units.has_tensor_maps = units.has_wgmma && can_have_maps();
        Ok((capability >= 80).then_some(units))
    }
}

pub(crate) fn driver_version() -> Result<[i32; 2], Error> {
    // SAFETY: it only writes the result.
    let version: i32 = unsafe { ask!(version => cuDriverGetVersion(&raw mut version)) }?;
    Ok([version / 1000, version % 1000 / 10])
}
