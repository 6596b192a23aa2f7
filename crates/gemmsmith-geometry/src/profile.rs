use serde::{Deserialize, Serialize};

/// The broad class of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU, or another accelerator that runs work-groups in lock step.
    Gpu,
    /// The host's own cores.
    Cpu,
}

/// The language that a device's driver compiles.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Dialect {
    /// OpenCL C 1.2.
    OpenCl,
    /// CUDA C++, as NVRTC takes it.
    Cuda,
}

/// What kernel generation and the cost model need to know of a device.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct DeviceProfile {
    /// The device's name, as its driver gives it.
    pub name: String,
    /// Its vendor.
    pub vendor: String,
    /// The driver's version.
    pub driver: String,
    /// GPU or CPU.
    pub kind: DeviceKind,
    /// Multiprocessors, or hardware threads of a CPU.
    pub compute_units: usize,
    /// The highest clock rate.
    pub megahertz: usize,
    /// The most work-items in a group.
    pub largest_group: usize,
    /// Local memory for one group.
    pub local_bytes: usize,
    /// Global memory.
    pub global_bytes: usize,
    /// The largest single buffer.
    pub largest_buffer_bytes: usize,
    /// The width of a vector register.
    pub vector_bytes: usize,
    /// Whether it computes in f64.
    pub has_f64: bool,
    /// Whether it has 64-bit atomics.
    pub has_wide_atomics: bool,
    /// Whether a group is known to see another's writes after a fence and an atomic. OpenCL 1.2 does not promise it.
    pub has_coherent_groups: bool,
    /// NVIDIA's compute capability, such as 90. Such a device also takes inline PTX.
    pub compute_capability: Option<u32>,
    /// NVIDIA's matrix units, if a probe has found that they work.
    pub nvidia_units: Option<NvidiaUnits>,
    /// The language of its kernels.
    #[doc(hidden)]
    pub dialect: Dialect,
}

impl DeviceProfile {
    /// A middling device of the given kind, to be adjusted field by field.
    pub fn generic(kind: DeviceKind) -> Self {
        let cpu = kind == DeviceKind::Cpu;
        Self {
            name: format!("generic {kind:?}"),
            vendor: String::new(),
            driver: String::new(),
            kind,
            compute_units: if cpu { 8 } else { 64 },
            megahertz: if cpu { 3000 } else { 1500 },
            largest_group: 256,
            local_bytes: if cpu { 512 << 10 } else { 64 << 10 },
            global_bytes: 16 << 30,
            largest_buffer_bytes: 4 << 30,
            vector_bytes: if cpu { 32 } else { 4 },
            has_f64: true,
            has_wide_atomics: true,
            has_coherent_groups: false,
            compute_capability: None,
            nvidia_units: None,
            dialect: Dialect::OpenCl,
        }
    }

    /// An NVIDIA H100 SXM whose probes have passed, for generating kernels away from the device.
    pub fn hopper() -> Self {
        Self {
            name: "NVIDIA H100 80GB HBM3".into(),
            vendor: "NVIDIA Corporation".into(),
            compute_units: 132,
            megahertz: 1980,
            largest_group: 1024,
            local_bytes: 48 << 10,
            global_bytes: 79 << 30,
            largest_buffer_bytes: 19 << 30,
            has_coherent_groups: true,
            compute_capability: Some(90),
            nvidia_units: Some(NvidiaUnits { has_wgmma: true, has_tensor_maps: true, ..NvidiaUnits::new(226 << 10) }),
            ..Self::generic(DeviceKind::Gpu)
        }
    }
}

/// What an NVIDIA device can do beside `mma.sync`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct NvidiaUnits {
    /// The local memory that a kernel can declare, which is more than the driver reports.
    pub local_bytes: usize,
    /// Whether `wgmma` and the other instructions of `sm_90a` work.
    pub has_wgmma: bool,
    /// Whether a kernel can describe an operand to the tensor memory accelerator (TMA).
    pub has_tensor_maps: bool,
}

impl NvidiaUnits {
    /// Units that run `mma.sync` only.
    pub fn new(local_bytes: usize) -> Self {
        Self { local_bytes, has_wgmma: false, has_tensor_maps: false }
    }
}
