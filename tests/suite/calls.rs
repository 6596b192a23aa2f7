//! What a call promises: batches, views, order, determinism and threads.

use gemmsmith::{
    Buffer, EventRef, Geometry, ListEntry, Operand, Operands, Queue,
    opencl3::event::{self, CL_COMPLETE},
};
use gemmsmith_tests::{FUSED, PACKED_AND_SPLIT, Small, engine, options, out_of_order_queue};

#[test]
fn an_empty_product_writes_nothing_and_its_event_completes() {
    let engine = engine(options());
    let small = Small::<f32>::new(&engine, "4x4x4");
    for problem in ["0x4x4", "4x0x4", "4x4x4:batch0"] {
        engine.gemm(engine.queue(), &problem.parse().unwrap(), small.operands(1.0, 0.0)).unwrap().wait().unwrap();
    }
    small.assert_result(&engine, 0.0, 1.0);
    assert_eq!(engine.runtime().programs_compiled(), 0);
}

#[test]
fn infinity_and_nan_reach_only_their_own_sums() {
    let engine = engine(options());
    let upload = |values: &[f32]| Buffer::from_slice(engine.context(), values).unwrap();
    let a = upload(&[f32::INFINITY, f32::NAN, 1.0]);
    let b = upload(&[-2.0, 0.0]);
    let c = upload(&[0.0; 6]);
    engine.submit(engine.queue(), &"3x2x1".parse().unwrap(), Operands::new(1.0, &a, &b, 0.0, &c)).unwrap();
    assert_eq!(format!("{:?}", c.to_vec(engine.queue()).unwrap()), "[-inf, NaN, -2.0, NaN, NaN, 0.0]");
}

#[test]
fn a_strided_batch_is_one_launch() {
    let engine = engine(options());
    let small = Small::<f32>::new(&engine, "m8_n8_k8_batch500_strideA0_strideC70");
    let plan = engine.plan(&small.geometry).unwrap();
    assert_eq!(plan.executable().derived().launches().len(), 1);
    plan.submit(engine.queue(), small.operands(2.0, 3.0)).unwrap();
    small.assert_result(&engine, 2.0, 3.0);
}

#[test]
fn each_product_of_a_listed_batch_has_its_own_factors() {
    let engine = engine(options());
    let single = "8x8x8".parse().unwrap();
    let small = Small::<f32>::new(&engine, "8x8x8:batch3");
    let factors = [(2.0, 0.0), (0.0, 3.0), (-1.0, 1.0)];
    let list = [2, 0, 1].map(|matrix| ListEntry::new(factors[matrix].0, factors[matrix].1, [0, 64, 64 * matrix]));
    let geometry = Geometry::builder(8, 8, 8).listed_batch(3).build().unwrap();
    let [a, b, c] = &small.buffers;
    engine.submit(engine.queue(), &geometry, Operands::listed(&list, a, b, c)).unwrap();
    let expected = factors.map(|(alpha, beta)| Small::<f32>::result(&single, alpha.into(), beta.into())).concat();
    assert_eq!(c.to_vec(engine.queue()).unwrap(), expected);
}

#[test]
fn interleaved_blocks_of_one_matrix_update_each_other() {
    // One step of an LU factorisation: the lower right block loses the product of its two neighbours.
    let engine = engine(options());
    let geometry = "m5_n5_k3_lda8_ldb8_ldc8".parse().unwrap();
    let mut values: Vec<_> = (0..64u8).map(|at| f32::from(at % 7)).collect();
    let all = Buffer::from_slice(engine.context(), &values).unwrap();
    engine.submit(engine.queue(), &geometry, Operands::new(-1.0, (&all, 3), (&all, 24), 1.0, (&all, 27))).unwrap();
    for (row, column) in (3..8).flat_map(|row| (3..8).map(move |column| (row, column))) {
        values[8 * column + row] -= (0..3).map(|p| values[8 * p + row] * values[8 * column + p]).sum::<f32>();
    }
    assert_eq!(all.to_vec(engine.queue()).unwrap(), values);
}

#[test]
fn a_call_returns_at_once_and_its_kernels_wait_for_its_list() {
    let (context, engine, unordered) = out_of_order_queue();
    let ordered = Queue::new(&context, engine.runtime().device()).unwrap();
    for queue in [gemmsmith::runtime::QueueRef::from(&ordered), (&unordered).into()] {
        let small = Small::<f32>::new(&engine, "20x10x30");
        let plan = engine.plan_with(&small.geometry, &PACKED_AND_SPLIT.parse().unwrap()).unwrap();
        small.poison(&engine, Operand::A);
        let gate = event::Event::new(event::create_user_event(context.get()).unwrap());
        let done = plan.enqueue(queue, small.operands(1.0, 1.0).after(&[EventRef::from(&gate)])).unwrap();
        assert!(!done.is_complete().unwrap());
        small.buffers[0].write(engine.queue(), 0, &Small::values(&small.geometry, Operand::A)).unwrap();
        event::set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
        done.wait().unwrap();
        small.assert_result(&engine, 1.0, 1.0);
    }
}

#[test]
fn a_split_sum_has_the_same_bits_every_time() {
    let engine = engine(options());
    let values: Vec<_> = (0..60_000u16).map(|at| f32::from(at).sin()).collect();
    let factor = Buffer::from_slice(engine.context(), &values).unwrap();
    let c = Buffer::new(engine.context(), 400);
    let c = c.unwrap();
    let geometry = "20x20x3000".parse().unwrap();
    for params in [FUSED, PACKED_AND_SPLIT] {
        let plan = engine.plan_with(&geometry, &params.parse().unwrap()).unwrap();
        let run = || {
            plan.submit(engine.queue(), Operands::new(1.0, &factor, &factor, 0.0, &c)).unwrap();
            c.to_vec(engine.queue()).unwrap()
        };
        let first = run();
        assert!((0..20).all(|_| run() == first), "{params}");
    }
}

#[test]
fn sixteen_threads_share_one_engine_and_four_queues() {
    let engine = &engine(options());
    let queues = &[(); 4].map(|()| Queue::new(engine.context(), engine.runtime().device()).unwrap());
    let plan = &engine.plan_with(&"33x7x100".parse().unwrap(), &FUSED.parse().unwrap()).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..16 {
            scope.spawn(move || {
                let shared = Small::<f32>::new(engine, "33x7x100");
                for turn in 0..25 {
                    let queue = &queues[(thread + turn) % 4];
                    let alpha = (thread + turn) as f64;
                    let own = Small::<f32>::new(engine, &format!("8x8x{}", 1 + (thread + turn) % 9));
                    let planned = plan.enqueue(queue, shared.operands(alpha, 0.0)).unwrap();
                    engine.gemm(queue, &own.geometry, own.operands(alpha, 1.0)).unwrap().wait().unwrap();
                    planned.wait().unwrap();
                    shared.assert_result(engine, alpha, 0.0);
                    own.assert_result(engine, alpha, 1.0);
                }
            });
        }
    });
}
