//! Under the stand-in for cuBLAS, a program differs only in speed and last bits.
//!
//! Each scene of `tests/programs/behaviour` runs with and without the stand-in, and must print the same. The scenes measure
//! the device's free memory, so nothing else may use it meanwhile: `cargo xtask test --gpu` runs them alone.

use std::{fs, process::Command, sync::LazyLock};

use gemmsmith_tests::{artifacts, counts_in, run};
use tempfile::TempDir;

/// The test binary carries its sources, so that it can be taken to another machine.
macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../programs/behaviour/", $name)))),*] };
}

/// The folder in which the program `scenes` is built.
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in sources!(
        "main.cu",
        "device.h",
        "entry_points.h",
        "graphs.h",
        "memory.h",
        "process.h",
        "residues.h",
        "settings.h",
        "sums.h"
    ) {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let flags = ["-O2", "-arch=native", "main.cu", "-lcublas", "-lcublasLt", "-lcuda", "-o", "scenes"];
    run(Command::new("nvcc").args(flags).current_dir(&folder), 0);
    folder
});

/// The report comes after the notice of a type's first use.
fn last_line_of(errors: &str) -> serde_json::Value {
    serde_json::from_str(errors.lines().last().unwrap_or_default()).unwrap_or_else(|_| panic!("{errors}"))
}

/// Plays a scene under the stand-in, checks what became of its calls, and returns what it printed.
#[track_caller]
fn with_stand_in(scene: &str, variables: &[(&str, &str)], expected: &[(&str, u64)]) -> String {
    let mut command = Command::new(artifacts().join("gemmsmith"));
    command.args(["run", "--json", "--no-cache", "--"]).arg(FOLDER.path().join("scenes")).arg(scene);
    let (printed, report) = run(command.envs(variables.iter().copied()), 0);
    assert_eq!(counts_in(&last_line_of(&report)), expected.iter().map(|&(name, calls)| (name.into(), calls)).collect());
    printed
}

#[track_caller]
fn compare(scene: &str, variables: &[(&str, &str)], expected: &[(&str, u64)]) {
    let (alone, _) = run(Command::new(FOLDER.path().join("scenes")).arg(scene).envs(variables.iter().copied()), 0);
    assert!(!alone.is_empty());
    assert_eq!(with_stand_in(scene, variables, expected), alone);
}

const SERVED: &str = "served_for_cublas";

/// A test for each scene, with the outcomes of its calls.
macro_rules! scenes {
    ($($name:ident: $($outcome:expr => $calls:expr),+;)*) => {$(
        #[test]
        fn $name() {
            compare(stringify!($name), &[], &[$(($outcome, $calls)),+]);
        }
    )*};
}

scenes! {
    forked_streams: SERVED => 12;
    reset_dependencies: SERVED => 12;
    many_graphs: SERVED => 18;
    long_chain: SERVED => 100;
    inspected_graph: SERVED => 14;
    conditional_body: SERVED => 2;

    just_fits: SERVED => 1;
    nothing_left: SERVED => 2;
    destroyed_contexts: SERVED => 3;
    device_resets: SERVED => 3;
    many_streams: SERVED => 24;
    streams_in_turn: SERVED => 12;
    other_memory: SERVED => 2;

    gram_matrices: SERVED => 4;
    one_matrix_twice: SERVED => 10;
    equal_inputs: SERVED => 2;
    one_special_row: SERVED => 4;
    special_values: SERVED => 2;
    special_values_in_epilogues: SERVED => 2;

    batches_by_pointers: SERVED => 4;
    factors_on_the_device: SERVED => 4;
    mixed_function_and_idle_algorithms: SERVED => 5;
    symmetric_and_triangular: SERVED => 8, "invalid" => 1;
    allowed_tf32: SERVED => 3, "slower" => 1;
    found_by_dlsym: SERVED => 2, "slower" => 2, "invalid" => 2;
    batched_solves: SERVED => 8, "slower" => 1;
    counted_functions: "other_function" => 3;

    limited_multiprocessors: "restricted" => 2, "unknown_option" => 1, "invalid" => 1;
    denied_workspace: SERVED => 6;
    logged_calls: "restricted" => 1;
    bad_arguments: "invalid" => 6;

    double_precision: SERVED => 8, "slower" => 2;
    double_precision_in_a_graph: SERVED => 1;
    hermitian_update_in_double_precision: SERVED => 2;
    double_precision_never_waits: SERVED => 7;

    untouched_state: SERVED => 1;
    order_of_work: SERVED => 64;
    crowded_device: SERVED => 120;
    delicate_thread: SERVED => 1;
    at_exit: SERVED => 2;
}

/// There is nothing to compare with, because cuBLAS alone spoils the capture. The scene checks itself.
#[test]
fn a_first_call_does_not_spoil_another_thread_s_capture() {
    with_stand_in("beside_a_capture", &[], &[(SERVED, 2)]);
}

#[test]
fn the_report_counts_the_products_that_fall_back_and_a_comparison_changes_no_result() {
    let play = |flags: &[&str]| {
        let mut command = Command::new(artifacts().join("gemmsmith"));
        command.args(["run", "--json", "--no-cache"]).args(flags).arg("--");
        run(command.arg(FOLDER.path().join("scenes")).arg("double_precision"), 0)
    };
    let (printed, errors) = play(&[]);
    assert_eq!(last_line_of(&errors)["residues"], serde_json::json!({"proved": 4, "fell_back": 4}));
    assert_eq!(play(&["--compare"]).0, printed);
}

#[test]
fn invariance_changes_no_exact_result_and_gives_a_column_the_same_bits_from_every_function() {
    let variables = [("GEMMSMITH_INVARIANT", "1")];
    compare("vectors", &variables, &[(SERVED, 8)]);
    with_stand_in("one_column_in_every_way", &variables, &[(SERVED, 5)]);
}

#[test]
fn eager_loading_never_waits_for_the_device() {
    compare("beside_a_waiting_kernel", &[("CUDA_MODULE_LOADING", "EAGER")], &[("restricted", 1)]);
}

#[test]
fn cublas_s_own_variables_are_obeyed() {
    compare("one_product", &[("CUBLAS_WORKSPACE_CONFIG", ":4096:8")], &[(SERVED, 1)]);
    compare("one_product", &[("CUBLAS_WORKSPACE_CONFIG", ":16:8")], &[(SERVED, 1)]);
    compare("one_product", &[("CUBLAS_EMULATE_SINGLE_PRECISION", "1")], &[("other_math", 1)]);
    compare("allowed_tf32", &[("NVIDIA_TF32_OVERRIDE", "0")], &[(SERVED, 4)]);
}

#[test]
fn a_comparison_finds_only_rounding_and_changes_no_result() {
    for (scene, calls, is_exact) in [("one_matrix_twice", 10, true), ("gram_matrices", 4, false)] {
        let mut command = Command::new(artifacts().join("gemmsmith"));
        command.args(["run", "--json", "--no-cache", "--compare", "--"]).arg(FOLDER.path().join("scenes")).arg(scene);
        let (printed, errors) = run(&mut command, 0);
        assert_eq!(printed, with_stand_in(scene, &[], &[(SERVED, calls)]));
        let comparison = &last_line_of(&errors)["comparison"];
        let difference = comparison["largest_difference"].as_f64().unwrap();
        assert!(comparison["compared_calls"] == calls && comparison["timed_calls"] == calls, "{comparison}");
        assert!(difference < 1e-4 && (difference == 0.0) == is_exact, "{comparison}");
    }
}
