//! Programs written for CLBlast, served by `libgemmsmith_clblast`.

use std::{env, process::Command};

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
    let (file, program) = (source("tests/programs/clblast.c"), place.path().join("program"));
    compile(&file, &program, &["-lclblast", "-lOpenCL"]);
    assert_eq!(served(&mut preloaded(Command::new(&program))), 9);
    compile(&file, &program, &["-lgemmsmith_clblast", "-lOpenCL"]);
    assert_eq!(served(&mut Command::new(&program)), 9);
}

#[test]
fn a_cpp_program_is_served_from_many_threads_and_contexts() {
    let place = tempfile::tempdir().unwrap();
    let program = place.path().join("program");
    compile(&source("tests/programs/clblast.cpp"), &program, &["-lclblast", "-lOpenCL", "-pthread"]);
    assert_eq!(served(&mut preloaded(Command::new(&program))), 2 * 4 * 3);
}

#[test]
fn pyclblast_is_served() {
    let mut python = preloaded(Command::new(env::var_os("PYTHON").unwrap_or("python3".into())));
    assert_eq!(served(python.arg(source("tests/programs/clblast.py"))), 1);
}

#[test]
fn every_real_gemm_symbol_of_clblast_is_exported() {
    let symbols = |library: &str| -> Vec<String> {
        let (table, _) = run(Command::new("nm").args(["--dynamic", "--defined-only", library]), 0);
        table.lines().filter_map(|line| Some(line.rsplit(' ').next()?.to_owned())).collect()
    };
    let (path, _) = run(Command::new("cc").arg("-print-file-name=libclblast.so"), 0);
    let (theirs, ours) = (symbols(path.trim()), symbols(artifacts().join("libgemmsmith_clblast.so").to_str().unwrap()));
    // Five functions for each of three types and ClearCache; C++ has one function for two of those five.
    assert_eq!(ours.len(), 16 + 13, "{ours:?}");
    assert!(ours.iter().all(|symbol| theirs.contains(symbol)), "{ours:?}");
}
