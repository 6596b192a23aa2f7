//! GEMM on the preferred device, with no tuning.

use std::time::Duration;

use criterion::{Criterion, Throughput};
use gemmsmith::{
    Geometry,
    runtime::timing::Contender,
    tune::Fixture,
    verify::{Data, Settings},
};
use gemmsmith_tests::{engine, options};

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let engine = engine(options());
    let mut group = criterion.benchmark_group("gemm");
    // The last pair shows whether a power of two falls off a cliff.
    for problem in
        ["1024x1024x1024", "1760x16x1760:TN", "3072x1x1024", "64x64x64:batch1000", "4096x4096x16", "4100x4100x16"]
    {
        let geometry: Geometry = problem.parse().unwrap();
        group.throughput(Throughput::Elements(geometry.flops() as u64)).bench_function(problem, |bencher| {
            let fixture = Fixture::new(engine.runtime(), &geometry, Data::Random, &Settings::default()).unwrap();
            let plan = engine.plan(&geometry).unwrap();
            let mut running = fixture.running(plan.executable());
            running.time(1).unwrap();
            bencher.iter_custom(|calls| Duration::from_secs_f64(running.time(calls as usize).unwrap() * calls as f64));
        });
    }
    group.finish();
    criterion.final_summary();
}
