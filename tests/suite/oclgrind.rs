//! The portable families in a simulator that reports races, stray accesses and divergent barriers.

use std::{env, fs, path::Path};

use gemmsmith::{
    Accuracy, BlockQ4_0, Buffer, E4m3, Element, Engine, Geometry, Layout, Operands, Stored,
    codegen::Program,
    geometry::{Family, architecture::GENERIC},
    runtime::OpenCl,
    tune::{Signatures, Soak, verify},
    verify::Data,
};
use gemmsmith_tests::{
    Small, best_of, engine, every_routine, general_settings, in_own_process, options,
    residues::{ByResidues, Factors, Place, Random, Verdict},
    verify_routine,
};

/// Runs `body` in the simulator, which ends well whatever it finds. `judge` is given what it logged.
fn simulate(limits: &[(&'static str, &str)], body: impl FnOnce(&Engine), judge: impl FnOnce(&str)) {
    let variables = |directory: &Path| {
        let log = directory.join("log");
        let checks = [
            ("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so"),
            ("OCLGRIND_DATA_RACES", "1"),
            ("OCLGRIND_UNIFORM_WRITES", "1"),
            ("OCLGRIND_CHECK_API", "1"),
            ("OCLGRIND_MAX_ERRORS", "3"),
            ("OCLGRIND_LOG", log.to_str().unwrap()),
        ];
        checks.iter().chain(limits).map(|&(name, value)| (name, value.to_owned())).collect()
    };
    in_own_process(variables, || {
        let engine = engine(options());
        assert_eq!(engine.runtime().device().platform_name().unwrap(), "Oclgrind");
        body(&engine);
        drop(engine);
        judge(&fs::read_to_string(env::var_os("OCLGRIND_LOG").unwrap()).unwrap());
    });
}

fn is_clean(log: &str) {
    assert!(log.is_empty(), "{log}");
}

fn soak(engine: &Engine, family: Family, seeds: u64) {
    for seed in 0..seeds {
        let signatures = if seed % 3 == 0 { Signatures::Plain } else { Signatures::General };
        let soak = Soak::draw(signatures, seed, family, engine.profile(), 20, 3).unwrap();
        assert_eq!(soak.calls.len(), 3);
        for (problem, settings) in &soak.calls {
            let result = verify(engine.runtime(), problem, &soak.params, Data::Random, settings);
            assert!(result.is_ok(), "{problem} {} {settings:?}: {result:?}", soak.params);
        }
    }
}

#[test]
fn tiled_kernels_are_sound() {
    simulate(&[], |engine| soak(engine, Family::Tiled, 10), is_clean);
}

#[test]
fn skinny_kernels_are_sound() {
    simulate(&[], |engine| soak(engine, Family::Skinny, 8), is_clean);
}

#[test]
fn the_kernels_of_residues_are_sound() {
    let body = |_: &Engine| {
        for (element, accuracy) in [(Element::F64, Accuracy::Fast), (Element::C32, Accuracy::Standard)] {
            let by_residues = ByResidues::<OpenCl>::open(options().accuracy(accuracy));
            // These magnitudes are too uneven for the norms to prove, so every kernel has work.
            let value = |random: &mut Random, at: Place| match (at.row, at.p) {
                (2, 7) => f64::INFINITY.into(),
                _ => random.value() * if at.p.is_multiple_of(4) { 30.0 } else { 1.0 },
            };
            let factors = Factors::draw(element, [5, 3, 100], 0, &value);
            let (result, verdict) = by_residues.multiply(&factors, "NN");
            assert_eq!(verdict, Verdict::Proved);
            assert!(factors.worst_error(&result, usize::MAX) <= 10.0);
        }
    };
    simulate(&[], body, is_clean);
}

#[test]
fn matrix_kernels_are_sound() {
    let body = |_: &Engine| {
        // The simulator calls itself a GPU, on which only an imitation emulates an instruction.
        let engine = &engine(options().imitating(Some(&GENERIC)));
        // One vendor's atom after another, on whole and broken chunks, both ways of lying, and a split of k.
        for (atom, problem) in [(0, "17x9x72:NT"), (2, "18x17x35:TN"), (3, "16x8x64:NN"), (6, "9x20x40:TT")] {
            let small = Small::<half::f16>::new(engine, &format!("{problem}:f16"));
            let params = format!("matrix_SID0_ATM{atom}_ROW1_COL1_RSG2_CSG1_UNR32_BND1_ICE{}_FUS0", 2 - atom % 2);
            let plan = engine.plan_with(&small.geometry, &params.parse().unwrap()).unwrap();
            plan.submit(engine.queue(), small.operands(2.0, -1.0)).unwrap();
            small.assert_result(engine, 2.0, -1.0);
        }
    };
    simulate(&[], body, is_clean);
}

#[test]
fn cpu_kernels_are_sound() {
    simulate(&[], |engine| soak(engine, Family::Cpu, 8), is_clean);
}

/// These buffers have no guard zones, so that a read one element past an operand is reported.
#[test]
fn a_tiny_device_needs_no_tuning_and_no_kernel_reads_past_an_operand() {
    let body = |engine: &Engine| {
        assert_eq!((engine.profile().largest_group, engine.profile().local_bytes), (16, 1024));
        for problem in ["17x19x23", "33x1x9:TN", "5x3x70:NT:batch2", "12x8x16:TT"] {
            let small = Small::<f32>::new(engine, problem);
            engine.submit(engine.queue(), &small.geometry, small.operands(2.0, -1.0)).unwrap();
            small.assert_result(engine, 2.0, -1.0);
        }
    };
    simulate(&[("OCLGRIND_MAX_WGSIZE", "16"), ("OCLGRIND_LOCAL_MEM_SIZE", "1024")], body, is_clean);
}

#[test]
fn the_best_of_each_family_stays_inside_buffers_that_have_no_guard_zones() {
    let body = |engine: &Engine| {
        for (problem, family) in ["36x9x20:NT", "17x5x36:TN"]
            .into_iter()
            .flat_map(|problem| [Family::Tiled, Family::Skinny, Family::Cpu].map(|family| (problem, family)))
        {
            let small = Small::<f32>::new(engine, problem);
            let plan = engine.plan_with(&small.geometry, &best_of(family, engine, &small.geometry));
            plan.unwrap().submit(engine.queue(), small.operands(2.0, -1.0)).unwrap();
            small.assert_result(engine, 2.0, -1.0);
        }
    };
    simulate(&[], body, is_clean);
}

#[test]
fn small_types_and_their_scales_stay_inside_buffers_that_have_no_guard_zones() {
    fn filled<T: Stored>(engine: &Engine, value: T, length: usize) -> Buffer<T> {
        Buffer::from_slice(engine.context(), &vec![value; length]).unwrap()
    }
    let body = |_: &Engine| {
        let engine = &engine(options().imitating(Some(&GENERIC)));
        let ones = BlockQ4_0 { scale: half::f16::ONE, quants: [0x99; 16] };
        let blocks = filled(engine, ones, 9 * 3);
        let tiny = filled(engine, E4m3::from_f32(0.5), 9 * 96);
        let b = filled(engine, half::f16::ONE, 96 * 3);
        let scales = filled(engine, 2.0f32, 9);
        let c = filled(engine, 0.0f32, 9 * 3);
        let cases = [
            ("TN:q4_0-f16-f32", Operands::mixed(1.0, &blocks, &b, 0.0, &c)),
            ("NN:e4m3-f16-f32:rowscaled", Operands::mixed(1.0, &tiny, &b, 0.0, &c).a_scales(&scales)),
        ];
        for (signature, operands) in cases {
            let geometry: Geometry = format!("9x3x96:{signature}").parse().unwrap();
            let best = [Family::Tiled, Family::Skinny, Family::Cpu].map(|family| best_of(family, engine, &geometry));
            let matrix = "matrix_SID0_ATM0_ROW1_COL1_RSG1_CSG1_UNR64_BND1_ICE1_FUS0".parse().unwrap();
            for params in best.iter().chain([&matrix]) {
                c.fill(engine.queue(), &[f32::NAN]).unwrap();
                engine.plan_with(&geometry, params).unwrap().submit(engine.queue(), operands).unwrap();
                assert_eq!(c.to_vec(engine.queue()).unwrap(), [96.0; 9 * 3], "{signature} {params}");
            }
        }
    };
    simulate(&[], body, is_clean);
}

/// The shapes cover whole and broken vectors, both ways of lying, and fewer and more steps than there are local tiles.
#[test]
fn sent_and_packed_operands_stay_inside_buffers_that_have_no_guard_zones() {
    let body = |engine: &Engine| {
        for source in [0, 2] {
            let params = format!(
                "A_MIC4_PAD1_PLU0_LIW1_MIW1_WOS{source}_VEW4__B_MIC12_PAD1_PLU0_LIW1_MIW1_WOS{source}_VEW4__\
                 C_UNR8_GAL2_PUN1_ICE2_IWI0_SZT0_MAD0_NAW64_UFO0_MAC8_SKW10_AFI1_MIA0_DBL3"
            );
            for problem in ["20x28x77:NT", "19x27x8:NT", "17x5x84:TN:batch2", "3x26x21:TN"] {
                let small = Small::<f32>::new(engine, problem);
                let plan = engine.plan_with(&small.geometry, &params.parse().unwrap()).unwrap();
                plan.submit(engine.queue(), small.operands(2.0, -1.0)).unwrap();
                small.assert_result(engine, 2.0, -1.0);
            }
        }
    };
    simulate(&[], body, is_clean);
}

/// The limits make blocks small enough for these sizes to have several.
#[test]
fn the_kernels_of_routines_are_sound() {
    let body = |engine: &Engine| {
        for (element, layout) in [(Element::F16, Layout::RowMajor), (Element::C32, Layout::ColumnMajor)] {
            for problem in every_routine(element, layout, [21, 19]).iter().step_by(5) {
                let result = verify_routine(engine, problem, &general_settings());
                assert!(result.is_ok(), "{problem:?}: {result:?}");
            }
        }
    };
    simulate(&[("OCLGRIND_MAX_WGSIZE", "64"), ("OCLGRIND_LOCAL_MEM_SIZE", "8192")], body, is_clean);
}

#[test]
fn a_faulty_kernel_is_caught() {
    let body = |engine: &Engine| {
        let mut program = Program::default();
        program.source = "__kernel void race(__global uint *all) { all[0] = get_global_id(0); }".into();
        let mut kernel = engine.runtime().build(&program).unwrap().kernel("race").unwrap();
        let all = Buffer::<u32>::new(engine.context(), 1).unwrap();
        kernel.set_buffer(0, &all).unwrap();
        // SAFETY: the kernel writes the buffer's one element.
        unsafe { kernel.launch(engine.queue().into(), [1, 4], &[], false) }.unwrap();
        engine.queue().finish().unwrap();
    };
    simulate(&[], body, |log| assert!(log.contains("data race"), "{log}"));
}
