use gemmsmith_geometry::{DeviceProfile, NvidiaUnits};

use super::rewrites::{MARKS, rewrites};
use crate::Program;

/// Any number will do that the probe fits in.
const REGISTERS: usize = 64;

/// A small kernel that shows whether matrix units work. None of what they rest on is documented for OpenCL.
///
/// Launch `probe` as one group of [`ITEMS`](Self::ITEMS), with a buffer of [`RESULTS`](Self::RESULTS) floats.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Probe {
    /// The kernel.
    pub program: Program,
    /// What the device has, if every result is [`ANSWER`](Self::ANSWER).
    pub units: NvidiaUnits,
}

impl Probe {
    /// Work-items in the group.
    pub const ITEMS: usize = 128;
    /// Floats that they write.
    pub const RESULTS: usize = 4 * Self::ITEMS;
    /// The right value of each.
    pub const ANSWER: f32 = 32.0;
}

/// The probes worth trying on a device, most capable first. None, unless it is NVIDIA's sm_80 or later.
pub fn probes(profile: &DeviceProfile) -> Vec<Probe> {
    let attempts: &[(bool, usize)] = match profile.compute_capability {
        Some(90) => &[(true, 226), (true, 200), (false, 200), (false, 48)],
        Some(80 | 87) => &[(false, 162), (false, 48)],
        Some(81..) => &[(false, 98), (false, 48)],
        _ => &[],
    };
    // Earlier drivers read a tensor map's stride in other units.
    let recent_driver = profile.driver.split('.').next().and_then(|major| major.parse::<u32>().ok()) >= Some(560);
    let probe = |&(wgmma, kibibytes): &(bool, usize)| {
        let mut units = NvidiaUnits::new(kibibytes << 10);
        units.has_wgmma = wgmma;
        units.has_tensor_maps = wgmma && recent_driver;
        let sizes = format!("#define WGMMA {}\n#define LOCAL_BYTES {}\n", u8::from(wgmma), units.local_bytes);
        let source = [&sizes, MARKS, include_str!("probe.cl")].concat();
        let program = Program { source, rewrites: rewrites(wgmma, Probe::ITEMS, REGISTERS), ..Program::default() };
        Probe { program, units }
    };
    attempts.iter().map(probe).collect()
}
