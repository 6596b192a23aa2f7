//! The user's tuning file and the record, when something is wrong with them.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
    process::Command,
};

use gemmsmith::{Device, Engine, EngineOptions, Geometry, Location};
use gemmsmith_tests::{SIGNATURES, engine, gemmsmith, in_own_process, json_lines, options, run, source};
use serde_json::json;

fn version_1() -> String {
    fs::read_to_string(source("crates/gemmsmith-cache/tests/version-1.ron")).unwrap()
}

#[test]
fn a_damaged_file_is_refused_only_if_the_caller_names_it() {
    let damaged = |place: &Path| {
        fs::write(place.join("cut.ron"), &version_1()[..200]).unwrap();
        vec![("GEMMSMITH_CACHE", place.join("cut.ron"))]
    };
    in_own_process(damaged, || {
        let path = std::env::var_os("GEMMSMITH_CACHE").unwrap();
        let open = |location| Engine::open(Device::preferred().unwrap(), options().cache(location));
        assert!(open(Location::At(path.clone().into())).unwrap_err().to_string().contains("cut.ron:"));
        assert!(open(Location::Default).unwrap().store().update(|_| {}).is_err());
        assert_eq!(fs::read_to_string(path).unwrap(), version_1()[..200]);
    });
}

#[test]
fn unknown_entries_are_merged_and_kept_until_they_are_pruned() {
    let place = tempfile::tempdir().unwrap();
    fs::write(
        place.path().join("later.ron"),
        version_1().replace("_ICE3", "_ICE3_NEW1").replace("_ICE1_IWI0", "_NEW1"),
    )
    .unwrap();
    let rows = |arguments: &str| json_lines(&mut gemmsmith(place.path(), arguments), 0);
    assert_eq!(rows("cache merge later.ron later.ron")[0]["entries"], 2);
    assert_eq!(rows("cache prune --type f64"), [json!({"dropped": 1, "entries": 4})]);
    assert_eq!(rows("cache prune --tuned-on gfx900"), [json!({"dropped": 1, "entries": 3})]);
    assert_eq!(rows("cache prune --unknown"), [json!({"dropped": 2, "entries": 1})]);
}

/// The command, as an account that owns nothing here, if we are able to become one.
fn as_stranger(place: &Path, arguments: &str) -> Command {
    let program = place.join("gemmsmith");
    fs::copy(gemmsmith(place, "").get_program(), &program).unwrap();
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).current_dir(place);
    if fs::metadata(place).unwrap().uid() == 0 {
        std::os::unix::process::CommandExt::uid(&mut command, 65_534);
    }
    command
}

#[test]
fn another_account_s_lock_works_or_is_named() {
    let place = tempfile::tempdir().unwrap();
    let lock = place.path().join("t.ron.lock");
    let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    fs::write(&lock, "").unwrap();
    set_mode(place.path(), 0o777);
    let mut prune = as_stranger(place.path(), "cache prune --type f64 --cache t.ron");
    set_mode(&lock, 0o444);
    run(&mut prune, 0);
    set_mode(&lock, 0o000);
    assert!(run(&mut prune, 1).1.contains("t.ron.lock: Permission denied"));
}

#[test]
fn a_saved_file_keeps_its_owners_and_its_mode() {
    let place = tempfile::tempdir().unwrap();
    let path = place.path().join("tunings.ron");
    fs::write(&path, version_1()).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o660)).unwrap();
    let about = || fs::metadata(&path).map(|about| (about.uid(), about.gid(), about.mode())).unwrap();
    // Anyone else has the last of their groups to give, which is seldom the one that new files get.
    let (groups, _) = run(Command::new("id").arg("-G"), 0);
    let own_group = groups.split_whitespace().last().unwrap().parse().unwrap();
    let (user, group) = if about().0 == 0 { (Some(65_534), 65_533) } else { (None, own_group) };
    std::os::unix::fs::chown(&path, user, Some(group)).unwrap();
    let before = about();
    run(&mut gemmsmith(place.path(), "cache prune --type f64"), 0);
    assert_eq!(about(), before);
}

