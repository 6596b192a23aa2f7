//! GPUs that are not here: by their names, by imitation, and by a disguise for the CPU's driver.

use std::fs;

use gemmsmith::{
    Element,
    codegen::{derive, generate},
    geometry::{Family, architecture, params::matrix::Atom},
    tune::{Signatures, Soak},
};
use gemmsmith_tests::{Driver, FUSED, Small, engine, gemmsmith, in_own_process, json_lines, options, run};
use half::f16;
use serde_json::json;

use crate::kernels::check_calls;

#[test]
fn explain_and_emit_need_no_device() {
    let place = tempfile::tempdir().unwrap();
    let command = |arguments: &str| {
        let mut command = gemmsmith(place.path(), arguments);
        command.env("OCL_ICD_VENDORS", place.path());
        command
    };
    for architecture in architecture::ALL {
        let name = architecture.name;
        let plan = json_lines(&mut command(&format!("explain 4096x4096x4096:f16 --profile {name}")), 0).remove(0);
        let has_units = !plan["params"].as_str().unwrap().starts_with("A_");
        assert_eq!(has_units, architecture.matrix_unit.is_some(), "{name}: {plan}");
    }
    let (source, _) = run(&mut command("emit 4096x4096x4096:bf16 --profile GFX942"), 0);
    assert!(source.contains("#define EMULATED 0") && source.contains("mfma"), "{source}");
    assert!(run(&mut command("explain 8x8x8 --profile voodoo"), 2).1.contains("gfx1100"));
}

#[test]
fn an_imitation_runs_on_any_device_under_another_name() {
    let place = tempfile::tempdir().unwrap();
    for (name, problem, start) in [("generic", "150x130x70", "A_"), ("bmg", "256x256x64:f16", "matrix_")] {
        let row = json_lines(&mut gemmsmith(place.path(), &format!("check {problem} --profile {name}")), 0).remove(0);
        assert!(row["ok"] == true && row["params"].as_str().unwrap().starts_with(start), "{row}");
        let device = json_lines(&mut gemmsmith(place.path(), &format!("devices --profile {name}")), 0).remove(0);
        assert!(device["device"].as_str().unwrap().ends_with(&format!(" as {name}")), "{device}");
    }
}

/// Only NVIDIA's GPUs get these programs, which take their epilogue, triangle and conjugates as arguments.
#[test]
fn random_general_kernels_are_right() {
    let engine = engine(options().imitating(architecture::Architecture::named("sm_90")));
    for family in [Family::Tiled, Family::Skinny] {
        let draw = |seed| Soak::draw(Signatures::General, seed, family, engine.profile(), 150, 12);
        let is_general = |soak: &Soak| derive(&soak.calls[0].0, &soak.params, engine.profile()).unwrap().is_general;
        let soaks: Vec<_> = (0..1000).flat_map(draw).filter(is_general).take(5).collect();
        assert_eq!(soaks.len(), 5);
        soaks.into_iter().for_each(|soak| check_calls(&engine, soak));
    }
}

#[test]
fn a_matrix_instruction_that_gives_a_wrong_answer_is_not_offered() {
    let place = tempfile::tempdir().unwrap();
    fs::write(place.path().join("skip"), "").unwrap();
    let mut command = gemmsmith(place.path(), "devices --profile gfx1100");
    let (out, _) = run(command.envs(Driver::build(place.path())).env("SABOTAGE", place.path()), 0);
    assert!(out.contains("the probe of WMMA on f16 gave a wrong answer") && out.contains("WMMA on bf16"), "{out}");
}

#[test]
fn a_driver_that_refuses_its_vendor_s_instructions_gets_portable_kernels() {
    in_own_process(Driver::build, || {
        let driver = Driver::open();
        driver.disguise();
        let engine = engine(options());
        assert_eq!(engine.profile().architecture().name, "gfx1100");
        assert!(engine.runtime().check_atom(Atom::Wmma11, Element::F16).unwrap_err().contains("failed"));
        let small = Small::<f16>::new(&engine, "256x256x64:f16");
        let family_of_best = |ranked: Vec<gemmsmith::select::Choice>| ranked[0].derived.params.family();
        assert_eq!(family_of_best(engine.selector(&small.geometry).rank(&[])), Family::Matrix);
        engine.submit(engine.queue(), &small.geometry, small.operands(1.0, 0.0)).unwrap();
        small.assert_result(&engine, 1.0, 0.0);
    });
}

#[test]
fn a_kernel_that_spills_is_passed_over_unless_all_that_are_near_it_do() {
    in_own_process(Driver::build, || {
        let driver = Driver::open();
        let geometry = "8x8x8".parse().unwrap();
        driver.disguise();
        let constraints = "tiled".parse().unwrap();
        let options = options().constraints(constraints);
        for (spilling, chosen) in [(0, 0), (1, 1), (100, 0)] {
            let engine = engine(options.clone());
            driver.fail("spills", 0, spilling);
            let ranked = engine.choices(&geometry).unwrap();
            assert_eq!(engine.plan(&geometry).unwrap().params(), ranked[chosen].derived.params, "{spilling}");
        }
    });
}

#[test]
fn kernels_need_no_64_bit_integers_in_an_embedded_profile() {
    let engine = engine(options());
    let place = tempfile::tempdir().unwrap();
    let derived = derive(&"9x3x50".parse().unwrap(), &FUSED.parse().unwrap(), engine.profile()).unwrap();
    let mut program = generate(&derived).program.clone();
    program.source.insert_str(0, "#define __EMBEDDED_PROFILE__\n#define long there_is_none\n");
    engine.runtime().build(&program).unwrap();

    let mut command = gemmsmith(place.path(), &format!("check 9x3x50 --alpha 2 --offsets 1,2,3 --params {FUSED}"));
    command.env("POCL_EXTRA_BUILD_FLAGS", "-D__EMBEDDED_PROFILE__").env("GEMMSMITH_BINARY_CACHE", "none");
    assert_eq!(json_lines(&mut command, 0)[0]["ok"], true);
}

#[test]
fn a_calibration_is_kept_with_the_tunings_and_changes_predictions() {
    let place = tempfile::tempdir().unwrap();
    let succeeding = |arguments: &str| json_lines(&mut gemmsmith(place.path(), arguments), 0).remove(0);
    let predicted = |flags: &str| succeeding(&format!("explain 900x900x900 {flags}"))["predicted_seconds"].clone();
    let before = predicted("");
    let (_, errors) = run(&mut gemmsmith(place.path(), "calibrate --time 0s"), 2);
    assert!(errors.contains("too short: 0 problems") && predicted("") == before, "{errors}");
    let outcome = succeeding("calibrate --time 1h --most-problems 8");
    assert!(outcome["problems"] == json!(8) && outcome["rates"]["f32"].as_f64().unwrap() > 0.0, "{outcome}");
    for field in ["/timings", "/before/mean", "/before/worst", "/after/mean", "/after/worst"] {
        assert!(outcome.pointer(field).is_some_and(|value| value.is_number()), "{field} in {outcome}");
    }
    assert!(outcome["device"].is_string());
    let after = predicted("");
    assert_ne!(after, before);

    succeeding("tune 8x8x8 --time 1s");
    run(&mut gemmsmith(place.path(), "cache merge tunings.ron --cache merged.ron"), 0);
    assert_eq!([predicted(""), predicted("--cache merged.ron")], [after.clone(), after]);
    run(&mut gemmsmith(place.path(), "calibrate --forget"), 0);
    assert_eq!(predicted(""), before);
}
