//! `libgemmsmith_cublas`, between a program and mocks of NVIDIA's libraries.

use std::{collections::BTreeMap, fs, process::Command};

use gemmsmith::Geometry;
use gemmsmith_tests::{MockNvidia, artifacts, counts_in, run};

/// What the mock of the driver prints for most of the program's products.
const OURS: &str =
    "ours: context 0xc0 stream 0x51 factors 0xa000000000 0xb000000000 result 0xc000000000 alpha 2 beta 3";

/// What a scene of `cublas.c` printed under `gemmsmith run`.
struct Played {
    lines: Vec<String>,
    log: Vec<String>,
    report: serde_json::Value,
}

impl Played {
    fn of(command: &mut Command) -> Self {
        let (out, errors) = run(command, 0);
        let [lines, mut log] = [out, errors].map(|text| text.lines().map(String::from).collect::<Vec<_>>());
        let report = serde_json::from_str(&log.pop().unwrap()).unwrap();
        Self { lines, log, report }
    }

    fn counts(&self) -> BTreeMap<String, u64> {
        counts_in(&self.report)
    }

    #[track_caller]
    fn assert_counts(&self, expected: &[(&str, u64)]) {
        assert_eq!(
            self.counts(),
            expected.iter().map(|&(name, calls)| (name.into(), calls)).collect(),
            "{:?}",
            self.log
        );
    }
}

fn scene(machine: &MockNvidia, name: &str) -> Command {
    machine.gemmsmith(&format!("run --json -- ./cublas {name}"))
}

#[test]
fn every_function_is_decoded() {
    let played = Played::of(scene(&MockNvidia::with_scenes(), "served").env("GEMMSMITH_LOG", "info"));
    let strided = |element| format!("tB1_m2048_n1024_k3072_{element}_batch3_strideA16777216_strideB0_strideC16777216");
    let expected = [
        "m2048_n1024_k3072_lda2052",
        "2048x1024x3072:TN",
        "2048x1024x3072:CN:c32",
        "2048x1024x3072:TN:c32",
        &strided("f32"),
        &strided("f32"),
        &strided("c32"),
        &strided("c32"),
        "2048x1024x3072",
        "2048x1024x3072:c32",
        &strided("f32"),
        &strided("c32"),
        "2048x1024x3072:TN:rowbias",
        "2048x1024x3072:TN:rowbias:gelutanh:out",
        "2048x1024x3072:TN:relu",
        "tA1_tB1_tC1_m2048_n1024_k3072_batch2_strideA16777216_strideB16777216_strideC16777216",
    ];
    let parse = |text: &str| text.parse::<Geometry>().unwrap();
    let served = played.log.iter().filter_map(|line| line.split_once("served problem=")?.1.split(' ').next());
    assert_eq!(served.map(parse).collect::<Vec<_>>(), expected.map(parse));
    played.assert_counts(&[("served_for_cublas", 16)]);

    // The complex products go by residues, whose i8 products lie in the workspace. Their fall-backs have the call's arguments.
    let lines = Vec::from_iter(played.lines.iter().filter(|line| !line.contains("result 0x100000000000")));
    assert_eq!(lines[..12], [OURS; 12]);
    // With no C to read, D takes its place.
    assert_eq!(*lines[12], OURS.replace("0x51", "0x52").replace("0xc00", "0xd00").replace("beta 3", "beta 0"));
}

#[test]
fn updates_and_large_solutions_are_served() {
    let played = Played::of(scene(&MockNvidia::with_scenes(), "routines").env("GEMMSMITH_LOG", "info"));
    played.assert_counts(&[("served_for_cublas", 5), ("slower", 1), ("invalid", 4)]);
    for text in [
        "problem=2048x2048x3072:NT:f32:lower",
        "problem=2048x2048x3072:TN:f32:upper",
        "problem=2048x2048x3072:TN:c32:upper",
        "routine=trsm:left:upper:unit element=f32",
        "routine=trsm:right:lower:nonunit element=c32",
    ] {
        assert!(played.log.iter().any(|line| line.contains(text)), "{text}: {:?}", played.log);
    }
    assert!(played.lines.contains(&"theirs: cublasStrsm_v2_64 16 4096".into()));
}

