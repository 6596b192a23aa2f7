//! Kernels, and sizes, that no CPU runs.

use gemmsmith::{
    Accuracy, Buffer, Complex, Engine, Geometry, Operand, Operands,
    codegen::derive,
    geometry::{Family, NvidiaUnits},
    runtime::driver::Driver,
    select::{Policy, Selector},
    tune::verify,
    verify::{Data, Settings},
};
use gemmsmith_tests::{SIGNATURES, SMALL_SIGNATURES, Small};

use crate::{ATOMS, Factors, IEEE, STANDARD, cuda::CUDA, open, signed};

/// The shapes have whole and shared tiles, ragged edges, several tiles for a group, and every way of lying.
#[test]
fn sums_are_repaired_in_every_kind_of_tile() {
    let mut settings = Settings::default();
    settings.alpha.re = -0.7;
    settings.beta.re = 1.3;
    for (problem, kernel) in [
        ("2300x2000x700:NN", "SID1_ATM0_TFM0_WGS2_ROW1_COL104_STG3_RDY1_WFE0_NFE2"),
        ("301x203x999:TN:batch2", "SID0_ATM0_TFM0_WGS1_ROW2_COL24_STG2_RDY1_WFE2_NFE0"),
        ("3000x2000x70:NT", "SID0_ATM0_TFM1_WGS2_ROW1_COL72_STG2_RDY1_WFE2_NFE2"),
        ("700x300x999:NT", "SID0_ATM0_TFM0_WGS2_ROW1_COL64_STG3_RDY1_WFE0_NFE2_HLF1"),
        ("300x700x999:CN:c32", "SID1_ATM0_TFM0_WGS2_ROW1_COL64_STG3_RDY1_WFE2_NFE2_HLF1"),
        ("500x90x700:TT", "SID0_ATM0_TFM0_WGS3_ROW1_COL8_STG3_RDY2_WFE0_NFE0"),
    ] {
        for (atom, data) in ATOMS.into_iter().flat_map(|atom| [Data::NearOverflow, Data::Inf].map(|data| (atom, data)))
        {
            let params = format!("tensor_{}_RES1_BND8_ICE3", kernel.replace("ATM0", &format!("ATM{atom}")));
            let result =
                verify(STANDARD.runtime(), &problem.parse().unwrap(), &params.parse().unwrap(), data, &settings);
            assert!(result.is_ok(), "{problem} {params} {data}: {result:?}");
        }
    }
}

#[test]
fn hopper_gets_wgmma_and_tensor_maps_on_both_back_ends() {
    for profile in [STANDARD.profile(), CUDA.profile()] {
        let units = profile.nvidia_units.unwrap();
        assert!(profile.compute_capability == Some(90) && units.has_wgmma && units.has_tensor_maps, "{profile:?}");
    }
}

#[test]
fn staged_results_are_right_at_every_edge() {
    verify_staging(&STANDARD, "");
}

/// The leading dimensions suit TMA, and the sizes do not. The offsets then make the same kernels do without it.
pub fn verify_staging(engine: &Engine<impl Driver>, more_keys: &str) {
    let mut settings = Settings::default();
    settings.alpha = Complex::new(-0.7, 0.4);
    settings.beta = Complex::new(1.3, -0.2);
    let cases = [
        ("bf16_batch3_strideB0", "SID0_ATM1_ROW1_COL256_STG3_NFE1_OUT32"),
        ("tA1_tB1_f16_colbias_relu_batch2", "SID1_ATM1_ROW2_COL80_STG4_NFE1_OUT8"),
        ("tA1_bf16_upper", "SID1_ATM1_ROW1_COL160_STG4_NFE2_OUT16"),
        ("tA1_f16_batch2", "SID0_ATM1_ROW1_COL192_STG4_NFE1_OUT16"),
        ("tA1_f32", "SID0_ATM1_ROW1_COL128_STG4_NFE1_OUT16_TFM1"),
        ("f32_rowbias_lower", "SID0_ATM1_ROW1_COL160_STG4_NFE2_OUT16_HLF1"),
        ("tB1_c32", "SID1_ATM1_ROW1_COL96_STG4_NFE2_OUT16_HLF1"),
        ("f64", "SID0_ATM0_ROW1_COL64_STG4_NFE1_OUT16"),
    ];
    for (signature, keys) in cases {
        let is_tf32 = keys.contains("TFM1");
        settings.accuracy = if is_tf32 { Accuracy::Tf32 } else { Accuracy::Standard };
        let unrounded = if is_tf32 { "" } else { "_TFM0" };
        let params = format!("tensor_{keys}{unrounded}_WGS2_RDY2_WFE1_RES1_BND8_ICE3{more_keys}").parse().unwrap();
        for (size, k, offset) in [(2221, 333, 0), (312, 2001, 0), (301, 200, 1)] {
            let problem = format!("m{size}_n{size}_k{k}_lda2224_ldb2232_ldc2240_{signature}");
            settings.offsets = [offset; 3];
            let result = verify(engine.runtime(), &problem.parse().unwrap(), &params, Data::Random, &settings);
            assert!(result.is_ok(), "{problem} {params} {offset}: {result:?}");
        }
    }
}

