//! Products by residues on NVIDIA's matrix units, through both back ends.

use gemmsmith::{
    Accuracy, Complex, Element, EngineOptions, Location,
    cuda::Cuda,
    geometry::{Family, architecture::Architecture},
    runtime::{OpenCl, driver::Driver},
    tune::{Signatures, Soak, verify},
    verify::Data,
};
use gemmsmith_tests::{
    gemmsmith, json_lines,
    residues::{ByResidues, ELEMENTS, Factors, Place, Random, Verdict, allowed_roundoffs, worst_row_error},
};

use crate::bytes_from_cublas;

const SHAPE: [usize; 3] = [300, 270, 400];

fn options() -> EngineOptions {
    gemmsmith_tests::options().binary_cache(Location::Default)
}

#[test]
fn every_kind_of_data_meets_its_bound_through_cuda() {
    ByResidues::<Cuda>::open(options()).check_every_kind(SHAPE, 1500);
}

#[test]
fn every_kind_of_data_meets_its_bound_through_opencl() {
    ByResidues::<OpenCl>::open(options()).check_every_kind(SHAPE, 500);
}

#[test]
fn every_kind_of_data_meets_its_bound_on_mma_sync() {
    ByResidues::<Cuda>::open(options().imitating(Architecture::named("sm_80"))).check_every_kind(SHAPE, 500);
}

#[test]
fn a_long_k_and_a_short_workspace_change_no_bits() {
    let [roomy, cramped] = [1 << 30, 8 << 20].map(|limit| ByResidues::<Cuda>::open(options().workspace_limit(limit)));
    for element in ELEMENTS {
        for shape in [[20, 17, 140_000], [900, 700, 1000]] {
            let factors = Factors::draw(element, shape, 0, &|random, _| random.value() * random.normal().exp());
            let (result, verdict) = roomy.multiply(&factors, "NN");
            assert_eq!(verdict, Verdict::Proved);
            assert!(factors.worst_error(&result, 50) <= allowed_roundoffs(verdict, shape[2]), "{element}");
            assert!(cramped.multiply(&factors, "TT").0 == result, "{element}, {shape:?}");
        }
    }
}

fn soak<D: Driver>(seeds: std::ops::Range<u64>) {
    let by_residues = ByResidues::<D>::open(options());
    let engine = &by_residues.engine;
    for seed in seeds {
        let soak = Soak::draw(Signatures::General, seed, Family::Residues, engine.profile(), 700, 6).unwrap();
        for (problem, settings) in &soak.calls {
            let verified = verify(engine.runtime(), problem, &soak.params, Data::Random, settings);
            assert!(verified.is_ok(), "{problem} with {}: {verified:?}", soak.params);
        }
    }
    assert!(by_residues.counts().iter().all(|&count| count > 0));
}

#[test]
fn random_forms_are_right_through_cuda() {
    soak::<Cuda>(0..12);
}

#[test]
fn random_forms_are_right_through_opencl() {
    soak::<OpenCl>(12..16);
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn of_cublas(factors: &Factors) -> Vec<Complex<f64>> {
    let [a, b] = factors.bytes("TN");
    factors.values_of(&bytes_from_cublas(&factors.geometry("TN"), [&a, &b], Accuracy::Standard))
}

#[test]
fn a_typical_element_is_as_accurate_as_cublas_s() {
    type Draw = fn(&mut Random, Place) -> Complex<f64>;
    let draws: [(&str, Draw); 3] = [
        ("normal", |random, _| random.value()),
        ("positive", |random, _| Complex::new(random.normal().abs(), random.normal().abs())),
        ("lognormal", |random, _| random.value() * random.normal().exp()),
    ];
    let by_residues = ByResidues::<Cuda>::open(options());
    let mut worst = 0.0f64;
    for (element, (name, draw)) in ELEMENTS.into_iter().flat_map(|element| draws.map(|draw| (element, draw))) {
        for k in [512, 4096] {
            let factors = Factors::draw(element, [1024, 1024, k], 4, &draw);
            let (result, verdict) = by_residues.multiply(&factors, "TN");
            assert_eq!(verdict, Verdict::Proved);
            let [ours, theirs] =
                [result, of_cublas(&factors)].map(|result| median(factors.relative_errors(&result, 1000)));
            println!("{element}, {name}, k = {k}: {ours:.3} roundoffs of the terms' magnitudes, against {theirs:.3}");
            worst = worst.max(ours / theirs);
        }
    }
    assert!(worst <= 1.2, "{worst}");
}

#[test]
fn in_fast_each_row_of_a_squared_density_matrix_is_as_accurate_as_cublas_s() {
    let fast = ByResidues::<Cuda>::open(options().accuracy(Accuracy::Fast));
    for element in [Element::F64, Element::C64] {
        let decaying = |random: &mut Random, at: Place| random.value() * (at.row.abs_diff(at.p) as f64 / -16.0).exp();
        let mut factors = Factors::draw(element, [2048; 3], 5, &decaying);
        factors.rows[1] = factors.rows[0].iter().map(|row| row.iter().map(Complex::conj).collect()).collect();
        let (result, verdict) = fast.multiply(&factors, "TN");
        assert_eq!(verdict, Verdict::Proved);
        let [ours, theirs] =
            [result, of_cublas(&factors)].map(|result| worst_row_error(&factors, &result, (0..2048).step_by(500)));
        println!("{element}: {ours:.2} roundoffs of the row's largest sum, against {theirs:.2}");
        assert!(ours <= 1.2 * theirs);
    }
}

#[test]
fn bench_times_residues_in_a_graph_though_they_would_take_all_the_workspace() {
    let place = tempfile::tempdir().unwrap();
    let bench =
        "bench 2048x2048x2048:f64 --device cuda:0 --graph --workspace 64MiB --params residues_FST0_ICE1 --runs 1";
    let rows = json_lines(&mut gemmsmith(place.path(), bench), 0);
    assert!(rows[0]["seconds"].as_f64().unwrap() > 0.0);
}
