//! Sweeps, CSV, comparisons, plots and help.

use std::fs;

use gemmsmith_tests::{gemmsmith, json_lines, run};

const QUICKLY: &str = "--runs 2 --run-time 1ms";

#[test]
fn a_sweep_is_a_table_that_reads_back_and_a_plot_of_lines() {
    let place = tempfile::tempdir().unwrap();
    let arguments = format!("bench 8x1..4times2x8 {QUICKLY} --against openblas --csv --report sweep.svg");
    let (table, notes) = run(&mut gemmsmith(place.path(), &arguments), 0);
    let first_cells: Vec<_> = table.lines().map(|line| line.split(',').next().unwrap()).collect();
    assert_eq!(first_cells, ["problem", "8x1x8:NN:f32", "8x2x8:NN:f32", "8x4x8:NN:f32"]);
    assert!(notes.contains("total time of 3 calls of 3 problems") && notes.contains("  openblas: "), "{notes}");

    let device = json_lines(&mut gemmsmith(place.path(), "devices"), 0).remove(0)["device"].clone();
    let plot = fs::read_to_string(place.path().join("sweep.svg")).unwrap();
    let subtitle = format!("f32 on {}", device.as_str().unwrap());
    for text in ["Speed against n", &subtitle, "openblas, 8xNx8:NN:f32", "<title>8x4x8:NN:f32"] {
        assert!(plot.contains(text), "{text}");
    }
    fs::write(place.path().join("saved.csv"), table).unwrap();
    assert_eq!(json_lines(&mut gemmsmith(place.path(), "check --problems saved.csv"), 0).len(), 3);
    let compared = json_lines(&mut gemmsmith(place.path(), "compare saved.csv saved.csv"), 0);
    assert!(compared.len() == 3 && compared.iter().all(|row| row["ratio"] == 1.0));
}

#[test]
fn a_comparison_says_which_differences_pass_the_noise() {
    let place = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(place.path().join(name), text).unwrap();
    let line = |m: usize| {
        format!(r#"{{"problem":"m{m}_n9_k9","seconds":1.0,"spread":0.01,"peers":{{"openblas":{{"seconds":2.0}}}}}}"#)
    };
    write("before.json", &(1..=7).map(line).collect::<Vec<_>>().join("\n"));
    // As a spreadsheet saves it where the decimal mark is a comma.
    let after = "\u{feff}problem;seconds;spread;openblas_seconds\r\n1x9x9;0,8;0,01;2\r\n2x9x9;1,25;0,01;2\r\n\
                 3x9x9;1,02;0,01;2\r\n4x9x9;1,25;0,2;2\r\n5x9x9;1,25;0,01;2,5\r\n6x9x9;3;;\r\n";
    write("after.csv", after);
    let rows = json_lines(&mut gemmsmith(place.path(), "compare before.json after.csv"), 0);
    let verdicts: Vec<_> = rows.iter().map(|row| row["verdict"].as_str().unwrap()).collect();
    let noise = "within the noise";
    assert_eq!(verdicts, ["faster", "slower", noise, noise, noise, "no spread to judge by"]);
    let (out, notes) = run(&mut gemmsmith(place.path(), "compare before.json after.csv"), 0);
    assert!(out.contains("faster: 1; slower: 1; within the noise: 3"), "{out}");
    assert!(notes.contains("only before.json has a time for 1 problem"), "{notes}");

    for (text, cause) in [
        ("8x8x8:NN:f32 1.20ms", "--csv or --json"),
        ("problem,seconds\n1x9x9,fast", "seconds is \"fast\""),
        ("problem,seconds\n9x9x9,1", "no problem in common"),
        ("{\"problem\":\"1x9", "not whole JSON"),
    ] {
        write("bad", text);
        let (_, errors) = run(&mut gemmsmith(place.path(), "compare before.json bad"), 2);
        assert!(errors.contains(cause), "{errors}");
    }
}

#[test]
fn a_command_s_help_lists_only_the_flags_that_it_uses() {
    let place = tempfile::tempdir().unwrap();
    for (command, used, unused) in [
        ("devices", "--device", "--accuracy"),
        ("run", "--accuracy", "--alpha"),
        ("cache merge", "--cache", "--seed"),
        ("cache prune", "--beta", "--invariant"),
        ("calibrate", "--beta", "--csv"),
        ("explain", "--beta", "--csv"),
        ("tune", "--csv", "--invariant"),
    ] {
        let (help, _) = run(&mut gemmsmith(place.path(), &format!("{command} --help")), 0);
        assert!(help.contains(used) && !help.contains(unused), "{help}");
    }
    assert!(run(&mut gemmsmith(place.path(), "explain 8x8x8 --csv"), 2).1.contains("explain has no --csv"));
}
