//! Programs written for CLBlast, served by `libgemmsmith_clblast`.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use gemmsmith_tests::{artifacts, compile, run, source};

/// Runs a program that checks its own results, and counts the calls that we served.
fn served(command: &mut Command) -> usize {
    let (out, log) = run(command.env("GEMMSMITH_LOG", "info"), 0);
    assert_eq!(out, "all is well\n");
    log.lines().filter(|line| line.contains("served")).count()
}

fn preloaded(mut command: Command) -> Command {
    command.env("LD_PRELOAD", artifacts().join("libgemmsmith_clblast.so"));
    command
}

#[test]
fn a_c_program_is_served_when_linked_and_when_preloaded() {
    let place = tempfile::tempdir().unwrap();
    let file = source("tests/programs/clblast.c");
    let program = place.path().join("program");
    compile(&file, &program, &["-lclblast", "-lOpenCL"]);
    assert_eq!(served(&mut preloaded(Command::new(&program))), 13);
    compile(&file, &program, &["-lgemmsmith_clblast", "-lOpenCL"]);
    assert_eq!(served(&mut Command::new(&program)), 13);
}

#[test]
fn a_cpp_program_is_served_from_many_threads_and_contexts() {
    let place = tempfile::tempdir().unwrap();
    let program = place.path().join("program");
    compile(&source("tests/programs/clblast.cpp"), &program, &["-lclblast", "-lOpenCL", "-pthread"]);
    assert_eq!(served(&mut preloaded(Command::new(&program))), 2 * 4 * 3);
}

