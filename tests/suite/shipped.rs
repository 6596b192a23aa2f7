//! The tuning files that ship with gemmsmith.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use gemmsmith::{
    Accuracy, Element, Geometry,
    cache::{DeviceKey, Entry, Store, Tunings},
    geometry::{DeviceProfile, Dialect, Signature, architecture::Architecture, suites},
    select::{Choice, Chooser, Policy, Selector, Source, rank, repertoire},
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn files() -> impl Iterator<Item = (Tunings, &'static str)> {
    gemmsmith_tunings::FILES.iter().map(|&(name, text)| (Tunings::parse(text, Path::new(name)).unwrap(), text))
}

#[test]
fn every_entry_parses_derives_and_keeps_to_its_mode() {
    assert!(files().count() > 0);
    for (tunings, text) in files() {
        assert_eq!(tunings.to_string(), text);
        for entry in tunings.entries() {
            let profile = device_of(entry);
            let mut policy = Policy::default();
            policy.accuracy = entry.accuracy;
            assert_eq!(&*entry.device.architecture, "sm_90");
            let selector = Selector::new(entry.geometry.within_workspace(1 << 30), &profile, &policy);
            assert!(entry.seconds.is_some() && selector.admit(&entry.params).is_some(), "{entry:?}");
        }
    }
}

fn fresh_install() -> Store {
    Store::new(None, Tunings::default(), gemmsmith_tunings::FILES)
}

fn device(name: &str, capability: u32) -> DeviceProfile {
    let mut profile = DeviceProfile::hopper();
    profile.name = name.into();
    profile.compute_capability = Some(capability);
    profile
}

/// The device and the back end that an entry was tuned on.
fn device_of(entry: &Entry) -> DeviceProfile {
    let mut profile = device(&entry.device.name, 90);
    profile.dialect = entry.device.back_end.unwrap_or(profile.dialect);
    profile
}

fn choice(store: &Store, profile: &DeviceProfile, geometry: &Geometry) -> Choice {
    choice_with(Accuracy::Standard, store, profile, geometry)
}

fn choice_with(accuracy: Accuracy, store: &Store, profile: &DeviceProfile, geometry: &Geometry) -> Choice {
    rank(&Selector::new(*geometry, profile, &policy_of(accuracy)), store).unwrap().swap_remove(0)
}

#[test]
fn every_entry_is_chosen_for_its_problem_and_has_beaten_the_model_s_choice() {
    let store = fresh_install();
    for (tunings, _) in files() {
        for entry in tunings.entries() {
            let profile = device_of(entry);
            let geometry = entry.geometry.within_workspace(1 << 30);
            assert_eq!(choice_with(entry.accuracy, &store, &profile, &geometry).source, Source::Exact, "{entry:?}");
            assert!(entry.untuned_seconds.unwrap() >= 1.02 * entry.seconds.unwrap(), "{geometry} needs no entry");
        }
    }
}

#[test]
fn the_entries_are_of_the_documented_suites_and_each_suite_has_some() {
    for (tunings, _) in files() {
        let mut unexplained: Vec<_> = tunings.entries().iter().collect();
        for (name, is_cold) in [("deepbench", false), ("llm", true)] {
            let problems = suites::named(name).unwrap();
            for back_end in [Dialect::OpenCl, Dialect::Cuda] {
                let is_of_suite = |entry: &&Entry| {
                    let conditions = (entry.accuracy, entry.cold, entry.device.back_end);
                    conditions == (Accuracy::Standard, is_cold, Some(back_end)) && problems.contains(&entry.geometry)
                };
                assert!(unexplained.iter().any(is_of_suite), "{name} through {back_end:?}");
                unexplained.retain(|entry| !is_of_suite(entry));
            }
        }
        // A file may also have DeepBench's problems in `fast`.
        let deepbench = suites::named("deepbench").unwrap();
        unexplained.retain(|entry| entry.accuracy != Accuracy::Fast || !deepbench.contains(&entry.geometry));
        assert!(unexplained.is_empty(), "{unexplained:?}");
    }
}

/// A store that ships a file for each of these devices, with the model's choice for one problem.
fn shipping(devices: &[DeviceProfile], geometry: &Geometry) -> Store {
    let file = |profile: &DeviceProfile| {
        let entry = Entry::new(profile.into(), geometry, choice(&Store::default(), profile, geometry).derived.params);
        ("sent.ron", &*Tunings::from_iter([entry]).to_string().leak())
    };
    Store::new(None, Tunings::default(), devices.iter().map(file).collect::<Vec<_>>().leak())
}

