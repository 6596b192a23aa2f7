use serde::{Deserialize, Serialize};

use crate::{
    Family,
    architecture::{self, Architecture, Vendor},
    params::{Units, matrix::Atom},
};

/// The broad class of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU, or another accelerator that runs work-groups in lock step.
    Gpu,
    /// The host's own cores.
    Cpu,
}

/// The language that a device's driver compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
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
    pub dialect: Dialect,
    /// What its vendor's compiler calls it, such as `gfx1103` or `dg2`. It is empty for a CPU, for an unknown GPU, and
    /// where `compute_capability` tells.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub target: String,
    /// Whether it runs the kernels of the architecture that `target` names, as a device that nobody has timed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_imitation: bool,
    /// The true compute capability of an NVIDIA GPU that imitates another of NVIDIA's. Any other imitation uses nothing of
    /// any vendor's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub true_capability: Option<u32>,
}

/// On a 32-bit host, as much as can be addressed.
const fn gibibytes(count: usize) -> usize {
    count.saturating_mul(1 << 30)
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
            global_bytes: gibibytes(16),
            largest_buffer_bytes: gibibytes(4),
            vector_bytes: if cpu { 32 } else { 4 },
            has_f64: true,
            has_wide_atomics: true,
            has_coherent_groups: false,
            compute_capability: None,
            nvidia_units: None,
            dialect: Dialect::OpenCl,
            target: String::new(),
            is_imitation: false,
            true_capability: None,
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
            global_bytes: gibibytes(79),
            largest_buffer_bytes: gibibytes(19),
            has_coherent_groups: true,
            compute_capability: Some(90),
            nvidia_units: Some(NvidiaUnits { has_wgmma: true, has_tensor_maps: true, ..NvidiaUnits::new(226 << 10) }),
            ..Self::generic(DeviceKind::Gpu)
        }
    }

    /// The sample device of an architecture, whose probes have passed.
    pub fn sample(architecture: &Architecture) -> Self {
        let Architecture { sample, core, vendor, .. } = architecture;
        let capability = architecture.compute_capability();
        if capability == Some(90) {
            return Self::hopper();
        }
        // Each resident group of NVIDIA's takes 1 KiB for the system, and the probe leaves another.
        let nvidia_units = (capability >= Some(80)).then(|| NvidiaUnits::new(core.local_bytes - (2 << 10)));
        Self {
            name: sample.name.into(),
            compute_units: sample.cores * core.compute_units,
            megahertz: sample.megahertz,
            local_bytes: match vendor {
                Vendor::Amd | Vendor::Intel => 64 << 10,
                Vendor::Nvidia => 48 << 10,
                Vendor::Other => 32 << 10,
            },
            largest_group: if capability.is_some() { 1024 } else { 256 },
            has_f64: core.lanes[1] > 0.0,
            has_coherent_groups: capability.is_some(),
            compute_capability: capability,
            nvidia_units,
            target: if capability.is_some() { String::new() } else { architecture.name.into() },
            ..Self::generic(DeviceKind::Gpu)
        }
    }

    /// This device, with the kernels of another architecture. Its name changes, so that what is tuned for the one is never
    /// used for the other.
    ///
    /// An NVIDIA GPU takes the instructions and the local memory of an NVIDIA architecture that is no later than its own,
    /// and keeps its own rates. In any other case the kernels are portable OpenCL C.
    #[must_use]
    pub fn imitating(self, architecture: &Architecture) -> Self {
        let cores = self.cores();
        let renamed = Self {
            name: format!("{} as {}", self.name, architecture.name),
            target: architecture.name.into(),
            is_imitation: true,
            ..self
        };
        match architecture.compute_capability() {
            Some(imitated) if Some(imitated) <= renamed.compute_capability => Self {
                compute_capability: Some(imitated),
                true_capability: renamed.compute_capability,
                nvidia_units: renamed
                    .nvidia_units
                    .zip(Self::sample(architecture).nvidia_units)
                    .map(NvidiaUnits::shared),
                ..renamed
            },
            _ => Self {
                compute_units: cores * architecture.core.compute_units,
                has_coherent_groups: false,
                compute_capability: None,
                nvidia_units: None,
                ..renamed
            },
        }
    }

    /// What is known of GPUs like it; for one that is unknown, and for a CPU, the generic figures.
    pub fn architecture(&self) -> &'static Architecture {
        let by_target = || Architecture::named(&self.target).or_else(|| Architecture::of_amd(&self.target));
        self.build_capability().map(Architecture::of_nvidia).or_else(by_target).unwrap_or(&architecture::GENERIC)
    }

    /// Whose extensions and build options its kernels may use.
    pub fn compiler(&self) -> Vendor {
        if self.is_imitation && self.true_capability.is_none() { Vendor::Other } else { self.architecture().vendor }
    }

    /// Whether it is one of the Hopper GPUs, on which the built-in model was timed, and runs as that.
    pub fn is_hopper(&self) -> bool {
        self.compute_capability == Some(90) && !self.is_imitation
    }

    /// The compute capability for which its programs are compiled.
    pub fn build_capability(&self) -> Option<u32> {
        self.true_capability.or(self.compute_capability)
    }

    /// How many groups can run with no share of each other's lanes.
    pub fn cores(&self) -> usize {
        (self.compute_units / self.architecture().core.compute_units).max(1)
    }

    /// Whether the cpu family suits it. Not every CPU device's driver gives a work-item a core's vectors to itself.
    pub fn wants_cpu_kernels(&self) -> bool {
        self.kind == DeviceKind::Cpu && self.target.is_empty()
    }

    /// Whether a family is meant for its kind of device.
    pub fn is_suited_by(&self, family: Family) -> bool {
        (family.units() == Units::CpuVectors) == self.wants_cpu_kernels()
    }

    /// Whether its architecture has an instruction. A probe must still find that the driver reaches it.
    pub fn has_atom(&self, atom: Atom) -> bool {
        let own = self.architecture().matrix_unit.filter(|_| self.compiler() != Vendor::Other).map(|unit| unit.atom);
        own == Some(atom) || (own, atom) == (Some(Atom::MmaSync16), Atom::MmaSync8)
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

    /// What two devices both have.
    fn shared((one, other): (Self, Self)) -> Self {
        Self {
            local_bytes: one.local_bytes.min(other.local_bytes),
            has_wgmma: one.has_wgmma && other.has_wgmma,
            has_tensor_maps: one.has_tensor_maps && other.has_tensor_maps,
        }
    }
}
