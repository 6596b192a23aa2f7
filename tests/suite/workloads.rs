//! A program's own problems, from its record through tuning to the totals.

use std::{fs, path::Path, process::Command};

use gemmsmith::{Location, cache::Tunings};
use gemmsmith_tests::{FUSED, Small, engine, gemmsmith, json_lines, options, run};
use serde_json::Value;

/// The name, β and calls of each row that has them.
pub fn counts(record: &Path) -> Vec<String> {
    let text = fs::read_to_string(record).unwrap();
    let last_cells = |line: &str| line.split(',').skip(17).map(str::trim).collect::<Vec<_>>().join(" ");
    text.lines().filter(|line| !line.starts_with('m')).map(last_cells).filter(|cells| !cells.is_empty()).collect()
}

/// Calls a problem through an engine of its own, and then through a plan.
fn call(record: &Path, problem: &str, beta: f64, calls: [usize; 2]) {
    let engine = engine(options().record(Location::At(record.into())));
    let small = Small::<f32>::new(&engine, problem);
    for _ in 0..calls[0] {
        engine.submit(engine.queue(), &small.geometry, small.operands(1.0, beta)).unwrap();
    }
    let plan = engine.plan_reading_c(&small.geometry, beta != 0.0).unwrap();
    for _ in 0..calls[1] {
        plan.submit(engine.queue(), small.operands(1.0, beta)).unwrap();
    }
    engine.queue().finish().unwrap();
}

fn tune(place: &Path, arguments: &str) -> Command {
    gemmsmith(place, &format!("tune --constrain {}_BAK0 --jobs 1 {arguments}", FUSED.replace("_ICE3", "")))
}

#[test]
fn a_record_counts_every_call_of_every_engine_by_beta() {
    let place = tempfile::tempdir().unwrap();
    let record = place.path().join("calls.csv");
    call(&record, "9x2x40", 0.0, [1, 0]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| call(&record, "9x2x40", 0.0, [300, 33]));
        }
    });
    call(&record, "9x2x40", 0.5, [2, 5]);
    assert_eq!(counts(&record), ["9x2x40:NN:f32 0 1333", "9x2x40:NN:f32 1 7"]);
}

#[test]
fn a_process_that_never_exits_in_order_has_written_nearly_all_of_its_calls() {
    let place = tempfile::tempdir().unwrap();
    let record = place.path().join("calls.csv");
    let engine = engine(options().record(Location::At(record.clone())));
    for _ in 0..100_000 {
        engine.record(&"9x2x40".parse().unwrap(), false, 1);
    }
    let written: u32 = counts(&record)[0].rsplit(' ').next().unwrap().parse().unwrap();
    assert!((98_400..=100_000).contains(&written), "{written}");
}

#[test]
fn a_record_with_no_counts_or_one_that_an_editor_has_saved_keeps_its_calls() {
    let place = tempfile::tempdir().unwrap();
    let record = place.path().join("calls.csv");
    let released = "m,n,k,trans_a,trans_b,trans_c,type,layout,lda,ldb,ldc,batch,stride_a,stride_b,stride_c,ws,listed\n\
                    9,2,40,N,N,N,f32,column,9,40,9,1,0,0,0,,false\n";
    fs::write(&record, released).unwrap();
    let calls = || {
        let (out, notes) = run(&mut gemmsmith(place.path(), "check --problems calls.csv --json --quiet"), 0);
        assert_eq!(notes, "");
        serde_json::from_str::<Value>(&out).unwrap()["calls"].as_u64().unwrap()
    };
    assert_eq!(calls(), 1);
    call(&record, "9x2x40", 0.0, [10, 0]);
    assert!(fs::read_to_string(&record).unwrap().starts_with(released));
    assert_eq!(calls(), 11);
    let edited = fs::read_to_string(&record).unwrap().replace(' ', "").replace('\n', "\r\n");
    fs::write(&record, edited.trim_end()).unwrap();
    call(&record, "9x2x40", 0.0, [100, 0]);
    assert_eq!(calls(), 111);
}

#[test]
fn a_problem_has_one_name_in_the_record_in_tune_and_in_the_list_of_entries() {
    let place = tempfile::tempdir().unwrap();
    let record = place.path().join("calls.csv");
    let name = "9x2x40:NT:f32:rowmajor:lda41";
    call(&record, name, 0.0, [1, 0]);
    assert_eq!(counts(&record), [format!("{name} 0 1")]);
    let commands = ["tune --problems calls.csv --time 0s", "cache list", "cache check"];
    for command in commands {
        let (out, _) = run(&mut gemmsmith(place.path(), command), 0);
        assert_eq!(out.split(' ').next(), Some(name), "{command}");
    }
}

