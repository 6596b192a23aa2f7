//! TF32 by scaled f16 leaves no element worse than TF32 would.

use gemmsmith::{
    Accuracy, Complex, Engine, HyperParams,
    runtime::driver::Driver,
    select::scaled_tf32_repertoire,
    tune::verify,
    verify::{Data, Settings},
};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::{Draw, EPSILON, Factors, STANDARD, cuda::CUDA, kinds_of_data, signed};

/// What rounding one operand to TF32 may cost.
const TF32_ROUNDING: f64 = 1.0 / 2048.0;

/// That of the menu, and one on `mma.sync` whose wide operand is B. Each may split k.
fn kernels(engine: &Engine<impl Driver>) -> Vec<HyperParams> {
    let other = "tensor_SID1_ATM0_TFM1_WGS2_ROW2_COL64_STG3_RDY1_WFE2_NFE2_RES1_BND8_ICE1_HLF1".parse().unwrap();
    let of_menu = scaled_tf32_repertoire(engine.profile()).into_iter().map(|derived| derived.params);
    let all: Vec<_> = of_menu.chain([other]).map(|params| params.with_slices(3)).collect();
    assert_eq!(all.len(), 2);
    all
}

/// The kinds in which a row's values are further apart than f16 can hold.
fn wide_kinds_of_data() -> Vec<(&'static str, Draw)> {
    let of_values =
        |value: fn(&mut ChaCha8Rng, bool, usize) -> f32| -> Draw { Box::new(move |shape| Factors::draw(shape, value)) };
    // Half of B is zeros, so that many sums do not see the huge value.
    let with_huge_value = |huge: f32| -> Draw {
        Box::new(move |shape| {
            let mut factors = Factors::draw(shape, |random, is_a, _| signed(random).max(if is_a { -1.0 } else { 0.0 }));
            factors.a.chunks_mut(factors.k).step_by(7).for_each(|row| row[row.len() / 3] = huge);
            factors
        })
    };
    let gelu_tails = of_values(|random, is_a, _| {
        let x = 8.0 * signed(random);
        if is_a { x / (1.0 + (-1.6 * x - 0.07 * x.powi(3)).exp()) } else { x }
    });
    let against_sparse = of_values(|random, is_a, _| {
        if is_a { (-60.0 * signed(random).abs()).exp() } else { f32::from(u8::from(random.random_ratio(1, 100))) }
    });
    let inverse_scales =
        of_values(|random, is_a, p| signed(random) * 2f32.powi((p as i32 % 61 - 30) * if is_a { 1 } else { -1 }));
    vec![
        ("one of 1e7 in a row", with_huge_value(1e7)),
        ("one of 1e11 in a row", with_huge_value(1e11)),
        ("one of 1e30 in a row", with_huge_value(1e30)),
        ("gelu", gelu_tails),
        ("softmax by sparse", against_sparse),
        ("inverse scales along k", inverse_scales),
    ]
}

fn mapped(factors: &Factors, map: fn(f32) -> f32) -> Factors {
    let [a, b] = [&factors.a, &factors.b].map(|values| values.iter().copied().map(map).collect());
    Factors { a, b, k: factors.k }
}

/// To 11 significant bits, with ties to even.
fn rounded_to_tf32(value: f32) -> f32 {
    let unit = (f64::from(value).abs().log2().floor() - 10.0).exp2();
    if value.is_finite() && value != 0.0 { ((f64::from(value) / unit).round_ties_even() * unit) as f32 } else { value }
}

/// The sums of some factors, and of their magnitudes.
struct Exact {
    sums: Vec<f64>,
    magnitudes: Vec<f64>,
}

impl Exact {
    /// Each element's error over its Σ|a||b|. What underflows in f32 is left out, and a wrong Inf or NaN is infinite.
    fn errors(&self, found: &[f32], k: usize) -> Vec<f64> {
        let error = |(at, &found): (usize, &f32)| match (f64::from(found), self.sums[at]) {
            (found, exact) if found == exact || found.is_nan() && exact.is_nan() => 0.0,
            (found, exact) if !found.is_finite() || !exact.is_finite() => f64::INFINITY,
            (found, exact) => {
                ((found - exact).abs() - k as f64 * 1e-44).max(0.0) / self.magnitudes[at].max(f64::MIN_POSITIVE)
            }
        };
        found.iter().enumerate().map(error).collect()
    }
}

