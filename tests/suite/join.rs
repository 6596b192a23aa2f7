//! The protocol by which the tensor family's groups share the join of a tile. On a GPU, timing decides which paths run.

use std::process::Command;

use gemmsmith_tests::{compile, run, source};

#[test]
fn each_share_is_joined_once_and_after_all_parts_however_few_groups_run_together() {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("shares");
    compile(&source("tests/programs/shares.c"), &program, &[]);
    let (outcomes, _) = run(&mut Command::new(program), 0);

    let counts: Vec<usize> = outcomes.split_whitespace().map(|count| count.parse().unwrap()).collect();
    assert!(counts.len() == 3 && counts.iter().all(|&count| count > 100), "an outcome is too rare: {outcomes}");
}
