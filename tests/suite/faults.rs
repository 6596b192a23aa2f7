//! Faults that users of other GEMM libraries have met. Those of the tuner are in `tuner.rs` and the search's own
//! tests, the width of indices is in the derivation's and in `gpu.rs`, and the power-of-two cliff is a benchmark.

use std::fs;

use gemmsmith::{Buffer, Device, Engine, Geometry, Location, Operand, Operands, Queue, f16, opencl3::context::Context};
use gemmsmith_tests::{FUSED, PACKED_AND_SPLIT, Small, engine, in_own_process, options, out_of_order_queue};

fn multiply(engine: &Engine, problem: &str) {
    let small = Small::<f32>::new(engine, problem);
    engine.submit(engine.queue(), &small.geometry, small.operands(2.0, -1.0)).unwrap();
    small.assert_result(engine, 2.0, -1.0);
}

#[test]
fn c_is_not_read_when_beta_is_zero() {
    let engine = engine(options());
    let small = Small::<f32>::new(&engine, "5x3x4");
    let split = engine.plan_with(&small.geometry, &PACKED_AND_SPLIT.parse().unwrap()).unwrap();
    let atomic = PACKED_AND_SPLIT.replace("WOS2", "WOS0").replace("WOS1", "WOS0").parse().unwrap();
    let atomic = engine.plan_with(&small.geometry.with_workspace(Some(0)), &atomic).unwrap();
    for (plan, launches) in [(engine.plan(&small.geometry).unwrap(), 1), (split, 4), (atomic, 2)] {
        assert_eq!(plan.executable().derived().launches().len(), launches);
        small.poison(&engine, Operand::C);
        plan.submit(engine.queue(), small.operands(1.0, 0.0)).unwrap();
        small.assert_result(&engine, 1.0, 0.0);
    }
}

#[test]
fn with_nothing_to_multiply_c_is_scaled() {
    let engine = engine(options());
    for (problem, alpha) in [("4x4x0", f64::NAN), ("4x4x4", 0.0)] {
        let small = Small::<f32>::new(&engine, problem);
        small.poison(&engine, Operand::A);
        engine.submit(engine.queue(), &small.geometry, small.operands(alpha, 2.0)).unwrap();
        small.assert_result(&engine, 0.0, 2.0);
    }
}

#[test]
fn a_tiny_k_is_right_untuned_and_tuned() {
    let engine = engine(options());
    multiply(&engine, "144x800x1:NT");
    let geometry = "144x800x1:NT".parse().unwrap();
    let time = std::time::Duration::from_secs(1);
    let tuned = engine.tune(&geometry, &gemmsmith::TuneOptions::default().time(time)).unwrap();
    let plan = engine.plan(&geometry).unwrap();
    assert_eq!((plan.params(), plan.source().to_string()), (tuned.entry.params, "exact".into()));
    multiply(&engine, "144x800x1:NT");
}

#[test]
fn three_matrices_share_one_buffer() {
    let engine = engine(options());
    let geometry = "8x8x8".parse::<Geometry>().unwrap();
    let mut values = vec![-7.0f32; 220];
    for (operand, offset) in Operand::ALL.into_iter().zip([3, 70, 141]) {
        values[offset..][..64].copy_from_slice(&Small::values(&geometry, operand));
    }
    let all = Buffer::from_slice(engine.context(), &values).unwrap();
    engine.submit(engine.queue(), &geometry, Operands::new(1.0, (&all, 3), (&all, 70), 1.0, (&all, 141))).unwrap();
    values[141..][..64].copy_from_slice(&Small::result(&geometry, 1.0, 1.0));
    assert_eq!(all.to_vec(engine.queue()).unwrap(), values);
}

#[test]
fn the_event_covers_every_kernel_on_an_out_of_order_queue() {
    let (_context, engine, queue) = out_of_order_queue();
    let small = Small::<f32>::new(&engine, "90x70x200");
    let plan = engine.plan_with(&small.geometry, &PACKED_AND_SPLIT.parse().unwrap()).unwrap();
    for alpha in (1..30).map(f64::from) {
        plan.enqueue(&queue, small.operands(alpha, 0.0)).unwrap().wait().unwrap();
        small.assert_result(&engine, alpha, 0.0);
    }
}