#[test]
fn the_host_never_reads_factors_or_addresses_that_lie_on_the_device() {
    let machine = MockNvidia::with_scenes();
    for flags in ["", "--compare"] {
        let played = Played::of(&mut machine.gemmsmith(&format!("run --json {flags} -- ./cublas indirect")));
        played.assert_counts(&[("served_for_cublas", 4), ("invalid", 1)]);
    }
}

#[test]
fn further_functions_and_idle_algorithms_are_served() {
    let played = Played::of(scene(&MockNvidia::with_scenes(), "further_functions").env("GEMMSMITH_LOG", "info"));
    played.assert_counts(&[("served_for_cublas", 8), ("slower", 1), ("invalid", 3), ("other_math", 1)]);
    for text in [
        "problem=2048x2048x3072:TN:f32:upper",
        "routine=herk:lower element=c32",
        "routine=syr2k:upper element=c32",
        "routine=symm:right:upper element=f32",
        "routine=trmm:left:lower:unit element=f32",
    ] {
        assert!(played.log.iter().any(|line| line.contains(text)), "{text}: {:?}", played.log);
    }
    // This TRMM has a C, and leaves B as it is.
    assert!(!played.lines.iter().any(|line| line.contains("result 0xb")), "{:?}", played.lines);
}

#[test]
fn functions_that_are_never_served_are_counted_with_their_work() {
    let played = Played::of(&mut scene(&MockNvidia::with_scenes(), "counted"));
    played.assert_counts(&[("other_function", 3)]);
    assert_eq!(played.report["multiply_adds"]["passed_on"], 1e6 + 35e4 + 3e3 + 5.0 * 8e3);
    assert_eq!(played.lines[1..], ["theirs: cublasSgemv_v2 500 700", "theirs: cublasSgemmGroupedBatched 5"]);
}

#[test]
fn scaled_f16_serves_the_large_calls_that_allow_tf32_and_no_others() {
    let machine = MockNvidia::with_scenes();
    let play = |variable, value| Played::of(scene(&machine, "tf32").env("GEMMSMITH_LOG", "info").env(variable, value));
    let in_tf32 = |played: &Played| -> Vec<_> {
        played.log.iter().filter(|line| line.contains("served problem")).map(|line| line.contains("TFM1")).collect()
    };
    let played = play("NVIDIA_TF32_OVERRIDE", "");
    played.assert_counts(&[("served_for_cublas", 3), ("slower", 1), ("other_type", 1)]);
    assert_eq!(in_tf32(&played), [true, true, false]);
    assert_eq!(in_tf32(&play("NVIDIA_TF32_OVERRIDE", "0")), [false; 5]);
    assert_eq!(play("GEMMSMITH_ACCURACY", "ieee").counts()["other_math"], 4);
}

#[test]
fn what_is_not_understood_or_not_won_is_passed_on_unchanged_and_silently() {
    let machine = MockNvidia::with_scenes();
    let played = Played::of(&mut scene(&machine, "passed_on"));
    played.assert_counts(&[
        ("slower", 1),
        ("other_type", 1),
        ("other_math", 3),
        ("factors_on_device", 2),
        ("unknown_option", 4),
        ("invalid", 8),
    ]);
    assert!(played.log.is_empty() && played.lines.len() == 19, "{:?} {:?}", played.log, played.lines);
    for line in [
        "theirs: cublasSgemm_v2 8 8 8 8",
        "theirs: cublasGemmStridedBatchedEx_64 2048 1024 3072 99",
        "theirs: cublasGemmEx_64 2048 1024 3072 24",
        "theirs: cublasLtMatmul 1048576 0x52",
    ] {
        assert!(played.lines.iter().any(|found| found == line), "{line}");
    }
}

