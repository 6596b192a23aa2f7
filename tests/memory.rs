//! The host's heap. This file has one test, because it counts the allocations of its whole process.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use gemmsmith::{
    Buffer, Geometry, Operands,
    cache::{Store, Tunings},
    geometry::{DeviceKind, DeviceProfile},
    select::{Chooser, Policy, Selector},
};
use gemmsmith_tests::{FUSED, Small, engine, options};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it hands every request to the system's allocator, unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn choices_and_repeated_calls_allocate_nothing_and_new_shapes_do_not_pile_up() {
    a_choice_for_a_new_shape_allocates_nothing();
    a_repeated_call_allocates_nothing_and_new_shapes_do_not_pile_up();
}

fn a_choice_for_a_new_shape_allocates_nothing() {
    let store = Store::new(None, Tunings::default(), gemmsmith_tunings::FILES);
    let policy = Policy::default();
    for profile in [DeviceProfile::hopper(), DeviceProfile::generic(DeviceKind::Cpu)] {
        let chooser = Chooser::new(&profile);
        let choose = |[m, n, k]: [usize; 3]| {
            let selector = Selector::new(Geometry::builder(m, n, k).build().unwrap(), &profile, &policy);
            chooser.choose(&selector, &store).unwrap();
            ALLOCATIONS.load(Relaxed)
        };
        // Each orientation has a menu.
        choose([2, 1, 1]);
        let warm = choose([1, 2, 1]);
        let sizes = [1, 16, 35, 700, 1760, 2048, 5124];
        let shapes = sizes.into_iter().flat_map(|m| sizes.into_iter().flat_map(move |n| sizes.map(|k| [m, n, k])));
        shapes.for_each(|shape| assert_eq!(choose(shape), warm, "{shape:?}"));
    }
}

/// `SHAPES=1000000` makes the long form of this.
fn a_repeated_call_allocates_nothing_and_new_shapes_do_not_pile_up() {
    let engine = engine(options().constraints(FUSED.replace("_ICE3", "").parse().unwrap()));
    let small = Small::<f32>::new(&engine, "8x2x20000");
    let queue = engine.queue();
    let plan = engine.plan(&small.geometry).unwrap();
    assert!(plan.workspace_bytes() > 0);
    let calls = || {
        plan.enqueue(queue, small.operands(1.0, 0.0)).unwrap().wait().unwrap();
        engine.submit(queue, &small.geometry, small.operands(1.0, 0.0)).unwrap();
        ALLOCATIONS.load(Relaxed)
    };
    let warm = calls();
    assert!((0..100).all(|_| calls() == warm));

    let shapes = std::env::var("SHAPES").map_or(9000, |count| count.parse().unwrap());
    let [a, c] = [(); 2].map(|()| Buffer::from_slice(engine.context(), &[1.0f32; 10_000]).unwrap());
    let live_after = |numbers: std::ops::Range<usize>| {
        for number in numbers {
            let geometry = Geometry::builder(1 + number % 100, 1 + number / 100 % 100, 1 + number / 10_000 % 100);
            let event = engine.gemm(queue, &geometry.build().unwrap(), Operands::new(1.0, &a, &a, 0.0, &c));
            event.unwrap().wait().unwrap();
        }
        LIVE_BYTES.load(Relaxed)
    };
    let early = live_after(0..4000);
    let late = live_after(4000..shapes);
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    println!("{early} bytes, then {late}; {:?}", status.lines().find(|line| line.starts_with("VmHWM")));
    assert!(late < early + early / 20, "{early} bytes grew to {late}");
}
