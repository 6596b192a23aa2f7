//! Checks against DeepBench's list and MIOpenGEMM's tuned kernels, which are not part of this repository.
//!
//! `REFERENCE_DATA` names a directory with `deepbench.csv` and `miopengemm-tuned.csv`.

use std::{collections::BTreeSet, path::PathBuf};

use csv::StringRecord;
use gemmsmith::{
    Constraints, Geometry, HyperParams,
    codegen::derive,
    geometry::{DeviceKind, DeviceProfile, suites},
    tune::verify,
    verify::{Data, Settings},
};
use gemmsmith_tests::{engine, options};
use rand::{SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

fn rows(file: &str) -> Vec<StringRecord> {
    let directory = PathBuf::from(std::env::var_os("REFERENCE_DATA").expect("REFERENCE_DATA names the directory"));
    csv::Reader::from_path(directory.join(file)).unwrap().into_records().map(Result::unwrap).collect()
}

#[test]
fn every_tuned_kernel_parses_round_trips_and_derives() {
    let rows = rows("miopengemm-tuned.csv");
    assert!(rows.len() > 400);
    for row in &rows {
        let constraints: Constraints = row[1].parse().unwrap();
        let geometry: Geometry = row[2].parse().unwrap();
        let params: HyperParams = row[3].parse().unwrap();
        assert_eq!([geometry.to_string(), params.to_string()], [&row[2], &row[3]]);
        assert_eq!(constraints.to_string().parse(), Ok(constraints));
        let derived = derive(&geometry, &params, &DeviceProfile::generic(DeviceKind::Gpu));
        assert!(derived.is_ok(), "{row:?}: {derived:?}");
    }
}

#[test]
fn a_sample_of_them_gives_right_results() {
    let engine = engine(options());
    let mut rows = rows("miopengemm-tuned.csv");
    let mut settings = Settings::default();
    // GPU kernels are slow on a CPU.
    rows.retain(|row| row[2].parse::<Geometry>().unwrap().flops() < 4e8);
    assert!(rows.len() > 50);
    settings.alpha.re = 0.6;
    settings.beta.re = -1.4;
    for row in rows.sample(&mut ChaCha8Rng::seed_from_u64(8), 8) {
        let result =
            verify(engine.runtime(), &row[2].parse().unwrap(), &row[3].parse().unwrap(), Data::Random, &settings);
        assert!(result.is_ok(), "{row:?}: {result:?}");
    }
}

#[test]
fn the_suites_are_deepbench_s_sets() {
    let rows = rows("deepbench.csv");
    let problem = |row: &StringRecord| {
        let [a, b] = [4, 5].map(|column| if &row[column] == "true" { 'T' } else { 'N' });
        format!("{}x{}x{}:{a}{b}", &row[1], &row[2], &row[3]).parse::<Geometry>().unwrap()
    };
    for set in ["", "training", "inference_server", "inference_device"] {
        let listed: BTreeSet<_> = rows.iter().filter(|row| row[0].starts_with(set)).map(problem).collect();
        let suite = suites::named(format!("deepbench-{set}").trim_end_matches('-')).unwrap();
        assert_eq!(suite.into_iter().collect::<BTreeSet<_>>(), listed, "{set}");
    }
}