#[test]
fn a_device_reads_only_the_entries_that_it_can_use() {
    let senders = ["NVIDIA H100", "NVIDIA H200"].map(|name| device(name, 90));
    let geometry = "9x9x9".parse().unwrap();
    let names = |name: &str, capability| {
        let [_, shipped] = shipping(&senders, &geometry).layers_for(&(&device(name, capability)).into());
        shipped.entries().iter().map(|entry| entry.device.name.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(names("NVIDIA H200", 90), ["NVIDIA H200"]);
    assert_eq!([names("NVIDIA GH200", 90).len(), names("NVIDIA A100", 80).len()], [2, 0]);
}

#[test]
fn a_device_with_no_entries_starts_from_those_of_its_architecture() {
    let geometry = "4096x4096x4096".parse().unwrap();
    let devices = [device("NVIDIA H200", 90), device("NVIDIA H100", 90), device("NVIDIA B200", 100)];
    let store = shipping(&devices[..1], &geometry);
    let sources = devices.map(|profile| choice(&store, &profile, &geometry).source);
    assert_eq!(sources, [Source::Exact, Source::Nearest, Source::Model]);
}

#[test]
fn an_entry_that_was_denied_workspace_does_not_serve_a_program_that_gains_by_it() {
    let profile = device("NVIDIA H100", 90);
    let free: Geometry = "64x64x100000".parse().unwrap();
    let denied = free.with_workspace(Some(0));
    let store = Store::default();
    let entry = Entry::new(DeviceKey::from(&profile), &denied, choice(&store, &profile, &denied).derived.params);
    store.update(|tunings| drop(tunings.insert(entry))).unwrap();
    let source = |geometry| choice(&store, &profile, &geometry).source;
    assert_eq!([denied, free].map(source), [Source::Exact, Source::Model]);
}

#[test]
fn an_entry_serves_only_the_back_end_that_timed_it_unless_it_names_none() {
    let opencl = device("NVIDIA H100", 90);
    let mut cuda = opencl.clone();
    cuda.dialect = Dialect::Cuda;
    let [problem, neighbour] = ["4096x4096x4096", "4096x4096x4000"].map(|text| text.parse().unwrap());
    let timed = Entry::new((&opencl).into(), &problem, choice(&Store::default(), &opencl, &problem).derived.params);
    let sources = |entry: Entry| {
        let saved = Tunings::parse(&Tunings::from_iter([entry]).to_string(), "saved.ron".as_ref()).unwrap();
        let store = Store::new(None, saved, &[]);
        [&opencl, &cuda].map(|profile| [problem, neighbour].map(|geometry| choice(&store, profile, &geometry).source))
    };
    let served = [Source::Exact, Source::Nearest];
    assert_eq!(sources(timed.for_back_end(None)), [served, served]);
    assert_eq!(sources(timed), [served, [Source::Model; 2]]);
}

#[test]
fn tuning_one_problem_does_not_hide_the_architecture_s_entries_for_the_others() {
    let [small, large] = ["9x9x9", "4096x4096x4096"].map(|text| text.parse().unwrap());
    let store = shipping(&[device("NVIDIA H200", 90)], &large);
    let profile = device("NVIDIA H100", 90);
    let entry = Entry::new(DeviceKey::from(&profile), &small, choice(&store, &profile, &small).derived.params);
    store.update(|tunings| drop(tunings.insert(entry))).unwrap();
    let sources = [small, large].map(|geometry| choice(&store, &profile, &geometry).source);
    assert_eq!(sources, [Source::Exact, Source::Nearest]);
}

/// An entry may also serve its neighbours and the looser modes, and must not cost those a program either.
#[test]
fn no_entry_makes_a_problem_within_its_reach_run_a_program_off_the_menu() {
    let store = fresh_install();
    let mut menus = HashMap::new();
    for (tunings, _) in files() {
        for entry in tunings.entries() {
            let profile = device_of(entry);
            let modes = [Accuracy::Ieee, Accuracy::Standard, Accuracy::Fast];
            for policy in modes.into_iter().filter(|mode| mode.allows(entry.accuracy)).map(policy_of) {
                let signature = *entry.geometry.signature();
                let menu: &HashSet<_> =
                    menus.entry((signature, profile.dialect, policy.accuracy)).or_insert_with(|| {
                        repertoire(signature, &profile, &policy).iter().map(|derived| derived.program_key()).collect()
                    });
                for problem in neighbours(&entry.geometry) {
                    let chosen = choice_with(policy.accuracy, &store, &profile, &problem).derived;
                    assert!(menu.contains(&chosen.program_key()), "{problem:#} in {}", policy.accuracy);
                }
            }
        }
    }
}

/// A problem, and those that are an eighth smaller or larger in one size.
fn neighbours(problem: &Geometry) -> impl Iterator<Item = Geometry> {
    let eighths = [[8, 8, 8], [7, 8, 8], [9, 8, 8], [8, 7, 8], [8, 9, 8], [8, 8, 7], [8, 8, 9]];
    eighths.into_iter().map(|[m, n, k]| {
        let [m, n, k] = [problem.m() * m, problem.n() * n, problem.k() * k].map(|size| size.div_ceil(8));
        format!("{m}x{n}x{k}:{}:{}", problem.transposes(), problem.signature().types()).parse().unwrap()
    })
}

fn policy_of(accuracy: Accuracy) -> Policy {
    let mut policy = Policy::default();
    policy.accuracy = accuracy;
    policy
}

/// Each device that has a shipped file, and one that borrows from those.
fn devices_with_shipped_entries() -> impl Iterator<Item = DeviceProfile> {
    let owners = files().map(|(tunings, _)| device(&tunings.entries()[0].device.name, 90));
    owners.chain([device("NVIDIA GH200", 90)])
}

fn through_cuda(mut profile: DeviceProfile) -> DeviceProfile {
    profile.dialect = Dialect::Cuda;
    profile
}

#[test]
fn on_nvidia_s_gpus_f32_and_c32_have_at_most_48_programs_in_each_mode_but_tf32() {
    for name in ["sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"] {
        let profile = through_cuda(DeviceProfile::sample(Architecture::named(name).unwrap()));
        for element in [Element::F32, Element::C32] {
            for accuracy in [Accuracy::Ieee, Accuracy::Standard, Accuracy::Fast] {
                let programs = repertoire(Signature::uniform(element), &profile, &policy_of(accuracy)).len();
                assert!((20..=48).contains(&programs), "{name} {element} {accuracy}: {programs}");
            }
        }
    }
}

#[test]
fn no_shape_transpose_or_epilogue_needs_a_program_beyond_those_even_with_the_shipped_entries() {
    let store = fresh_install();
    let real = ["", ":rowbias", ":colbias:relu", ":rowbias:gelutanh:out", ":batch5", ":lower", ":upper"];
    let forms = [
        (Element::F32, &real[..], ["NN", "NT", "TN", "TT"]),
        (Element::C32, &["", ":upper"], ["NC", "CN", "TT", "NN"]),
    ];
    for profile in devices_with_shipped_entries().map(through_cuda) {
        for (accuracy, (element, features, transposes)) in
            [Accuracy::Standard, Accuracy::Ieee].into_iter().flat_map(|accuracy| forms.map(|form| (accuracy, form)))
        {
            let policy = policy_of(accuracy);
            let closed = repertoire(Signature::uniform(element), &profile, &policy);
            let closed: HashSet<_> = closed.iter().map(|derived| derived.program_key()).collect();
            let chooser = Chooser::new(&profile);
            let mut random = ChaCha8Rng::seed_from_u64(5);
            for (feature, transposes) in features.iter().cycle().zip(transposes.iter().cycle()).take(2000) {
                let [m, n, k] = [(); 3].map(|()| random.random_range(0.0..13.0f64).exp2() as usize);
                let n = if [":lower", ":upper"].contains(feature) { m } else { n };
                let geometry: Geometry = format!("{m}x{n}x{k}:{transposes}:{element}{feature}").parse().unwrap();
                let choice = chooser.choose(&Selector::new(geometry, &profile, &policy), &store).unwrap();
                assert!(closed.contains(&choice.derived.program_key()), "{geometry:#}: {}", choice.derived.params);
            }
        }
    }
}

#[test]
fn two_thousand_shapes_of_all_transposes_need_at_most_150_programs_with_the_shipped_entries() {
    let store = fresh_install();
    for profile in devices_with_shipped_entries() {
        for (element, accuracy) in [("f32", Accuracy::Standard), ("f16", Accuracy::Standard), ("f32", Accuracy::Ieee)] {
            let mut random = ChaCha8Rng::seed_from_u64(5);
            let program = |transposes| {
                let [m, n, k] = [(); 3].map(|()| random.random_range(0.0..13.0f64).exp2() as usize);
                let geometry = format!("{m}x{n}x{k}:{transposes}:{element}").parse().unwrap();
                choice_with(accuracy, &store, &profile, &geometry).derived.program_key()
            };
            let programs =
                ["NN", "NT", "TN", "TT"].into_iter().cycle().take(2000).map(program).collect::<HashSet<_>>().len();
            println!("{} {element} {accuracy}: {programs}", profile.name);
            assert!(programs <= 150, "{} {element} {accuracy}: {programs}", profile.name);
        }
    }
}

#[test]
fn a_shipped_calibration_serves_until_the_user_makes_one() {
    let key = DeviceKey::from(&device("A calibrated GPU", 86));
    let table = |rate: f64| [("rates".into(), [("f32".into(), rate)].into())].into();
    let mut sent = Tunings::default();
    sent.set_calibration(&key, Some(table(1.0)));
    let store = Store::new(None, Tunings::default(), vec![("sent.ron", &*sent.to_string().leak())].leak());
    assert_eq!(store.calibration(&key), Some(table(1.0)));
    store.update(|tunings| tunings.set_calibration(&key, Some(table(2.0)))).unwrap();
    assert_eq!(store.calibration(&key), Some(table(2.0)));
}
