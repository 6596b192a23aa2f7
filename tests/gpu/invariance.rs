//! Invariant results, across the families and the instructions that share an order.

use gemmsmith::{
    Accuracy, Engine, EngineOptions, Location,
    cuda::Cuda,
    geometry::Family::{self, Matrix, Stream, Tensor, Tiled},
    verify::Data,
};
use gemmsmith_tests::{Witness, engine, options};

/// m, n and the batch. With 9,000 rows the last wave is partial, so that groups relay their sums.
const SIZES: [[usize; 3]; 8] =
    [[1500, 1100, 1], [1, 1, 1], [4096, 1, 1], [8, 3000, 1], [100, 33, 7], [2048, 64, 1], [300, 200, 1], [9000, 40, 1]];

fn invariant(accuracy: Accuracy) -> EngineOptions {
    options().binary_cache(Location::Default).accuracy(accuracy).invariant(true)
}

fn on_cuda(options: EngineOptions) -> Engine<Cuda> {
    Engine::on_cuda(Cuda::primary(0).unwrap(), options).unwrap()
}

fn check(accuracy: Accuracy, types: &str, k: usize, data: Data, families: &[Family]) {
    let mut witness = Witness::new(types, k, data);
    witness.observe_choices(&on_cuda(invariant(accuracy)), &SIZES);
    witness.observe_choices(&on_cuda(invariant(accuracy).workspace_limit(0)), &SIZES[..1]);
    assert!(witness.distinct_results() > 20);
    assert!(families.iter().all(|family| witness.families.contains(family)), "{:?}", witness.families);

    let mut witness = Witness::new(types, k, data);
    witness.observe_choices(&engine(invariant(accuracy)), &SIZES[..3]);
}

/// Each compiles a dozen programs or more, so they are apart, to run side by side.
macro_rules! tests {
    ($($name:ident: $accuracy:ident, $types:literal, $k:literal, $data:ident, $families:expr;)*) => {$(
        #[test]
        fn $name() {
            check(Accuracy::$accuracy, $types, $k, Data::$data, &$families);
        }
    )*};
}

tests! {
    f32_keeps_its_bits: Standard, "f32:rowbias:gelu", 4096, Random, [Tensor];
    f32_keeps_its_bits_with_a_partial_step: Fast, "f32", 1001, Random, [Tensor];
    f32_keeps_its_bits_beside_rows_that_are_repaired: Standard, "f32", 600, Inf, [Tensor];
    f32_keeps_its_bits_near_underflow: Standard, "f32", 600, TinyHuge, [Tensor];
    tf32_keeps_its_bits: Tf32, "f32", 2048, Random, [Tensor];
    fma_keeps_its_bits: Ieee, "f32", 777, Random, [Tiled];
    f64_keeps_its_bits: Standard, "f64", 1000, Random, [Tensor];
    c32_keeps_its_bits: Standard, "c32", 520, Random, [Tensor];
    bf16_keeps_its_bits: Standard, "bf16-bf16-f32:rowbias:silu", 4096, Random, [Tensor, Stream];
    f16_keeps_its_bits_with_a_partial_step: Standard, "f16-f16-f32", 1001, Random, [Tensor];
    q4_k_keeps_its_bits: Standard, "q4_k-f16-f32", 2048, Random, [Tensor, Stream];
    q5_0_keeps_its_bits: Standard, "q5_0-bf16-f32", 1056, Random, [Tensor, Stream];
    q5_1_keeps_its_bits: Standard, "q5_1-f16-f32", 512, Softmax, [Tensor, Stream];
    fp8_keeps_its_bits: Standard, "e4m3-e4m3-f32", 1001, Random, [Matrix];
    weights_by_f32_keep_their_bits: Standard, "q6_k-f32-f32", 1024, Random, [Tiled];
}
