//! AMD's targets, through LLVM's back end, on which AMD's OpenCL driver is built.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};

use super::{
    Compiled,
    loops::{Line, multiplying_share},
    numbers_after,
};
use crate::shell::output;

pub const TARGETS: [&str; 6] = ["gfx906", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"];
pub const PACKAGES: &[&str] = &[CLANG, "rocm-device-libs"];

const CLANG: &str = "clang-22";
const LIBRARY_DIRECTORY: &str = "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode";
/// Debian's libraries predate most of the targets, so clang cannot choose among them. An older ISA's switch will do.
const LIBRARIES: [&str; 9] = [
    "opencl",
    "ocml",
    "ockl",
    "oclc_abi_version_400",
    "oclc_correctly_rounded_sqrt_off",
    "oclc_daz_opt_off",
    "oclc_finite_only_off",
    "oclc_unsafe_math_off",
    "oclc_isa_version_906",
];

pub fn compile(directory: &Path, target: &str, options: &str) -> Result<Compiled> {
    let mut clang = Command::new(CLANG);
    clang.args([
        "-x",
        "cl",
        "-cl-std=CL1.2",
        "-O3",
        "-target",
        "amdgcn-amd-amdhsa",
        "-mcode-object-version=4",
        "-nogpulib",
    ]);
    let waves = if target.starts_with("gfx9") { "oclc_wavefrontsize64_on" } else { "oclc_wavefrontsize64_off" };
    for library in LIBRARIES.into_iter().chain([waves]) {
        clang.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang", &format!("{LIBRARY_DIRECTORY}/{library}.bc")]);
    }
    clang.arg(format!("-mcpu={target}")).args(options.split_whitespace());
    output(clang.args(["-S", "kernels.cl"]).current_dir(directory))?;

    let assembly = fs::read_to_string(directory.join("kernels.s"))?;
    let (_, main) = assembly.split_once("\nmultiply:").context("there is no main kernel")?;
    let (code, figures) = main.split_once("\n.Lfunc_end").context("the main kernel has no end")?;
    let count = |label| numbers_after(label, figures).next();
    Ok(Compiled {
        registers: count("; NumVgprs:").context("there is no count of registers")? + count("; NumAgprs:").unwrap_or(0),
        spilled_bytes: numbers_after(".private_segment_fixed_size:", &assembly)
            .max()
            .context("there is no metadata")?,
        multiplying: multiplying_share(&code.lines().filter_map(read).collect::<Vec<_>>()),
    })
}

fn read(line: &str) -> Option<Line<'_>> {
    const MULTIPLYING: [&str; 5] = ["v_fma", "v_pk_fma", "v_dual_fma", "v_mfma", "v_wmma"];
    const WIDE_LOADS: [&str; 2] = ["global_load_dwordx4", "global_load_b128"];
    let mut words = line.split(';').next()?.split_whitespace();
    let first = words.next()?;
    Some(match first {
        _ if first.ends_with(':') => Line::Label(first.trim_end_matches(':')),
        _ if first.starts_with('.') => return None,
        _ if first.starts_with("s_cbranch") => Line::Branch(words.next()?),
        "s_branch" => Line::Jump(words.next()?),
        "s_endpgm" => Line::End,
        _ if MULTIPLYING.iter().any(|start| first.starts_with(start)) => Line::Multiply,
        _ if WIDE_LOADS.contains(&first) => Line::WideLoad,
        _ => Line::Other,
    })
}
