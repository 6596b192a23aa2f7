//! What CI cannot test: the tensor family, and the evidence that `standard` deserves to be the default.
//!
//! It needs an NVIDIA GPU of sm_80 or later, with 12 GiB free, and cuBLAS.

use std::sync::LazyLock;

use gemmsmith::{
    Accuracy, Buffer, Element, Engine, Geometry, HyperParams, Location, Operand, Operands,
    codegen::{derive, generate},
    geometry::{Family, NvidiaUnits},
    tune::verify_on,
    verify::{Data, Settings, product, relative_error},
};
use gemmsmith_peers::{Job, Peer};
use gemmsmith_tests::{SIGNATURES, Small, engine, options};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const EPSILON: f64 = f32::EPSILON as f64;

fn open(accuracy: Accuracy, constraints: &str) -> Engine {
    let engine =
        engine(options().binary_cache(Location::Default).accuracy(accuracy).constraints(constraints.parse().unwrap()));
    assert_eq!(engine.runtime().matrix_units_failure(), None);
    engine
}

/// `standard`, held to the matrix units even where an FMA kernel would be faster.
static STANDARD: LazyLock<Engine> = LazyLock::new(|| open(Accuracy::Standard, "tensor"));
static IEEE: LazyLock<Engine> = LazyLock::new(|| open(Accuracy::Ieee, ""));

/// Rows of A and of B, each of length k.
struct Factors {
    a: Vec<f32>,
    b: Vec<f32>,
    k: usize,
}

impl Factors {
    /// `value` is given the generator, whether the row is of A, and the place in it.
    fn draw([m, n, k]: [usize; 3], mut value: impl FnMut(&mut ChaCha8Rng, bool, usize) -> f32) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(k as u64);
        let [a, b] = [(true, m), (false, n)]
            .map(|(is_a, rows)| (0..rows * k).map(|at| value(&mut random, is_a, at % k)).collect());
        Self { a, b, k }
    }

    fn of_kind(shape: [usize; 3], data: Data) -> Self {
        let operand = |is_a| if is_a { Operand::A } else { Operand::B };
        Self::draw(shape, |random, is_a, _| data.draw(operand(is_a), Element::F32, shape[2], false, random) as f32)
    }

    fn geometry(&self) -> Geometry {
        format!("{}x{}x{}:TN", self.a.len() / self.k, self.b.len() / self.k, self.k).parse().unwrap()
    }

    fn reference(&self) -> Vec<f64> {
        let [a, b] = [&self.a, &self.b].map(|values| values.iter().map(|&value| value.into()).collect::<Vec<f64>>());
        product(&b, &a, self.k, |value| value)
    }

    fn on(&self, engine: &Engine, params: Option<&HyperParams>) -> Vec<f32> {
        let (geometry, [a, b]) =
            (self.geometry(), [&self.a, &self.b].map(|values| Buffer::from_slice(engine.context(), values).unwrap()));
        let c = Buffer::new(engine.context(), geometry.m() * geometry.n()).unwrap();
        let plan = params.map_or_else(|| engine.plan(&geometry), |params| engine.plan_with(&geometry, params)).unwrap();
        plan.submit(engine.queue(), Operands::new(1.0, &a, &b, 0.0, &c)).unwrap();
        c.to_vec(engine.queue()).unwrap()
    }
}

/// Every way in which f32 reaches the units, alone and with k split.
fn split_kernels() -> Vec<HyperParams> {
    let atoms = if STANDARD.profile().nvidia_units.unwrap().has_wgmma { 0..2 } else { 0..1 };
    let kernel = |atom, feed| {
        format!("tensor_SID0_ATM{atom}_TFM0_WGS1_ROW1_COL32_STG3_RDY1_WFE{feed}_NFE{feed}_RES1_BND1_ICE1")
            .parse::<HyperParams>()
            .unwrap()
    };
    atoms
        .flat_map(|atom| [0, 2].map(|feed| kernel(atom, feed)))
        .flat_map(|params| [1, 3].map(|slices| params.with_slices(slices)))
        .collect()
}

fn signed(random: &mut ChaCha8Rng) -> f32 {
    random.random_range(-1.0..1.0f64) as f32
}

/// The norm-wise error; infinite if an element that should be Inf or NaN is anything else.
fn error_where_finite(found: &[f32], reference: &[f64]) -> f64 {
    let pairs = found.iter().map(|&value| f64::from(value)).zip(reference.iter().copied());
    let (finite, others): (Vec<_>, Vec<_>) = pairs.partition(|(_, expected)| expected.is_finite());
    let (found, expected): (Vec<_>, Vec<_>) = finite.into_iter().unzip();
    let agree = others.iter().all(|(found, expected)| found == expected || found.is_nan() && expected.is_nan());
    if agree { relative_error(found, &expected) } else { f64::INFINITY }
}

