//! Compiling ahead.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
};

use gemmsmith::{Element, Location, WarmOptions};
use gemmsmith_tests::{FUSED, engine, gemmsmith, in_shell, json_lines, options, run};

#[test]
fn after_warming_a_plan_compiles_nothing() {
    let engine = engine(options());
    let mut steps = Vec::new();
    let problems = ["300x1x200:TN", "300x2x200:TN", "310x2x200:TN", "0x1x1"].map(|problem| problem.parse().unwrap());
    let warmed = engine.warm(&problems, &WarmOptions::default(), &mut |warmed| steps.push(warmed.compiled)).unwrap();
    assert_eq!((warmed.programs, warmed.failed, steps), (2, 0, vec![0, 1, 2]));
    problems.iter().for_each(|problem| drop(engine.plan(problem).unwrap()));
    assert_eq!(engine.runtime().programs_compiled(), 2);
}

#[test]
fn built_kernels_are_found_without_compiling_and_their_source_is_generated_once() {
    let directory = tempfile::tempdir().unwrap();
    let open = || engine(options().binary_cache(Location::At(directory.path().into())));
    let problem = "8x8x8".parse().unwrap();
    let first = open();
    let key = first.choices(&problem).unwrap()[0].derived.program_key();
    assert!(first.runtime().built_kernels(&key).is_none());
    assert_eq!(first.runtime().programs_compiled(), 0);
    first.plan(&problem).unwrap();

    let second = open();
    assert!(second.runtime().built_kernels(&key).is_some());
    second.plan(&problem).unwrap();
    assert_eq!([second.runtime().programs_generated(), second.runtime().programs_compiled()], [1, 0]);
}

#[test]
fn a_warm_menu_serves_any_sizes_and_transposes() {
    let engine = engine(options().constraints(FUSED.replace("_ICE3", "").parse().unwrap()));
    assert_eq!(engine.warm_menu(&[Element::F32], &WarmOptions::default(), &mut |_| {}).unwrap().compiled, 4);
    for problem in ["9x1x4:NN", "3x700x50000:NT", "64x64x64:TN:batch3", "m5_n6_k7_tA1_tB1_colMaj1"] {
        engine.plan(&problem.parse().unwrap()).unwrap();
    }
    assert_eq!(engine.runtime().programs_compiled(), 4);
}

#[test]
fn the_command_s_workers_leave_programs_for_any_process() {
    let place = tempfile::tempdir().unwrap();
    let programs = place.path().join("programs");
    let mut warm = gemmsmith(place.path(), "warm 300x1x200:TN 300x2x200:TN");
    assert!(run(warm.env("GEMMSMITH_BINARY_CACHE", "none"), 2).1.contains("nothing would be kept"));
    assert_eq!(json_lines(warm.env("GEMMSMITH_BINARY_CACHE", &programs), 0)[0]["compiled"], 2);
    let engine = engine(options().binary_cache(Location::At(programs)));
    engine.plan(&"300x2x200:TN".parse().unwrap()).unwrap();
    assert_eq!(engine.runtime().programs_compiled(), 0);
}

#[test]
fn programs_that_are_cut_short_are_compiled_again_and_follow_the_umask() {
    let place = tempfile::tempdir().unwrap();
    // The name is in Latin-1.
    let programs = place.path().join(OsStr::from_bytes(b"caf\xe9"));
    let mut warm = in_shell(place.path(), "umask 027", "warm 300x1x200:TN --json");
    warm.env("GEMMSMITH_BINARY_CACHE", &programs);
    for _ in 0..2 {
        assert!(run(&mut warm, 0).0.contains(r#""compiled":1"#));
        let files: Vec<_> = fs::read_dir(&programs).unwrap().map(|file| file.unwrap().path()).collect();
        let [file] = &files[..] else { panic!("{files:?}") };
        assert_eq!(fs::metadata(file).unwrap().mode() & 0o777, 0o640);
        fs::write(file, "").unwrap();
    }
}

#[test]
fn programs_that_cannot_be_kept_are_an_error() {
    let place = tempfile::tempdir().unwrap();
    let programs = place.path().join("programs");
    let mut warm = gemmsmith(place.path(), "warm 300x1x200:TN");
    run(warm.env("GEMMSMITH_BINARY_CACHE", &programs), 0);
    // No file can take the place of a directory.
    let file = fs::read_dir(&programs).unwrap().next().unwrap().unwrap().path();
    fs::remove_file(&file).and_then(|()| fs::create_dir(&file)).unwrap();
    let (out, errors) = run(&mut warm, 1);
    assert!(out.is_empty() && errors.contains("1 programs were compiled, but are lost"), "{errors}");

    let mut on_full_disk = in_shell(place.path(), "ulimit -f 1", "warm 300x1x200:TN");
    assert!(run(&mut on_full_disk, 2).1.contains("programs cannot be kept"));
}
