//! What gemmsmith costs the host: calls, planning, generation and tuning files.
//!
//! Launches are intercepted and do nothing, so a call's time is ours plus the driver's queries and arguments.

use std::{ffi::c_void, hint::black_box, path::Path, process::Command, time::Instant};

use criterion::Criterion;
use gemmsmith::{
    Accuracy, Context, Device, Element, Engine, Geometry, Location, WarmOptions,
    cache::{DeviceKey, Entry, Store, Tunings},
    codegen::generate,
    geometry::DeviceProfile,
    runtime::QueueRef,
    select::{Chooser, Policy, Selector},
};
use gemmsmith_tests::{Driver, FUSED, Small, artifacts, engine, options, run};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

type Handle = *mut c_void;
#[rustfmt::skip]
type Sgemm = unsafe extern "C" fn(i32, i32, i32, usize, usize, usize, f32, Handle, usize, usize, Handle, usize, usize, f32, Handle, usize, usize, *const Handle, *mut Handle) -> i32;

/// Tells a child process to time its first call.
const FIRST_CALL: &str = "GEMMSMITH_FIRST_CALL";

/// The first call of a new process in a fresh install, with empty caches of programs and then with warm ones.
fn first_calls() {
    for problem in ["3072x1500x128", "1024x1024x64", "1760x16x1760", "3072x1x1024"] {
        let directory = tempfile::tempdir().unwrap();
        let caches = ["GEMMSMITH_CACHE", "GEMMSMITH_BINARY_CACHE", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"];
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.env(FIRST_CALL, problem).envs(caches.map(|name| (name, directory.path().join(name))));
        for state in ["cold", "warm"] {
            print!("{problem}, {state}: {}", run(&mut child, 0).0);
        }
    }
}

fn first_call(problem: &str) {
    let device = Device::preferred().unwrap();
    let context = Context::new(device).unwrap();
    let started = Instant::now();
    let options = options().accuracy(Accuracy::Ieee).cache(Location::Default).binary_cache(Location::Default);
    let engine = Engine::with_options(&context, device, options).unwrap();
    let opening = started.elapsed();
    let small = Small::<f32>::new(&engine, problem);
    let started = Instant::now();
    engine.gemm(engine.queue(), &small.geometry, small.operands(1.0, 0.0)).unwrap().wait().unwrap();
    println!("{opening:.1?} to open the engine, and {:.1?} for the first call", started.elapsed());
}

fn calls(criterion: &mut Criterion) {
    let engine = engine(options());
    let small = Small::<f32>::new(&engine, "64x4x64");
    let queue = engine.queue();
    let plan = engine.plan(&small.geometry).unwrap();
    let pooled = engine.plan_with(&small.geometry, &FUSED.parse().unwrap()).unwrap();
    Driver::open().idle();
    criterion.bench_function("call/planned", |bencher| {
        bencher.iter(|| plan.submit(queue, small.operands(1.0, 0.0)).unwrap())
    });
    criterion.bench_function("call/planned, with pooled workspace", |bencher| {
        bencher.iter(|| pooled.submit(queue, small.operands(1.0, 0.0)).unwrap())
    });
    criterion.bench_function("call/one-shot", |bencher| {
        bencher.iter(|| engine.submit(queue, &small.geometry, small.operands(1.0, 0.0)).unwrap())
    });
    criterion.bench_function("call/CLBlast drop-in", |bencher| {
        let [a, b, c] = small.buffers.each_ref().map(|buffer| buffer.at(0).raw());
        let queue = QueueRef::from(queue).raw();
        // SAFETY: the type is that of `clblast_c.h`, the handles are alive, and the library is never unloaded.
        unsafe {
            let library = Box::leak(Box::new(
                libloading::Library::new(artifacts().join("libgemmsmith_clblast.so"))
                    .expect("build gemmsmith-clblast first"),
            ));
            let sgemm = library.get::<Sgemm>("CLBlastSgemm").unwrap();
            let columns = 102;
            let plain = 111;
            let event = std::ptr::null_mut();
            let status =
                || sgemm(columns, plain, plain, 64, 4, 64, 1.0, a, 0, 64, b, 0, 64, 0.0, c, 0, 64, &queue, event);
            let call = || assert_eq!(status(), 0);
            call();
            bencher.iter(call);
        }
    });
}

/// Draws problems whose sizes are log-uniform from 8 to 16,384.
fn shapes() -> impl FnMut() -> Geometry {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    move || {
        let [m, n, k] = [(); 3].map(|()| random.random_range(3.0..14.0f64).exp2() as usize);
        Geometry::builder(m, n, k).build().unwrap()
    }
}

fn new_shapes(criterion: &mut Criterion) {
    let mut shape = shapes();
    let engine = engine(options());
    engine.warm_menu(&[Element::F32], &WarmOptions::default(), &mut |_| {}).unwrap();
    criterion.bench_function("plan/a new shape", |bencher| bencher.iter(|| engine.plan(&shape()).unwrap()));

    let profile = DeviceProfile::hopper();
    let policy = Policy::default();
    let store = Store::new(None, Tunings::default(), gemmsmith_tunings::FILES);
    let chooser = Chooser::new(&profile);
    criterion.bench_function("plan/choose for Hopper", |bencher| {
        bencher.iter(|| chooser.choose(&Selector::new(shape(), &profile, &policy), &store))
    });
}

fn generation(criterion: &mut Criterion) {
    let profile = DeviceProfile::hopper();
    let policy = Policy::default();
    let selector = Selector::new("1760x700x1760:TN".parse().unwrap(), &profile, &policy);
    criterion.bench_function("plan/rank", |bencher| bencher.iter(|| selector.rank(&[])));
    let derived = selector.rank(&[]).swap_remove(0).derived;
    criterion.bench_function("plan/generate", |bencher| bencher.iter(|| generate(black_box(&derived))));
}

fn tuning_files(criterion: &mut Criterion, directory: &Path) {
    let profile = DeviceProfile::hopper();
    let policy = Policy::default();
    let device = DeviceKey::from(&profile);
    let menu = Selector::new("999x999x999".parse().unwrap(), &profile, &policy).menu();
    let mut shape = shapes();
    let entry = |&params| {
        let mut entry = Entry::new(device.clone(), &shape(), params);
        entry.seconds = Some(1.234_567_8e-5);
        entry.error = Some(1.234_567_8e-7);
        entry.driver = "580.178.04".into();
        entry
    };
    let path = directory.join("tunings.ron");
    let tunings = menu.iter().cycle().take(100_100).map(entry).collect::<Tunings>();
    std::fs::write(&path, tunings.to_string()).unwrap();
    assert!(tunings.entries().len() >= 100_000);
    let mut group = criterion.benchmark_group("100,000 entries");
    group
        .sample_size(10)
        .bench_function("load", |bencher| bencher.iter_with_large_drop(|| Tunings::load(&path).unwrap()));
    let look_up =
        |problem: Geometry| (tunings.exact(&device, &problem), tunings.nearest(&problem, 4, |other| *other == device));
    group.bench_function("look up", |bencher| bencher.iter(|| look_up(shape())));
}

fn main() {
    if let Ok(problem) = std::env::var(FIRST_CALL) {
        return first_call(&problem);
    }
    // An argument that is not a flag picks some of criterion's benchmarks.
    if std::env::args().skip(1).all(|argument| argument.starts_with('-')) {
        first_calls();
    }
    let directory = tempfile::tempdir().unwrap();
    for (name, value) in Driver::build(directory.path()) {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var(name, value) };
    }
    let mut criterion = Criterion::default().configure_from_args();
    calls(&mut criterion);
    new_shapes(&mut criterion);
    generation(&mut criterion);
    tuning_files(&mut criterion, directory.path());
    criterion.final_summary();
}
