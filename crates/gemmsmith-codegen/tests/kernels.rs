//! The generated text. `INSTA_UPDATE=always` accepts a change to the snapshots.

use std::{
    collections::HashSet,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use gemmsmith_codegen::{
    Bundle, Program, derive, generate,
    geometry::{DeviceProfile, Dialect, Family, Geometry, HyperParams},
    probes,
};
use similar::TextDiff;

const TILED: &str = "A_MIC4_PAD1_PLU0_LIW0_MIW1_WOS2_VEW2__B_MIC4_PAD1_PLU1_LIW0_MIW1_WOS1_VEW2__\
    C_UNR16_GAL3_PUN1_ICE3_IWI0_SZT0_MAD0_NAW64_UFO0_MAC64_SKW10_AFI0_MIA0";
const SKINNY: &str = "skinny_SID0_ROW4_COL8_RLN32_KLN8_RUN2_STG1_ICE4_FUS1";
const CPU: &str = "cpu_SID0_STR0_VEW8_VEC2_COL6_BLM32_BLN48_UNR32_STG1_ICE1";
const MATRIX: &str = "matrix_SID0_ATM0_ROW2_COL2_RSG2_CSG2_UNR32_BND8_ICE2_FUS1";
const TENSOR: &str = "tensor_SID0_ATM1_TFM0_WGS2_ROW1_COL128_STG4_RDY2_WFE1_NFE2_RES1_BND8_ICE2";
const STREAM: &str = "stream_SID0_ROW2_COL8_RSG2_KSG4_UNR256_STG3_ICE2";
const RESIDUES: &str = "residues_FST0_ICE2";

/// The sizes, in a type and with transposes that the family takes.
fn problem_for(sizes: &str, params: &HyperParams) -> Geometry {
    let problem = match params.family() {
        Family::Matrix => format!("{sizes}:f16"),
        Family::Residues => format!("{sizes}:c64"),
        Family::Stream if sizes.contains("q4_0") => sizes.to_owned(),
        Family::Stream => format!("{}:TN:f16", sizes.replace(":NT", "")),
        _ => sizes.to_owned(),
    };
    problem.parse().unwrap()
}

fn bundle(problem: &str, params: &HyperParams) -> Option<Bundle> {
    derive(&problem_for(problem, params), params, &DeviceProfile::hopper()).ok().map(|derived| generate(&derived))
}

fn one_of_each_family() -> [HyperParams; 7] {
    let all = [TILED, SKINNY, CPU, MATRIX, TENSOR, STREAM, RESIDUES].map(|text| text.parse::<HyperParams>().unwrap());
    assert!(Family::ALL.iter().all(|family| all.iter().any(|params| params.family() == *family)));
    all
}

fn text_in(dialect: Dialect, params: &HyperParams) -> String {
    let mut profile = DeviceProfile::hopper();
    profile.dialect = dialect;
    let bundle = generate(&derive(&problem_for("1000x700x900:NT", params), params, &profile).unwrap());
    format!("{bundle}\nrewrites: {:?}\n\n{}", bundle.program.rewrites, bundle.program.source)
}

/// The two dialects share most of their text, so that of CUDA is kept as its differences from that of OpenCL.
#[test]
fn snapshots() {
    for params in one_of_each_family() {
        let name = params.family().name();
        let opencl = text_in(Dialect::OpenCl, &params);
        insta::with_settings!({ omit_expression => true }, { insta::assert_snapshot!(name, opencl) });
        if params.family() == Family::Cpu {
            continue;
        }
        let cuda = text_in(Dialect::Cuda, &params);
        let differences = TextDiff::from_lines(&opencl, &cuda).unified_diff().context_radius(0).to_string();
        // Line numbers would change with every edit above them.
        let changed: Vec<_> = differences.lines().filter(|line| !line.starts_with("@@")).collect();
        let name = format!("{name}_in_cuda");
        insta::with_settings!({ omit_expression => true }, { insta::assert_snapshot!(name, changed.join("\n")) });
    }
}

/// The code without its macros, so that one that nothing uses makes no difference.
fn preprocessed(source: &str) -> Vec<u8> {
    let mut child =
        Command::new("cc").args(["-E", "-P", "-w", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(source.as_bytes()).unwrap());
        child.wait_with_output().unwrap()
    });
    assert!(output.status.success());
    output.stdout
}

#[test]
fn every_key_changes_what_runs() {
    let small_tensor = TENSOR.replace("COL128", "COL16");
    for base in
        [TILED, SKINNY, CPU, MATRIX, &small_tensor, STREAM, RESIDUES].map(|text| text.parse::<HyperParams>().unwrap())
    {
        // Only CUDA has clusters.
        let mut profile = DeviceProfile::hopper();
        profile.dialect = if base.family() == Family::Tensor { Dialect::Cuda } else { Dialect::OpenCl };
        for (index, key) in base.family().keys().iter().enumerate() {
            // Only for fp8 are bytes a choice, and only weights in blocks have scales.
            let (problem, feed) = match key.name {
                "BYT" => ("1000x700x900:e4m3-e4m3-f32", "WFE2"),
                "SSM" => ("1000x700x1024:TN:q4_0-f16-f16", "WFE1"),
                _ => ("1000x700x900", "WFE1"),
            };
            let base: HyperParams = base.to_string().replace("WFE1", feed).parse().unwrap();
            let what_runs = |params: &HyperParams| {
                let bundle = generate(&derive(&problem_for(problem, params), params, &profile).ok()?);
                let Program { source, options, rewrites, .. } = bundle.program.clone();
                Some((preprocessed(&source), options, rewrites, bundle.to_string()))
            };
            let others = key.ladder.iter().filter_map(|&value| {
                let mut values = base.values();
                values[index] = value;
                what_runs(&HyperParams::from_values(base.family(), &values)?)
            });
            let original = what_runs(&base).unwrap();
            assert!(others.into_iter().any(|other| other != original), "{}_{}", key.part, key.name);
        }
    }
}