#[test]
fn relative_paths_keep_their_meaning_when_the_working_directory_changes() {
    let variables =
        [("GEMMSMITH_RECORD", "shapes.csv"), ("GEMMSMITH_CACHE", "t.ron"), ("GEMMSMITH_BINARY_CACHE", "programs")];
    in_own_process(
        |_| variables.to_vec(),
        || {
            let places = [(); 2].map(|()| tempfile::tempdir().unwrap());
            for (place, problem) in places.iter().zip(["300x1x200:TN", "300x2x200:TN"]) {
                std::env::set_current_dir(place).unwrap();
                let engine = engine(EngineOptions::default());
                engine.plan(&problem.parse().unwrap()).unwrap();
                engine.store().reload_and_save().unwrap();
            }
            let [first, second] = places.each_ref().map(|place| place.path());
            assert!(variables.iter().all(|(_, name)| first.join(name).exists()));
            assert_eq!(fs::read_to_string(first.join("shapes.csv")).unwrap().lines().count(), 3);
            assert_eq!(fs::read_dir(second).unwrap().count(), 0);
        },
    );
}

fn record(path: &Path, problems: &[&str]) -> String {
    let engine = engine(options().record(Location::At(path.into())));
    problems.iter().for_each(|problem| drop(engine.plan(&problem.parse().unwrap()).unwrap()));
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_record_with_the_first_header_takes_every_kind_of_problem() {
    let place = tempfile::tempdir().unwrap();
    let path = place.path().join("calls.csv");
    let header = "m,n,k,trans_a,trans_b,trans_c,type,layout,lda,ldb,ldc,batch,stride_a,stride_b,stride_c,ws,listed";
    fs::write(&path, format!("{header}\n")).unwrap();
    let problems = SIGNATURES.map(|signature| format!("0x0x3:{signature}"));
    assert!(record(&path, &problems.each_ref().map(String::as_str)).starts_with(header));
    let rows = json_lines(&mut gemmsmith(place.path(), "check --problems calls.csv"), 0);
    let read = rows.iter().map(|row| row["problem"].as_str().unwrap().parse::<Geometry>().unwrap());
    assert_eq!(read.collect::<Vec<_>>(), problems.map(|problem| problem.parse().unwrap()));
}

#[test]
fn a_row_that_was_cut_short_never_becomes_a_problem() {
    let place = tempfile::tempdir().unwrap();
    let path = place.path().join("calls.csv");
    let whole = record(&path, &["0x1x1"]);
    fs::write(&path, format!("{whole}24,20,1")).unwrap();
    assert!(record(&path, &["0x2x2"]).starts_with(&format!("{whole}# cut short: 24,20,1\n0,2,2,")));
    fs::write(&path, whole.trim_end()).unwrap();
    assert!(record(&path, &["0x2x2"]).starts_with(&format!("{whole}0,2,2,")));
}

#[test]
fn a_record_that_is_renamed_emptied_or_replaced_in_mid_run_is_begun_again() {
    let place = tempfile::tempdir().unwrap();
    let path = place.path().join("calls.csv");
    let engine = engine(options().record(Location::At(path.clone())));
    let rows_after = |m: usize| {
        engine.plan(&format!("{m}x0x1").parse().unwrap()).unwrap();
        let text = fs::read_to_string(&path).unwrap();
        text.lines().map(|line| line.split(',').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!([rows_after(1), rows_after(2)][1], ["m", "1", "2"]);
    fs::rename(&path, place.path().join("earlier.csv")).unwrap();
    assert_eq!(rows_after(3), ["m", "3"]);
    fs::write(&path, "").unwrap();
    assert_eq!(rows_after(4), ["m", "4"]);
    fs::remove_file(&path).unwrap();
    record(&path, &["500x0x1", "600x0x1"]);
    assert_eq!(rows_after(7), ["m", "500", "600", "7"]);
}

#[test]
fn a_product_is_planned_and_recorded_while_another_holds_the_record_s_lock() {
    let place = tempfile::tempdir().unwrap();
    let path = place.path().join("calls.csv");
    let holder = fs::File::create(&path).unwrap();
    holder.lock().unwrap();
    assert_eq!(record(&path, &["0x1x1", "0x2x2"]).lines().count(), 3);
}

#[test]
fn a_limit_on_file_sizes_leaves_only_whole_rows_in_the_record() {
    in_own_process(
        |_| Vec::<(_, &str)>::new(),
        || {
            let place = tempfile::tempdir().unwrap();
            let path = place.path().join("calls.csv");
            let whole = record(&path, &["0x1x1"]);
            let room = libc::rlimit { rlim_cur: whole.len() as u64 + 7, rlim_max: libc::RLIM_INFINITY };
            // SAFETY: this process runs only this test, and the limit outlives the call.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &room) }, 0);
            assert_eq!(record(&path, &["0x20x1234"]), whole);
        },
    );
}