#[test]
fn what_a_program_asks_of_cublas_and_we_would_not_do_is_passed_on() {
    let machine = MockNvidia::with_scenes();
    Played::of(&mut scene(&machine, "restricted")).assert_counts(&[("restricted", 3)]);
    for (variable, value, outcome) in [
        ("NVIDIA_TF32_OVERRIDE", "1", "other_math"),
        ("NVIDIA_TF32_OVERRIDE", "0", "served_for_cublas"),
        ("CUBLAS_EMULATE_SINGLE_PRECISION", "1", "other_math"),
        ("CUBLAS_WORKSPACE_CONFIG", ":16:8", "served_for_cublas"),
        ("CUBLAS_WORKSPACE_CONFIG", ":4096:2:16:8", "served_for_cublas"),
        ("CUDA_MODULE_LOADING", "EAGER", "restricted"),
        ("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "25", "restricted"),
        ("CUBLAS_LOGINFO_DBG", "1", "restricted"),
    ] {
        Played::of(scene(&machine, "repeated").env(variable, value)).assert_counts(&[(outcome, 3)]);
    }
}

/// The parameters of the kernels that served each call, from the log.
fn served_params(played: &Played) -> Vec<&str> {
    played
        .log
        .iter()
        .filter(|line| line.contains("served problem"))
        .filter_map(|line| Some(line.split_once("params=")?.1))
        .collect()
}

#[test]
fn a_call_that_is_denied_its_workspace_gets_invariant_kernels() {
    let machine = MockNvidia::with_scenes();
    let play = |command: &mut Command| Played::of(command.env("GEMMSMITH_LOG", "info"));
    let denied = play(&mut scene(&machine, "denied_workspace"));
    denied.assert_counts(&[("served_for_cublas", 2)]);
    let asked = play(&mut machine.gemmsmith("run --json --invariant -- ./cublas denied_workspace"));
    assert_eq!(served_params(&denied), served_params(&asked));
    assert!(served_params(&denied).iter().all(|params| params.contains("_ICE1")), "{:?}", denied.log);
}

#[test]
fn invariance_serves_calls_of_every_size_and_warns_of_those_that_it_cannot() {
    let machine = MockNvidia::with_scenes();
    Played::of(&mut scene(&machine, "small_calls")).assert_counts(&[("slower", 2), ("other_function", 2)]);
    let played = Played::of(&mut machine.gemmsmith("run --json --invariant -- ./cublas small_calls"));
    played.assert_counts(&[("served_for_cublas", 3), ("other_function", 1)]);
    assert_eq!(played.log.iter().filter(|line| line.contains("may not be invariant")).count(), 1, "{:?}", played.log);
    assert_eq!(played.lines.iter().filter(|line| line.starts_with("theirs")).count(), 1, "{:?}", played.lines);
}

#[test]
fn a_batch_of_solves_is_served_where_that_wins() {
    let played = Played::of(&mut scene(&MockNvidia::with_scenes(), "batched_solves"));
    played.assert_counts(&[("served_for_cublas", 1), ("slower", 2)]);
    assert_eq!(played.lines, ["theirs: cublasStrsmBatched 1000", "theirs: cublasStrsmBatched 3"]);
}

#[test]
fn residues_fall_back_on_cublas_by_a_graph_of_ours_but_never_inside_the_program_s() {
    let machine = MockNvidia::with_scenes();
    let played = Played::of(&mut scene(&machine, "residues"));
    played.assert_counts(&[("served_for_cublas", 2)]);
    let (outside, captured) = played.lines.split_at(played.lines.iter().position(|line| line == "captured").unwrap());
    let not_ours = |lines: &[String]| Vec::from_iter(lines.iter().filter(|line| !line.starts_with("ours")).cloned());
    assert_eq!(not_ours(outside), ["theirs: cublasZgemm_v2 4096 4096 4096 4096", "a graph on stream 0x51"]);
    assert_eq!(not_ours(captured), ["captured"]);
    assert!(captured.iter().any(|line| line.contains("result 0xc000000000")), "{captured:?}");

    // The output is still untouched when the fall-back is refused, so cuBLAS can have the call.
    let played = Played::of(scene(&machine, "residues").env("MOCK_FAIL", "cuGraphAddNode"));
    played.assert_counts(&[("served_for_cublas", 1), ("failed", 1)]);
}

#[test]
fn small_products_in_double_precision_are_counted_recorded_and_served_once_they_are_measured_as_faster() {
    let machine = MockNvidia::with_scenes();
    let played = Played::of(scene(&machine, "doubles").env("GEMMSMITH_RECORD", "shapes.csv"));
    played.assert_counts(&[("slower", 2)]);
    let record = fs::read_to_string(machine.path().join("shapes.csv")).unwrap();
    assert!(record.contains(",f64,") && record.contains(",c64,"), "{record}");

    let entry = |element| {
        format!(
            r#"(problem: "2048x128x3072:{element}", accuracy: "standard", driver: "CUDA 13.0", effort: 1.0, evaluations: 9,
                params: "tensor_SID0_ATM0_TFM0_WGS2_ROW1_COL32_STG3_RDY1_WFE0_NFE0_RES1_BND8_ICE1", over_cublas: Some(1.1))"#
        )
    };
    let device = r#"name: "Mock sm_90", vendor: "NVIDIA Corporation", architecture: "sm_90""#;
    let file = format!("(version: 1, devices: [({device}, entries: [{}, {}])])", entry("f64"), entry("c64"));
    fs::write(machine.path().join("tunings.ron"), file).unwrap();
    Played::of(&mut scene(&machine, "doubles")).assert_counts(&[("served_for_cublas", 2)]);
}

