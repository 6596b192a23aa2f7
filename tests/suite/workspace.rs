//! The caller's workspace, and the engine's pool.

use gemmsmith::{
    Buffer, Engine, EventRef, Queue,
    opencl3::event::{self, CL_COMPLETE},
};
use gemmsmith_tests::{FUSED, PACKED_AND_SPLIT, Small, engine, options, out_of_order_queue};

#[test]
fn a_dirty_workspace_of_the_reported_size_will_do_at_any_offset() {
    let engine = engine(options());
    for params in [FUSED, PACKED_AND_SPLIT] {
        let small = Small::<f32>::new(&engine, "33x7x100");
        let plan = engine.plan_with(&small.geometry, &params.parse().unwrap()).unwrap();
        let length = plan.workspace_bytes() / 4;
        let scratch = Buffer::from_slice(engine.context(), &vec![f32::NAN; length + 1]).unwrap();
        let call = |workspace| plan.submit(engine.queue(), small.operands(1.0, 1.0).workspace(workspace));
        let message = call(scratch.at(2)).unwrap_err().to_string();
        assert!(message.contains(&format!("needs {} bytes", 4 * length)), "{message}");
        call(scratch.at(1)).unwrap();
        small.assert_result(&engine, 1.0, 1.0);

        let [a, b, _] = &small.buffers;
        let operands = gemmsmith::Operands::new(1.0, a, b, 0.0, &scratch).workspace(&scratch);
        assert_eq!(plan.submit(engine.queue(), operands).unwrap_err().to_string(), "the workspace overlaps C");
    }
    assert_eq!(engine.runtime().workspace_bytes(), 0);
}

#[test]
fn a_blocked_queue_holds_up_no_other_and_the_pool_keeps_its_limit() {
    const LIMIT: usize = 60 << 10;
    let (context, opened, _) = out_of_order_queue();
    let device = opened.runtime().device();
    let options = options().workspace_limit(LIMIT).constraints(FUSED.replace("_ICE3", "").parse().unwrap());
    let engine = Engine::with_options(&context, device, options).unwrap();
    let [first, second] = [(); 2].map(|()| Small::<f32>::new(&engine, "8x2x20000"));
    let plan = engine.plan(&first.geometry).unwrap();
    let blocked = [(); 3].map(|()| Queue::new(&context, device));
    assert!(plan.workspace_bytes() > LIMIT / 4);

    let gate = event::Event::new(event::create_user_event(context.get()).unwrap());
    let waits = [EventRef::from(&gate)];
    let held = blocked
        .each_ref()
        .map(|queue| plan.enqueue(queue.as_ref().unwrap(), first.operands(1.0, 0.0).after(&waits)).unwrap());
    let refusal = plan.submit(engine.queue(), second.operands(1.0, 1.0)).unwrap_err();
    assert!(refusal.to_string().contains("no workspace"), "{refusal}");
    engine.gemm(engine.queue(), &second.geometry, second.operands(1.0, 1.0)).unwrap().wait().unwrap();
    second.assert_result(&engine, 1.0, 1.0);

    event::set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
    held.iter().for_each(|event| event.wait().unwrap());
    plan.submit(engine.queue(), second.operands(3.0, 0.0)).unwrap();
    second.assert_result(&engine, 3.0, 0.0);
    assert!(engine.runtime().workspace_bytes() <= LIMIT);
}

#[test]
fn on_an_out_of_order_queue_no_call_waits_for_what_another_does() {
    let (context, engine, queue) = out_of_order_queue();
    let [first, second] = [(); 2].map(|()| Small::<f32>::new(&engine, "33x7x100"));
    let plan = engine.plan_with(&first.geometry, &FUSED.parse().unwrap()).unwrap();
    let gate = event::Event::new(event::create_user_event(context.get()).unwrap());
    let held = plan.enqueue(&queue, first.operands(1.0, 0.0).after(&[EventRef::from(&gate)])).unwrap();
    let one_block = engine.runtime().workspace_bytes();
    let free = plan.enqueue(&queue, second.operands(2.0, 0.0)).unwrap();
    gemmsmith_tests::eventually("the second call ends", || free.is_complete().unwrap());
    second.assert_result(&engine, 2.0, 0.0);

    // Calls that are in order anyway share a block.
    let follow = |last: gemmsmith::Event, _| {
        plan.enqueue(&queue, first.operands(3.0, 0.0).after(&[EventRef::from(&last)])).unwrap()
    };
    let last = (0..20).fold(held, follow);
    assert_eq!(engine.runtime().workspace_bytes(), 2 * one_block);
    event::set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
    last.wait().unwrap();
    first.assert_result(&engine, 3.0, 0.0);
}