#[test]
fn trouble_with_a_file_or_a_variable_costs_one_warning_and_no_product() {
    let place = tempfile::tempdir().unwrap();
    let [program, file] = ["program", "tunings.ron"].map(|name| place.path().join(name));
    // It opens an engine in each of two contexts.
    compile(&source("tests/programs/clblast.cpp"), &program, &["-lclblast", "-lOpenCL", "-pthread"]);
    let warns = |variable: &str, value: &std::ffi::OsStr, cause: &str| {
        let mut command = preloaded(Command::new(&program));
        let (out, log) =
            run(command.env_remove("GEMMSMITH_CACHE").env("XDG_DATA_HOME", place.path()).env(variable, value), 0);
        assert!(out == "all is well\n" && log.lines().count() == 1 && log.contains(cause), "{out}{log}");
    };
    let whole = fs::read_to_string(source("crates/gemmsmith-cache/tests/version-1.ron")).unwrap();
    for (text, cause) in [
        (whole[..300].into(), "the tuning file is not used"),
        (whole.replace("version: 1", "version: 2"), "version 2"),
        (whole.replace("_ICE3", "_ICE3_NEW1"), "has no key \"NEW\""),
    ] {
        fs::write(&file, &text).unwrap();
        warns("GEMMSMITH_CACHE", file.as_ref(), cause);
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
    // No account can look into this folder.
    let unreadable = place.path().join("loop");
    std::os::unix::fs::symlink("loop", &unreadable).unwrap();
    warns("XDG_DATA_HOME", unreadable.as_ref(), "the tuning file is not used");
    warns("GEMMSMITH_RECORD", place.path().join("absent/calls.csv").as_ref(), "not being recorded");
    warns("GEMMSMITH_ACCURACY", "exact".as_ref(), "expected one of standard");
}

#[test]
fn the_accuracy_variable_steers_the_stand_in_and_nothing_else() {
    let place = tempfile::tempdir().unwrap();
    let modes = |file: &str, libraries: &[&str]| {
        let program = place.path().join("program");
        compile(&source(file), &program, libraries);
        let (_, log) = run(Command::new(program).env("GEMMSMITH_ACCURACY", "ieee").env("GEMMSMITH_LOG", "info"), 0);
        ["accuracy=ieee", "accuracy=standard"].map(|mode| log.contains(mode))
    };
    assert_eq!(modes("tests/programs/clblast.c", &["-lgemmsmith_clblast", "-lOpenCL"]), [true, false]);
    assert_eq!(modes("crates/gemmsmith-capi/examples/multiply.c", &["-lgemmsmith", "-lOpenCL"]), [false, true]);
}

#[test]
fn clear_cache_reaches_a_clblast_that_was_opened_privately() {
    let place = tempfile::tempdir().unwrap();
    let [program, mock, text] = ["program", "mock.so", "mock.c"].map(|name| place.path().join(name));
    fs::write(&text, "#include <stdio.h>\nint _ZN7clblast10ClearCacheEv(void) { return puts(\"cleared\") < 0; }")
        .unwrap();
    compile(&text, &mock, &["-shared", "-fPIC", "-Wl,-soname,libclblast.so.1"]);
    compile(&source("tests/programs/clear.c"), &program, &["-lgemmsmith_clblast", "-ldl"]);
    assert_eq!(run(Command::new(program).arg(mock), 0).0, "cleared\n");
}

#[test]
fn engines_of_unused_contexts_are_closed_even_if_the_library_is_opened_for_each_call() {
    let place = tempfile::tempdir().unwrap();
    let program = place.path().join("program");
    compile(&source("tests/programs/contexts.c"), &program, &["-lOpenCL", "-ldl"]);
    let mut command = Command::new(program);
    command.arg(artifacts().join("libgemmsmith_clblast.so")).env("GEMMSMITH_BINARY_CACHE", place.path());
    let (engines_left, log) = run(command.env("GEMMSMITH_LOG", "info"), 0);
    // The context that lives throughout is opened twice.
    assert_eq!((engines_left.as_str(), log.matches("opening an engine").count()), ("3\n", 32));
}

#[test]
fn pyclblast_is_served() {
    let mut python = preloaded(Command::new(env::var_os("PYTHON").unwrap_or("python3".into())));
    assert_eq!(served(python.arg(source("tests/programs/clblast.py"))), 1);
}

/// Its programs have no flag for one type, so each is ended when it has counted its results for f32.
#[test]
fn clblast_passes_its_own_tests_with_us_in_front() {
    for routine in ["gemm", "gemv", "syrk", "trsm"] {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = preloaded(Command::new(format!("clblast_test_x{routine}")));
        command.env("GEMMSMITH_LOG", "info").stdout(Stdio::piped()).stderr(log.reopen().unwrap());
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let [passed, failed] = [" test(s) passed", " test(s) failed"].map(|ending| {
            let line = lines.find(|line| line.contains(ending)).unwrap();
            line.split_whitespace().find_map(|word| word.parse::<usize>().ok()).unwrap()
        });
        child.kill().and_then(|()| child.wait()).unwrap();
        let mark = if routine == "gemm" { "served problem=".into() } else { format!("routine={routine}") };
        let served = fs::read_to_string(log).unwrap().matches(&mark).count();
        assert!(
            failed == 0 && passed > 0 && served >= passed,
            "{routine}: {passed} passed, {failed} failed, {served} served"
        );
    }
}

#[test]
fn every_symbol_is_one_of_clblast() {
    let symbols = |library: &str| -> Vec<String> {
        let (table, _) = run(Command::new("nm").args(["--dynamic", "--defined-only", library]), 0);
        table.lines().filter_map(|line| Some(line.rsplit(' ').next()?.to_owned())).collect()
    };
    let (path, _) = run(Command::new("cc").arg("-print-file-name=libclblast.so"), 0);
    let theirs = symbols(path.trim());
    let ours = symbols(artifacts().join("libgemmsmith_clblast.so").to_str().unwrap());
    // GEMM has five functions for each of five types, of which C++ joins two. Then ClearCache, and 35 other routines.
    assert_eq!(ours.len(), 26 + 21 + 2 * 35, "{ours:?}");
    assert!(ours.iter().all(|symbol| theirs.contains(symbol)), "{ours:?}");
}
