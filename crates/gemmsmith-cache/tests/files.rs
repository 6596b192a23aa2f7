//! Tuning files are read whole, and never damaged.

use std::{fs, path::Path};

use gemmsmith_cache::{DeviceKey, Entry, Error, Store, Tunings};
use gemmsmith_geometry::{Accuracy, Dialect, Family, Geometry};
use proptest::{prelude::*, test_runner::RngSeed};

/// A file of the first release. It must never be edited.
const VERSION_1: &str = include_str!("version-1.ron");

const CACHETXT: &str = r#"
kc.add(
{"gfx900",  // dev
{"A_WOS0"},  // con
{"tC0_tA0_tB1_colMaj0_m96_n48_k32_lda32_ldb32_ldc48_ws0_f32"}}, // "gg"
{{{ // hp
"MIC3_PAD1_PLU0_LIW0_MIW1_WOS0_VEW1",
"MIC2_PAD1_PLU1_LIW0_MIW1_WOS0_VEW1",
"UNR16_GAL2_PUN1_ICE1_IWI0_SZT0_MAD0_NAW64_UFO0_MAC64_SKW10_AFI0_MIA0"}}});
"#;

fn entry(device: &str, problem: &str) -> Entry {
    let params = "skinny_SID0_ROW4_COL8_RLN32_KLN8_RUN2_STG1_ICE4_FUS0".parse().unwrap();
    Entry::new(DeviceKey::new(device, "vendor"), &problem.parse().unwrap(), params)
}

fn on_disk(bytes: impl AsRef<[u8]>, read: fn(&Path) -> Result<Tunings, Error>) -> Result<Tunings, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    read(file.path())
}

#[test]
fn version_1_opens_whole() {
    let tunings = on_disk(VERSION_1, Tunings::load).unwrap();
    let families: Vec<_> = tunings.entries().iter().map(|entry| entry.params.family()).collect();
    assert_eq!(families, [Family::Skinny, Family::Tiled, Family::Tensor, Family::Tiled, Family::Cpu]);
    let tensor = &tunings.entries()[2];
    assert_eq!((&*tensor.device.name, &*tensor.device.architecture), ("NVIDIA H200", "sm_90"));
    assert_eq!((tensor.geometry, tensor.accuracy), ("4096x4096x4096".parse().unwrap(), Accuracy::Standard));
    assert_eq!((tensor.seconds, tensor.error, tensor.effort, tensor.evaluations), (Some(1e-3), Some(2e-7), 2.5, 40));
    assert_eq!(tunings.to_string(), VERSION_1);
}

#[test]
fn a_file_that_an_editor_saved_reads_like_a_clean_one() {
    let windows = format!("\u{feff}// mine\n{VERSION_1}\n\n").replace('\n', "\r\n");
    let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.as_bytes(), &wide] {
        assert_eq!(on_disk(bytes, Tunings::load).unwrap().to_string(), VERSION_1);
    }
}

#[test]
fn a_file_that_cannot_be_read_is_reported_and_kept() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("mine.ron");
    let cases = [
        (VERSION_1.replace("version: 1", "version: 2"), "mine.ron:2:", "version 2"),
        (VERSION_1.replace("architecture", "note"), "mine.ron:7:", "note"),
        (VERSION_1[..30].into(), "mine.ron:", ""),
    ];
    for (text, place, cause) in cases {
        fs::write(&path, &text).unwrap();
        let message = Tunings::update(&path, |_| {}).unwrap_err().to_string();
        assert!(message.contains(place) && message.contains(cause), "{message}");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
    fs::File::create(&path).unwrap().set_len(1 << 30).unwrap();
    assert!(Tunings::load(&path).unwrap_err().to_string().contains("limit of 512 MiB"));
}

#[test]
fn an_entry_that_is_not_understood_is_skipped_and_kept() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("mine.ron");
    for (known, unknown, cause) in
        [("skinny_SID0", "skinny_SID7", "SID of skinny is 7"), ("effort: 2.5", "note: [1]", "note")]
    {
        let text = VERSION_1.replace(known, unknown);
        fs::write(&path, &text).unwrap();
        let collect_anew = |tunings: &mut Tunings| *tunings = tunings.entries().iter().cloned().collect();
        let tunings = Tunings::update(&path, collect_anew).unwrap();
        assert!(tunings.entries().len() == 4 && tunings.unknown()[0].reason.contains(cause), "{tunings:?}");
        let [mut saved, mut given] =
            [fs::read_to_string(&path).unwrap(), text].map(|text| text.lines().map(String::from).collect::<Vec<_>>());
        saved.sort();
        given.sort();
        assert_eq!(saved, given);
    }
}

#[test]
#[cfg(unix)]
fn links_are_followed_and_only_a_plain_file_is_replaced() {
    let directory = tempfile::tempdir().unwrap();
    let [link, file, socket] = ["link.ron", "file.ron", "socket"].map(|name| directory.path().join(name));
    std::os::unix::fs::symlink("file.ron", &link).unwrap();
    for count in 1..=2 {
        Tunings::update(&link, |tunings| tunings.insert(entry("one", &format!("{count}x1x1")))).unwrap();
        assert!(link.is_symlink() && Tunings::load(&file).unwrap().entries().len() == count);
    }
    std::os::unix::net::UnixListener::bind(&socket).unwrap();
    assert!(Tunings::update(&socket, |_| {}).unwrap_err().to_string().contains("not a plain file"));
    assert!(socket.exists() && !socket.is_file());
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_loses_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("mine.ron");
    fs::write(&path, VERSION_1).unwrap();
    std::os::unix::fs::symlink("/dev/full", directory.path().join("mine.ron.new")).unwrap();
    let add = || Tunings::update(&path, |tunings| tunings.insert(entry("new", "1x1x1")));
    assert!(add().unwrap_err().to_string().contains("No space left"));
    assert_eq!(fs::read_to_string(&path).unwrap(), VERSION_1);
    assert_eq!(add().unwrap().entries().len(), 6);
}

