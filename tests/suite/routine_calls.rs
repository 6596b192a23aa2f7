//! What a call of a routine promises, beside its result.

use std::fs;

use gemmsmith::{
    Buffer, Complex, DeviceView, Element, EventRef, Layout, Location, Triangle,
    engine::Problem,
    geometry::routine::Routine,
    opencl3::event::{self, CL_COMPLETE},
    runtime::Arguments,
    tune::Fixture,
    verify::{Conditioning, Settings, TestCase},
};
use gemmsmith_blas::{Diagonal, RoutineProblem, Side, gemv, hemm, her2k, herk, symm, syr2k, syrk, trmm, trsm};
use gemmsmith_tests::{engine, every_routine, options, out_of_order_queue};

/// The values are worked out by hand.
#[test]
fn each_function_computes_what_it_says() {
    let engine = engine(options());
    let number = |(re, im): (i8, i8)| Complex::new(f32::from(re), f32::from(im));
    let upload = |values: [(i8, i8); 4]| Buffer::from_slice(engine.context(), &values.map(number)).unwrap();
    let a_values = upload([(1, 1), (0, 1), (2, 1), (2, 0)]);
    let b_values = upload([(1, 0), (0, 0), (0, 0), (0, 1)]);
    let a = DeviceView::row_major(&a_values, 2, 2);
    let b = DeviceView::row_major(&b_values, 2, 2);
    let one = Complex::ONE;
    let zero = Complex::ZERO;
    let left = Side::Left;
    let lower = Triangle::Lower;
    let unit = Diagonal::Unit;
    let output = upload([(0, 0); 4]);
    let c = DeviceView::row_major(&output, 2, 2);
    for (name, call, expected) in [
        (
            "gemv",
            gemv(one, a, DeviceView::vector(&b_values, 2, 3), zero, c.block(0..1, 0..2).unwrap()),
            [(0, 1), (2, 3), (1, 0), (1, 0)],
        ),
        ("symm", symm(left, lower, one, a, b, zero, c), [(1, 1), (-1, 2), (2, 1), (0, 2)]),
        ("hemm", hemm(left, lower, one, a, b, zero, c), [(1, 0), (1, 2), (2, 1), (0, 2)]),
        ("syrk", syrk(lower, one, a, zero, c), [(-1, 2), (1, 0), (1, 5), (7, 4)]),
        ("herk", herk(lower, 1.0, a, 0.0, c), [(3, 0), (1, 0), (3, -3), (9, 0)]),
        ("syr2k", syr2k(lower, one, a, b, zero, c), [(2, 2), (1, 0), (1, 1), (0, 4)]),
        ("her2k", her2k(lower, one, a, b, 0.0, c), [(2, 0), (1, 0), (3, 1), (0, 0)]),
        ("trmm", trmm(left, lower, unit, one, a, c), [(1, 0), (1, 0), (3, 1), (3, 1)]),
        (
            "trsm",
            trsm(left, Triangle::Upper, unit, one, a.transposed().conjugated(), c),
            [(-1, 1), (-1, 1), (1, 0), (1, 0)],
        ),
    ] {
        output.fill(engine.queue(), &[one]).unwrap();
        call.submit(&engine, engine.queue()).unwrap();
        assert_eq!(output.to_vec(engine.queue()).unwrap(), expected.map(number), "{name}");
    }
}