#[test]
fn a_thread_keeps_its_floating_point_environment_and_needs_no_large_stack() {
    Played::of(&mut scene(&MockNvidia::with_scenes(), "delicate_thread")).assert_counts(&[("served_for_cublas", 1)]);
}

#[test]
fn any_failure_leaves_the_program_on_cublas_with_one_warning() {
    let machine = MockNvidia::with_scenes();
    let functions =
        ["cuInit", "cuCtxGetId", "nvrtcCompileProgram", "cuModuleLoadData", "cuMemPoolCreate", "cuLaunchKernelEx"];
    let others = [("GEMMSMITH_NVRTC", "absent.so", "absent.so")];
    for (variable, value, cause) in
        functions.map(|function| ("MOCK_FAIL", function, function)).into_iter().chain(others)
    {
        let played = Played::of(scene(&machine, "repeated").env(variable, value));
        assert_eq!(played.lines, ["theirs: cublasSgemm_v2 2048 1024 3072 2048"; 3], "{value}");
        assert!(played.log.len() == 1 && played.log[0].contains(cause), "{value}: {:?}", played.log);
        played.assert_counts(&[("failed", 3)]);
    }
}

#[test]
fn with_no_memory_at_all_a_call_is_served_with_the_same_bits_or_counted() {
    let played = Played::of(scene(&MockNvidia::with_scenes(), "graphs").env("MOCK_FAIL", "cuMemAllocFromPoolAsync"));
    played.assert_counts(&[("served_for_cublas", 33), ("no_memory", 24)]);
}

#[test]
fn each_thread_is_served_in_its_own_context_and_on_its_own_stream() {
    let mut lines = Played::of(&mut scene(&MockNvidia::with_scenes(), "threads")).lines;
    let place = |index| format!("context 0xc{} stream 0x6{index}", index % 2);
    let mut expected: Vec<_> = (0..8).map(|index| OURS.replace("context 0xc0 stream 0x51", &place(index))).collect();
    lines.sort();
    expected.sort();
    assert_eq!(lines, expected);
}

#[test]
fn workspace_stays_bounded_and_the_host_never_waits_however_many_streams_there_are() {
    let machine = MockNvidia::with_scenes();
    // Each stream beyond those that the limit has room for must follow another.
    let followers = |limit| {
        let played = Played::of(scene(&machine, "streams").env("GEMMSMITH_WORKSPACE", limit));
        played.assert_counts(&[("served_for_cublas", 200)]);
        assert!(!played.lines.iter().any(|line| line.contains("waited")));
        played.lines.iter().filter(|line| line.contains("follows another")).count()
    };
    let [at_most_1_gib, at_most_100_mib] = ["", "100MiB"].map(followers);
    assert!(100 < at_most_1_gib && at_most_1_gib < at_most_100_mib, "{at_most_1_gib} {at_most_100_mib}");
}

#[test]
fn workspace_is_given_back_in_the_call_and_leaves_the_pool_with_the_handle() {
    Played::of(&mut scene(&MockNvidia::with_scenes(), "memory")).assert_counts(&[("served_for_cublas", 1)]);
}

#[test]
fn one_stream_keeps_a_reserve_for_small_products() {
    Played::of(&mut scene(&MockNvidia::with_scenes(), "reserve")).assert_counts(&[("served_for_cublas", 6)]);
}

#[test]
fn a_first_call_can_be_captured_with_ordinary_edges_and_its_workspace_goes_with_the_graph() {
    assert_eq!(Played::of(&mut scene(&MockNvidia::with_scenes(), "graph")).lines, [OURS; 4]);
}

#[test]
fn captured_calls_share_workspace_only_if_the_graph_orders_them() {
    Played::of(&mut scene(&MockNvidia::with_scenes(), "branches")).assert_counts(&[("served_for_cublas", 5)]);
}

