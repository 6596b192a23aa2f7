//! `cache` and `runcache`.

use std::{fs, path::Path};

use gemmsmith::cache::{DeviceKey, Entry, Tunings};
use gemmsmith_tests::{FUSED, PACKED_AND_SPLIT, engine, gemmsmith, json_lines, options, run};
use serde_json::json;

fn save(path: &Path, entries: &[(&DeviceKey, &str, &str, f64)]) {
    let entry = |&(device, problem, params, seconds): &(&DeviceKey, &str, &str, f64)| {
        let mut entry = Entry::new(device.clone(), &problem.parse().unwrap(), params.parse().unwrap());
        entry.seconds = Some(seconds);
        entry
    };
    fs::write(path, entries.iter().map(entry).collect::<Tunings>().to_string()).unwrap();
}

#[test]
fn merge_races_conflicts_here_and_trusts_the_recorded_time_elsewhere() {
    let place = tempfile::tempdir().unwrap();
    let here = DeviceKey::from(engine(options()).profile());
    let away = DeviceKey::new("away", "vendor");
    let path = place.path().join("tunings.ron");
    // The entry that claims to be faster here needs workspace that this problem does not have.
    let tight = "m9_n2_k40_ws0";
    let unsplit = &FUSED.replace("ICE3", "ICE1");
    save(&path, &[(&here, tight, FUSED, 1e-9), (&away, tight, FUSED, 1.0), (&away, "1x1x1", FUSED, 1.0)]);
    save(&place.path().join("other.ron"), &[(&here, tight, unsplit, 9.0), (&away, tight, unsplit, 2.0)]);
    let counts = json_lines(&mut gemmsmith(place.path(), "cache merge other.ron"), 0);
    assert_eq!(counts, [json!({"entries": 3, "conflicts": 2, "raced": 1})]);
    let merged = Tunings::load(&path).unwrap();
    let winners = [&here, &away].map(|device| merged.exact(device, &tight.parse().unwrap())[0].params.to_string());
    assert_eq!(winners, [unsplit, FUSED]);

    let before = fs::read(&path).unwrap();
    run(&mut gemmsmith(place.path(), "cache merge other.ron absent.ron"), 2);
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn merge_keeps_a_kernel_s_ratio_to_cublas_and_warns_of_a_calibration_that_it_leaves_out() {
    let place = tempfile::tempdir().unwrap();
    let device = DeviceKey::new("away", "vendor");
    for (name, seconds, over_cublas) in [("tunings.ron", 1.0, Some(1.25)), ("other.ron", 0.995, None)] {
        let mut entry = Entry::new(device.clone(), &"9x2x40".parse().unwrap(), FUSED.parse().unwrap());
        entry.seconds = Some(seconds);
        entry.over_cublas = over_cublas;
        let mut tunings = Tunings::from_iter([entry]);
        tunings.set_calibration(&device, Some([("rates".into(), [("f32".into(), seconds)].into())].into()));
        fs::write(place.path().join(name), tunings.to_string()).unwrap();
    }
    let (_, notes) = run(&mut gemmsmith(place.path(), "cache merge other.ron --quiet"), 0);
    assert!(notes.contains("warning: away has a calibration already"), "{notes}");
    let merged = Tunings::load(&place.path().join("tunings.ron")).unwrap();
    assert_eq!((merged.entries()[0].seconds, merged.entries()[0].over_cublas), (Some(0.995), Some(1.25)));
    assert_eq!(merged.calibration(&device).unwrap()["rates"]["f32"], 1.0);
}

#[test]
fn imported_entries_are_listed_run_and_pruned() {
    let place = tempfile::tempdir().unwrap();
    let parts: Vec<_> = PACKED_AND_SPLIT.split("__").map(|part| &part[2..]).collect();
    let call = |problem: &str| format!("kc.add({{\"gfx803\", {{\"\"}}, {{\"{problem}\"}}}}, {{{{{parts:?}}}}});\r\n");
    fs::write(place.path().join("old.cachetxt"), call("m16_n16_k16_ws900000") + &call("m20_n10_k30_ws900000")).unwrap();
    let rows = |arguments: &str| json_lines(&mut gemmsmith(place.path(), arguments), 0);
    assert_eq!(rows("cache import old.cachetxt --trim-workspace")[0]["entries"], 2);

    let listed = rows("cache list --tuned-on GFX");
    assert!(listed.len() == 2 && listed.iter().all(|row| !row["problem"].as_str().unwrap().contains("ws900000")));
    assert_eq!(rows("cache list --tuned-on gfx --transposes TN").len(), 0);
    assert!(rows("cache check --tuned-on gfx").iter().filter(|row| row["ok"] == true).count() == 2);
    assert!(rows("cache bench --tuned-on gfx")[1]["seconds"].as_f64().unwrap() > 0.0);

    let [square] = &rows("runcache -g s -d gfx -m + -w b a -t NN TN -P 0 -D 0")[..] else { panic!("one is square") };
    assert!(square["ok"] == true && square["seconds"].is_f64() && square["problem"] == listed[0]["problem"]);
    let (_, errors) = run(&mut gemmsmith(place.path(), "runcache -g a -d gfx"), 1);
    assert!(errors.contains("no entry passes") && errors.contains("gfx803"), "{errors}");

    assert_eq!(rows("cache prune --type f64"), [json!({"dropped": 0, "entries": 2})]);
    assert_eq!(rows("cache prune --tuned-on gfx --ws some"), [json!({"dropped": 2, "entries": 0})]);
}

#[test]
fn an_empty_filter_is_refused_and_drops_nothing() {
    let place = tempfile::tempdir().unwrap();
    let path = place.path().join("tunings.ron");
    save(&path, &[(&DeviceKey::new("far away", "vendor"), "9x2x40", FUSED, 1.0)]);
    for flag in ["--tuned-on", "--suite", "--transposes", "--type", "--ws"] {
        for value in ["", " "] {
            run(gemmsmith(place.path(), "cache prune").args([flag, value]), 2);
        }
    }
    assert_eq!(Tunings::load(&path).unwrap().entries().len(), 1);
}

#[test]
fn pruning_by_gain_drops_the_model_s_own_choice_and_keeps_what_it_cannot_time() {
    let place = tempfile::tempdir().unwrap();
    let engine = engine(options());
    let here = DeviceKey::from(engine.profile());
    let away = DeviceKey::new("away", "vendor");
    let path = place.path().join("tunings.ron");
    let problem = "40x30x20";
    let tight = "m9_n2_k40_ws0";
    let chosen = &engine.plan(&problem.parse().unwrap()).unwrap().params().to_string();
    save(&path, &[(&here, problem, chosen, 1.0), (&away, problem, chosen, 1.0), (&here, tight, FUSED, 1.0)]);
    let prune = |flags: &str| json_lines(&mut gemmsmith(place.path(), &format!("cache prune --no-gain {flags}")), 0);
    assert_eq!(prune("--accuracy ieee"), [json!({"dropped": 0, "entries": 3})]);
    assert_eq!(prune("--type f64"), [json!({"dropped": 0, "entries": 3})]);
    assert_eq!(prune(""), [json!({"dropped": 1, "entries": 2})]);
    assert!(Tunings::load(&path).unwrap().exact(&here, &problem.parse().unwrap()).is_empty());
}

#[test]
fn a_problem_is_tuned_timed_and_pruned_on_cold_weights() {
    let place = tempfile::tempdir().unwrap();
    let problem = "64x2x96:TN:q4_0-f32-f32";
    let row = |command: &str| json_lines(&mut gemmsmith(place.path(), command), 0).remove(0);
    let tuned = row(&format!("tune --cold --time 1s {problem}"));
    let timed = row(&format!("bench --cold --runs 1 {problem}"));
    assert_eq!((&timed["source"], &timed["params"]), (&json!("exact"), &tuned["params"]));
    let pruned = row("cache prune --no-gain --cold");
    assert_eq!(pruned["dropped"].as_u64().unwrap() + pruned["entries"].as_u64().unwrap(), 1);
    assert_eq!(gemmsmith(place.path(), "cache prune --cold --type f32").output().unwrap().status.code(), Some(2));
}
