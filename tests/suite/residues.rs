//! Products by residues, with all of their arithmetic on the CPU driver. `kernels.rs` draws their other forms at random.

use std::sync::{LazyLock, Mutex, MutexGuard};

use gemmsmith::{Accuracy, Complex, Element, Geometry, Layout, runtime::OpenCl, tune::verify, verify::Data};
use gemmsmith_tests::{
    every_routine, general_settings, options,
    residues::{ByResidues, ELEMENTS, Factors, Place, Random, Verdict, allowed_roundoffs, kinds, worst_row_error},
    verify_routine,
};
use proptest::prelude::*;

const SHAPE: [usize; 3] = [37, 34, 300];
const ALL: usize = usize::MAX;

/// Its counters say what became of a call only if there is one at a time.
static STANDARD: LazyLock<Mutex<ByResidues<OpenCl>>> = LazyLock::new(|| ByResidues::open(options()).into());

fn standard() -> MutexGuard<'static, ByResidues<OpenCl>> {
    STANDARD.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

fn lognormal(random: &mut Random, _: Place) -> Complex<f64> {
    random.value() * random.normal().exp()
}

fn bits(values: &[Complex<f64>]) -> Vec<u64> {
    bytemuck::cast_slice(values).to_vec()
}

#[test]
fn every_kind_of_data_gets_its_verdict_and_every_element_meets_its_bound() {
    standard().check_every_kind(SHAPE, ALL);
}

#[test]
fn a_k_that_no_i32_sum_could_hold_is_cut() {
    let k = 140_000;
    for element in ELEMENTS {
        // Equal values have equal residues, whose products all have one sign.
        let factors = Factors::draw(element, [5, 4, k], 0, &|_, at| Complex::new(1.0 + 0.1 * at.row as f64, -0.7));
        let (result, verdict) = standard().multiply(&factors, "TN");
        assert_eq!(verdict, Verdict::Proved);
        assert!(factors.worst_error(&result, ALL) <= allowed_roundoffs(verdict, k), "{element}");
    }
}

#[test]
fn the_bits_depend_neither_on_the_workspace_nor_on_how_the_operands_lie() {
    let cramped = ByResidues::<OpenCl>::open(options().workspace_limit(400 << 10));
    for element in [Element::F64, Element::C32] {
        let factors = Factors::draw(element, [150, 100, 700], 2, &lognormal);
        let grid = cramped.engine.plan(&factors.geometry("NN")).unwrap().executable().derived().grid;
        assert!(grid.tile_count > 1 && grid.slices > 1, "{grid:?}");
        let (expected, verdict) = standard().multiply(&factors, "TN");
        assert_eq!(verdict, Verdict::Proved);
        for transposes in ["NN", "TT"] {
            assert_eq!(bits(&cramped.multiply(&factors, transposes).0), bits(&expected), "{element}, {transposes}");
        }
    }
}

#[test]
fn a_product_with_its_own_transpose_is_symmetric_and_a_nan_changes_no_other_row() {
    let mut factors = Factors::draw(Element::F64, [40, 40, 300], 3, &lognormal);
    factors.rows[1] = factors.rows[0].clone();
    let (result, verdict) = standard().multiply(&factors, "NN");
    assert_eq!(verdict, Verdict::Proved);
    let transposed: Vec<_> = (0..40 * 40).map(|index| result[index % 40 * 40 + index / 40]).collect();
    assert_eq!(bits(&transposed), bits(&result));

    factors.rows[0].push(vec![f64::NAN.into(); 300]);
    let (with_nan, _) = standard().multiply(&factors, "NN");
    let others: Vec<_> = with_nan.chunks(41).flat_map(|column| &column[..40]).copied().collect();
    assert_eq!(bits(&others), bits(&result));
}

