//! The subcommands that describe, time, verify and export kernels.

use std::{fs, process::Command};

use gemmsmith_tests::{FUSED, PACKED_AND_SPLIT, compile, gemmsmith, in_shell, json_lines, run};
use serde_json::json;

#[test]
fn devices_names_the_default_and_says_why_a_family_is_missing() {
    let place = tempfile::tempdir().unwrap();
    let device = json_lines(&mut gemmsmith(place.path(), "devices"), 0).remove(0);
    assert_eq!((&device["default"], &device["families"]), (&json!(true), &json!(["tiled", "skinny", "cpu"])));
    assert!(device["no_tensor_because"].as_str().unwrap().contains("NVIDIA"));
    for name in ["0", "0:0", &device["device"].as_str().unwrap()[1..].to_uppercase()] {
        let plan = json_lines(gemmsmith(place.path(), "explain 8x8x8 --device").arg(name), 0).remove(0);
        assert_eq!(plan["device"], device["device"]);
    }
    let (_, errors) = run(gemmsmith(place.path(), "devices").env("OCL_ICD_VENDORS", place.path()), 1);
    assert!(errors.contains("no OpenCL device was found: install"), "{errors}");
}

#[test]
fn bad_input_ends_with_status_2_and_writes_nothing() {
    let place = tempfile::tempdir().unwrap();
    fs::write(place.path().join("list.csv"), "m,n,k\n8,8,8\n8,eight,8\n").unwrap();
    let cases = [
        ("tune 8x8", "expected MxNxK"),
        ("tune m8_n8_k8_lda7", "leading dimension of A is 7"),
        ("tune 8x8x8 9000000x9000000x1", "bytes of device memory"),
        ("tune 8x8x8 --device nothing", "does not name one device"),
        ("tune --problems list.csv", "list.csv:3: n is \"eight\""),
        ("tune --problems absent.csv", "absent.csv"),
        ("tune 8x8x8 --constrain C_ICE0", "ICE of C is 0"),
        ("tune 8x8x8 --shard 3/2", "I from 1 to N"),
        ("tune 8x8x8 --report absent/page.html", "a directory that exists"),
        ("tune 8x8x8 --cache list.csv", "list.csv:1:"),
        ("bench --suite cubes", "expected one of deepbench"),
        ("bench 8x8x8 --against mkl", "not a peer"),
        ("check", "name a problem"),
        ("cache prune", "say which entries"),
        ("runcache -P 0", "-D"),
    ];
    for (arguments, cause) in cases {
        let (out, errors) = run(&mut gemmsmith(place.path(), arguments), 2);
        assert!(out.is_empty() && errors.contains(cause), "{arguments}: {errors}");
    }
    assert_eq!(fs::read_dir(place.path()).unwrap().count(), 1);
}

#[test]
fn bench_times_a_peer_and_each_kernel_and_writes_a_page() {
    let place = tempfile::tempdir().unwrap();
    let arguments = format!("bench 20x10x30 --params {PACKED_AND_SPLIT} --against openblas --untuned --kernels");
    let row =
        json_lines(gemmsmith(place.path(), &arguments).args(["--runs", "1", "--report", "page.html"]), 0).remove(0);
    assert_eq!((&row["params"], &row["source"]), (&json!(PACKED_AND_SPLIT), &json!("given")));
    let number = |path| row.pointer(path).unwrap().as_f64().unwrap();
    assert!((number("/gflops") * number("/seconds") * 1e9 - 12_000.0).abs() < 1e-6);
    assert!(number("/untuned_seconds") > 0.0 && number("/peers/openblas/seconds") > 0.0);
    assert!(number("/error") < 1e-6 && number("/peers/openblas/error") < 1e-6);
    assert!(row["kernels"].as_object().unwrap().keys().eq(["a_prepare", "b_prepare", "multiply", "reduce"]));
    let page = fs::read_to_string(place.path().join("page.html")).unwrap();
    assert!(page.matches("<svg").count() == 2 && page.contains("over openblas"));
}