#[test]
fn graphs_keep_within_the_limit_by_kernels_with_the_same_bits_or_else_by_cublas() {
    let played = Played::of(scene(&MockNvidia::with_scenes(), "graphs").env("GEMMSMITH_LOG", "info"));
    let served: Vec<_> = played.log.iter().filter(|line| line.contains("served problem=4096x4096x4096")).collect();
    assert!(served.len() == 32 && served[0].contains("NFE2") && served[31].contains("WFE0_NFE0"), "{served:?}");
    assert!(played.counts()["no_memory"] > 0 && played.counts().values().sum::<u64>() == 57, "{:?}", played.counts());
}

/// Runs Python with the stand-in, and with libraries that are each linked to another copy of cuBLAS.
fn among_copies(script: &str) -> String {
    let machine = MockNvidia::with_cublas(13);
    let copies =
        [("12", "libcublas.so.12", 12), ("14", "libcublas.so.14", 14), ("renamed", "libcublas-1234abcd.so.12", 12)];
    copies.iter().for_each(|&(_, name, major)| machine.add_cublas(name, major));
    for (user, name, _) in copies.into_iter().chain([("13", "libcublas.so.13", 13)]) {
        let library = machine.compile("cublas_user.c", &["-O2", "-shared", "-fPIC", &format!("-l:{name}")]);
        fs::rename(library, machine.path().join(format!("{user}.so"))).unwrap();
    }
    run(machine.gemmsmith("run -- python3 -c").arg(format!("from ctypes import *\nimport _ctypes\n{script}")), 0).0
}

fn served_passed_on_and_destroyed(out: &str) -> [usize; 3] {
    ["ours", "theirs: cublasSgemm_v2", "destroyed"].map(|line| out.matches(line).count())
}

/// A copy of the mock ends the process if it is given another's handle.
#[test]
fn each_caller_reaches_its_own_cublas_under_any_name_in_any_scope() {
    let out = among_copies(
        "users = [CDLL('./renamed.so'), CDLL('./13.so', RTLD_GLOBAL), CDLL('./12.so', RTLD_GLOBAL), CDLL('./14.so')]\n\
         for user in users + users: user.multiply()\n\
         for user in users: user.finish()",
    );
    assert_eq!(served_passed_on_and_destroyed(&out), [8, 8, 4], "{out}");
}

#[test]
fn a_cublas_may_be_unloaded_and_another_take_its_place() {
    let out = among_copies(
        "for name in ['./12.so', './13.so', './renamed.so', './12.so']:\n \
             user = CDLL(name); user.multiply(); user.finish(); _ctypes.dlclose(user._handle)",
    );
    assert_eq!(served_passed_on_and_destroyed(&out), [4, 4, 4], "{out}");
}

#[test]
fn a_later_preload_gets_the_calls_that_are_passed_on() {
    let machine = MockNvidia::with_scenes();
    let tracer = machine.compile("cublas_tracer.c", &["-shared", "-fPIC"]);
    let preloads = format!("{}:{}", artifacts().join("libgemmsmith_cublas.so").display(), tracer.display());
    let mut command = Command::new(machine.path().join("cublas"));
    let (out, _) = run(machine.hosts(&mut command).env("LD_PRELOAD", preloads).arg("restricted"), 0);
    assert_eq!(out.matches("traced\ntheirs: cublasSgemm_v2").count(), 3, "{out}");
}

#[test]
fn a_cublas_that_was_opened_privately_is_found_in_either_version() {
    for major in [12, 13] {
        let machine = MockNvidia::with_cublas(major);
        machine.compile("cublas.c", &["-shared", "-fPIC", "-lcublas", "-lm"]);
        let mut python = Command::new("python3");
        let script = "import ctypes; ctypes.CDLL('./cublas').main(2, (ctypes.c_char_p * 2)(b'', b'passed_on'))";
        machine.hosts(&mut python).env("LD_PRELOAD", artifacts().join("libgemmsmith_cublas.so"));
        let (out, log) = run(python.args(["-c", script]).env("GEMMSMITH_LOG", "debug"), 0);
        assert_eq!([out.matches("theirs").count(), log.matches("passed on").count()], [19; 2], "{out}{log}");
    }
}