#[test]
fn fast_takes_data_that_decay_and_keeps_each_row_accurate() {
    let fast = ByResidues::<OpenCl>::open(options().accuracy(Accuracy::Fast));
    for element in [Element::F64, Element::C64] {
        for kind in kinds(element, [34, 34, 300]) {
            let (result, verdict) = fast.multiply(&kind.factors, "TN");
            let expected = match kind.name {
                "density matrix" | "Gaussian kernel" | "near the identity" | "one bad sum" => Some(Verdict::Proved),
                "scaled inversely along k" => Some(Verdict::FallsBack),
                _ => kind.verdict.filter(|&verdict| verdict == Verdict::Proved),
            };
            assert!(expected.is_none_or(|expected| expected == verdict), "{element}, {}: {verdict:?}", kind.name);
            let meets_standard = kind.factors.worst_error(&result, ALL) <= allowed_roundoffs(verdict, 300);
            let row_error = worst_row_error(&kind.factors, &result, 0..34);
            assert!(meets_standard || row_error <= 4.0, "{element}, {}: {row_error}", kind.name);
        }
    }
}

#[test]
fn ieee_never_takes_residues() {
    let ieee = ByResidues::<OpenCl>::open(options().accuracy(Accuracy::Ieee));
    assert!(ieee.engine.plan(&"64x64x64:f64".parse().unwrap()).is_err());
}

#[test]
fn epilogues_triangles_and_batches_hold_whether_the_proof_passes_or_fails() {
    let engine = &standard().engine;
    let params = "residues_FST0_ICE2".parse().unwrap();
    for problem in ["70x70x260:NT:f64:rowbias:gelu:out:lower:batch2", "45x70x260:CR:c32:colbias:rowmajor:batch2"] {
        let problem: Geometry = problem.parse().unwrap();
        for data in [Data::Random, Data::AllSubnormal] {
            verify(engine.runtime(), &problem, &params, data, &general_settings()).unwrap();
        }
    }
}

#[test]
fn the_routines_take_residues_for_their_products() {
    let by_residues = standard();
    let [_, proved] = by_residues.counts();
    for problem in every_routine(Element::C64, Layout::ColumnMajor, [70, 66]).into_iter().step_by(7) {
        verify_routine(&by_residues.engine, &problem, &general_settings()).unwrap();
    }
    assert!(by_residues.counts()[1] > proved);
}

/// How the magnitudes of an operand vary. Each number is a power of two.
#[derive(Clone, Copy, Debug)]
struct Unevenness {
    /// The standard deviation of each value's own scale.
    spread: f64,
    /// From one end of k to the other.
    slope: f64,
    /// Between even and odd places along k, and between the real and the imaginary parts.
    stripes: f64,
    imaginary: f64,
    /// That of one value in each row.
    spike: f64,
    /// Whether the values are positive, with fractions that all round the same way.
    is_biased: bool,
}

fn unevenness() -> impl Strategy<Value = Unevenness> {
    let sometimes = |reach: f64| prop_oneof![Just(0.0), -reach..reach];
    (sometimes(3.0), sometimes(12.0), sometimes(10.0), sometimes(12.0), sometimes(16.0), any::<bool>()).prop_map(
        |(spread, slope, stripes, imaginary, spike, is_biased)| Unevenness {
            spread,
            slope,
            stripes,
            imaginary,
            spike,
            is_biased,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, failure_persistence: None, ..ProptestConfig::default() })]

    /// The reaches straddle the edge of what can be proved, where an error in the proof would show.
    #[test]
    fn whatever_is_proved_meets_the_bound(
        element in prop::sample::select(&ELEMENTS[..]),
        k in prop_oneof![2usize..40, 40usize..600],
        sides in [unevenness(), unevenness()],
        seed: u64,
    ) {
        let value = |random: &mut Random, at: Place| {
            let Unevenness { spread, slope, stripes, imaginary, spike, is_biased } = sides[at.side];
            let exponent = spread * random.normal()
                + (slope * at.p as f64 / k as f64).round()
                + stripes * (at.p % 2) as f64
                + if at.p == (at.row + at.side) % k { spike } else { 0.0 };
            let value = if is_biased { Complex::new(1.0, 1.0) * (1.0 + at.row as f64 / 7.0) / 3.0 } else { random.value() };
            Complex::new(value.re, value.im * imaginary.exp2()) * exponent.exp2()
        };
        let factors = Factors::draw(element, [6, 5, k], seed, &value);
        let (result, verdict) = standard().multiply(&factors, "TN");
        let worst = factors.worst_error(&result, ALL);
        prop_assert!(worst <= allowed_roundoffs(verdict, k), "{verdict:?}, with an error of {worst}");
    }
}
