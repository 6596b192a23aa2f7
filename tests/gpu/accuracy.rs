//! `standard` against `ieee`, cuBLAS and exact answers.

use gemmsmith::{HyperParams, verify::product};
use rand::RngExt;

use crate::{ATOMS, EPSILON, Factors, IEEE, STANDARD, error_where_finite, kinds_of_data, signed};

/// Every way in which f32 reaches the units, alone and with k split.
fn split_kernels() -> Vec<HyperParams> {
    let kernel = |atom, feed| {
        format!("tensor_SID0_ATM{atom}_TFM0_WGS1_ROW1_COL32_STG3_RDY1_WFE{feed}_NFE{feed}_RES1_BND1_ICE1")
            .parse::<HyperParams>()
            .unwrap()
    };
    ATOMS
        .into_iter()
        .flat_map(|atom| [0, 2].map(|feed| kernel(atom, feed)))
        .flat_map(|params| [1, 3].map(|slices| params.with_slices(slices)))
        .collect()
}

#[test]
fn standard_is_as_accurate_as_ieee() {
    let mut failures = Vec::new();
    println!("\n| data | k | standard | ieee | cuBLAS |\n|---|---|---|---|---|");
    for (name, draw) in kinds_of_data() {
        for k in [1, 2, 16, 33, 256, 4096, 65_536, 500_000] {
            let factors = draw(if k > 4096 { [64, 32, k] } else { [1024, 1024, k] });
            let reference = factors.reference();
            let error = |found: &[f32]| error_where_finite(found, &reference);
            let [standard, ieee] = [&*STANDARD, &*IEEE].map(|engine| error(&factors.on(engine, None)));

            let c = factors.on_cublas();
            println!("| {name} | {k} | {standard:.1e} | {ieee:.1e} | {:.1e} |", error(&c));
            // Where both take the FMA path, they may still add in different orders. A deep k is split more finely
            // for FMA, which can be worth a rounding.
            let slack = EPSILON / 2.0;
            // There, most of the error comes from how the slices are added, so cuBLAS's order of FMAs is a bar too.
            let of_fma = if k > 4096 { (1.01 * ieee + slack).max(error(&c)) } else { 1.01 * ieee };
            let as_good_as_ieee = standard <= of_fma.max(2.0 * EPSILON);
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
    let expected = factors.on(&IEEE, None);
    let magnitudes =
        [&factors.a, &factors.b].map(|values| values.iter().map(|&value| value.into()).collect::<Vec<f64>>());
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
