//! `gemmsmith run`, as a program and its caller see it.

use std::{
    fs,
    io::{BufRead, BufReader, Read},
    os::unix::{
        fs::PermissionsExt,
        process::{CommandExt, ExitStatusExt},
    },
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
    assert!(out == "--json\n" && report.contains("no call") && report.contains("linked statically"), "{out}{report}");
    assert_eq!(shell("kill -SEGV $$").output().unwrap().status.signal(), Some(libc::SIGSEGV));
    for (program, status) in [("no-such-program", 127), ("/", 126)] {
        let (_, errors) = run(&mut gemmsmith(&artifacts(), &format!("run -- {program}")), status);
        assert!(errors.starts_with(&format!("error: {program}")) && errors.lines().count() == 1, "{errors}");
    }
}

/// Every signal then reaches it once, SIGKILL too, and nothing is left running or lying about.
#[test]
fn the_program_is_the_very_process_that_was_started_and_is_reported_on_however_it_ends() {
    let mut child = shell("echo $$; exec sleep 600").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line.trim(), child.id().to_string());
    child.kill().unwrap();
    let mut report = String::new();
    child.stderr.take().unwrap().read_to_string(&mut report).unwrap();
    assert!(report.contains("no call"), "{report}");
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGKILL));
}

/// Changes what a program inherits. It may call only what is safe between `fork` and `exec`.
type Heritage = unsafe fn();

const HERITAGES: [Heritage; 5] = [
    || {},
    // SAFETY: these change only the process's own signals, files and flags.
    || unsafe {
        for signal in [libc::SIGCHLD, libc::SIGPIPE, libc::SIGHUP, libc::SIGINT] {
            libc::signal(signal, libc::SIG_IGN);
        }
    },
    // SAFETY: the same.
    || unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const all, std::ptr::null_mut());
    },
    // SAFETY: the same.
    || unsafe {
        libc::dup2(1, 7);
        libc::close(0);
    },
    // SAFETY: the same.
    || unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
    },
];

#[test]
fn a_program_inherits_just_what_it_would_from_env() {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("heritage");
    compile(&source("tests/programs/heritage.c"), &program, &[]);
    let mut seen = Vec::new();
    for heritage in HERITAGES {
        let [from_env, from_us] = [Command::new("env"), gemmsmith(directory.path(), "run --")].map(|mut command| {
            // SAFETY: see `Heritage`.
            unsafe {
                command.pre_exec(move || {
                    heritage();
                    Ok(())
                })
            };
            run(command.arg(&program), 0).0
        });
        assert_eq!(from_env, from_us);
        assert!(!seen.contains(&from_env), "{from_env}");
        seen.push(from_env);
    }
}

#[test]
fn a_script_with_no_first_line_and_a_sanitized_program_start() {
    let directory = tempfile::tempdir().unwrap();
    let script = directory.path().join("script");
    // Another test's child could inherit a file that this process has open for writing, and so keep it from being run.
    run(Command::new("sh").args(["-c", "echo 'exit 7' >$0"]).arg(&script), 0);
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    run(gemmsmith(directory.path(), "run --").arg(&script), 7);

    compile(&source("tests/programs/heritage.c"), &directory.path().join("sanitized"), &["-fsanitize=address"]);
    run(&mut gemmsmith(directory.path(), "run -- ./sanitized"), 0);
    run(&mut gemmsmith(directory.path(), "run -- env ASAN_OPTIONS=detect_leaks=0 ./sanitized"), 0);
}

/// What `run` says of this many calls of the scene `repeated`.
fn report_of_served(calls: u32) -> String {
    let multiply_adds = f64::from(calls) * 2048.0 * 1024.0 * 3072.0;
    format!(
        "gemmsmith: {calls} calls served in place of cuBLAS\n\
         gemmsmith: 100.0% of the {multiply_adds:.2e} multiply-adds of those calls of cuBLAS were served\n"
    )
}

#[test]
fn a_type_that_is_not_asked_for_is_left_to_clblast() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("idle.c"), "int CLBlastSgemm(); int main(void) { return -CLBlastSgemm(); }")
        .unwrap();
    fs::write(directory.path().join("real.c"), "int CLBlastSgemm(void) { return -42; }").unwrap();
    run(Command::new("cc").args(["-shared", "-fPIC", "real.c", "-o", "libclblast.so"]).current_dir(&directory), 0);
    run(Command::new("cc").args(["idle.c", "./libclblast.so", "-o", "idle"]).current_dir(&directory), 0);
    let (_, report) = run(&mut gemmsmith(directory.path(), "run --serve f64 -- ./idle"), 42);
    assert!(report.starts_with("gemmsmith: 1 call passed on: --serve"), "{report}");
}

