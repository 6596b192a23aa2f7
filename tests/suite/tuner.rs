//! The tuner on a device: its workers, its file, and what happens when it is stopped.

use std::{
    ffi::{OsStr, OsString},
    fs,
    io::{BufRead, BufReader},
    os::unix::ffi::OsStrExt,
    path::Path,
    process::{Command, Stdio},
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use gemmsmith::{
    Location, TuneOptions,
    cache::{Entry, Tunings},
    find::Failure,
    tune::Progress,
};
use gemmsmith_tests::{
    Driver, FUSED, Small, artifacts, engine, eventually, gemmsmith, json_lines, options, run, source,
};

/// Leaves only the split of k free, so that every candidate is the same program.
fn one_program() -> String {
    FUSED.replace("_ICE3", "") + "_BAK0"
}

fn tune(place: &Path, arguments: &str) -> Command {
    gemmsmith(place, &format!("tune --constrain {} --jobs 1 {arguments}", one_program()))
}

fn saved(place: &Path) -> Tunings {
    Tunings::load_or_empty(&place.join("tunings.ron")).unwrap()
}

fn edit_first_entry(place: &Path, edit: impl FnOnce(&mut Entry)) {
    let mut entry = saved(place).entries()[0].clone();
    edit(&mut entry);
    Tunings::update(&place.join("tunings.ron"), |tunings| tunings.insert(entry)).unwrap();
}

/// The processes that work in a directory.
fn processes_in(place: &Path) -> usize {
    let directories = fs::read_dir("/proc").unwrap().flatten().map(|process| fs::read_link(process.path().join("cwd")));
    directories.flatten().filter(|directory| directory == place).count()
}

#[test]
fn the_next_run_uses_what_the_last_one_found_and_skips_it() {
    let place = tempfile::tempdir().unwrap();
    let rows = |arguments: &str| json_lines(&mut gemmsmith(place.path(), arguments), 0);
    let tuned = rows("tune 8x8x8 --time 1s --report page.html").remove(0);
    assert!(tuned["seconds"].as_f64().unwrap() <= tuned["untuned_seconds"].as_f64().unwrap());
    assert!(tuned["spread"].is_f64() && tuned["untuned_spread"].is_f64(), "{tuned}");
    assert!(fs::read_to_string(place.path().join("page.html")).unwrap().contains("over untuned"));
    assert_eq!(processes_in(place.path()), 0);

    let used = rows("check 8x8x8").remove(0);
    assert!(used["source"] == "exact" && used["params"] == tuned["params"]);
    assert_eq!(rows("explain 8x8x9")[0]["source"], "nearest");
    assert_eq!(rows("explain 8x8x8 --no-cache")[0]["source"], "model");
    let is_searched = |flags: &str| rows(&format!("tune 8x8x8 {flags}"))[0].get("stored").is_none();
    assert_eq!(["--time 1s", "--time 0s --retune"].map(is_searched), [false, true]);
}

#[test]
fn a_candidate_that_hangs_crashes_or_is_wrong_is_skipped_and_counted() {
    let place = tempfile::tempdir().unwrap();
    for way in ["hang", "crash", "skip"] {
        fs::write(place.path().join(way), "").unwrap();
    }
    let variables = Driver::build(place.path()).into_iter().chain([("SABOTAGE", place.path().into())]);
    let mut worker = vec![OsString::from("env")];
    worker.extend(variables.map(|(name, path)| format!("{name}={}", path.display()).into()));
    worker.extend([artifacts().join("gemmsmith").into(), "worker".into()]);
    let mut tuning = TuneOptions::default().time(Duration::from_secs(600));
    tuning.worker = Some(worker);
    tuning.patience = Duration::from_secs(10);
    let engine = engine(options().constraints("skinny_SID0_FUS1".parse().unwrap()));
    let mut outcome = None;

    let mut observe = |progress: Progress<'_>| match progress {
        Progress::Searching(_, so_far) => tuning.interrupt.store(!so_far.records.is_empty(), Ordering::Relaxed),
        Progress::Finished(_, result) => outcome.clone_from(&result.as_ref().unwrap().outcome),
        _ => {}
    };
    engine.tune_all(&["9x2x400".parse().unwrap()], &tuning, &mut observe).unwrap();
    let outcome = outcome.unwrap();
    let failures: Vec<_> = outcome.failures.iter().map(|(_, failure)| failure).collect();
    assert!(matches!(failures[..], [Failure::Hung, Failure::Crashed(_), Failure::Wrong(_), ..]), "{failures:?}");
    assert!(outcome.failures.iter().all(|(params, _)| *params != outcome.winner.unwrap().params));
}

