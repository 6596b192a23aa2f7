//! Generated kernels against the host reference, with NaN in all padding and guard zones round C.

use gemmsmith::{
    BlockQ4_0, Buffer, Complex, Element, Engine, Geometry, Stored,
    codegen::{derive, generate},
    derived::CallValues,
    geometry::{Family, NvidiaUnits, params::matrix::Atom},
    runtime::Runtime,
    tune::{Signatures, Soak, verify},
    verify::{Data, Settings},
};
use gemmsmith_tests::{best_of, engine, options};
use proptest::{prelude::*, test_runner::RngSeed};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// One plain signature, one of any kind, and one of small types.
fn soak(seed: u64, family: Family) {
    let engine = engine(options());
    for signatures in [Signatures::Plain, Signatures::General, Signatures::Small] {
        check_calls(&engine, Soak::draw(signatures, seed, family, engine.profile(), 150, 12).unwrap());
    }
}

pub fn check_calls(engine: &Engine, Soak { params, calls, .. }: Soak) {
    assert_eq!(calls.len(), 12);
    // Baked sizes cost a compile for each call.
    for (problem, settings) in &calls[..if params.to_string().contains("BAK1") { 2 } else { 12 }] {
        let result = verify(engine.runtime(), problem, &params, Data::Random, settings);
        assert!(result.is_ok(), "{problem} {params} {settings:?}: {result:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn random_tiled_kernels(seed: u64) {
        soak(seed, Family::Tiled);
    }

    #[test]
    fn random_skinny_kernels(seed: u64) {
        soak(seed, Family::Skinny);
    }

    #[test]
    fn random_matrix_kernels(seed: u64) {
        soak(seed, Family::Matrix);
    }

    #[test]
    fn random_products_by_residues(seed: u64) {
        let engine = engine(options());
        check_calls(&engine, Soak::draw(Signatures::General, seed, Family::Residues, engine.profile(), 150, 12).unwrap());
    }

    #[test]
    fn random_cpu_kernels(seed: u64) {
        soak(seed, Family::Cpu);
    }
}

#[test]
fn the_emulation_of_every_atom_passes_its_probe() {
    let engine = engine(options());
    for (atom, element) in [
        (Atom::MmaSync16, Element::Bf16),
        (Atom::MmaSync8, Element::F16),
        (Atom::Mfma, Element::Bf16),
        (Atom::Wmma11, Element::F16),
        (Atom::Wmma12, Element::Bf16),
        (Atom::Dpas8, Element::F16),
        (Atom::Dpas16, Element::Bf16),
        (Atom::Dpas16, Element::I8),
    ] {
        assert_eq!(engine.runtime().check_atom(atom, element), Ok(()), "{atom:?}");
    }
}

/// Problems that between them have every type but most of GGUF's formats, which have tests of their own. Blocks must lie along
/// k, so with `NT` there are none.
fn problems_of_every_type(transposes: &str) -> Vec<Geometry> {
    let blocked: &[&str] = match transposes {
        "NT" => &[],
        "NN" => &["f16-q4_0-f16", "f32-q8_0-f32"],
        _ => &["q4_0-f16-f16", "q8_0-f32-f32"],
    };
    let plain = ["f32", "f64", "f16", "bf16", "c32", "c64", "i8-i8-i32", "e4m3-e5m2-f32"];
    let problem = |types: &&str| format!("301x203x544:{transposes}:{types}").parse::<Geometry>().unwrap();
    let problems: Vec<_> = plain.iter().chain(blocked).map(problem).collect();
    let is_covered = |element| problems.iter().any(|problem| problem.signature().elements().contains(element));
    assert!(Element::KNOWN.iter().all(|element| is_covered(element) || element.is_blocked()));
    problems
}

#[test]
fn untuned_choices_are_right_in_every_transpose_and_type() {
    let engine = engine(options());
    let mut settings = Settings::default();
    settings.alpha.re = -0.7;
    settings.beta.re = 1.3;
    let problems = ["NN", "NT", "TN", "TT"].into_iter().flat_map(problems_of_every_type);
    for geometry in problems.chain(["1x1x70001:TN".parse().unwrap()]) {
        let [a, b, _] = geometry.signature().elements().map(|element| if element.is_blocked() { 32 } else { 1 });
        settings.offsets = [a, 2 * b, 3];
        let result =
            verify(engine.runtime(), &geometry, &engine.plan(&geometry).unwrap().params(), Data::Random, &settings);
        assert!(result.is_ok(), "{geometry:#}: {result:?}");
    }
}

#[test]
fn every_kind_of_data_is_right_in_every_type() {
    let engine = engine(options());
    for geometry in problems_of_every_type("NN") {
        let params = engine.plan(&geometry).unwrap().params();
        let is_small = |element: &Element| !Element::UNIFORM.contains(element);
        let is_of_small_types = geometry.signature().elements().iter().any(is_small);
        for &data in Data::ALL {
            let error = verify(engine.runtime(), &geometry, &params, data, &Settings::default());
            // The reference must be fine enough to see the roundings of f64 too.
            let must_round = !is_of_small_types && ![Data::Zeros, Data::Nan, Data::Integers].contains(&data);
            assert!(error.as_ref().is_ok_and(|&error| !must_round || error > 0.0), "{geometry:#} {data}: {error:?}");
        }
    }
}

#[test]
fn sums_are_uniform_in_edge_columns_with_complex_factors_and_with_row_scales() {
    let engine = engine(options());
    let mut settings = Settings::default();
    settings.alpha = Complex::new(-0.7, 0.6);
    settings.beta = Complex::new(1.3, -1.1);
    for problem in ["301x203x517:c32", "301x203x517:c64", "203x203x544:TN:e4m3-e4m3-f32:rowscaled", "203x203x517:TN"] {
        let geometry = problem.parse().unwrap();
        for family in [Family::Cpu, Family::Tiled] {
            let params = best_of(family, &engine, &geometry);
            let result = verify(engine.runtime(), &geometry, &params, Data::Random, &settings);
            assert!(params.has_uniform_sums() && result.is_ok(), "{problem} {params}: {result:?}");
        }
    }
}

/// Runs only the tensor family's pack kernel, which is plain OpenCL C, and returns A's planes as 16-bit words.
fn pack<T: Stored>(runtime: &Runtime, geometry: &Geometry, a: &[T]) -> Vec<u16> {
    let mut profile = runtime.profile().clone();
    profile.nvidia_units = Some(NvidiaUnits::new(98 << 10));
    profile.has_coherent_groups = true;
    let params = "tensor_SID0_ATM0_TFM0_WGS1_ROW1_COL8_STG2_RDY1_WFE2_NFE0_RES1_BND1_ICE1".parse().unwrap();
    let bundle = generate(&derive(geometry, &params, &profile).unwrap());
    let context = runtime.context();
    let launch = &bundle.launches[0];
    let queue = gemmsmith::Queue::new(context, runtime.device()).unwrap();
    let a = Buffer::from_slice(context, a).unwrap();
    let workspace = Buffer::<u16>::new(context, bundle.derived.workspace.bytes / 2).unwrap();
    // The rewrites are for PTX, which this device's binary is not.
    let mut program = bundle.program.clone();
    program.rewrites.clear();
    let mut kernel = runtime.build(&program).unwrap().kernel(launch.kernel.name).unwrap();
    for index in [0, 1, 2, 4] {
        kernel.set_buffer(index, &a).unwrap();
    }
    kernel.set_buffer(3, &workspace).unwrap();
    // SAFETY: arguments 5 and 6 are structures, and this kernel touches only A and the workspace.
    unsafe {
        let call = CallValues { alpha: 1.0.into(), ..CallValues::default() };
        kernel.set_value(5, &Vec::from_iter(bundle.derived.call_words(&call))).unwrap();
        kernel.set_value(6, &bundle.derived.size_bytes()).unwrap();
        kernel.launch((&queue).into(), [launch.groups, launch.kernel.group_size], &[], false).unwrap();
    }
    workspace.to_vec(&queue).unwrap().split_off(bundle.derived.workspace.inputs[0] / 2)
}

#[test]
fn the_three_packed_parts_add_up_exactly_or_overflow() {
    let engine = engine(options());
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let [m, k] = [70, 40];
    let mut a: Vec<f32> =
        (0..m * k).map(|_| random.random_range(-1.0..1.0f32) * random.random_range(-145.0..105.0f32).exp2()).collect();
    let specials = [f32::INFINITY, f32::NAN, f32::MAX, 2f32.powi(105)];
    a[..specials.len()].copy_from_slice(&specials);
    a[9] = f32::from_bits(1);
    let planes = pack(engine.runtime(), &format!("{m}x8x{k}").parse().unwrap(), &a);
    // Blocks lie as [tile][step], and each as [part][octet][row][value].
    let sum = |row: usize, p: usize| -> f64 {
        let at = |part: usize| ((((row / 64 * 2 + p / 32) * 3 + part) * 4 + p / 8 % 4) * 64 + row % 64) * 8 + p % 8;
        let parts = [0, 1, 2].map(|part| half::bf16::from_bits(planes[at(part)]).to_f32());
        assert!(!parts.iter().any(|part| part.is_subnormal()));
        parts.into_iter().map(f64::from).sum::<f64>() / f64::from(1 << 23)
    };
    for (row, p) in (0..128).flat_map(|row| (0..64).map(move |p| (row, p))) {
        if row < specials.len() && p == 0 {
            assert!(!sum(row, 0).is_finite(), "{}", specials[row]);
        } else {
            assert_eq!(sum(row, p), if row < m && p < k { a[p * m + row].into() } else { 0.0 }, "{row}, {p}");
        }
    }
}

#[test]
fn packed_weights_are_rounded_once() {
    let engine = engine(options());
    let mut random = ChaCha8Rng::seed_from_u64(8);
    let [m, k] = [70, 96];
    let block = |_| BlockQ4_0 { scale: half::f16::from_f32(random.random()), quants: random.random() };
    let blocks: Vec<_> = (0..m * k / 32).map(block).collect();
    let weights: Vec<_> = blocks.iter().flat_map(BlockQ4_0::dequantize).collect();
    let planes = pack(engine.runtime(), &format!("{m}x8x{k}:TN:q4_0-bf16-f32").parse().unwrap(), &blocks);
    for (row, p) in (0..128).flat_map(|row| (0..128).map(move |p| (row, p))) {
        // Blocks lie as [tile][step], and each as [octet][row][value].
        let found = planes[(((row / 64 * 2 + p / 64) * 8 + p / 8 % 8) * 64 + row % 64) * 8 + p % 8];
        let expected = if row < m && p < k { weights[row * k + p] } else { 0.0 };
        assert_eq!(half::bf16::from_bits(found), half::bf16::from_f32(expected), "{row}, {p}");
    }
}
