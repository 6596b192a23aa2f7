//! What a driver says of a device, and which architecture that makes it.

use cl3::device as cl;
use gemmsmith_geometry::{
    DeviceKind, DeviceProfile,
    architecture::{Architecture, LLVMPIPE},
};

use super::{
    api::{query, query_text},
    device::Device,
};
use crate::Error;

/// `CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV` and `…_MINOR_NV`.
const COMPUTE_CAPABILITY: [u32; 2] = [0x4000, 0x4001];
/// `CL_DEVICE_IP_VERSION_INTEL`.
const IP_VERSION: u32 = 0x4250;

impl Device {
    /// What the driver says of the device. Matrix units are found only by a [`Runtime`](crate::Runtime).
    ///
    /// # Errors
    /// If the driver refuses a query.
    pub fn profile(self) -> Result<DeviceProfile, Error> {
        let text = |name| query_text!(clGetDeviceInfo(self.raw(), name));
        let small = |name| query!(clGetDeviceInfo(self.raw(), name) -> u32);
        let large = |name| query!(clGetDeviceInfo(self.raw(), name) -> u64);
        // A 32-bit host cannot count all the bytes of a large device, nor use them.
        let bytes = |name| large(name).map(|value| usize::try_from(value).unwrap_or(usize::MAX));
        let extensions = text(cl::CL_DEVICE_EXTENSIONS)?;
        let has = |extension| extensions.split_whitespace().any(|offered| offered == extension);
        let is_cpu =
            large(cl::CL_DEVICE_TYPE)? & (cl::CL_DEVICE_TYPE_CPU | cl::CL_DEVICE_TYPE_GPU) == cl::CL_DEVICE_TYPE_CPU;

        let mut profile = DeviceProfile::generic(if is_cpu { DeviceKind::Cpu } else { DeviceKind::Gpu });
        profile.name = self.name()?;
        profile.vendor = text(cl::CL_DEVICE_VENDOR)?;
        profile.driver = text(cl::CL_DRIVER_VERSION)?;
        profile.compute_units = small(cl::CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1) as usize;
        profile.megahertz = small(cl::CL_DEVICE_MAX_CLOCK_FREQUENCY)? as usize;
        let longest_side = query!(clGetDeviceInfo(self.raw(), cl::CL_DEVICE_MAX_WORK_ITEM_SIZES) -> [usize; 8])?[0];
        profile.largest_group =
            query!(clGetDeviceInfo(self.raw(), cl::CL_DEVICE_MAX_WORK_GROUP_SIZE) -> usize)?.min(longest_side);
        profile.local_bytes = bytes(cl::CL_DEVICE_LOCAL_MEM_SIZE)?;
        profile.global_bytes = bytes(cl::CL_DEVICE_GLOBAL_MEM_SIZE)?;
        profile.largest_buffer_bytes = bytes(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?;
        profile.vector_bytes = 4 * small(cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)?.max(1) as usize;
        profile.has_f64 = has("cl_khr_fp64");
        profile.has_wide_atomics = has("cl_khr_int64_base_atomics");

        // Each vendor is known by its own driver's extensions. Mesa reaches the same GPUs with another compiler.
        let platform = self.platform_name()?;
        if is_cpu {
            profile.target = if profile.name.starts_with(LLVMPIPE.name) { LLVMPIPE.name } else { "" }.into();
        } else if platform.starts_with("NVIDIA") && has("cl_nv_device_attribute_query") {
            profile.compute_capability = Some(10 * small(COMPUTE_CAPABILITY[0])? + small(COMPUTE_CAPABILITY[1])?);
        } else if has("cl_amd_device_attribute_query") {
            // The name is the compiler's target, and then its features: gfx90a:sramecc+:xnack-.
            let target = profile.name.split(':').next().filter(|target| Architecture::of_amd(target).is_some());
            profile.target = target.unwrap_or_default().into();
        } else if has("cl_intel_required_subgroup_size") {
            // Drivers that are too old to answer have only the oldest GPUs.
            profile.target = Architecture::of_intel(small(IP_VERSION).unwrap_or_default()).name.into();
        }
        // PTX has acquire and release from sm_70 on, and x86 orders all memory round an atomic.
        let threads_on_x86 = is_cpu && cfg!(target_arch = "x86_64") && platform == "Portable Computing Language";
        profile.has_coherent_groups = profile.compute_capability >= Some(70) || threads_on_x86;
        Ok(profile)
    }
}