#[test]
fn bench_gives_a_spread_and_does_not_race_a_kernel_against_itself() {
    let place = tempfile::tempdir().unwrap();
    let (out, _) =
        run(&mut gemmsmith(place.path(), "bench 8x8x8 --untuned --data softmax --against clblast --run-time 1ms"), 0);
    let row = out.lines().next().unwrap();
    assert!(row.contains("same kernel as untuned") && row.matches('±').count() == 2 && !row.contains("wrong"), "{out}");
}

#[test]
fn timings_are_added_to_a_file_with_what_a_fit_needs() {
    let place = tempfile::tempdir().unwrap();
    for arguments in
        ["bench 64x64x2000 --candidates 1 --splits 1 --runs 1 --run-time 1ms --beta 2", "tune 8x8x8 --time 1s"]
    {
        run(&mut gemmsmith(place.path(), &format!("{arguments} --timings times.jsonl")), 0);
    }
    let text = fs::read_to_string(place.path().join("times.jsonl")).unwrap();
    let lines: Vec<gemmsmith::select::Timings> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [benched, tuned] = &lines[..] else { panic!("{text}") };
    assert!(benched.reads_c && benched.problem.k() == 2000 && benched.seconds.len() == 2, "{text}");
    assert!(!tuned.reads_c && !tuned.seconds.is_empty() && tuned.device == benched.device, "{text}");
    assert!(run(&mut gemmsmith(place.path(), "bench 8x8x8 --timings absent/times.jsonl"), 2).1.contains("absent"));
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let place = tempfile::tempdir().unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    for (arguments, status) in [("explain 64x64x64 -vv", 0), ("check", 2)] {
        let mut command = gemmsmith(place.path(), arguments);
        command.stdout(writer.try_clone().unwrap()).stderr(writer.try_clone().unwrap());
        assert_eq!(command.status().unwrap().code(), Some(status));
    }
}

#[test]
fn an_ignored_column_is_named() {
    let place = tempfile::tempdir().unwrap();
    fs::write(place.path().join("list.csv"), "m,n,k,batch_size,flavour\n8,8,8,2,sweet\n").unwrap();
    let (out, notes) = run(&mut gemmsmith(place.path(), "check --problems list.csv --data inf --quiet"), 0);
    assert!(out.contains("8x8x8:NN:f32:batch2") && notes.contains("ignored: [\"flavour\"]"), "{out}{notes}");
}

#[test]
fn check_goes_on_after_a_problem_that_fails() {
    let place = tempfile::tempdir().unwrap();
    let arguments = format!("check m9_n2_k40_ws0 9x2x40 --params {FUSED} --alpha -2 --beta 0.5 --offsets 1,2,3");
    let rows = json_lines(&mut gemmsmith(place.path(), &arguments), 1);
    assert_eq!([&rows[0]["ok"], &rows[1]["ok"]], [false, true]);
    assert!(rows[0]["failure"].as_str().unwrap().contains("workspace"));
}

#[test]
fn explain_shows_the_launches_or_the_refusal() {
    let place = tempfile::tempdir().unwrap();
    let explain = |problem| gemmsmith(place.path(), &format!("explain {problem} --params {PACKED_AND_SPLIT}"));
    let (out, _) = run(&mut explain("20x10x30"), 0);
    assert!(out.contains("multiply: 18 groups of 16, after a_prepare and b_prepare"), "{out}");
    assert_eq!(run(&mut explain("m20_n10_k30_ws5"), 1).1.matches("raise the cap").count(), 1);
}

#[test]
fn soak_stops_after_the_call_in_which_its_time_runs_out() {
    let place = tempfile::tempdir().unwrap();
    let (out, _) = run(&mut gemmsmith(place.path(), "soak --time 0s --family cpu --largest 30"), 0);
    assert_eq!(out, "1 call on 1 set of parameters; 0 failed\n");
}

#[test]
fn a_soak_failure_comes_with_a_command_that_repeats_it() {
    let place = tempfile::tempdir().unwrap();
    let sabotaged = |arguments: &str| {
        fs::write(place.path().join("skip"), "").unwrap();
        let mut command = gemmsmith(place.path(), arguments);
        command.envs(gemmsmith_tests::Driver::build(place.path())).env("SABOTAGE", place.path());
        json_lines(&mut command, 1).remove(0)
    };
    let found = sabotaged("soak --time 0s --family cpu --largest 30");
    let again = sabotaged(found["command"].as_str().unwrap().strip_prefix("gemmsmith ").unwrap());
    // What is found may come from workspace that was never written.
    let place_and_value = |row: &serde_json::Value| {
        let (place, rest) = row["failure"].as_str().unwrap().split_once(" is ").unwrap();
        (place.to_owned(), rest.split_once("should be").unwrap().1.to_owned())
    };
    assert_eq!(place_and_value(&again), place_and_value(&found));
}

