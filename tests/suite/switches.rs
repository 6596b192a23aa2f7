//! The list of switches with which a program's text begins, and its static assertions.

use std::{collections::HashSet, fs, process::Command};

use gemmsmith::{
    codegen::generate,
    derived::derive,
    geometry::{DeviceProfile, Dialect, Family},
    tune::{Signatures, Soak},
};
use gemmsmith_tests::run;

/// The definitions and the lists of switches of random programs: their text before the dialect's prelude.
fn headings() -> Vec<String> {
    let mut headings = Vec::new();
    for &family in Family::ALL {
        let mut profile = DeviceProfile::hopper();
        profile.dialect = if family == Family::Cpu { Dialect::OpenCl } else { Dialect::Cuda };
        for seed in 0..40 {
            let signatures = if seed % 2 == 0 { Signatures::General } else { Signatures::Small };
            let soak = Soak::draw(signatures, seed, family, &profile, 300, 1).unwrap();
            let derived = derive(&soak.calls[0].0, &soak.params, &profile).unwrap();
            let source = generate(&derived).program.source;
            let (heading, _) = source.split_once("// ---- What the kernels").unwrap();
            headings.push(heading.to_owned());
        }
    }
    headings
}

#[test]
fn every_switch_that_a_program_defines_is_in_its_lists() {
    for heading in headings() {
        let (definitions, lists) = heading.split_once("// ---- ").unwrap();
        let first_columns = lists.lines().filter_map(|line| line.strip_prefix("//   ")?.split("  ").next());
        let listed: HashSet<_> = first_columns
            .flat_map(|names| names.split(", "))
            .flat_map(|name| {
                ["A_", "B_"].map(|side| name.replace("SIDE_", side).replace("side_", &side.to_lowercase()))
            })
            .collect();
        for name in definitions.lines().filter_map(|line| line.strip_prefix("#define ")?.split([' ', '(']).next()) {
            assert!(listed.contains(name), "{name} is not listed in:\n{heading}");
        }
    }
}

#[test]
fn parameters_that_derive_pass_the_static_assertions() {
    let directory = tempfile::tempdir().unwrap();
    let mut compiler = Command::new("cc");
    compiler.arg("-fsyntax-only");
    for (index, heading) in headings().iter().enumerate() {
        let path = directory.path().join(format!("{index}.c"));
        fs::write(&path, heading).unwrap();
        compiler.arg(path);
    }
    run(&mut compiler, 0);
}
