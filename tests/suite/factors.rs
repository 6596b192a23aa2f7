//! α and β at their extremes, in every way in which sums reach C.

use gemmsmith::{Buffer, Engine, Geometry, Operands, Plan, Stored, Value, bf16, f16};
use gemmsmith_tests::{FUSED, PACKED_AND_SPLIT, engine, options};

/// The model's choice; a fused, a separate and an atomic reduction.
fn plans(engine: &Engine, geometry: &Geometry) -> Vec<Plan> {
    let with = |geometry: &Geometry, params: &str| engine.plan_with(geometry, &params.parse().unwrap());
    let in_place = PACKED_AND_SPLIT.replace("WOS2", "WOS0").replace("WOS1", "WOS0");
    let mut plans = vec![engine.plan(geometry).unwrap()];
    if geometry.element() == f32::TYPE {
        let others =
            [with(geometry, FUSED), with(geometry, &in_place), with(&geometry.with_workspace(Some(0)), &in_place)];
        plans.extend(others.map(Result::unwrap));
    }
    plans
}

#[test]
fn alpha_meets_only_whole_sums() {
    let engine = engine(options());
    let [m, n, k] = [128, 96, 2048];
    let upload = |values: Vec<f32>| Buffer::from_slice(engine.context(), &values).unwrap();
    let b = upload(vec![1.0; k * n]);
    // A's second half is zeros, which Inf must not meet; or it cancels the first, which must not overflow.
    for (second_half, alpha, expected) in [(0.0, f32::INFINITY, f32::INFINITY), (-1.0, f32::MAX, 10.0)] {
        let a = upload([1.0, second_half].map(|value| vec![value; m * k / 2]).concat());
        for plan in plans(&engine, &Geometry::builder(m, n, k).build().unwrap()) {
            let c = upload(vec![5.0; m * n]);
            plan.submit(engine.queue(), Operands::new(alpha, &a, &b, 2.0, &c)).unwrap();
            assert!(c.to_vec(engine.queue()).unwrap() == vec![expected; m * n], "{alpha}: {}", plan.params());
        }
    }
}

/// The bits of C after a call with α = 0, in each plan.
fn scaled<T: Value<Sum = f32>>(engine: &Engine, values: [T; 2], beta: f32) -> Vec<Vec<u8>> {
    let geometry = Geometry::builder(64, 8, 40).element(T::TYPE).build().unwrap();
    let factor = Buffer::<T>::new(engine.context(), 64 * 40).unwrap();
    let run = |plan: &Plan| {
        let c = Buffer::from_slice(engine.context(), &values.repeat(256)).unwrap();
        plan.submit(engine.queue(), Operands::new(0.0, &factor, &factor, beta, &c)).unwrap();
        bytemuck::cast_slice(&c.to_vec(engine.queue()).unwrap()).to_vec()
    };
    plans(engine, &geometry).iter().map(run).collect()
}

#[test]
fn with_nothing_to_add_c_keeps_its_bits() {
    fn assert_gives<T: Value<Sum = f32>>(engine: &Engine, values: [T; 2], beta: f32, expected: [T; 2]) {
        let expected = bytemuck::bytes_of(&expected).repeat(256);
        assert!(scaled(engine, values, beta).iter().all(|found| *found == expected), "{values:?} times {beta}");
    }
    let engine = engine(options());
    // Minus zero, and a signalling NaN.
    let single = [0x8000_0000, 0x7f80_1234].map(f32::from_bits);
    let half = [0x8000, 0x7c12].map(f16::from_bits);
    let brain = [0x8000, 0x7f81].map(bf16::from_bits);
    assert_gives(&engine, single, 1.0, single);
    assert_gives(&engine, half, 1.0, half);
    assert_gives(&engine, brain, 1.0, brain);
    assert_gives(&engine, [-0.0f32, 0.0], 2.0, [-0.0, 0.0]);
    assert_gives(&engine, single, 0.0, [0.0, 0.0]);
}
