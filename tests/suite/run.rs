//! `gemmsmith run`, as a program and its caller see it.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::process::ExitStatusExt,
    process::{Command, Stdio},
};

use gemmsmith_tests::{MockNvidia, artifacts, compile, gemmsmith, run, source};

fn shell(script: &str) -> Command {
    let mut command = gemmsmith(&artifacts(), "run -- sh -c");
    command.arg(script).env("GEMMSMITH_BINARY_CACHE", "none");
    command
}

#[test]
fn the_status_and_the_output_are_the_program_s() {
    let (out, report) = run(&mut shell("echo --json; exit 42"), 42);
    assert!(out == "--json\n" && report.contains("no call") && report.contains("dlsym"), "{out}{report}");
    assert_eq!(shell("kill -SEGV $$").output().unwrap().status.signal(), Some(libc::SIGSEGV));
    assert!(run(&mut gemmsmith(&artifacts(), "run -- no-such-program"), 127).1.contains("no-such-program"));
}

#[test]
fn a_signal_reaches_the_program() {
    let script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.1; done";
    let mut child = shell(script).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    // SAFETY: the child has not been waited for, so its number is still its own.
    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
    assert_eq!(child.wait().unwrap().code(), Some(9));
}

#[test]
fn the_report_covers_both_stand_ins_in_all_child_processes() {
    let machine = MockNvidia::with_cublas(13);
    machine.compile("cublas.c", &["-lcublas", "-pthread"]);
    compile(&source("tests/programs/clblast.c"), &machine.path().join("clblast"), &["-lclblast", "-lOpenCL"]);
    let mut command = machine.gemmsmith("run --accuracy ieee -- sh -c");
    let (out, report) = run(command.arg("echo $GEMMSMITH_ACCURACY; ./clblast"), 0);
    assert!(out.starts_with("ieee\n") && report.contains("served in place of CLBlast"), "{out}{report}");
    let (_, report) = run(machine.gemmsmith("run -- sh -c").arg("./cublas repeated & ./cublas repeated; wait"), 0);
    assert_eq!(report, "gemmsmith: 6 calls served in place of cuBLAS\n");
}

#[test]
fn programs_are_compiled_on_the_first_use_only() {
    let machine = MockNvidia::with_cublas(13);
    machine.compile("cublas.c", &["-lcublas", "-pthread"]);
    let attempt = || {
        let mut command = machine.gemmsmith("run -- ./cublas repeated");
        run(command.env("GEMMSMITH_BINARY_CACHE", machine.path().join("programs")), 0).1
    };
    assert!(attempt().contains("once for this machine"));
    let compiled = fs::read_dir(machine.path().join("programs")).unwrap().count();
    assert!(compiled > 3, "{compiled}");
    assert_eq!(attempt(), "gemmsmith: 3 calls served in place of cuBLAS\n");
}
