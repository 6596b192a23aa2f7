//! Programs that find the mocks of cuBLAS by `dlsym`.

use std::{path::Path, process::Command};

use gemmsmith_tests::{MockNvidia, artifacts, counts_in, run};

/// Two copies of cuBLAS, and the program that plays the scenes of `by_dlsym.c`.
fn machine() -> MockNvidia {
    let machine = MockNvidia::with_cublas(13);
    machine.add_cublas("libcublas.so.12", 12);
    machine.compile("by_dlsym.c", &[]);
    machine
}

fn served_passed_on_and_destroyed(out: &str) -> [usize; 3] {
    ["ours", "theirs: cublasSgemm_v2", "destroyed"].map(|line| out.matches(line).count())
}

/// Plays a scene with the stand-in preloaded in front of another library.
fn before(preload: &Path, machine: &MockNvidia, program: &str, scene: &str) -> String {
    let preloads = format!("{}:{}", artifacts().join("libgemmsmith_cublas.so").display(), preload.display());
    let mut command = Command::new(machine.path().join(program));
    run(machine.hosts(&mut command).env("LD_PRELOAD", preloads).arg(scene), 0).0
}

#[test]
fn each_library_gets_entry_points_of_its_own_even_after_another_was_unloaded() {
    let machine = machine();
    for scene in ["copies", "reloaded"] {
        let (out, report) = run(&mut machine.gemmsmith(&format!("run --json -- ./by_dlsym {scene}")), 0);
        assert_eq!(served_passed_on_and_destroyed(&out), [4, 4, 4], "{out}");
        let expected = [("served_for_cublas".into(), 4), ("slower".into(), 4)];
        assert_eq!(counts_in(&serde_json::from_str(&report).unwrap()), expected.into());
    }
}

#[test]
fn the_default_scope_has_our_functions_only_where_it_has_cublas_s() {
    let (out, _) = run(&mut machine().gemmsmith("run -- ./by_dlsym default_scope"), 0);
    assert_eq!(served_passed_on_and_destroyed(&out), [1, 1, 1], "{out}");
}

#[test]
fn dlerror_says_what_it_would_without_us() {
    let machine = machine();
    let (alone, _) = run(machine.hosts(&mut Command::new(machine.path().join("by_dlsym"))).arg("errors"), 0);
    assert_eq!(alone.matches("undefined symbol").count(), 5, "{alone}");
    assert_eq!(run(&mut machine.gemmsmith("run -- ./by_dlsym errors"), 0).0, alone);
}

#[test]
fn a_later_preload_keeps_its_own_dlsym_and_its_rtld_next() {
    let machine = machine();
    let preload = machine.compile("later_preload.c", &["-O2", "-shared", "-fPIC"]);
    let out = before(&preload, &machine, "by_dlsym", "once");
    assert_eq!(served_passed_on_and_destroyed(&out), [1, 1, 1], "{out}");
    for line in ["saw cublasCreate_v2\n", "saw cublasSgemm_v2\n", "relayed theirs: destroyed\n"] {
        assert_eq!(out.matches(line).count(), 1, "{out}");
    }
}

#[test]
fn a_tracer_gets_the_real_function_and_no_call_that_was_not_meant_for_it() {
    let machine = machine();
    machine.compile("cublas.c", &["-lcublas", "-lm", "-pthread"]);
    let tracer = machine.compile("cublas_tracer.c", &["-shared", "-fPIC", "-DLIBRARY=\"libcublas.so.13\""]);
    let looked_up = before(&tracer, &machine, "by_dlsym", "once");
    assert!(served_passed_on_and_destroyed(&looked_up) == [1, 1, 1] && !looked_up.contains("traced"), "{looked_up}");

    // Under `run`, the user's own preload comes first.
    let (linked, _) = run(machine.gemmsmith("run -- ./cublas repeated").env("LD_PRELOAD", &tracer), 0);
    assert_eq!(linked, "traced\ntheirs: cublasSgemm_v2 2048 1024 3072 2048\n".repeat(3));
}

#[test]
fn graphs_share_our_workspace_just_where_their_calls_share_the_caller_s() {
    let (out, _) = run(&mut machine().gemmsmith("run -- ./by_dlsym many_graphs"), 0);
    assert_eq!(out.matches("ours").count(), 33, "{out}");
}

#[test]
fn ctypes_is_served() {
    let script = "from ctypes import *\n\
        CDLL('libcuda.so.1').cuCtxSetCurrent(c_void_p(0xc0))\n\
        cublas, handle, one = CDLL('libcublas.so.13'), c_void_p(), byref(c_float(1))\n\
        cublas.cublasCreate_v2(byref(handle))\n\
        a, b, c = (c_void_p(start << 36) for start in (10, 11, 12))\n\
        assert cublas.cublasSgemm_v2(handle, 0, 0, 2048, 2048, 2048, one, a, 2048, b, 2048, one, c, 2048) == 0";
    let (out, _) = run(machine().gemmsmith("run -- python3 -c").arg(script), 0);
    assert_eq!(served_passed_on_and_destroyed(&out), [1, 0, 0], "{out}");
}

#[test]
fn our_own_peer_is_the_real_cublas() {
    let machine = machine();
    let mut command = machine.gemmsmith("run --json --");
    command.arg(artifacts().join("gemmsmith"));
    // The mock computes nothing, so our own result fails its check.
    let (out, errors) =
        run(command.args("bench 2048x2048x256 --device cuda:0 --against cublas --runs 1".split(' ')), 1);
    assert!(out.contains("theirs: cublasSgemm_v2 2048 2048 256"), "{errors}");
    assert!(
        errors.lines().last().is_some_and(|report| counts_in(&serde_json::from_str(report).unwrap()).is_empty()),
        "{errors}"
    );
}
