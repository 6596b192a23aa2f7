//! The state of the ring of stages. Only a GPU runs its kernels, and a wait for the wrong phase would hang that GPU.

use std::process::Command;

use gemmsmith_tests::{compile, run, source};

#[test]
fn a_jump_by_many_steps_reaches_the_same_stage_and_phase_as_single_steps() {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("pipeline_state");
    compile(&source("tests/programs/pipeline_state.c"), &program, &[]);
    run(&mut Command::new(program), 0);
}