#[test]
fn after_kill_9_the_workers_end_and_a_rerun_resumes() {
    let place = tempfile::tempdir().unwrap();
    let problems = (1..=6).map(|m| format!("{m}x2x90")).collect::<Vec<_>>().join(" ");
    let command = || tune(place.path(), &format!("{problems} --time 200ms"));
    let mut child = command().arg("--json").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.as_mut().unwrap()).lines().take(2).count(), 2);
    child.kill().unwrap();
    child.wait().unwrap();
    eventually("the workers end", || processes_in(place.path()) == 0);

    let kept = saved(place.path()).entries().len();
    let rows = json_lines(&mut command(), 0);
    assert!(kept >= 2 && rows.iter().filter(|row| row["stored"] == true).count() == kept);
    assert_eq!(saved(place.path()).entries().len(), 6);
}

#[test]
fn ctrl_c_saves_the_best_so_far_as_unfinished() {
    let place = tempfile::tempdir().unwrap();
    let arguments = "tune 8x8x8 9x9x9 --time 1h --log log --quiet";
    let mut child = gemmsmith(place.path(), arguments).stdout(Stdio::null()).spawn().unwrap();
    let log = || fs::read_to_string(place.path().join("log")).unwrap_or_default();
    eventually("a candidate is measured", || log().contains("result=Ok"));
    run(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]), 0);
    assert!(child.wait().unwrap().code() == Some(130) && log().contains("interrupted"));
    let tunings = saved(place.path());
    assert!(matches!(tunings.entries(), [entry] if entry.seconds.is_some() && entry.effort < 3600.0), "{tunings}");
}

#[test]
fn eight_tuners_share_one_file() {
    let place = tempfile::tempdir().unwrap();
    run(&mut tune(place.path(), "9x2x90 --time 0s"), 0);
    let start = |m| tune(place.path(), &format!("{m}x2x90 --time 0s --quiet")).stdout(Stdio::null()).spawn().unwrap();
    let children: Vec<_> = (1..=8).map(start).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    assert_eq!(saved(place.path()).entries().len(), 9);
}

#[test]
fn a_total_time_is_spread_over_the_list() {
    let place = tempfile::tempdir().unwrap();
    // The time may run out before the second is reached. Each is due the same on any run.
    (0..2).for_each(|_| drop(run(&mut tune(place.path(), "900x2x4500 900x2x9000 --total-time 1s"), 0)));
    let [small, large] = [0, 1].map(|index| saved(place.path()).entries()[index].effort);
    assert!((small + large - 1.0).abs() < 1e-6 && large > small, "{small}, {large}");
}