#[test]
fn standard_is_as_accurate_as_ieee() {
    type Draw = Box<dyn Fn([usize; 3]) -> Factors>;
    let of_values =
        |value: fn(&mut ChaCha8Rng, bool, usize) -> f32| -> Draw { Box::new(move |shape| Factors::draw(shape, value)) };
    let mut kinds = vec![
        ("positive", of_values(|random, _, _| signed(random).abs())),
        ("wide-range", of_values(|random, _, _| signed(random) * random.random_range(-30.0..30.0f32).exp2())),
        // Large products of alternating sign, whose sum is a thousandth of their size.
        (
            "cancelling",
            of_values(|random, is_a, p| (1.0 + signed(random) / 1e3) * if is_a && p % 2 == 1 { -1.3 } else { 1.3 }),
        ),
        // Every sum is subnormal, or nearly.
        ("underflowing", of_values(|random, _, _| signed(random) * 1e-20)),
        // Some of the units' sums overflow and others do not.
        ("large", of_values(|random, _, _| signed(random) * 2e12)),
    ];
    kinds.extend(
        Data::ALL.iter().map(|&data| (data.name(), Box::new(move |shape| Factors::of_kind(shape, data)) as Draw)),
    );
    let (cublas, mut failures) = (Peer::Cublas.load(IEEE.runtime().device()).unwrap(), Vec::new());
    println!("\n| data | k | standard | ieee | cuBLAS |\n|---|---|---|---|---|");
    for (name, draw) in kinds {
        for k in [1, 2, 16, 33, 256, 4096, 65_536, 500_000] {
            let factors = draw(if k > 4096 { [64, 32, k] } else { [1024, 1024, k] });
            let reference = factors.reference();
            let error = |found: &[f32]| error_where_finite(found, &reference);
            let [standard, ieee] = [&*STANDARD, &*IEEE].map(|engine| error(&factors.on(engine, None)));

            let mut c = vec![0.0f32; reference.len()];
            let buffers = [&factors.a, &factors.b, &c]
                .map(|values| Buffer::from_slice(IEEE.context(), bytemuck::cast_slice::<_, u8>(values)).unwrap());
            let mut run = cublas.prepare(&Job::new(&factors.geometry(), &buffers, IEEE.queue())).unwrap();
            run.time(1).unwrap();
            run.read_c(0, bytemuck::cast_slice_mut(&mut c)).unwrap();

            println!("| {name} | {k} | {standard:.1e} | {ieee:.1e} | {:.1e} |", error(&c));
            // Where both take the FMA path, they may still add in different orders.
            let as_good_as_ieee = standard <= (1.01 * ieee).max(2.0 * EPSILON);
            if !as_good_as_ieee || !ieee.is_finite() || k > 4096 && standard > (2.0 * error(&c)).max(2.0 * EPSILON) {
                failures.push((name, k));
            }
        }
    }
    assert_eq!(failures, []);
}

#[test]
fn a_times_the_identity_and_small_integers_are_exact() {
    let mut factors =
        Factors::draw([200, 97, 97], |random, _, _| signed(random) * random.random_range(-60.0..60.0f32).exp2());
    factors.b = (0..97 * 97).map(|at| f32::from(at % 98 == 0)).collect();
    let integers = Factors::draw([70, 50, 1000], |random, _, _| random.random_range(-100..=100) as f32);
    for params in split_kernels() {
        for factors in [&factors, &integers] {
            assert!(
                factors.on(&STANDARD, Some(&params)).into_iter().map(f64::from).eq(factors.reference()),
                "{params}"
            );
        }
    }
}

#[test]
fn values_at_the_ends_of_the_range_get_the_answer_of_fma() {
    let specials = [
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::NAN,
        f32::from_bits(0x7fff_ffff),
        f32::MAX,
        3e38,
        1.1e-33,
        1.1e-38,
        1e-41,
        2f32.powi(-130),
    ];
    let mut factors = Factors::draw([150, 70, 200], |random, _, _| signed(random));
    for (index, special) in specials.into_iter().enumerate() {
        // Each is alone in its row, so that it decides the sums.
        for (values, row) in [(&mut factors.a, 13 * index), (&mut factors.b, 6 * index + 1)] {
            values[row * 200..][..200].fill(0.0);
            values[row * 200 + 19 * index] = special;
        }
    }
    let (expected, magnitudes) = (
        factors.on(&IEEE, None),
        [&factors.a, &factors.b].map(|values| values.iter().map(|&value| value.into()).collect::<Vec<f64>>()),
    );
    let [magnitudes, terms] =
        [f64::abs, |value| f64::from(value != 0.0)].map(|map| product(&magnitudes[1], &magnitudes[0], 200, map));
    assert!(
        expected.iter().any(|value| value.is_nan())
            && expected.iter().any(|value| value.is_infinite())
            && expected.iter().any(|value| value.is_subnormal())
    );
    for params in split_kernels() {
        for (at, found) in factors.on(&STANDARD, Some(&params)).into_iter().enumerate() {
            // A subnormal sum is rounded twice, which may move its last place.
            let allowed = (1.0 + terms[at].sqrt()) * EPSILON * magnitudes[at] + f64::from(f32::from_bits(1));
            let is_close = f64::from(found - expected[at]).abs() <= allowed;
            assert!(
                found == expected[at] || found.is_nan() && expected[at].is_nan() || is_close && found.is_finite(),
                "{params}: {found} at {at}, not {}",
                expected[at]
            );
        }
    }
}