#[test]
fn the_report_covers_both_stand_ins_in_all_child_processes_and_needs_no_temporary_folder() {
    let machine = MockNvidia::with_scenes();
    compile(&source("tests/programs/clblast.c"), &machine.path().join("clblast"), &["-lclblast", "-lOpenCL"]);
    let mut command = machine.gemmsmith("run --accuracy ieee -- sh -c");
    let (out, report) = run(command.arg("echo $GEMMSMITH_ACCURACY; ./clblast"), 0);
    assert!(out.starts_with("ieee\n") && report.contains("served in place of CLBlast"), "{out}{report}");
    let mut command = machine.gemmsmith("run -- sh -c");
    let (_, report) = run(command.arg("./cublas repeated & ./cublas repeated; wait").env("TMPDIR", "/nowhere"), 0);
    assert_eq!(report, report_of_served(6));
}

#[test]
fn the_report_is_written_before_the_program_has_ended() {
    let machine = MockNvidia::with_scenes();
    let log = machine.path().join("errors");
    for _ in 0..10 {
        let mut command = machine.gemmsmith("run -- ./cublas repeated");
        assert!(command.stdout(Stdio::null()).stderr(fs::File::create(&log).unwrap()).status().unwrap().success());
        assert_eq!(fs::read_to_string(&log).unwrap(), report_of_served(3));
    }
}

#[test]
fn no_gpu_is_opened_and_nothing_is_compiled_until_a_call_needs_that() {
    let machine = MockNvidia::with_scenes();
    let traced = |arguments| {
        let mut command = machine.gemmsmith(arguments);
        run(command.env("MOCK_TRACE", "1").env("GEMMSMITH_BINARY_CACHE", machine.path().join("programs")), 0).0
    };
    assert_eq!(traced("run -- true"), "");
    assert!(!traced("run -- ./cublas doubles").contains("opened") && !machine.path().join("programs").exists());
    assert!(traced("run -- ./cublas repeated").starts_with("opened the driver\ncompiled\n"));
    assert!(!traced("run -- ./cublas repeated").contains("compiled"));
}

#[test]
fn any_path_of_ours_can_be_preloaded_whatever_a_launcher_sets() {
    let machine = MockNvidia::with_scenes();
    for name in ["with space", "with:colon", "$LIB"] {
        let folder = machine.path().join(name);
        fs::create_dir(&folder).unwrap();
        let files = ["gemmsmith", "libgemmsmith_cublas.so", "libgemmsmith_clblast.so"];
        run(Command::new("cp").args(files.map(|file| artifacts().join(file))).arg(&folder), 0);
        let mut command = Command::new(folder.join("gemmsmith"));
        machine.hosts(&mut command).env("TMPDIR", machine.path());
        let (_, report) = run(command.args(["run", "--", "env", "LD_LIBRARY_PATH=.", "./cublas", "repeated"]), 0);
        assert_eq!(report, report_of_served(3), "{name}");
    }
}

#[test]
fn relative_paths_keep_their_meaning_when_the_program_changes_its_directory() {
    let machine = MockNvidia::with_scenes();
    fs::create_dir(machine.path().join("elsewhere")).unwrap();
    let mut command = machine.gemmsmith("run -- sh -c");
    command.env("GEMMSMITH_RECORD", "shapes.csv").env("GEMMSMITH_BINARY_CACHE", "programs");
    run(command.arg("cd elsewhere && ../cublas repeated"), 0);
    let exists = |path: &str| machine.path().join(path).exists();
    assert!(exists("shapes.csv") && exists("programs"));
    assert_eq!(fs::read_dir(machine.path().join("elsewhere")).unwrap().count(), 0);
}

#[test]
fn a_record_or_a_cache_that_cannot_be_written_does_not_harm_the_program() {
    let machine = MockNvidia::with_scenes();
    for script in ["mkdir shapes.csv", "mkfifo shapes.csv", "ulimit -f 0"] {
        let mut command = machine.gemmsmith("run --record shapes.csv -- sh -c");
        command.env("GEMMSMITH_BINARY_CACHE", "programs");
        let (_, report) = run(command.arg(format!("rm -rf shapes.csv programs; {script}; ./cublas repeated")), 0);
        assert!(report.contains("not being recorded") && report.contains("3 calls served"), "{script}: {report}");
    }
}

#[test]
fn a_record_counts_the_calls_of_all_of_a_program_s_processes() {
    let machine = MockNvidia::with_scenes();
    let mut command = machine.gemmsmith("run --record shapes.csv -- sh -c");
    run(command.arg("./cublas repeated & ./cublas repeated & ./cublas repeated; wait"), 0);
    let counts = crate::workloads::counts(&machine.path().join("shapes.csv"));
    assert!(matches!(&counts[..], [row] if row.ends_with(" 9")), "{counts:?}");
}