#[test]
fn batches_may_not_overwrite_each_other() {
    let refusal = Geometry::builder(4, 4, 4).batch(2).batch_stride(Operand::C, 0).build().unwrap_err();
    assert_eq!(refusal.to_string(), "with a stride of 0, the batches of C overwrite each other");
}

#[test]
fn half_precision_is_summed_in_single() {
    let engine = engine(options());
    let [ones, c] = [4096, 1].map(|length| Buffer::from_slice(engine.context(), &vec![f16::ONE; length]).unwrap());
    engine.submit(engine.queue(), &"1x1x4096:f16".parse().unwrap(), Operands::new(1.0, &ones, &ones, 0.0, &c)).unwrap();
    assert_eq!(c.to_vec(engine.queue()).unwrap(), [f16::from_f32(4096.0)]);
}

#[test]
fn programs_belong_to_their_context_and_device() {
    let two_devices = |_: &_| vec![("POCL_DEVICES", "pthread pthread")];
    in_own_process(two_devices, || {
        let devices = Device::by_platform().unwrap().concat();
        let ids: Vec<_> = devices.iter().map(|device| device.raw()).collect();
        assert_eq!(ids.len(), 2);
        for _ in 0..2 {
            let context = Context::from_devices(&ids, &[], None, std::ptr::null_mut()).unwrap();
            let engines = [0, 1].map(|index| Engine::with_options(&context, devices[index], options()).unwrap());
            engines.iter().for_each(|engine| multiply(engine, "8x8x8"));
            let small = Small::<f32>::new(&engines[0], "8x8x8");
            let other = Queue::new(&context, devices[1]).unwrap();
            let refusal = engines[0].submit(&other, &small.geometry, small.operands(1.0, 0.0)).unwrap_err();
            assert!(refusal.to_string().contains("another context or device"));
        }
    });
}

#[test]
fn engines_leave_their_context_as_they_found_it() {
    let directory = tempfile::tempdir().unwrap();
    let device = Device::preferred().unwrap();
    let context = Context::from_device(&device.raw().into()).unwrap();
    let before = context.reference_count().unwrap();
    for _ in 0..100 {
        let options = options().binary_cache(Location::At(directory.path().into()));
        let engine = Engine::with_options(&context, device, options).unwrap();
        let small = Small::<f32>::new(&engine, "9x2x40");
        let plan = engine.plan_with(&small.geometry, &FUSED.parse().unwrap()).unwrap();
        plan.enqueue(engine.queue(), small.operands(1.0, 0.0)).unwrap().wait().unwrap();
        assert!(engine.runtime().workspace_bytes() > 0 && context.reference_count().unwrap() > before);
    }
    // Every buffer, queue and program holds a reference. The driver's threads drop theirs a little later.
    gemmsmith_tests::eventually("the references are gone", || context.reference_count().unwrap() == before);
}

#[test]
fn a_damaged_binary_is_built_again() {
    let directory = tempfile::tempdir().unwrap();
    let compiled = |place: &std::path::Path| {
        let engine = engine(options().binary_cache(Location::At(place.into())));
        multiply(&engine, "8x8x8");
        engine.runtime().programs_compiled()
    };
    assert_eq!([compiled(directory.path()), compiled(directory.path())], [1, 0]);
    let file = fs::read_dir(directory.path()).unwrap().next().unwrap().unwrap().path();
    let mut flipped = fs::read(&file).unwrap();
    let truncated = flipped[..flipped.len() / 2].to_vec();
    flipped[truncated.len()] ^= 1;
    for damaged in [flipped, truncated] {
        fs::write(&file, damaged).unwrap();
        assert_eq!([compiled(directory.path()), compiled(directory.path())], [1, 0]);
    }
    // A place that cannot be written is no error.
    assert_eq!(compiled(&file.join("below a file")), 1);
}
