//! The generated text. `INSTA_UPDATE=always` accepts a change to the snapshots.

use gemmsmith_codegen::{
    Bundle, derive, generate,
    geometry::{DeviceProfile, HyperParams},
    probes,
};

const TILED: &str = "A_MIC4_PAD1_PLU0_LIW0_MIW1_WOS2_VEW2__B_MIC4_PAD1_PLU1_LIW0_MIW1_WOS1_VEW2__\
    C_UNR16_GAL3_PUN1_ICE3_IWI0_SZT0_MAD0_NAW64_UFO0_MAC64_SKW10_AFI0_MIA0";
const SKINNY: &str = "skinny_SID0_ROW4_COL8_RLN32_KLN8_RUN2_STG1_ICE4_FUS1";
const CPU: &str = "cpu_SID0_STR0_VEW8_VEC2_COL6_BLM32_BLN48_UNR32_STG1_ICE1";
const TENSOR: &str = "tensor_SID0_ATM1_TFM0_WGS2_ROW1_COL128_STG4_RDY2_WFE1_NFE2_RES1_BND8_ICE2";

fn bundle(problem: &str, params: &HyperParams) -> Option<Bundle> {
    derive(&problem.parse().unwrap(), params, &DeviceProfile::hopper()).ok().map(|derived| generate(&derived))
}

#[test]
fn snapshots() {
    for params in [TILED, SKINNY, CPU, TENSOR].map(|text| text.parse::<HyperParams>().unwrap()) {
        let bundle = bundle("1000x700x900:NT", &params).unwrap();
        let text = format!("{bundle}\nrewrites: {:?}\n\n{}", bundle.program.rewrites, bundle.program.source);
        insta::with_settings!({ omit_expression => true }, { insta::assert_snapshot!(params.family().name(), text) });
    }
}

#[test]
fn every_key_changes_what_runs() {
    let small_tensor = TENSOR.replace("COL128", "COL16");
    for base in [TILED, SKINNY, CPU, &small_tensor].map(|text| text.parse::<HyperParams>().unwrap()) {
        let what_runs = |params: &HyperParams| {
            bundle("1000x700x900", params).map(|bundle| (bundle.program.clone(), bundle.to_string()))
        };
        for (index, key) in base.family().keys().iter().enumerate() {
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

#[test]
fn every_macro_of_the_heading_is_used() {
    for params in [TILED, SKINNY, CPU].map(|text| text.parse::<HyperParams>().unwrap()) {
        let source = bundle("1000x700x900", &params).unwrap().program.source.clone();
        let (heading, code) = source.split_once("// ---- ").unwrap();
        let names = heading.lines().filter_map(|line| line.strip_prefix("#define ")?.split([' ', '(']).next());
        // Only the tiled family splits by atomics.
        let unused: Vec<_> = names.filter(|name| !code.contains(name) && *name != "ATOMIC_REDUCTION").collect();
        assert_eq!(unused, [""; 0], "{params}");
    }
}

#[test]
fn sizes_are_arguments_unless_they_are_baked() {
    for base in [TILED, SKINNY, CPU, TENSOR] {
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
    let graph: Vec<_> = bundle.launches.iter().map(|launch| (launch.name, &launch.waits_for[..])).collect();
    assert_eq!(graph, [("a_prepare", &[][..]), ("b_prepare", &[]), ("scale_c", &[]), ("multiply", &[0, 1, 2])]);
}

#[test]
fn the_rewrite_makes_ptx_for_sm_90a() {
    let program = bundle("1000x700x900", &TENSOR.parse().unwrap()).unwrap().program.clone();
    let ptx = ".target sm_90, texmode_independent\n.reqntid 384, 1, 1\nexit; //@@\n//@ wgmma.fence;\n// a remark\n";
    let expected =
        ".target sm_90a, texmode_independent\n.maxnreg 168\n.reqntid 384, 1, 1\n\nwgmma.fence;\n// a remark\n";
    assert_eq!(program.rewrite(ptx), expected);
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