#[test]
fn eight_writers_lose_nothing_and_a_reader_never_sees_half_a_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = &directory.path().join("new/folder/mine.ron");
    std::thread::scope(|scope| {
        for writer in 1..=8 {
            scope.spawn(move || {
                for k in 1..=10 {
                    Tunings::update(path, |tunings| tunings.insert(entry("one", &format!("{writer}x1x{k}")))).unwrap();
                    assert!(Tunings::load(path).unwrap().entries().len() >= k);
                }
            });
        }
    });
    assert_eq!(Tunings::load(path).unwrap().entries().len(), 80);
}

#[test]
fn the_exact_entries_are_those_of_the_canonical_problem_fastest_first() {
    let timed = |problem, seconds| {
        let mut entry = entry("one", problem);
        entry.seconds = Some(seconds);
        entry
    };
    let entries = [timed("3x4x5", 2.0), timed("m3_n4_k5_ws0", 1.0), timed("3x4x6", 0.5), entry("other", "3x4x5")];
    let tunings: Tunings = entries.iter().cloned().collect();
    assert_eq!(tunings.exact(&entries[0].device, &"m4_n3_k5_colMaj0".parse().unwrap())[..], [&entries[1], &entries[0]]);
}

#[test]
fn miopengemm_entries_are_imported_in_canonical_form() {
    let tunings = on_disk(CACHETXT, Tunings::import).unwrap();
    let [entry] = tunings.entries() else { panic!("{tunings}") };
    assert_eq!(entry.geometry, "m48_n96_k32_tA1_ws0".parse().unwrap());
    assert_eq!(entry.constraints.to_string(), "B_WOS0");
    assert!(entry.params.to_string().starts_with("A_MIC2_PAD1_PLU1") && entry.params.to_string().contains("GAL1"));
    let message = on_disk(CACHETXT.replace("MIC3", "MIC7"), Tunings::import).unwrap_err().to_string();
    assert!(message.contains(":2:") && message.contains("MIC of A is 7"), "{message}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_index_finds_what_a_full_scan_would(sizes in prop::collection::vec([1..5000usize, 1..5000, 1..5000], 2..60)) {
        let problems: Vec<_> = sizes.iter().map(|[m, n, k]| format!("{m}x{n}x{k}")).collect();
        let tunings: Tunings = problems[1..].iter().map(|problem| entry("one", problem)).collect();
        let wanted: Geometry = problems[0].parse().unwrap();
        let distances = |count| tunings.nearest(&wanted, count, |_| true).iter().map(|near| near.1).collect::<Vec<_>>();
        let few = distances(3);
        let all = distances(100);
        prop_assert!(all.len() == tunings.entries().len() && all.is_sorted() && all.starts_with(&few));
        prop_assert_eq!(few.len(), all.len().min(3));
    }

    #[test]
    fn any_device_name_round_trips(name in any::<String>()) {
        let tunings: Tunings = [entry(&name, "2x3x4:TN:f16:batch3")].into_iter().collect();
        let read = on_disk(tunings.to_string(), Tunings::load).unwrap();
        prop_assert_eq!(read.entries(), tunings.entries());
    }

    #[test]
    fn damage_never_panics_and_what_parses_round_trips(at in 0.0..1.0, cut in 0..9usize, patch in "[\"/(){}\n_0-9é]{0,3}") {
        for (text, read) in [(VERSION_1, Tunings::load as fn(&Path) -> _), (CACHETXT, Tunings::import)] {
            let start = (at * text.len() as f64) as usize;
            if let Ok(tunings) = on_disk([&text[..start], &patch, &text[text.len().min(start + cut)..]].concat(), read) {
                let again = on_disk(tunings.to_string(), Tunings::load).unwrap();
                prop_assert_eq!(again.entries(), tunings.entries());
            }
        }
    }
}

#[test]
fn the_effort_of_a_search_with_no_time_limit_reads_as_unknown() {
    let text = VERSION_1.replace("effort: 2.5", "effort: 1.8446744073709552e19");
    let tunings = on_disk(text, Tunings::load).unwrap();
    assert_eq!((tunings.entries().len(), tunings.entries()[2].effort), (5, 0.0));
}

#[test]
fn an_entry_for_all_back_ends_splits_into_one_for_each() {
    let for_all = entry("one", "8x8x8");
    let mut tunings = Tunings::from_iter([for_all.clone()]);
    tunings.split_by_back_end(&for_all.for_back_end(Some(Dialect::Cuda)));
    let read = on_disk(tunings.to_string(), Tunings::load).unwrap();
    let back_ends: Vec<_> = read.entries().iter().map(|entry| entry.device.back_end).collect();
    assert_eq!(back_ends, [Some(Dialect::OpenCl), Some(Dialect::Cuda)]);
}

#[test]
fn a_store_sees_another_s_entry_once_it_reloads() {
    let place = tempfile::tempdir().unwrap();
    let path = place.path().join("tunings.ron");
    let store = Store::new(Some(path.clone()), Tunings::default(), &[]);
    store.reload().unwrap();
    assert!(!path.exists());
    Tunings::update(&path, |tunings| tunings.insert(entry("one", "8x8x8"))).unwrap();
    assert_eq!(store.user().entries().len(), 0);
    store.reload().unwrap();
    assert_eq!(store.user().entries().len(), 1);
}
