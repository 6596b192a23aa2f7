//! `cargo xtask`: set-up, tests and packaging. Any other subcommand goes to a release build of `gemmsmith`.

mod dist;
mod programs;
mod python;
mod setup;
mod shell;
mod vendors;

use std::{env, ffi::OsString, process::ExitCode};

use anyhow::{Result, bail};
use shell::{COMMAND_AND_STAND_INS, cargo, run, target};

const HELP: &str = "\
cargo xtask test [--yes] [--gpu] [ARGUMENTS]   runs the tests; with --gpu, those that need a GPU
cargo xtask test [--yes] --intel [ARGUMENTS]   runs the kernels' tests on Intel's CPU runtime
cargo xtask test [--yes] --python [ARGUMENTS]  builds the wheel, installs it, and runs pytest
cargo xtask wheel [--yes] [PACKAGE OPTIONS]    makes the Python package's wheel
cargo xtask dist [--yes] [PACKAGE OPTIONS]     makes a tarball of the binary, the libraries and the header
cargo xtask fit [FILES] [--out FILE]           fits the cost model to recorded timings
cargo xtask vendors [--yes] [PROBLEMS]         compiles the model's picks for AMD's and Intel's GPUs
cargo xtask SUBCOMMAND [--yes] [ARGUMENTS]     runs `gemmsmith SUBCOMMAND`: run, tune, bench, check, soak, help, …

--yes installs what is missing without asking. Other arguments of `test` go to `cargo test`, or to pytest.
A package carries compiled CUDA programs, unless it is made with --no-programs. --debug leaves them out too.";

fn main() -> ExitCode {
    dispatch(env::args_os().skip(1).collect()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

/// Removes a flag, and says whether it was there. What follows `--` is another program's.
fn take(arguments: &mut Vec<OsString>, flag: &str) -> bool {
    let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    arguments.extract_if(..end, |argument| argument == flag).count() > 0
}

fn dispatch(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let yes = take(&mut arguments, "--yes");
    match arguments.first().and_then(|first| first.to_str()) {
        None | Some("-h" | "--help") => println!("{HELP}"),
        Some("test") => test(arguments.split_off(1), yes)?,
        Some(package @ ("dist" | "wheel")) => {
            let is_wheel = package == "wheel";
            let debug = take(&mut arguments, "--debug");
            let has_programs = !take(&mut arguments, "--no-programs") && !debug && cfg!(target_os = "linux");
            if let [package, extra, ..] = &arguments[..] {
                bail!("{} does not take {extra:?}", package.display());
            }
            let programs = has_programs.then(|| programs::compile(yes)).transpose()?;
            let programs = programs.as_deref();
            let made = if is_wheel { python::wheel(debug, programs, yes) } else { dist::make(debug, programs) }?;
            println!("{}", made.display());
        }
        Some("fit") => {
            // It stays in the caller's directory, to which the paths are relative.
            let mut command = cargo();
            command.current_dir(env::current_dir()?).args(["run", "--release", "--package=gemmsmith-fit", "--"]);
            run(command.args(&arguments[1..]))?;
        }
        Some("vendors") => {
            let problems: Vec<_> = arguments[1..].iter().map(|problem| problem.display().to_string()).collect();
            vendors::check(&problems, yes)?;
        }
        Some(_) => return forward(&arguments, yes),
    }
    Ok(ExitCode::SUCCESS)
}

fn test(mut arguments: Vec<OsString>, yes: bool) -> Result<()> {
    if take(&mut arguments, "--gpu") {
        run(cargo().args(["build", "--release"]).args(COMMAND_AND_STAND_INS))?;
        let test = ["test", "--release", "--package", "gemmsmith-tests", "--features", "gpu", "--test"];
        // These measure the device's free memory, so they take turns.
        run(cargo().args(test).arg("behaviour").args(&arguments).env("RUST_TEST_THREADS", "1"))?;
        return run(cargo().args(test).arg("gpu").args(arguments).env("RUST_TEST_NOCAPTURE", "1"));
    }
    setup::for_tests(yes)?;
    if take(&mut arguments, "--python") {
        return python::test(&arguments, yes);
    }
    let (driver, filters) = if take(&mut arguments, "--intel") {
        (Some(setup::intel_cpu_runtime(yes)?), &["--test=suite", "kernels::"][..])
    } else {
        (None, &[][..])
    };
    // The tests run the binary and load the libraries, which `cargo test` would not build.
    let everything =
        ["--workspace", "--exclude=xtask", "--exclude=gemmsmith-python", "--features", "gemmsmith/ndarray"];
    run(cargo().args(["build", "--lib", "--bins", "--tests"]).args(everything))?;
    let mut command = cargo();
    command.args(["test", "--no-fail-fast"]).args(everything).args(filters).args(arguments);
    run(command.envs(setup::test_environment()).envs(driver.map(|library| ("OCL_ICD_VENDORS", library))))
}

fn forward(arguments: &[OsString], yes: bool) -> Result<ExitCode> {
    run(cargo().args(["build", "--release"]).args(COMMAND_AND_STAND_INS))?;
    let binary = target().join("release").join(format!("gemmsmith{}", env::consts::EXE_SUFFIX));
    let has = |words: &[&str]| arguments.iter().any(|argument| words.iter().any(|word| argument == word));
    let mut devices = arguments.iter().cloned().chain(env::var_os("GEMMSMITH_DEVICE"));
    let is_for_cuda = devices.any(|word| word.to_string_lossy().trim_start_matches("--device=").starts_with("cuda"));
    if !is_for_cuda && !has(&["run", "help", "--help", "-h", "--version", "-V", "list", "merge", "import", "prune"]) {
        setup::device(&binary, yes)?;
    }
    let mut command = std::process::Command::new(binary);
    shell::become_process(command.args(arguments))
}
