//! `libgemmsmith`, from C.

use std::process::Command;

use gemmsmith_tests::{compile, run, source};

fn output(file: &str, flags: &[&str]) -> String {
    let place = tempfile::tempdir().unwrap();
    compile(&source(file), &place.path().join("program"), flags);
    run(Command::new(place.path().join("program")).current_dir(&place), 0).0
}

#[test]
fn the_example_runs_with_the_shared_and_the_static_library() {
    for library in ["-lgemmsmith", "-l:libgemmsmith.a"] {
        assert_eq!(
            output("crates/gemmsmith-capi/examples/multiply.c", &[library, "-lOpenCL", "-lm"]),
            "58 64\n139 154\n"
        );
    }
}

#[test]
fn every_function_works_and_refuses_what_it_should() {
    assert_eq!(output("tests/programs/library.c", &["-lgemmsmith", "-lOpenCL"]), "all is well\n");
}