/// Verifies a family's best kernel for every signature that it takes, and returns how many problems that was.
fn verify_every_feature(engine: &Engine<impl Driver>, family: Family) -> usize {
    let mut settings = Settings::default();
    settings.alpha = Complex::new(-0.7, 0.4);
    settings.beta = Complex::new(1.3, -0.2);
    let mut policy = Policy::default();
    policy.constraints = family.name().parse().unwrap();
    let usual = ["1304x1304x200", "93x93x4001"].map(|sizes| SIGNATURES.map(|signature| format!("{sizes}:{signature}")));
    let small =
        ["1304x1304x224", "93x93x4000"].map(|sizes| SMALL_SIGNATURES.map(|signature| format!("{sizes}:{signature}")));
    let mut verified = 0;
    for problem in usual.as_flattened().iter().chain(small.as_flattened()) {
        let geometry = problem.parse().unwrap();
        let Some(best) = Selector::new(geometry, engine.profile(), &policy).rank(&[]).into_iter().next() else {
            continue;
        };
        let params = &best.derived.params;
        let result = verify(engine.runtime(), &geometry, params, Data::Random, &settings);
        assert!(result.is_ok(), "{problem} {params}: {result:?}");
        verified += 1;
    }
    verified
}

/// A test for each family that a GPU runs, on each back end, with the number of the 42 problems that it takes.
macro_rules! feature_tests {
    ($($name:ident: $family:ident, $problems:literal;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn is_right_for_every_feature_through_opencl() {
                assert_eq!(verify_every_feature(&open(Accuracy::Standard, ""), Family::$family), $problems);
            }

            #[test]
            fn is_right_for_every_feature_through_cuda() {
                assert_eq!(verify_every_feature(&CUDA, Family::$family), $problems);
            }
        }
    )*};
}

feature_tests! {
    tiled_family: Tiled, 42;
    skinny_family: Skinny, 42;
    tensor_family: Tensor, 42;
    matrix_family: Matrix, 18;
    stream_family: Stream, 6;
}

#[test]
fn both_of_nvidia_s_atoms_are_right_in_the_matrix_family() {
    let mut settings = Settings::default();
    settings.alpha.re = -0.7;
    settings.beta.re = 1.3;
    for (problem, atom) in
        [("1304x776x520:NT:f16", 0), ("301x203x999:TN:bf16", 0), ("520x264x2000:NN:f16-f16-f32:rowbias", 1)]
    {
        let params = format!("matrix_SID0_ATM{atom}_ROW4_COL2_RSG2_CSG4_UNR32_BND8_ICE2_FUS1").parse().unwrap();
        let result = verify(STANDARD.runtime(), &problem.parse().unwrap(), &params, Data::Random, &settings);
        assert!(result.is_ok(), "{problem} {params}: {result:?}");
    }
}

#[test]
fn the_instructions_of_sm_80_give_the_right_result() {
    let mut profile = STANDARD.profile().clone();
    profile.compute_capability = Some(80);
    profile.nvidia_units = Some(NvidiaUnits::new(98 << 10));
    for (problem, tf32, feed) in [
        ("NN", 0, 0),
        ("TT", 0, 2),
        ("NT", 1, 0),
        ("NT:f16", 0, 0),
        ("TN:bf16", 0, 2),
        ("NN:f64", 0, 0),
        ("TT:f64", 0, 0),
    ] {
        let params = format!("tensor_SID0_ATM0_TFM{tf32}_WGS2_ROW1_COL32_STG3_RDY1_WFE{feed}_NFE{feed}_RES1_BND8_ICE2")
            .parse()
            .unwrap();
        let problem = format!("304x77x520:{problem}");
        gemmsmith::geometry::with_value!(problem.parse::<Geometry>().unwrap().element(), T => {
            let small = Small::<T>::new(&STANDARD, &problem);
            let executable = STANDARD.runtime().load(derive(&small.geometry, &params, &profile).unwrap()).unwrap();
            executable.submit(STANDARD.queue(), small.operands(2.0, -1.0)).unwrap();
            small.assert_result(&STANDARD, 2.0, -1.0);
        });
    }
}

#[test]
fn indices_pass_two_to_the_31() {
    let engine = open(Accuracy::Standard, "");
    let tight = Small::<f32>::new(&engine, "100x20x40");
    let geometry = "m100_n20_k40_lda60000000".parse::<Geometry>().unwrap();
    let a = Buffer::new(engine.context(), geometry.footprint(Operand::A, 0).end()).unwrap();
    assert!(a.len() > 1 << 31);
    for (p, column) in Small::<f32>::values(&tight.geometry, Operand::A).chunks(100).enumerate() {
        a.write(engine.queue(), p * 60_000_000, column).unwrap();
    }
    for family in [Family::Tiled, Family::Skinny, Family::Tensor] {
        let choice = engine
            .choices(&geometry)
            .unwrap()
            .into_iter()
            .find(|choice| choice.derived.params.family() == family)
            .unwrap();
        tight.poison(&engine, Operand::C);
        let plan = engine.plan_with(&geometry, &choice.derived.params).unwrap();
        plan.submit(engine.queue(), Operands::new(1.0, &a, &tight.buffers[1], 0.0, &tight.buffers[2])).unwrap();
        tight.assert_result(&engine, 1.0, 0.0);
    }
}

#[test]
fn a_shared_tile_gives_the_same_bits_every_time() {
    let factors = Factors::draw([700, 90, 3000], |random, _, _| signed(random));
    for engine in [&*STANDARD, &*IEEE] {
        assert!(engine.plan(&factors.geometry()).unwrap().executable().derived().grid.slices > 1);
        let first = factors.on(engine, None);
        assert!((0..50).all(|_| factors.on(engine, None) == first));
    }
}