/// The text of every kernel file but the lists of switches, below a directory.
fn kernel_files(directory: &Path) -> String {
    let text_of = |path: PathBuf| match path.extension() {
        None => kernel_files(&path),
        Some(_) if path.ends_with("switches.cl") => String::new(),
        Some(extension) if extension == "cl" || extension == "cuh" => fs::read_to_string(path).unwrap(),
        Some(_) => String::new(),
    };
    fs::read_dir(directory).unwrap().map(|entry| text_of(entry.unwrap().path())).collect()
}

#[test]
fn every_macro_of_a_heading_is_used_by_some_kernel_file() {
    let files = kernel_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let for_side = |lower, upper| files.replace("side_", lower).replace("SIDE_", upper);
    let code = for_side("a_", "A_") + &for_side("b_", "B_");
    let words: HashSet<_> = code.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
    for params in one_of_each_family() {
        let source = bundle("1000x700x900", &params).unwrap().program.source.clone();
        let (heading, _) = source.split_once("// ---- ").unwrap();
        let names = heading.lines().filter_map(|line| line.strip_prefix("#define ")?.split([' ', '(']).next());
        let is_used = |name: &&str| words.contains(name) || heading.matches(name).count() > 1;
        assert_eq!(names.filter(|name| !is_used(name)).collect::<Vec<_>>(), [""; 0], "{params}");
    }
}

#[test]
fn sizes_are_arguments_unless_they_are_baked() {
    for base in [TILED, SKINNY, CPU, MATRIX, TENSOR, STREAM] {
        for (suffix, shared) in [("", true), ("_BAK1", false)] {
            let params = format!("{base}{suffix}").parse().unwrap();
            let [one, other] = ["1000x700x900", "513x77x3001:batch2"].map(|problem| bundle(problem, &params).unwrap());
            assert_eq!(one.program == other.program, shared, "{params}");
        }
    }
}

#[test]
fn the_main_kernel_waits_for_copies_and_scaling() {
    let bundle = bundle("m64_n64_k64_ws9000", &TILED.parse().unwrap()).unwrap();
    let graph: Vec<_> = bundle.launches.iter().map(|launch| (launch.kernel.name, launch.waits_for.clone())).collect();
    assert_eq!(graph, [("a_prepare", 0..0), ("b_prepare", 0..0), ("scale_c", 0..0), ("multiply", 0..3)]);
}

/// `probe.ptx` is what driver 580 makes of the first probe, before any rewrite.
#[test]
fn each_rewrite_finds_its_mark_in_a_driver_s_ptx_or_is_missed() {
    let program = probes(&DeviceProfile::hopper()).swap_remove(0).program;
    let ptx = include_str!("probe.ptx");
    assert_eq!(program.missed_rewrite(ptx), None);
    let rewritten = program.rewrite(ptx);
    let starts = |start: &str| rewritten.lines().filter(|line| line.trim_start().starts_with(start)).count();
    assert_eq!([".target sm_90a", ".maxnreg 64", "wgmma.", "exit", "//@"].map(starts), [1, 1, 4, 0, 0]);
    for [mark, _] in &program.rewrites {
        assert_eq!(program.missed_rewrite(&ptx.replace(mark, &mark.replace(' ', "\t"))), Some(mark.as_str()));
    }
}

#[test]
fn a_probe_tries_every_rewrite_of_the_kernels_that_it_lets_in() {
    let kinds = |program: &Program| -> Vec<_> {
        program.rewrites.iter().map(|[mark, _]| mark.replace(char::is_numeric, "")).collect()
    };
    let probes = probes(&DeviceProfile::hopper());
    for (params, has_wgmma) in
        [(TENSOR, true), ("tensor_SID0_ATM0_TFM0_WGS1_ROW1_COL8_STG2_RDY1_WFE0_NFE0_RES1_BND1_ICE1", false)]
    {
        let kernel = kinds(&bundle("64x64x64", &params.parse().unwrap()).unwrap().program);
        let alike: Vec<_> = probes.iter().filter(|probe| probe.units.has_wgmma == has_wgmma).collect();
        assert!(!alike.is_empty() && alike.iter().all(|probe| kinds(&probe.program) == kernel), "{params}");
    }
}

#[test]
fn copies_take_the_form_that_their_architecture_and_old_drivers_handle() {
    let code = |capability, params: &str| {
        let mut profile = DeviceProfile::hopper();
        profile.compute_capability = Some(capability);
        let bundle = generate(&derive(&"64x64x64".parse().unwrap(), &params.parse().unwrap(), &profile).unwrap());
        String::from_utf8(preprocessed(&bundle.program.source)).unwrap()
    };
    let packed = TENSOR.replace("ATM1", "ATM0").replace("WFE1", "WFE0");
    assert_eq!([90, 120].map(|capability| code(capability, &packed).contains("shared::cluster")), [true, false]);
    assert!(code(80, &format!("{TILED}_DBL3")).contains(", size;"));
}

#[test]
fn only_devices_with_matrix_units_are_probed() {
    let has_wgmma = |capability| {
        let mut profile = DeviceProfile::hopper();
        profile.compute_capability = capability;
        probes(&profile).first().map(|probe| probe.units.has_wgmma)
    };
    assert_eq!([None, Some(75), Some(86), Some(90)].map(has_wgmma), [None, None, Some(false), Some(true)]);
}