#[test]
fn no_element_is_worse_than_tf32_would_leave_it_on_any_kind_of_data() {
    let mut failures = Vec::new();
    println!("\n| data | k | the worst error over Σ\\|a\\|\\|b\\| | cuBLAS's |\n|---|---|---|---|");
    for (name, draw) in kinds_of_data().into_iter().chain(wide_kinds_of_data()) {
        for k in [1, 33, 1000, 4096] {
            let factors = draw([384, 320, k]);
            let exact = Exact { sums: factors.reference(), magnitudes: mapped(&factors, f32::abs).reference() };
            let in_tf32 = mapped(&factors, rounded_to_tf32).reference();
            // The operands' rounding, one more for the range of f16, and the roundings of a sum in f32.
            let allowed = |at: usize| {
                let of_operands = (in_tf32[at] - exact.sums[at]).abs() + TF32_ROUNDING * exact.sums[at].abs();
                (of_operands / exact.magnitudes[at]).max(0.0) + (k as f64 / 8.0 + 4.0) * EPSILON
            };
            let worst = |errors: &[f64]| errors.iter().copied().fold(0.0, f64::max);
            let theirs = worst(&exact.errors(&factors.on_cublas_in(Accuracy::Tf32), k));
            let mut ours = 0.0f64;
            for params in kernels(&STANDARD) {
                let errors = exact.errors(&factors.on(&STANDARD, Some(&params)), k);
                let beyond = errors.iter().enumerate().filter(|&(at, &error)| error > allowed(at)).count();
                // For a short k, cuBLAS may not use TF32 at all.
                if beyond > 0 || (k >= 1000 && worst(&errors) > 1.2 * theirs + 4.0 * EPSILON) {
                    failures.push(format!("{name}, k = {k}, {params}: {beyond} elements, {:.1e}", worst(&errors)));
                }
                ours = ours.max(worst(&errors));
            }
            println!("| {name} | {k} | {ours:.1e} | {theirs:.1e} |");
        }
    }
    assert_eq!(failures, [""; 0]);
}

#[test]
fn a_repaired_sum_has_the_same_bits_alone_and_among_many() {
    let [m, n, k] = [256, 256, 1500];
    let mut factors = Factors::draw([m, n, k], |random, _, _| signed(random));
    // This row is large just where column 5 is zero. Row 3 is its warp's only copy of it, and rows 128 and up are all copies.
    let lossy: Vec<_> = (0..k).map(|p| factors.a[p] * if p % 2 == 0 { 1.0 } else { 2f32.powi(-60) }).collect();
    [3].into_iter().chain(128..m).for_each(|row| factors.a[row * k..][..k].copy_from_slice(&lossy));
    factors.b[5 * k..][..k].iter_mut().step_by(2).for_each(|value| *value = 0.0);
    let expected = factors.reference()[5 * m + 3];
    for params in kernels(&STANDARD) {
        let column = factors.on(&STANDARD, Some(&params))[5 * m..][..m].to_vec();
        assert!((f64::from(column[3]) / expected - 1.0).abs() < 1e-4, "{params}: {} {expected}", column[3]);
        assert!(column[128..].iter().all(|sum| sum.to_bits() == column[3].to_bits()), "{params}");
    }
}

fn verify_every_feature(engine: &Engine<impl Driver>) {
    let mut settings = Settings::default();
    settings.alpha = Complex::new(-0.7, 0.0);
    settings.beta = Complex::new(1.3, 0.0);
    for params in kernels(engine) {
        for (problem, data) in [
            ("2900x2900x700:NT", Data::Random),
            ("333x333x4001:TN:batch3", Data::Inf),
            ("1304x900x200:TT:rowbias:gelutanh:out", Data::Softmax),
            ("900x1304x200:NN:colbias:relu:rowmajor", Data::Random),
            ("1304x1304x130:NT:lower", Data::NearOverflow),
        ] {
            let result = verify(engine.runtime(), &problem.parse().unwrap(), &params, data, &settings);
            assert!(result.is_ok(), "{problem} {params} {data}: {result:?}");
        }
    }
}

#[test]
fn every_feature_is_right_and_uniform_on_both_back_ends() {
    verify_every_feature(&STANDARD);
    verify_every_feature(&CUDA);
}