#[test]
fn tiny_values_come_through_exactly() {
    let mut factors = Factors::draw([200, 97, 97], |random, _, _| {
        signed(random) * random.random_range(-150.0..-90.0f64).exp2() as f32
    });
    for scale in [1.0, 2f32.powi(100)] {
        factors.b = (0..97 * 97).map(|at| f32::from(at % 98 == 0) * scale).collect();
        for params in split_kernels() {
            assert!(
                factors.on(&STANDARD, Some(&params)).into_iter().map(f64::from).eq(factors.reference()),
                "{params}"
            );
        }
    }
}

/// The shapes have whole and shared tiles, ragged edges, several tiles for a group, and every way of lying.
#[test]
fn sums_are_repaired_in_every_kind_of_tile() {
    let mut settings = Settings::default();
    (settings.alpha, settings.beta) = (-0.7, 1.3);
    for (problem, kernel) in [
        ("3000x2000x100:NN", "SID1_ATM0_TFM0_WGS2_ROW1_COL104_STG3_RDY1_WFE0_NFE2"),
        ("301x203x999:TN:batch2", "SID0_ATM0_TFM0_WGS1_ROW2_COL24_STG2_RDY1_WFE2_NFE0"),
        ("3000x2000x70:NT", "SID0_ATM0_TFM1_WGS2_ROW1_COL72_STG2_RDY1_WFE2_NFE2"),
        ("500x90x700:TT", "SID0_ATM0_TFM0_WGS3_ROW1_COL8_STG3_RDY2_WFE0_NFE0"),
    ] {
        let atoms = if STANDARD.profile().nvidia_units.unwrap().has_wgmma { 0..2 } else { 0..1 };
        for (atom, data) in atoms.flat_map(|atom| [Data::NearOverflow, Data::Inf].map(|data| (atom, data))) {
            let params = format!("tensor_{}_RES1_BND8_ICE3", kernel.replace("ATM0", &format!("ATM{atom}")));
            let result =
                verify_on(data, STANDARD.runtime(), &problem.parse().unwrap(), &params.parse().unwrap(), &settings);
            assert!(result.is_ok(), "{problem} {params} {data}: {result:?}");
        }
    }
}

#[test]
fn the_best_kernel_of_each_family_is_right_for_every_feature() {
    let (engine, mut settings) = (open(Accuracy::Standard, ""), Settings::default());
    (settings.alpha, settings.beta, settings.imaginary) = (-0.7, 1.3, [0.4, -0.2]);
    let problems =
        ["1304x1304x200", "93x93x4001"].map(|sizes| SIGNATURES.map(|signature| format!("{sizes}:{signature}")));
    for problem in problems.as_flattened() {
        let geometry = problem.parse().unwrap();
        let ranked: Vec<_> =
            engine.choices(&geometry).unwrap().into_iter().map(|choice| choice.derived.params).collect();
        for family in [Family::Tiled, Family::Skinny, Family::Tensor] {
            let params = ranked.iter().find(|params| params.family() == family).unwrap();
            let result = verify_on(Data::Random, engine.runtime(), &geometry, params, &settings);
            assert!(result.is_ok(), "{problem} {params}: {result:?}");
        }
    }
}

#[test]
fn the_instructions_of_sm_80_give_the_right_result() {
    let mut profile = STANDARD.profile().clone();
    (profile.compute_capability, profile.nvidia_units) = (Some(80), Some(NvidiaUnits::new(98 << 10)));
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
        gemmsmith::geometry::with_scalar!(problem.parse::<Geometry>().unwrap().element(), T => {
            let small = Small::<T>::new(&STANDARD, &problem);
            let executable = STANDARD.runtime().load(generate(&derive(&small.geometry, &params, &profile).unwrap())).unwrap();
            executable.submit(STANDARD.queue(), small.operands(2.0, -1.0)).unwrap();
            small.assert_result(&STANDARD, 2.0, -1.0);
        });
    }
}

#[test]
fn indices_pass_two_to_the_31() {
    let engine = open(Accuracy::Standard, "");
    let (tight, geometry) =
        (Small::<f32>::new(&engine, "100x20x40"), "m100_n20_k40_lda60000000".parse::<Geometry>().unwrap());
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
        assert!(engine.plan(&factors.geometry()).unwrap().executable().bundle().derived.grid.slices > 1);
        let first = factors.on(engine, None);
        assert!((0..50).all(|_| factors.on(engine, None) == first));
    }
}