#[test]
fn an_untimed_gpu_is_served_only_what_was_measured_as_faster() {
    let machine = MockNvidia::with_scenes();
    let on_ampere = |arguments| {
        let mut command = machine.gemmsmith(arguments);
        command.env("MOCK_CAPABILITY", "80");
        command
    };
    Played::of(scene(&machine, "repeated").env("MOCK_CAPABILITY", "52")).assert_counts(&[("untimed_gpu", 3)]);
    let (_, report) = run(&mut on_ampere("run --record shapes.csv -- ./cublas repeated"), 0);
    assert!(
        report.contains("3 calls passed on: nothing says") && report.contains("calibrate --against cublas"),
        "{report}"
    );
    let record = fs::read_to_string(machine.path().join("shapes.csv")).unwrap();
    assert!(record.lines().count() == 2 && record.contains("2048,1024,3072"), "{record}");

    for (over_cublas, outcome) in
        [("", "untimed_gpu"), ("over_cublas: Some(0.9)", "slower"), ("over_cublas: Some(1.3)", "served_for_cublas")]
    {
        let file = format!(
            r#"(version: 1, devices: [(name: "Mock sm_80", vendor: "NVIDIA Corporation", architecture: "sm_80", entries: [
                (problem: "2048x1024x3072", accuracy: "standard", driver: "", effort: 1.0, evaluations: 9,
                 params: "tensor_SID0_ATM0_TFM0_WGS2_ROW1_COL32_STG3_RDY1_WFE0_NFE0_RES1_BND8_ICE1", {over_cublas})])])"#
        );
        fs::write(machine.path().join("tunings.ron"), file).unwrap();
        Played::of(&mut on_ampere("run --json -- ./cublas repeated")).assert_counts(&[(outcome, 3)]);
    }
}

