//! The command line keeps every flag and JSON field that a release has had.

use std::path::Path;

use gemmsmith_tests::{gemmsmith, run};
use serde_json::Value;

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The flags in a help text, each followed by `=` if it takes a value.
fn flags_in(help: &str) -> Vec<String> {
    let of_line = |line: &str| {
        let usage = line.trim_start().split("  ").next().unwrap();
        let names = usage.split([' ', ',']).filter(|word| usage.starts_with('-') && word.starts_with('-'));
        names
            .map(|name| name.trim_end_matches('.').to_owned() + if usage.contains('<') { "=" } else { "" })
            .collect::<Vec<_>>()
    };
    help.lines().flat_map(of_line).collect()
}

#[test]
fn every_flag_is_still_there() {
    let place = tempfile::tempdir().unwrap();
    let released: Vec<_> =
        lines(include_str!("../released/flags.txt")).map(|line| line.split_once(':').unwrap()).collect();
    let [("*", common), subcommands @ ..] = &released[..] else { panic!("the common flags come first") };
    assert!(subcommands.len() >= 17);
    for (subcommand, own) in subcommands {
        let offered = flags_in(&run(&mut gemmsmith(place.path(), &format!("{subcommand} --help")), 0).0);
        for flag in own.split_whitespace() {
            assert!(offered.iter().any(|offered| offered == flag), "{subcommand} has lost {flag}");
        }
        // A help leaves out the shared flags that its command ignores, but those must still be accepted.
        for flag in common.split_whitespace().filter(|flag| !offered.iter().any(|offered| offered == flag)) {
            let arguments = format!("{subcommand} {} --help", flag.trim_end_matches('='));
            let errors = String::from_utf8(gemmsmith(place.path(), &arguments).output().unwrap().stderr).unwrap();
            let is_accepted = if flag.ends_with('=') { errors.contains("value") } else { errors.is_empty() };
            assert!(is_accepted && !errors.contains("unexpected argument"), "{subcommand} has lost {flag}: {errors}");
        }
    }
}

/// The objects that a command prints. Those of `run` are on standard error, because standard output is its program's.
fn objects(place: &Path, command: &str, status: i32) -> Vec<Value> {
    let (output, errors) = run(&mut gemmsmith(place, &format!("--json {command}")), status);
    let text = if command.starts_with("run ") { errors } else { output };
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn every_json_field_is_still_printed_with_its_type() {
    let place = tempfile::tempdir().unwrap();
    let mut command = "";
    let mut rows = Vec::new();
    let mut checked = 0;
    for line in lines(include_str!("../released/json.txt")) {
        let (first, rest) = line.trim_start().split_once(' ').unwrap();
        let has_type = match first {
            "string" => Value::is_string,
            "number" => Value::is_number,
            "bool" => Value::is_boolean,
            "array" => Value::is_array,
            "object" => Value::is_object,
            status => {
                command = rest;
                rows = objects(place.path(), command, status.parse().unwrap());
                continue;
            }
        };
        for field in rest.split(' ') {
            assert!(
                rows.iter().any(|row| row.pointer(field).is_some_and(has_type)),
                "{command} has lost the {first} {field}"
            );
            checked += 1;
        }
    }
    assert!(checked > 100);
}
