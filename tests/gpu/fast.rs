//! What `fast` promises.

use std::sync::LazyLock;

use gemmsmith::{Accuracy, Engine, HyperParams};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{EPSILON, Factors, error_where_finite, kinds_of_data, open, signed};

static FAST: LazyLock<Engine> = LazyLock::new(|| open(Accuracy::Fast, ""));

/// The wide operand with a scale for each step and for all of k, either way round, alone and with k split.
fn kernels() -> Vec<HyperParams> {
    let kernel = |(side, atom, feed, slices)| {
        format!("tensor_SID{side}_ATM{atom}_TFM0_WGS2_ROW1_COL64_STG3_RDY1_WFE{feed}_NFE2_RES1_BND8_ICE{slices}_HLF1")
    };
    let kernels = [(0, 1, 0, 1), (1, 1, 0, 8), (0, 1, 2, 8), (1, 0, 0, 4), (1, 0, 2, 1)];
    kernels.map(|choices| kernel(choices).parse().unwrap()).into()
}

#[test]
fn it_is_about_as_accurate_as_cublas_on_every_kind_of_data() {
    let mut failures = Vec::new();
    println!("\n| data | k | fast, at worst | cuBLAS |\n|---|---|---|---|");
    for (name, draw) in kinds_of_data() {
        for k in [1, 2, 16, 33, 256, 4096, 65_536] {
            let factors = draw(if k > 4096 { [64, 32, k] } else { [768, 768, k] });
            let reference = factors.reference();
            let theirs = error_where_finite(&factors.on_cublas(), &reference);
            let split = |params: HyperParams| if k > 4096 { params.with_slices(64) } else { params };
            let error_of = |params| error_where_finite(&factors.on(&FAST, Some(&split(params))), &reference);
            let ours = kernels().into_iter().map(error_of).max_by(f64::total_cmp).unwrap();
            println!("| {name} | {k} | {ours:.1e} | {theirs:.1e} |");
            // Where neighbouring terms cancel, FMA's partial sums stay small, and only the operands' lost bits show.
            let factor = if name == "cancelling" { 6.0 } else { 1.2 };
            if ours > (factor * theirs).max(2.0 * EPSILON) {
                failures.push((name, k));
            }
        }
    }
    assert_eq!(failures, []);
}

/// Powers of two from 2^-reach to 2^reach.
fn scales(count: usize, reach: i32) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(count as u64);
    (0..count).map(|_| 2f32.powi(random.random_range(-reach..=reach))).collect()
}

/// Each element's error is held against the root mean square that its scales give it, which is stricter than a bound
/// on the norm of each row and column.
#[test]
fn scales_along_m_along_n_and_inversely_along_k_cost_nothing() {
    let m = 300;
    let n = 200;
    let k = 1000;
    let plain = Factors::draw([m, n, k], |random, _, _| signed(random));
    let reference = plain.reference();
    let typical = (k as f64).sqrt() / 3.0;
    for reaches in
        [[40, 0, 0], [0, 40, 0], [40, 40, 0], [0, 0, 5], [0, 0, 9], [0, 0, 12], [0, 0, 20], [0, 0, 40], [40, 40, 20]]
    {
        let [of_rows, of_columns, of_depth] =
            [(m, 0), (n, 1), (k, 2)].map(|(count, side)| scales(count, reaches[side]));
        let a = plain.a.iter().enumerate().map(|(at, value)| value * of_rows[at / k] * of_depth[at % k]).collect();
        let b = plain.b.iter().enumerate().map(|(at, value)| value * of_columns[at / k] / of_depth[at % k]).collect();
        let scaled = Factors { a, b, k };
        for params in kernels() {
            let found = scaled.on(&FAST, Some(&params));
            let error = |at: usize| f64::from(found[at] / of_rows[at % m] / of_columns[at / m]) - reference[at];
            let worst = (0..m * n).map(|at| error(at).abs() / typical).max_by(f64::total_cmp).unwrap();
            assert!(worst < 16.0 * EPSILON, "{reaches:?} {params}: {worst:e}");
        }
    }
}

#[test]
fn a_sum_of_only_lost_values_is_computed_again() {
    // Each row of A is large just where B is zero, and one column of B sees only its tiny values.
    let mut factors = Factors::draw([130, 70, 64], |random, is_a, p| match (is_a, p % 2) {
        (true, 0) => signed(random),
        (true, _) => signed(random) * 2f32.powi(-60),
        (false, _) => signed(random),
    });
    factors.b[64 * 33..][..64].iter_mut().step_by(2).for_each(|value| *value = 0.0);
    let column = 130 * 33..130 * 34;
    for params in kernels() {
        let error =
            error_where_finite(&factors.on(&FAST, Some(&params))[column.clone()], &factors.reference()[column.clone()]);
        assert!(error < 3.0 * EPSILON, "{params}: {error:e}");
    }
}
