//! What the matrix units lose when they add fp8, beside cuBLASLt. The verifier's bound rests on this.

use gemmsmith::{
    Accuracy, Buffer, E4m3, Element, Geometry, Operand, Operands,
    verify::{Data, FP8_WORST_LOSS, product},
};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::{on_cublas, open};

const SIDE: usize = 512;

fn draw(data: Data, operand: Operand, k: usize) -> Vec<E4m3> {
    let mut random = ChaCha8Rng::seed_from_u64(operand as u64);
    (0..SIDE * k).map(|_| E4m3::from_f32(data.draw(operand, Element::E4m3, k, false, &mut random) as f32)).collect()
}

#[test]
fn the_verifier_s_bound_is_within_a_few_times_what_is_lost() {
    let engine = open(Accuracy::Standard, "tensor_BYT1");
    let mut worst_of_all = 0.0f64;
    println!("\n| data | k | ours, of Σ|a·b| | cuBLASLt |\n|---|---|---|---|");
    for &data in Data::ALL.iter().filter(|data| ![Data::Inf, Data::Nan, Data::Zeros].contains(data)) {
        for k in [16, 32, 128, 1024, 8192] {
            let geometry: Geometry = format!("{SIDE}x{SIDE}x{k}:TN:e4m3-e4m3-f32").parse().unwrap();
            let [a, b] = [Operand::A, Operand::B].map(|operand| draw(data, operand, k));
            let [wide_a, wide_b] =
                [&a, &b].map(|values| values.iter().map(|value| value.to_f32().into()).collect::<Vec<f64>>());
            let [exact, sizes] = [|value| value, f64::abs].map(|map| product(&wide_b, &wide_a, k, map));
            let worst_loss = |found: Vec<f32>| {
                let losses = (0..found.len())
                    .map(|at| (f64::from(found[at]) - exact[at]).abs() / sizes[at].max(f64::MIN_POSITIVE));
                losses.map(f64::abs).max_by(f64::total_cmp).unwrap()
            };

            let [on_a, on_b] = [&a, &b].map(|values| Buffer::from_slice(engine.context(), values).unwrap());
            let c = Buffer::new(engine.context(), SIDE * SIDE).unwrap();
            engine.submit(engine.queue(), &geometry, Operands::mixed(1.0, &on_a, &on_b, 0.0, &c)).unwrap();
            let ours = worst_loss(c.to_vec(engine.queue()).unwrap());
            let theirs = worst_loss(on_cublas(
                &geometry,
                [&a, &b].map(|values| bytemuck::cast_slice(values)),
                Accuracy::Standard,
            ));
            println!("| {data} | {k} | {ours:.1e} | {theirs:.1e} |");
            assert!(ours <= 1.5 * theirs + f64::from(f32::EPSILON), "{data} {k}");
            worst_of_all = worst_of_all.max(ours);
        }
    }
    assert!((2.0..8.0).contains(&(FP8_WORST_LOSS / worst_of_all)), "{worst_of_all:e}");
}
