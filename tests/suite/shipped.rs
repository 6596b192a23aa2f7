//! The tuning files that ship with gemmsmith.

use std::path::Path;

use gemmsmith::{
    cache::{DeviceKey, Store, Tunings},
    geometry::DeviceProfile,
    select::{Policy, Selector, Source},
    tune::known,
};

fn files() -> impl Iterator<Item = (Tunings, &'static str)> {
    gemmsmith_tunings::FILES.iter().map(|&(name, text)| (Tunings::parse(text, Path::new(name)).unwrap(), text))
}

#[test]
fn every_entry_parses_derives_and_keeps_to_its_mode() {
    assert!(files().count() > 0);
    let profile = DeviceProfile::hopper();
    for (tunings, text) in files() {
        assert_eq!(tunings.to_string(), text);
        for entry in tunings.entries() {
            let mut policy = Policy::default();
            policy.accuracy = entry.accuracy;
            assert_eq!(&*entry.device.architecture, "sm_90");
            let selector = Selector::new(entry.geometry.within_workspace(1 << 30), &profile, &policy);
            assert!(entry.seconds.is_some() && selector.admit(&entry.params).is_some(), "{entry:?}");
        }
    }
}

#[test]
fn a_device_with_no_entries_starts_from_those_of_its_architecture() {
    let (store, policy) = (Store::open(None, files().next().unwrap().0).unwrap(), Policy::default());
    let geometry = "4096x4096x4096".parse().unwrap();
    let source = |name: &str, capability| {
        let mut profile = DeviceProfile::hopper();
        (profile.name, profile.compute_capability) = (name.into(), Some(capability));
        let known = known(&store, &DeviceKey::from(&profile), &geometry);
        Selector::new(geometry, &profile, &policy).rank(&known)[0].source
    };
    let sources = [source("NVIDIA H200", 90), source("NVIDIA GH200", 90), source("NVIDIA B200", 100)];
    assert_eq!(sources, [Source::Exact, Source::Nearest, Source::Model]);
}
