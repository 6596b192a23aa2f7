//! Other programs: ours, the compiler, and this test binary again.

use std::{
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// The directory in which `cargo xtask test` has built the binary and the libraries.
pub fn artifacts() -> PathBuf {
    env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
}

/// A path in the repository.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The command line, with the words of `arguments`, in a directory and away from the user's files.
pub fn gemmsmith(directory: &Path, arguments: &str) -> Command {
    let mut command = Command::new(artifacts().join("gemmsmith"));
    command.args(arguments.split_whitespace()).current_dir(directory);
    command
        .env("GEMMSMITH_CACHE", directory.join("tunings.ron"))
        .env("GEMMSMITH_BINARY_CACHE", artifacts().join("test-programs"));
    command
}

/// The same, started by a shell after `set_up`, such as `umask 027`.
pub fn in_shell(directory: &Path, set_up: &str, arguments: &str) -> Command {
    let inner = gemmsmith(directory, arguments);
    let mut command = Command::new("sh");
    command.args(["-c", &format!(r#"{set_up} && exec "$0" "$@""#)]).arg(inner.get_program()).args(inner.get_args());
    command.current_dir(directory).envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

/// Runs a command that must end with `status`, and returns its output and its errors.
#[track_caller]
pub fn run(command: &mut Command, status: i32) -> (String, String) {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}; `cargo xtask test` provides what the tests run"));
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{out}\n{errors}");
    (out, errors)
}

/// The objects that a command prints with `--json`.
#[track_caller]
pub fn json_lines(command: &mut Command, status: i32) -> Vec<serde_json::Value> {
    run(command.arg("--json"), status).0.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Compiles a C or C++ file, with warnings as errors, against the libraries that were just built.
#[track_caller]
pub fn compile(file: &Path, output: &Path, flags: &[&str]) {
    let mut command = Command::new(if file.extension().unwrap() == "cpp" { "c++" } else { "cc" });
    command
        .args(["-Wall", "-Wextra", "-Werror", "-o"])
        .args([output, file])
        .arg("-I")
        .arg(source("crates/gemmsmith-capi/include"));
    run(command.arg("-L").arg(artifacts()).arg(format!("-Wl,-rpath,{}", artifacts().display())).args(flags), 0);
}

/// Compiles a C program of `tests/programs` and runs it on `input`. Returns what it printed.
#[track_caller]
pub fn output_of_c_program(file: &str, input: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("program");
    let input_file = directory.path().join("input");
    compile(&source("tests/programs").join(file), &program, &[]);
    fs::write(&input_file, input).unwrap();
    let (output, _) = run(Command::new(program).stdin(fs::File::open(input_file).unwrap()), 0);
    output
}

/// Runs `body` in a process of its own with more variables, for a test that needs a driver set up differently.
#[track_caller]
pub fn in_own_process<V: AsRef<OsStr>>(variables: impl FnOnce(&Path) -> Vec<(&'static str, V)>, body: impl FnOnce()) {
    const MARK: &str = "GEMMSMITH_TEST_IS_ALONE";
    if env::var_os(MARK).is_some() {
        return body();
    }
    let directory = tempfile::tempdir().unwrap();
    let thread = std::thread::current();
    let mut command = Command::new(env::current_exe().unwrap());
    let (out, _) =
        run(command.args([thread.name().unwrap(), "--exact"]).env(MARK, "1").envs(variables(directory.path())), 0);
    assert!(out.contains("1 passed"), "{out}");
}

/// The variables for [`in_own_process`] that put the tests' Python on the path. NVRTC is then found there, as a user's is.
pub fn with_python(_: &Path) -> Vec<(&'static str, String)> {
    let python = env::var("PYTHON").unwrap_or_default();
    vec![("PATH", format!("{}:{}", Path::new(&python).with_file_name("").display(), env::var("PATH").unwrap()))]
}