#[test]
fn a_total_time_goes_to_the_hot_problems_and_the_rare_ones_are_skipped() {
    let place = tempfile::tempdir().unwrap();
    let rare: String = (1..=30).map(|m| format!("{m},3,50,1\n")).collect();
    fs::write(place.path().join("list.csv"), format!("m,n,k,calls\n{rare}24,2,90,100000\n")).unwrap();
    let (out, notes) = run(&mut tune(place.path(), "--problems list.csv --total-time 1s"), 0);
    assert!(notes.contains("skipped 30 problems") && !notes.contains("not reached"), "{notes}");
    assert!(out.contains("total time of 100000 calls of 1 problem") && out.contains("was compiling"), "{out}");
    let tunings = Tunings::load(&place.path().join("tunings.ron")).unwrap();
    assert!(matches!(tunings.entries(), [entry] if entry.geometry.m() == 24 && entry.effort > 0.99), "{tunings}");
}

#[test]
fn a_resumed_run_reports_the_earlier_gain_as_stored() {
    let place = tempfile::tempdir().unwrap();
    let row = || json_lines(&mut tune(place.path(), "24x2x90 --time 0s"), 0).remove(0);
    let first = row();
    let resumed = row();
    assert!(first.get("stored").is_none() && resumed["stored"] == true);
    assert!(first["untuned_seconds"].is_f64());
    for field in ["seconds", "spread", "untuned_seconds"] {
        assert_eq!(first[field], resumed[field]);
    }
    let (out, _) = run(&mut tune(place.path(), "24x2x90 25x2x90 --time 0s --report page.html"), 0);
    assert!(out.matches("(stored times)").count() == 1 && out.matches("with stored times for 1").count() == 2, "{out}");
    assert!(fs::read_to_string(place.path().join("page.html")).unwrap().contains("(stored)"));
    fs::write(place.path().join("saved.json"), resumed.to_string()).unwrap();
    assert!(run(&mut gemmsmith(place.path(), "compare saved.json saved.json"), 0).1.contains("has stored times"));
}

#[test]
fn an_entry_that_was_timed_under_other_conditions_is_searched_again() {
    let place = tempfile::tempdir().unwrap();
    let notes = |flags: &str| run(&mut tune(place.path(), &format!("24x2x90 --time 0s {flags}")), 0).1;
    notes("");
    for (flags, reason) in [("--cold", "timed warm"), ("--cold --beta 2", "timed with a beta of 0")] {
        assert!(notes(flags).contains(reason), "{flags}");
        assert!(notes(flags).contains("of search already"), "{flags}");
    }
    let path = place.path().join("tunings.ron");
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("driver: \"", "driver: \"old ")).unwrap();
    assert!(notes("--cold --beta 2").contains("timed with driver \"old "));
    assert_eq!(json_lines(&mut gemmsmith(place.path(), "cache bench"), 0)[0]["beta"], 1.0);
}

#[test]
fn a_longer_search_passes_over_what_the_last_one_tried() {
    let place = tempfile::tempdir().unwrap();
    let evaluations = |flags: &str| {
        json_lines(&mut tune(place.path(), &format!("24x2x9000 {flags}")), 0)[0]["evaluations"].as_u64().unwrap()
    };
    let first = evaluations("--descents 1");
    let entry = || Tunings::load(&place.path().join("tunings.ron")).unwrap().entries()[0].clone();
    let before = entry();
    assert!(before.tried.len() as u64 == first && !before.runners_up.is_empty(), "{before:?}");
    let second = evaluations("--descents 2");
    let new = entry().tried.len() - before.tried.len();
    // Only the winner, the runners-up and the untuned kernel are timed again.
    assert!(second as usize <= new + before.runners_up.len() + 2, "{second} candidates, {new} new");
}

#[test]
fn a_stale_calibration_is_named() {
    let place = tempfile::tempdir().unwrap();
    let mut tunings = Tunings::default();
    let table = [("rates".into(), [("f32".into(), 16.0)].into())].into();
    tunings.set_calibration(&engine(options()).profile().into(), Some(table));
    fs::write(place.path().join("tunings.ron"), tunings.to_string()).unwrap();
    let (_, notes) = run(&mut gemmsmith(place.path(), "explain 8x8x8"), 0);
    assert!(notes.contains("is stale") && notes.contains("gemmsmith calibrate"), "{notes}");
}
