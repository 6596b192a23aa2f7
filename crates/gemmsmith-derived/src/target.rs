use gemmsmith_geometry::{
    DeviceKind, DeviceProfile, Dialect,
    architecture::{Architecture, Vendor},
};

/// What the source of a kernel depends on, of all that is known about a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Target {
    /// The kind of device.
    pub device_kind: DeviceKind,
    /// The language of the kernels.
    pub dialect: Dialect,
    /// The architecture that they are for, and whose extensions they may use.
    pub architecture: &'static Architecture,
    /// NVIDIA's compute capability, on a device that takes inline PTX.
    pub compute_capability: Option<u32>,
    /// The compute capability that programs are compiled for, which is later if the device imitates an earlier GPU.
    pub build_capability: Option<u32>,
    /// Whose compiler builds them.
    pub compiler: Vendor,
}

impl Target {
    pub(crate) fn new(profile: &DeviceProfile) -> Self {
        Self {
            device_kind: profile.kind,
            dialect: profile.dialect,
            architecture: profile.architecture(),
            compute_capability: profile.compute_capability,
            build_capability: profile.build_capability(),
            compiler: profile.compiler(),
        }
    }

    /// Whether each kernel may start before the work ahead of it has ended, and waits for that itself.
    pub fn has_dependent_launches(&self) -> bool {
        self.dialect == Dialect::Cuda && self.compute_capability >= Some(90)
    }
}