#[test]
fn a_calibration_s_margins_switch_an_untimed_gpu_on() {
    let machine = MockNvidia::with_scenes();
    // Hopper is as unknown as any other GPU once it runs under a profile.
    for (profile, name) in [("sm_90", "Mock sm_90 as sm_90"), ("sm_80", "Mock sm_90 as sm_80")] {
        for (margins, outcome) in [
            ("", "untimed_gpu"),
            (r#""tf32": 1.1"#, "untimed_gpu"),
            (r#""plain": 1.1"#, "served_for_cublas"),
            (r#""plain": 9.0"#, "slower"),
        ] {
            let device = format!(r#"name: "{name}", vendor: "NVIDIA Corporation", architecture: """#);
            let file = format!(
                r#"(version: 1, devices: [({device}, entries: [], calibration: {{"margins": {{{margins}}}}})])"#
            );
            fs::write(machine.path().join("tunings.ron"), file).unwrap();
            let mut command = machine.gemmsmith(&format!("run --json --profile {profile} -- ./cublas repeated"));
            Played::of(&mut command).assert_counts(&[(outcome, 3)]);
        }
    }
}

#[test]
fn a_calibration_against_cublas_stores_nothing_if_a_result_is_wrong() {
    let machine = MockNvidia::with_scenes();
    // The mock computes nothing.
    let (_, error) = run(machine.gemmsmith("calibrate --against cublas").env("MOCK_CAPABILITY", "80"), 1);
    assert!(error.contains("wrong result") && error.contains("gemmsmith check"), "{error}");
    Played::of(scene(&machine, "repeated").env("MOCK_CAPABILITY", "80")).assert_counts(&[("untimed_gpu", 3)]);
    let (_, error) = run(&mut machine.gemmsmith("calibrate --against cublas --device 0"), 2);
    assert!(error.contains("needs a CUDA device"), "{error}");
}

#[test]
fn only_the_types_that_are_asked_for_are_served() {
    let machine = MockNvidia::with_scenes();
    let play = |arguments: &str| Played::of(&mut machine.gemmsmith(&format!("run --json {arguments}")));
    play("--serve c32 -- ./cublas served").assert_counts(&[("served_for_cublas", 6), ("switched_off", 10)]);
    play("--serve F32,c32 -- ./cublas served").assert_counts(&[("served_for_cublas", 16)]);
    play("--serve f32 -- ./cublas routines").assert_counts(&[
        ("served_for_cublas", 3),
        ("slower", 1),
        ("invalid", 2),
        ("switched_off", 4),
    ]);

    let off = Played::of(scene(&machine, "served").env("GEMMSMITH_SERVE", "none").env("MOCK_TRACE", "1"));
    off.assert_counts(&[("switched_off", 16)]);
    assert!(off.lines.iter().all(|line| line.starts_with("theirs")), "{:?}", off.lines);

    let (_, error) = run(&mut machine.gemmsmith("run --serve f32,f33 -- true"), 2);
    assert!(error.contains("\"f33\" is not one of"), "{error}");
    let misspelt = play("-- env GEMMSMITH_SERVE=off ./cublas repeated");
    misspelt.assert_counts(&[("switched_off", 3)]);
    assert!(misspelt.log.len() == 1 && misspelt.log[0].contains("GEMMSMITH_SERVE"), "{:?}", misspelt.log);
}

#[test]
fn the_report_has_the_multiply_adds_that_were_served_and_passed_on() {
    let machine = MockNvidia::with_scenes();
    let played = Played::of(&mut machine.gemmsmith("run --json --serve f32 -- ./cublas served"));
    let one_product = 2048.0 * 1024.0 * 3072.0;
    let expected = serde_json::json!({"served": 17.0 * one_product, "passed_on": 12.0 * one_product});
    assert_eq!(played.report["multiply_adds"], expected);
    let (_, report) = run(&mut machine.gemmsmith("run --serve f32 -- ./cublas served"), 0);
    assert!(report.contains("58.6% of the 1.87e11 multiply-adds"), "{report}");
}

#[test]
fn a_comparison_gives_both_libraries_a_copy_and_leaves_captured_calls_alone() {
    let machine = MockNvidia::with_scenes();
    let compared = |scene| Played::of(&mut machine.gemmsmith(&format!("run --json --compare -- ./cublas {scene}")));
    let played = compared("repeated");
    played.assert_counts(&[("served_for_cublas", 3)]);
    let comparison = &played.report["comparison"];
    assert!(comparison["compared_calls"] == 1 && comparison["timed_calls"] == 3, "{comparison}");
    let count = |start: &str| played.lines.iter().filter(|line| line.starts_with(start)).count();
    assert!(count(OURS) == 3 && count("ours") > 3 && count("theirs") > 0, "{:?}", played.lines);
    assert_eq!(count("theirs"), count("their result is not C"));

    assert_eq!(compared("branches").report["comparison"]["compared_calls"], 0);
    assert!(Played::of(&mut scene(&machine, "repeated")).report["comparison"].is_null());
}

#[test]
fn a_type_s_first_use_compiles_all_of_its_programs_once_and_says_so() {
    let machine = MockNvidia::with_scenes();
    let play = |name| {
        let mut command = machine.gemmsmith(&format!("run --json --serve f32 -- ./cublas {name}"));
        Played::of(command.env("MOCK_TRACE", "1").env("GEMMSMITH_BINARY_CACHE", machine.path().join("programs")))
    };
    let compiled = |played: &Played| played.lines.iter().filter(|line| *line == "compiled").count();
    let first = play("repeated");
    let notice = format!("compiling {} programs for f32, once", compiled(&first));
    assert!(compiled(&first) > 40 && first.log.len() == 1 && first.log[0].contains(&notice), "{:?}", first.log);
    let later = play("served");
    assert!(compiled(&later) == 0 && later.log.is_empty(), "{:?}", later.log);
}

#[test]
fn a_package_s_programs_serve_every_call_with_no_compiler() {
    let machine = MockNvidia::with_scenes();
    for file in ["gemmsmith", "libgemmsmith_cublas.so", "libgemmsmith_clblast.so"] {
        run(Command::new("cp").arg(artifacts().join(file)).arg(machine.path()), 0);
    }
    run(&mut machine.gemmsmith("warm --profile sm_90 --out gemmsmith-programs"), 0);
    for (name, calls) in [("served", 16), ("routines", 5), ("further_functions", 8), ("indirect", 4), ("tf32", 3)] {
        let mut command = Command::new(machine.path().join("gemmsmith"));
        // With a folder to keep them in, a TRSM asks for all the programs of its type.
        machine.hosts(&mut command).env("GEMMSMITH_NVRTC", "absent.so").env("GEMMSMITH_BINARY_CACHE", "kept");
        let played = Played::of(command.args(["run", "--json", "--", "./cublas", name]));
        assert!(played.counts()["served_for_cublas"] == calls && played.log.is_empty(), "{:?}", played.log);
    }
}
