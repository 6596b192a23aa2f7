//! Batches of TRSM.

use gemmsmith::{Buffer, Complex, DeviceView, Triangle, f16, geometry::architecture::GENERIC};
use gemmsmith_blas::{Diagonal, Side, syrk, trsm};
use gemmsmith_tests::{Driver, Solves, engine, in_own_process, kinds_of_batches, options};

#[test]
fn every_kind_of_batch_is_solved_exactly() {
    let own = engine(options());
    let as_gpu = engine(options().imitating(Some(&GENERIC)));
    for (index, solves) in kinds_of_batches().enumerate() {
        solves.verify::<f32, _>(&own);
        match index % 5 {
            0 => solves.verify::<f16, _>(&own),
            1 => solves.verify::<Complex<f64>, _>(&own),
            2 => solves.verify::<f32, _>(&as_gpu),
            _ => {}
        }
    }
}

#[test]
fn launches_do_not_grow_with_the_batch() {
    in_own_process(Driver::build, || {
        let driver = Driver::open();
        let engine = engine(options());
        let launches = |order, batch| {
            let before = driver.calls("launches");
            let solves = Solves {
                side: Side::Left,
                triangle: Triangle::Lower,
                order,
                sides: 8,
                batch,
                is_shared: false,
                gap: 0,
            };
            solves.verify::<f32, _>(&engine);
            driver.calls("launches") - before
        };
        assert_eq!([launches(32, 2), launches(32, 3000)], [1, 1]);
        assert!(launches(150, 40) <= launches(150, 2));
    });
}

#[test]
fn a_batch_that_does_not_fit_is_refused_and_nothing_is_written() {
    let engine = engine(options());
    let [first, second] = [1.0f32, 2.0].map(|value| Buffer::from_slice(engine.context(), &[value; 96]).unwrap());
    let batch = |buffer, count| DeviceView::row_major(buffer, 4 * count, 4).split_rows(count).unwrap();
    let solve = |a, b| trsm(Side::Left, Triangle::Lower, Diagonal::NonUnit, 3.0, a, b);
    for (call, cause) in [
        (solve(batch(&first, 2), batch(&second, 3)), "A is a batch of 2, and B one of 3"),
        (solve(batch(&first, 7), batch(&second, 7)), "A needs a buffer of 112"),
        (solve(batch(&first, 1), batch(&second, 7)), "B needs a buffer of 112"),
        (syrk(Triangle::Lower, 1.0, batch(&first, 2), 0.0, batch(&second, 2)), "syrk takes no batches"),
    ] {
        let error = call.submit(&engine, engine.queue()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(second.to_vec(engine.queue()).unwrap(), [2.0; 96]);

    solve(batch(&first, 1), batch(&second, 6)).submit(&engine, engine.queue()).unwrap();
    assert_eq!(second.to_vec(engine.queue()).unwrap(), [[6.0; 4], [0.0; 4], [0.0; 4], [0.0; 4]].concat().repeat(6));
}
