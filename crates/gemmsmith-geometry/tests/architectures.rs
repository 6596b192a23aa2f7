//! What drivers call their GPUs, and the architecture that each gets.

use gemmsmith_geometry::{DeviceKind, DeviceProfile, architecture::Architecture};

#[test]
fn an_amd_target_gets_its_generation() {
    let name = |target| Architecture::of_amd(target).map(|architecture| architecture.name);
    let generations = ["gfx906", "gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"].map(Some);
    assert_eq!(["gfx803", "gfx90c", "gfx908", "gfx950", "gfx1010", "gfx1151", "gfx1200"].map(name), generations);
    assert_eq!(["Ellesmere", "gfx", "gfx9", "gfxé1", ""].map(name), [None; 5]);
}

#[test]
fn an_intel_ip_version_gets_its_generation() {
    let name = |(major, minor): (u32, u32)| Architecture::of_intel(major << 22 | minor << 14).name;
    let versions = [(0, 0), (9, 0), (12, 10), (12, 55), (12, 60), (12, 71), (20, 4), (30, 0)];
    assert_eq!(versions.map(name), ["tgllp", "tgllp", "tgllp", "dg2", "pvc", "dg2", "bmg", "bmg"]);
}

#[test]
fn an_imitation_keeps_its_cores_and_has_nothing_of_its_vendor_s() {
    assert_eq!(DeviceProfile::generic(DeviceKind::Gpu).architecture().name, "generic");
    let imitation = DeviceProfile::hopper().imitating(Architecture::named("dg2").unwrap());
    assert_eq!((imitation.cores(), imitation.compute_capability, imitation.nvidia_units), (132, None, None));
    assert!(!imitation.has_atom(imitation.architecture().matrix_unit.unwrap().atom));
}

#[test]
fn an_nvidia_gpu_takes_an_earlier_one_s_instructions_and_local_memory_and_keeps_its_rates() {
    let imitating = |name| DeviceProfile::hopper().imitating(Architecture::named(name).unwrap());
    let ada = imitating("sm_89");
    assert_eq!(
        (ada.compute_capability, ada.build_capability(), ada.architecture().name),
        (Some(89), Some(90), "sm_90")
    );
    assert_eq!(ada.nvidia_units, Some(gemmsmith_geometry::NvidiaUnits::new(98 << 10)));
    assert_eq!(imitating("sm_90").nvidia_units, DeviceProfile::hopper().nvidia_units);
    assert_eq!(imitating("sm_75").nvidia_units, None);
    assert_eq!(imitating("sm_100").compute_capability, None);
}
