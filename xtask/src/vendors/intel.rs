//! Intel's targets, through the offline compiler of its driver.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};

use super::{
    Compiled,
    loops::{Line, multiplying_share},
    numbers_after,
};
use crate::shell::{output, succeeds};

pub const TARGETS: [&str; 4] = ["tgllp", "dg2", "pvc", "bmg"];

pub fn is_installed() -> bool {
    succeeds(Command::new("ocloc").arg("--help"))
}

pub fn compile(directory: &Path, target: &str, options: &str) -> Result<Compiled> {
    let mut ocloc = Command::new("ocloc");
    ocloc.args(["compile", "-q", "-file", "kernels.cl", "-device", target, "-options", options]);
    output(ocloc.env("IGC_ShaderDumpEnable", "1").env("IGC_DumpToCustomDir", directory).current_dir(directory))?;

    let mut files: Vec<_> = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    files.sort();
    let texts = |extension: &'static str| {
        let alike = files.iter().filter(move |path| path.extension().is_some_and(|own| own == extension));
        alike.filter_map(|path| fs::read_to_string(path).ok())
    };
    let figures = texts("zeinfo").next().context("there is no .zeinfo")?;
    let (_, main) = figures.split_once(" multiply\n").context("there is no main kernel")?;
    let assembly =
        texts("asm").find(|text| text.starts_with("//.kernel multiply\n")).context("there is no assembly")?;
    Ok(Compiled {
        registers: numbers_after("grf_count:", main).next().context("there is no count of registers")?,
        // Private arrays that could not be put in registers are as slow as spills.
        spilled_bytes: numbers_after("spill_size:", &figures).chain(numbers_after("private_size:", &figures)).sum(),
        multiplying: multiplying_share(&assembly.lines().filter_map(read).collect::<Vec<_>>()),
    })
}

fn read(line: &str) -> Option<Line<'_>> {
    let code = line.split("//").next()?.trim();
    // A predicate stands in brackets before the opcode, and names a flag register unless it is only (W).
    let (predicate, rest) = code.strip_prefix('(').and_then(|rest| rest.split_once(')')).unwrap_or(("", code));
    let mut words = rest.split('{').next()?.split_whitespace();
    let opcode = words.next()?;
    let is_jump = matches!(opcode, "goto" | "goto.b" | "jmpi" | "while");
    Some(match opcode {
        _ if opcode.ends_with(':') => Line::Label(opcode.trim_end_matches(':')),
        _ if is_jump && predicate.contains('f') => Line::Branch(words.last()?),
        _ if is_jump => Line::Jump(words.last()?),
        _ if code.contains("EOT") => Line::End,
        _ if opcode.starts_with("dpas") || (opcode == "mad" && (rest.contains(":f ") || rest.contains(":df "))) => {
            Line::Multiply
        }
        // Before Xe-HPG, only a comment tells what a message does.
        _ if opcode.starts_with("load.ugm.d32x4") || line.contains("untyped surface read with xyzw") => Line::WideLoad,
        _ => Line::Other,
    })
}