#[test]
fn exported_kernels_run_with_only_a_loader() {
    let place = tempfile::tempdir().unwrap();
    let out = place.path().join("out");
    let program = place.path().join("gemm");
    for arguments in [
        &format!("20x10x30 --params {PACKED_AND_SPLIT}"),
        "9x9x7:CR:c64:colbias:lower",
        "m9_n5_k7_colMaj0_f16-f32-bf16_rowbias_gelu_out_ldd6_batch2_listed1",
        "m9_n5_k40_colMaj0_f16_batch2_listed1",
    ] {
        run(&mut gemmsmith(place.path(), &format!("emit {arguments} --out out")), 0);
        compile(&out.join("main.c"), &program, &["-lOpenCL", "-lm"]);
        assert_eq!(run(Command::new(&program).current_dir(&out), 0).0, "the result is right\n");
    }
    let (source, _) = run(&mut gemmsmith(place.path(), "emit m9_n5_k40_colMaj0_f16_batch2_listed1"), 0);
    assert_eq!(source.trim_end(), fs::read_to_string(out.join("kernels.cl")).unwrap().trim_end());
    fs::write(
        out.join("kernels.cl"),
        source.replace("times(output.alpha, ", "times(1, ").replace("times_all(output.alpha, ", "times_all(1, "),
    )
    .unwrap();
    assert!(run(Command::new(&program).current_dir(&out), 1).0.contains("elements are wrong"));

    fs::write(out.join("main.c"), "mine").unwrap();
    assert!(run(&mut gemmsmith(place.path(), "emit 8x8x8 --out out"), 2).1.contains("not ours to replace"));
    assert_eq!(fs::read_to_string(out.join("main.c")).unwrap(), "mine");
}

#[test]
fn a_problem_whose_data_the_host_cannot_hold_is_refused() {
    let place = tempfile::tempdir().unwrap();
    let (_, errors) = run(&mut in_shell(place.path(), "ulimit -v 4000000", "bench 1x1x130000000"), 2);
    assert!(errors.contains("of the host's memory"), "{errors}");
}

#[test]
fn a_driver_that_offers_no_device_is_named() {
    let place = tempfile::tempdir().unwrap();
    let (_, errors) = run(gemmsmith(place.path(), "check 8x8x8").env("POCL_CACHE_DIR", "/proc/nowhere"), 1);
    assert!(errors.contains("Portable Computing Language") && errors.contains("POCL_CACHE_DIR"), "{errors}");
}

#[test]
fn a_complex_factor_is_refused_where_it_would_be_cut_to_a_real_one() {
    let place = tempfile::tempdir().unwrap();
    for (arguments, cause) in [
        ("check 8x8x8 --alpha 1+2i", "must be real"),
        ("bench 8x8x8:c32 8x8x8:f64 --beta 2i", "must be real"),
        ("check 8x8x8:c32 --routine herk --alpha 1+2i", "Hermitian"),
    ] {
        let (_, errors) = run(&mut gemmsmith(place.path(), arguments), 2);
        assert!(errors.contains(cause), "{errors}");
    }
}

#[test]
fn a_plot_needs_no_peer_and_one_that_cannot_be_written_is_refused_first() {
    let place = tempfile::tempdir().unwrap();
    run(&mut gemmsmith(place.path(), "bench 8x8x8 --runs 1 --run-time 1ms --report plot.svg"), 0);
    assert!(fs::read_to_string(place.path().join("plot.svg")).unwrap().starts_with("<svg"));
    let (out, errors) = run(&mut gemmsmith(place.path(), "bench 8x8x8 --report /proc/plot.svg"), 2);
    assert!(out.is_empty() && errors.contains("cannot be written"), "{errors}");
}
