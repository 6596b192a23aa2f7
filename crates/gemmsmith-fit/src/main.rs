//! `cargo xtask fit`: fits the cost model's coefficients to recorded timings, and reports on shapes that it held out.

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use gemmsmith_fit::{Case, Regret, Verdicts, fit};
use gemmsmith_select::{Coefficients, CublasMath, LEAST_MARGIN, Table};

const HEADING: &str = "// The cost model's coefficients. `cargo xtask fit` writes such files.";

/// Fits the cost model to the timings of one architecture
#[derive(Parser)]
#[command(name = "cargo xtask fit")]
struct Arguments {
    /// Files that `tune --timings` or `bench --timings` wrote, which may be compressed with gzip
    #[arg(value_name = "FILE", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/timings/sm_90.jsonl.gz"))]
    files: Vec<PathBuf>,
    /// Write the coefficients to this file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Fit only the part with this name and the coefficients with it in theirs, and keep the architecture's others
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let mut cases = Vec::new();
    for file in &arguments.files {
        cases.extend(Case::read_all(file)?);
    }
    let (held_out, seen): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.is_held_out());
    ensure!(!held_out.is_empty() && !seen.is_empty(), "{} problems with a choice of kernels are too few", cases.len());
    let architecture = |case: &Case| (case.timings.device.kind, case.timings.device.architecture());
    ensure!(
        cases.iter().all(|case| architecture(case) == architecture(seen[0])),
        "the timings are of several architectures"
    );

    let mut start = Coefficients::generic().to_table();
    if let Some(text) = &arguments.only {
        for (part, coefficients) in &mut start {
            coefficients.retain(|name, _| part == text || name.contains(text));
        }
    }
    let fitted = fit(&seen, &start);
    report(&held_out, &seen, &fitted);
    report_verdicts(&held_out, &seen, &fitted);
    let Some(path) = arguments.out else { return Ok(()) };
    let coefficients = Coefficients::of(&seen[0].timings.device).with(&fitted);
    let text = ron::ser::to_string_pretty(&coefficients, ron::ser::PrettyConfig::default())?;
    fs::write(&path, format!("{HEADING}\n{text}\n")).with_context(|| path.display().to_string())
}

fn report(held_out: &[&Case], seen: &[&Case], fitted: &Table) {
    let mut by_type: BTreeMap<String, Vec<&Case>> = BTreeMap::new();
    for &case in held_out {
        by_type.entry(format!("held out, {}", case.timings.problem.element())).or_default().push(case);
    }
    let present = &Table::new();
    println!("The speed of the chosen kernel over the fastest that was timed: geometric mean (worst).\n");
    println!("| problems | count | present | fitted |\n|---|--:|--:|--:|");
    let by_type = by_type.iter().map(|(name, cases)| (name.as_str(), cases.as_slice()));
    for (name, cases) in [("seen by the fit", seen), ("held out", held_out)].into_iter().chain(by_type) {
        println!("| {name} | {} | {} | {} |", cases.len(), Regret::of(cases, present), Regret::of(cases, fitted));
    }
}

fn report_verdicts(held_out: &[&Case], seen: &[&Case], fitted: &Table) {
    for (name, cases) in [("Seen by the fit", seen), ("Held out", held_out)] {
        for (in_graph, way) in [(false, "back to back"), (true, "in a graph")] {
            for math in CublasMath::ALL {
                let is_timed_so = |case: &&Case| case.timings.in_graph == in_graph && case.timings.cublas_math == math;
                let timed_so: Vec<_> = cases.iter().copied().filter(is_timed_so).collect();
                let verdicts = Verdicts::of(&timed_so, fitted, LEAST_MARGIN);
                if verdicts.problems > 0 {
                    println!("\n{name}, {way}, the stand-in over cuBLAS's {} math: {verdicts}.", math.name());
                }
            }
        }
    }
}
