//! What AMD's and Intel's compilers make of the model's picks. It needs none of their GPUs.

mod amd;
mod intel;
mod loops;

use std::{fs, path::Path, process::Command, thread};

use anyhow::{Context, Result, ensure};

use crate::{
    setup,
    shell::{COMMAND_AND_STAND_INS, cargo, output, run, target},
};

/// Large, skinny and matrix-vector problems. The first is the one whose loop the table shows.
const SHAPES: [&str; 6] = [
    "4096x4096x4096:NN",
    "4096x4096x4096:TN",
    "4096x16x4096:NN",
    "4096x16x4096:TN",
    "4096x1x4096:NN",
    "4096x1x4096:TN",
];
const TYPES: [&str; 6] = ["f32", "f16", "bf16", "f64", "c32", "c64"];
/// Weights lie along k, so these take only the shapes that are TN.
const SMALL_TYPES: [&str; 4] = ["q4_0-f16-f16", "q8_0-f32-f32", "e4m3-e4m3-bf16:rowscaled", "i8-i8-i32"];
/// These have no f64.
const WITHOUT_F64: [&str; 2] = ["tgllp", "dg2"];

/// Compiles the file `kernels.cl` in a directory for a target, with some build options.
type Compiler = fn(&Path, &str, &str) -> Result<Compiled>;

/// What a compiler says of a program.
struct Compiled {
    /// Of the main kernel, for each work-item.
    registers: usize,
    /// The most of any kernel.
    spilled_bytes: usize,
    /// The share of the main loop's instructions that multiply.
    multiplying: f64,
}

struct Row<'a> {
    problem: &'a str,
    params: String,
    compiled: Compiled,
}

/// Prints a summary for each target, or a line for each of `problems`, which may hold flags too. Any spill is an error.
pub fn check(problems: &[String], yes: bool) -> Result<()> {
    setup::install_missing(amd::PACKAGES, yes)?;
    run(cargo().args(["build", "--quiet"]).args(COMMAND_AND_STAND_INS))?;
    let mut targets: Vec<_> = amd::TARGETS.map(|name| (name, amd::compile as Compiler)).into();
    if intel::is_installed() {
        targets.extend(intel::TARGETS.map(|name| (name, intel::compile as Compiler)));
    } else {
        eprintln!("Intel's targets are left out, because ocloc is not on the path.");
    }
    let usual = usual_problems();
    let (is_summary, problems) = if problems.is_empty() { (true, &usual[..]) } else { (false, problems) };
    let tables = thread::scope(|scope| {
        let start = |&(name, compiler)| scope.spawn(move || compile_all(name, compiler, problems));
        let threads: Vec<_> = targets.iter().map(start).collect();
        threads.into_iter().map(|thread| thread.join().expect("it does not panic")).collect::<Result<Vec<_>>>()
    })?;

    if is_summary {
        println!("| target | registers, large f32 | multiply-adds in its loop | picks | most registers | spills |");
        println!("|---|--:|--:|--:|--:|--:|");
    }
    let mut spills = Vec::new();
    for ((name, _), rows) in targets.iter().zip(&tables) {
        let spilling: Vec<_> = rows.iter().filter(|row| row.compiled.spilled_bytes > 0).collect();
        if is_summary {
            let Compiled { registers, multiplying, .. } = &rows[0].compiled;
            let picks = rows.len();
            let most = rows.iter().map(|row| row.compiled.registers).max().unwrap_or(0);
            println!("| {name} | {registers} | {:.0}% | {picks} | {most} | {} |", 100.0 * multiplying, spilling.len());
        } else {
            rows.iter().for_each(|row| println!("{}", row.describe(name)));
        }
        spills.extend(spilling.iter().map(|row| row.describe(name)));
    }
    ensure!(spills.is_empty(), "these spill:\n{}", spills.join("\n"));
    Ok(())
}

fn usual_problems() -> Vec<String> {
    let every = |types: &'static [&str]| types.iter().flat_map(|types| SHAPES.map(|shape| format!("{shape}:{types}")));
    every(&TYPES).chain(every(&SMALL_TYPES).filter(|problem| problem.contains(":TN:"))).collect()
}

impl Row<'_> {
    fn describe(&self, name: &str) -> String {
        let Self { problem, params, compiled: Compiled { registers, spilled_bytes, multiplying } } = self;
        let percent = 100.0 * multiplying;
        format!(
            "{name} {problem}: {registers} registers, {spilled_bytes} bytes spilled, {percent:.0}% multiply-adds, {params}"
        )
    }
}

fn compile_all<'a>(name: &str, compiler: Compiler, problems: &'a [String]) -> Result<Vec<Row<'a>>> {
    let needs_f64 = |problem: &str| problem.split(':').any(|word| matches!(word, "f64" | "c64"));
    let possible = problems.iter().filter(|problem| !(needs_f64(problem) && WITHOUT_F64.contains(&name)));
    possible.map(|problem| compile_pick(name, compiler, problem).with_context(|| format!("{name} {problem}"))).collect()
}

/// The source and the assembly stay in `target/vendors`, to be read.
fn compile_pick<'a>(name: &str, compiler: Compiler, problem: &'a str) -> Result<Row<'a>> {
    let mut emit = Command::new(target().join("debug/gemmsmith"));
    let source = output(emit.args(["emit", "--no-cache", "--profile", name]).args(problem.split_whitespace()))?;
    let heading: Vec<_> = source.lines().map_while(|line| line.strip_prefix("// ")).collect();
    let options = heading.iter().find_map(|line| line.strip_prefix("build options: ")).unwrap_or_default();

    let directory = target().join("vendors").join(name).join(problem.replace([':', ' '], "-"));
    if directory.exists() {
        fs::remove_dir_all(&directory)?;
    }
    fs::create_dir_all(&directory)?;
    fs::write(directory.join("kernels.cl"), &source)?;
    Ok(Row { problem, params: heading[1].into(), compiled: compiler(&directory, name, options)? })
}

/// The numbers that follow a label, wherever it starts a line.
fn numbers_after<'a>(label: &'a str, text: &'a str) -> impl Iterator<Item = usize> + 'a {
    text.lines().filter_map(move |line| line.trim().strip_prefix(label)?.trim().parse().ok())
}
