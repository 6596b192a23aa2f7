//! The two ways in which the tensor family joins the slices of a tile: by one group alone, and by several together.

use gemmsmith::{
    Buffer, Complex, HyperParams, Operands,
    codegen::derive,
    tune::verify,
    verify::{Data, Settings, relative_error},
};

use crate::{EPSILON, Factors, STANDARD, cuda::CUDA, signed};

/// Tiles of 64 × 32, 128 × 64 and 128 × 128. The last is the only one whose groups join four slices together.
const TILES: [&str; 3] =
    ["WGS1_COL32_STG6_WFE0_NFE0_RES2", "WGS2_COL64_STG6_WFE0_NFE0_RES1", "WGS2_COL128_STG5_WFE1_NFE2_RES1"];

fn sliced(tile: &str, slices: usize) -> HyperParams {
    format!("tensor_SID0_ATM1_TFM0_ROW1_RDY2_BND8_{tile}_ICE{slices}").parse().unwrap()
}

#[test]
fn the_tile_changes_no_bit_whatever_the_number_of_slices() {
    let factors = Factors::draw([250, 120, 4000], |random, _, _| signed(random));
    let reference = factors.reference();
    for slices in [2, 3, 4, 5, 7, 16] {
        let results = TILES.map(|tile| {
            let params = sliced(tile, slices);
            assert_eq!(derive(&factors.geometry(), &params, STANDARD.profile()).unwrap().grid.slices, slices);
            factors.on(&STANDARD, Some(&params))
        });
        assert!(results.iter().all(|result| *result == results[0]), "{slices} slices");
        assert!(relative_error(results[0].iter().map(|&value| f64::from(value)), &reference) < 4.0 * EPSILON);
    }
}

/// The kernels are derived for eight times the compute units. So the first groups to run wait in vain for the others.
#[test]
fn groups_that_never_run_together_give_the_same_bits() {
    let factors = Factors::draw([4224, 512, 512], |random, _, _| signed(random));
    let geometry = factors.geometry();
    let mut profile = STANDARD.profile().clone();
    profile.compute_units *= 8;
    let [a, b] = [&factors.a, &factors.b].map(|values| Buffer::from_slice(STANDARD.context(), values).unwrap());
    let result_of = |tile| {
        let derived = derive(&geometry, &sliced(tile, 4), &profile).unwrap();
        assert_eq!(derived.grid.groups, 4 * derived.grid.tile_count);
        let c = Buffer::new(STANDARD.context(), geometry.m() * geometry.n()).unwrap();
        let executable = STANDARD.runtime().load(derived).unwrap();
        executable.submit(STANDARD.queue(), Operands::new(1.0, &a, &b, 0.0, &c)).unwrap();
        c.to_vec(STANDARD.queue()).unwrap()
    };

    let joined_alone = result_of(TILES[1]);
    assert!(joined_alone.iter().all(|&value| value != 0.0));
    // The second call finds the counters as the first has left them.
    assert!((0..2).all(|_| result_of(TILES[2]) == joined_alone));
}

#[test]
fn groups_that_join_together_store_both_images_of_a_gram_matrix() {
    let mut factors = Factors::draw([300, 300, 3000], |random, _, _| signed(random));
    factors.b.clone_from(&factors.a);
    let gram = factors.geometry().as_gram().unwrap();
    let x = Buffer::from_slice(STANDARD.context(), &factors.a).unwrap();
    for params in TILES.map(|tile| sliced(tile, 5)) {
        let plan = STANDARD.plan_with(&gram, &params).unwrap();
        let derived = plan.executable().derived();
        assert!(derived.product.is_mirrored && derived.grid.slices == 5);
        let c = Buffer::from_slice(STANDARD.context(), &vec![f32::NAN; gram.m() * gram.n()]).unwrap();
        plan.submit(STANDARD.queue(), Operands::new(1.0, &x, &x, 0.0, &c)).unwrap();
        assert!(c.to_vec(STANDARD.queue()).unwrap() == factors.on(&STANDARD, Some(&params)), "{params}");
    }
}

/// Among these are portions of every size, more portions than shares, two blocks of rows, a cluster, and relays.
#[test]
fn portions_are_right_in_every_kind_of_tile() {
    let mut settings = Settings::default();
    settings.alpha = Complex::new(-0.7, 0.4);
    settings.beta = Complex::new(1.3, -0.2);
    for (problem, keys, slices) in [
        ("301x203x2999:NN:rowbias:gelu", "SID1_ATM1_WGS2_ROW1_COL104_WFE0_NFE2", 7),
        ("3000x96x40000:TN", "SID0_ATM1_WGS2_ROW1_COL96_WFE1_NFE2", 6),
        ("301x203x2999:TN:batch2", "SID0_ATM0_WGS1_ROW2_COL72_WFE2_NFE0", 5),
        ("130x70x9999:TN:bf16", "SID0_ATM0_WGS1_ROW2_COL72_WFE0_NFE0", 20),
        ("304x304x4000:TN:bf16:upper", "SID0_ATM1_WGS2_ROW1_COL256_WFE1_NFE1_OUT16_CLU2", 4),
        ("301x203x2999:CN:c32", "SID0_ATM1_WGS2_ROW1_COL128_WFE2_NFE2_HLF1", 6),
        ("301x203x2999:NT:f64", "SID0_ATM0_WGS2_ROW1_COL96_WFE0_NFE0", 4),
        ("301x103x2999:NC:c64", "SID0_ATM0_WGS2_ROW2_COL64_WFE0_NFE0", 9),
    ] {
        let geometry = problem.parse().unwrap();
        let params = format!("tensor_{keys}_TFM0_STG3_RDY1_RES1_BND8_ICE{slices}").parse().unwrap();
        assert_eq!(derive(&geometry, &params, CUDA.profile()).unwrap().grid.slices, slices, "{problem}");
        let result = verify(CUDA.runtime(), &geometry, &params, Data::Random, &settings);
        assert!(result.is_ok(), "{problem} {params}: {result:?}");
    }
}