#[test]
fn a_bad_call_is_named_and_nothing_is_written() {
    let engine = engine(options());
    let [first, second] = [1.0f32, 2.0].map(|value| Buffer::from_slice(engine.context(), &[value; 200 * 200]).unwrap());
    let a = DeviceView::column_major(&first, 200, 200);
    let b = DeviceView::column_major(&second, 200, 200);
    let solve = |a, b| trsm(Side::Left, Triangle::Lower, Diagonal::NonUnit, 3.0, a, b);
    let vector = |buffer, increment| DeviceView::vector(buffer, 200, increment);
    for (call, cause) in [
        (solve(a, b.block(0..199, 0..5).unwrap()), "A is 200 × 200, B is 199 × 5"),
        // Only the last steps would reach the end of these buffers.
        (solve(DeviceView::column_major(first.at(1), 200, 200), b), "A needs a buffer of 40001"),
        (solve(a, DeviceView::column_major(second.at(1), 200, 200)), "B needs a buffer of 40001"),
        (solve(b, b.block(0..200, 199..200).unwrap()), "B overlaps A"),
        (solve(a.with_leading_dimension(199), b), "leading dimension"),
        (syrk(Triangle::Upper, 1.0, a, 0.0, b.block(0..200, 0..199).unwrap()), "C is 200 × 199"),
        (gemv(1.0, a, vector(&first, 0), 0.0, vector(&second, 1)), "the increment of x is 0"),
        (gemv(1.0, a, vector(&first, 1), 0.0, vector(&second, 300)), "y needs a buffer"),
    ] {
        let error = call.submit(&engine, engine.queue()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(second.to_vec(engine.queue()).unwrap().iter().all(|&value| value == 2.0));
    assert_eq!(engine.runtime().programs_compiled(), 0);
}

#[test]
fn on_an_out_of_order_queue_one_event_covers_all_steps_and_they_wait_for_the_list() {
    let (context, engine, unordered) = out_of_order_queue();
    let mut problems = every_routine(Element::F32, Layout::ColumnMajor, [300, 200]);
    problems.dedup_by_key(|problem| problem.variant.routine);
    for problem in problems {
        let fixture =
            Fixture::of_routine(engine.runtime(), &problem, &Settings::default(), Conditioning::Good).unwrap();
        let gate = event::Event::new(event::create_user_event(context.get()).unwrap());
        let waits = [EventRef::from(&gate)];
        let arguments = Arguments { waits: EventRef::tokens(&waits), wants_event: true, ..fixture.arguments() };
        // SAFETY: the fixture and the gate outlive the call's work.
        let done = unsafe { RoutineProblem::from(&problem).launch(&engine, (&unordered).into(), &arguments) }
            .unwrap()
            .unwrap();
        let before = fixture.case().pattern(problem.variant.routine.output()).to_buffer::<f32>();
        let is_untouched =
            bytemuck::cast_slice::<f32, u32>(&fixture.output().unwrap()) == bytemuck::cast_slice::<f32, u32>(&before);
        assert!(is_untouched && !done.is_complete().unwrap(), "{problem:?}");
        event::set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
        done.wait().unwrap();
        assert!(fixture.check().is_ok(), "{problem:?}");
    }
}

#[test]
fn the_products_of_a_routine_are_recorded() {
    let place = tempfile::tempdir().unwrap();
    let file = place.path().join("calls.csv");
    let engine = engine(options().record(Location::At(file.clone())));
    let problems = every_routine(Element::F32, Layout::ColumnMajor, [256, 50]);
    let solve = problems.iter().find(|problem| problem.variant.routine == Routine::Trsm).unwrap();
    gemmsmith_tests::verify_routine(&engine, solve, &Settings::default()).unwrap();
    drop(engine);
    let text = fs::read_to_string(file).unwrap();
    let mut sizes: Vec<_> =
        text.lines().skip(1).map(|row| row.split(',').take(3).collect::<Vec<_>>().join("x")).collect();
    sizes.sort();
    assert_eq!(sizes, ["128x50x128", "64x50x64"]);
}

#[test]
fn a_complex_solve_divides_by_huge_and_by_subnormal_pivots() {
    let engine = engine(options());
    let diagonal = Complex::new(1.0f32, 1.0);
    let least = f32::from_bits(1);
    for (pivot, known, expected) in [
        (diagonal * 0.6 * f32::MAX, diagonal * 0.15 * f32::MAX, Complex::from(0.25)),
        (diagonal * f32::MAX, diagonal.conj() * f32::MAX, -Complex::I),
        (diagonal * least, diagonal * 3.0 * least, Complex::from(3.0)),
        (Complex::new(0.0, 4.0 * least), Complex::from(2.0f32.powi(-50)), Complex::new(0.0, -(2.0f32.powi(97)))),
    ] {
        let [a, b] = [pivot, known].map(|value| Buffer::from_slice(engine.context(), &[value]).unwrap());
        let [a_view, b_view] = [&a, &b].map(|buffer| DeviceView::row_major(buffer, 1, 1));
        let solve = trsm(Side::Left, Triangle::Lower, Diagonal::NonUnit, Complex::ONE, a_view, b_view);
        solve.submit(&engine, engine.queue()).unwrap();
        let found = b.to_vec(engine.queue()).unwrap()[0];
        assert!((found - expected).l1_norm() <= 4.0 * f32::EPSILON * expected.l1_norm(), "{known} / {pivot}: {found}");
    }
}

#[test]
fn a_typed_call_waits_for_its_list() {
    let (context, engine, unordered) = out_of_order_queue();
    let [a, b] = [2.0f32, 6.0].map(|value| Buffer::from_slice(engine.context(), &[value]).unwrap());
    let [a_view, b_view] = [&a, &b].map(|buffer| DeviceView::row_major(buffer, 1, 1));
    let gate = event::Event::new(event::create_user_event(context.get()).unwrap());
    let solve = trsm(Side::Left, Triangle::Lower, Diagonal::NonUnit, 1.0, a_view, b_view);
    let done = solve.after(&[EventRef::from(&gate)]).enqueue(&engine, &unordered).unwrap();
    assert_eq!(b.to_vec(engine.queue()).unwrap(), [6.0]);
    event::set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
    done.wait().unwrap();
    assert_eq!(b.to_vec(engine.queue()).unwrap(), [3.0]);
}

#[test]
fn a_second_call_generates_no_source() {
    let engine = engine(options());
    let problems = every_routine(Element::F16, Layout::ColumnMajor, [150, 20]);
    let solve = problems.iter().find(|problem| problem.variant.routine == Routine::Trsm).unwrap();
    let generated_after_a_call = || {
        gemmsmith_tests::verify_routine(&engine, solve, &Settings::default()).unwrap();
        engine.runtime().programs_generated()
    };
    let first = generated_after_a_call();
    assert!(first > 0);
    assert_eq!(generated_after_a_call(), first);
}