#[test]
fn once_the_total_time_is_spent_the_rest_is_counted_and_left() {
    let place = tempfile::tempdir().unwrap();
    let problems = (1..=2430).map(|k| format!("2x2x{k}")).collect::<Vec<_>>().join(" ");
    for reached in 1..=2 {
        let (_, notes) = run(&mut tune(place.path(), &format!("{problems} --total-time 0s")), 0);
        let skipped: usize = notes.split_once("skipped ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
        let planned = 2430 - skipped;
        assert!(notes.contains(&format!("{} of {planned} problems were not reached", planned - reached)), "{notes}");
        assert!(notes.contains("too short") && notes.contains("the search timed 0 candidates in"), "{notes}");
        assert_eq!(saved(place.path()).entries().len(), reached);
    }
}

#[test]
fn a_search_of_so_many_descents_is_not_made_again() {
    let place = tempfile::tempdir().unwrap();
    let is_searched =
        |flags| json_lines(&mut tune(place.path(), &format!("24x2x90 {flags}")), 0)[0].get("stored").is_none();
    assert_eq!(["--descents 1", "--descents 1", "--descents 2"].map(is_searched), [true, false, true]);
}

#[test]
fn the_scripts_of_the_manual_tune_shards_and_merge_them() {
    let script = |place: &Path, name: &str, first: &[&str]| {
        let mut command = Command::new("sh");
        let tune = tune(place, "1x2x90 2x2x90 3x2x90 --time 0s");
        command.arg(source(name)).args(first).args(tune.get_args().skip(1)).current_dir(place).env("HOME", place);
        command.envs(tune.get_envs().map(|(name, value)| (name, value.unwrap())));
        command.env("PATH", format!("{}:{}", artifacts().display(), std::env::var("PATH").unwrap()));
        command
    };
    let place = tempfile::tempdir().unwrap();
    run(&mut script(place.path(), "docs/tune-parallel.sh", &["0,0"]), 0);
    assert_eq!(saved(place.path()).entries().len(), 3);

    let place = tempfile::tempdir().unwrap();
    for task in ["1", "2"] {
        let variables = [("SLURM_ARRAY_TASK_ID", task), ("SLURM_ARRAY_TASK_COUNT", "2")];
        run(script(place.path(), "docs/tune-slurm.sh", &[]).envs(variables), 0);
    }
    let counts = json_lines(&mut gemmsmith(place.path(), "cache merge shard-1.ron shard-2.ron"), 0);
    assert!(counts[0]["entries"] == 3 && counts[0]["conflicts"] == 0);
}

#[test]
fn recorded_problems_are_tuned_and_then_found_exactly() {
    let place = tempfile::tempdir().unwrap();
    let open = || {
        let at = |name| Location::At(place.path().join(name));
        engine(options().record(at("calls.csv")).cache(at("tunings.ron")).constraints(one_program().parse().unwrap()))
    };
    let problems = ["9x2x40", "m9_n2_k40_lda11_ldc12_batch2_strideB0_ws5000"];
    for engine in [open(), open()] {
        for small in problems.map(|problem| Small::<f32>::new(&engine, problem)) {
            engine.submit(engine.queue(), &small.geometry, small.operands(1.0, 0.0)).unwrap();
            small.assert_result(&engine, 1.0, 0.0);
        }
    }
    assert_eq!(fs::read_to_string(place.path().join("calls.csv")).unwrap().lines().count(), 3);
    run(&mut tune(place.path(), "--problems calls.csv --time 0s"), 0);
    assert_eq!(
        problems.map(|problem| open().plan(&problem.parse().unwrap()).unwrap().source().to_string()),
        ["exact"; 2]
    );
}

#[test]
fn a_constrained_winner_serves_others_only_if_it_has_beaten_their_own_choice() {
    let place = tempfile::tempdir().unwrap();
    let source = || json_lines(&mut gemmsmith(place.path(), "explain 24x2x90"), 0).remove(0)["source"].clone();
    run(&mut tune(place.path(), "24x2x90 --time 0s"), 0);
    for (has_won, expected) in [(false, "model"), (true, "exact")] {
        edit_first_entry(place.path(), |entry| entry.beats_unrestricted = has_won);
        assert_eq!(source(), expected);
    }
}

/// One work-item for each element, in groups of one, is hundreds of times slower than any choice of the model's.
#[test]
fn a_hopeless_constrained_winner_loses_its_race_and_serves_only_its_constraints() {
    let hopeless = "A_MIC1_PAD0_PLU0_LIW0_MIW0_WOS0_VEW1__B_MIC1_PAD0_PLU0_LIW0_MIW0_WOS0_VEW1__\
                    C_UNR1_GAL1_PUN0_ICE1_IWI0_SZT0_MAD0_NAW64_UFO0_MAC1_SKW10_AFI0_MIA0";
    let place = tempfile::tempdir().unwrap();
    let open = |constraints: &str| {
        engine(options().cache(Location::At(place.path().join("t.ron"))).constraints(constraints.parse().unwrap()))
    };
    let problem = "256x256x256".parse().unwrap();
    let tuned = open(hopeless).tune(&problem, &TuneOptions::default().time(Duration::ZERO)).unwrap();
    assert!(!tuned.entry.beats_unrestricted);
    let source = |constraints| open(constraints).choices(&problem).unwrap()[0].source.to_string();
    assert_eq!([hopeless, ""].map(source), ["exact", "model"]);
}

#[test]
fn a_search_with_no_time_limit_stores_the_time_that_it_took() {
    let place = tempfile::tempdir().unwrap();
    let started = Instant::now();
    run(&mut gemmsmith(place.path(), &format!("tune 24x2x90 --constrain {FUSED}_BAK0 --descents 50")), 0);
    let text = fs::read_to_string(place.path().join("tunings.ron")).unwrap();
    let effort = saved(place.path()).entries()[0].effort;
    assert!(effort > 0.0 && effort <= started.elapsed().as_secs_f64(), "{text}");
}

#[test]
fn a_second_search_keeps_the_ratio_to_cublas_of_the_same_kernel() {
    let place = tempfile::tempdir().unwrap();
    let mut command = gemmsmith(place.path(), &format!("tune 24x2x90 --constrain {FUSED}_BAK0 --time 0s --retune"));
    run(&mut command, 0);
    edit_first_entry(place.path(), |entry| entry.over_cublas = Some(1.25));
    run(&mut command, 0);
    assert_eq!(saved(place.path()).entries()[0].over_cublas, Some(1.25));
}

#[test]
fn a_ratio_to_a_peer_is_of_times_from_the_same_turns_and_not_of_a_stored_one() {
    let place = tempfile::tempdir().unwrap();
    run(&mut tune(place.path(), "24x2x90 --time 0s"), 0);
    edit_first_entry(place.path(), |entry| entry.seconds = Some(1000.0));
    let row = json_lines(&mut tune(place.path(), "24x2x90 --time 0s --against openblas"), 0).remove(0);
    assert!(row["evaluations"] == 0 && row["peers"]["openblas"]["seconds"].is_f64(), "{row}");
    assert!(row["seconds"] != 1000.0 && row["spread"].is_f64(), "{row}");
}

#[test]
fn a_file_that_cannot_be_saved_is_refused_before_the_search() {
    let place = tempfile::tempdir().unwrap();
    fs::create_dir(place.path().join("t.ron.lock")).unwrap();
    fs::create_dir(place.path().join("t.ron.new")).unwrap();
    let engine = engine(options().cache(Location::At(place.path().join("t.ron"))));
    let mut steps = 0;
    let result = engine.tune_observed(&"8x8x8".parse().unwrap(), &TuneOptions::default(), &mut |_| steps += 1);
    assert!(result.unwrap_err().to_string().contains("t.ron.new") && steps == 0);
}

#[test]
fn a_search_works_in_a_home_whose_name_is_not_utf_8() {
    let place = tempfile::tempdir().unwrap();
    let home = place.path().join(OsStr::from_bytes(b"caf\xe9"));
    let mut command = tune(place.path(), "24x2x90 --time 0s");
    for variable in ["GEMMSMITH_CACHE", "GEMMSMITH_BINARY_CACHE", "XDG_DATA_HOME", "XDG_CACHE_HOME"] {
        command.env_remove(variable);
    }
    run(command.env("HOME", &home), 0);
    assert_eq!(saved(&home.join(".local/share/gemmsmith")).entries().len(), 1);
}
