//! What CI cannot test: the tensor and stream families, the CUDA back end, and the evidence that `standard` deserves to be the default.
//!
//! It needs one of NVIDIA's Hopper GPUs, with 12 GiB free, and the CUDA toolkit.

mod accuracy;
mod cuda;
mod fast;
mod fp8;
mod invariance;
mod join;
mod kernels;
mod mma_sync;
mod residues;
mod routines;
mod stream;
mod tf32;
mod weights;

use std::sync::LazyLock;

use gemmsmith::{
    Accuracy, Buffer, Element, Engine, Geometry, HyperParams, Location, Operand, Operands,
    verify::{Data, product, relative_error},
};
use gemmsmith_peers::{Job, Peer};
use gemmsmith_tests::{engine, options};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const EPSILON: f64 = f32::EPSILON as f64;
/// The values of `ATM`: `mma.sync` and `wgmma`.
const ATOMS: [u8; 2] = [0, 1];

fn open(accuracy: Accuracy, constraints: &str) -> Engine {
    let engine =
        engine(options().binary_cache(Location::Default).accuracy(accuracy).constraints(constraints.parse().unwrap()));
    assert_eq!(engine.runtime().matrix_units_failure(), None);
    engine
}

/// `standard`, held to the matrix units even where an FMA kernel would be faster.
static STANDARD: LazyLock<Engine> = LazyLock::new(|| open(Accuracy::Standard, "tensor"));
static IEEE: LazyLock<Engine> = LazyLock::new(|| open(Accuracy::Ieee, ""));

/// Rows of A and of B, each of length k.
struct Factors {
    a: Vec<f32>,
    b: Vec<f32>,
    k: usize,
}

impl Factors {
    /// `value` is given the generator, whether the row is of A, and the place in it.
    fn draw([m, n, k]: [usize; 3], mut value: impl FnMut(&mut ChaCha8Rng, bool, usize) -> f32) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(k as u64);
        let [a, b] = [(true, m), (false, n)]
            .map(|(is_a, rows)| (0..rows * k).map(|at| value(&mut random, is_a, at % k)).collect());
        Self { a, b, k }
    }

    fn of_kind(shape: [usize; 3], data: Data) -> Self {
        let operand = |is_a| if is_a { Operand::A } else { Operand::B };
        Self::draw(shape, |random, is_a, _| data.draw(operand(is_a), Element::F32, shape[2], false, random) as f32)
    }

    fn geometry(&self) -> Geometry {
        format!("{}x{}x{}:TN", self.a.len() / self.k, self.b.len() / self.k, self.k).parse().unwrap()
    }

    fn reference(&self) -> Vec<f64> {
        let [a, b] = [&self.a, &self.b].map(|values| values.iter().map(|&value| value.into()).collect::<Vec<f64>>());
        product(&b, &a, self.k, |value| value)
    }

    fn on_cublas(&self) -> Vec<f32> {
        self.on_cublas_in(Accuracy::Standard)
    }

    fn on_cublas_in(&self, accuracy: Accuracy) -> Vec<f32> {
        on_cublas(&self.geometry(), [&self.a, &self.b].map(|values| bytemuck::cast_slice(values)), accuracy)
    }

    fn on(&self, engine: &Engine, params: Option<&HyperParams>) -> Vec<f32> {
        let geometry = self.geometry();
        let [a, b] = [&self.a, &self.b].map(|values| Buffer::from_slice(engine.context(), values).unwrap());
        let c = Buffer::new(engine.context(), geometry.m() * geometry.n()).unwrap();
        let plan = params.map_or_else(|| engine.plan(&geometry), |params| engine.plan_with(&geometry, params)).unwrap();
        plan.submit(engine.queue(), Operands::new(1.0, &a, &b, 0.0, &c)).unwrap();
        c.to_vec(engine.queue()).unwrap()
    }
}

/// cuBLAS's result, in f32, for the bytes of A and B.
fn on_cublas(geometry: &Geometry, inputs: [&[u8]; 2], accuracy: Accuracy) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(&bytes_from_cublas(geometry, inputs, accuracy))
}

/// The bytes of its result, in any type.
fn bytes_from_cublas(geometry: &Geometry, [a, b]: [&[u8]; 2], accuracy: Accuracy) -> Vec<u8> {
    let cublas = Peer::Cublas.load(&IEEE.profile().name, IEEE.runtime().device().uuid().ok()).unwrap();
    let zeros = vec![0; geometry.element().bytes_of(geometry.m() * geometry.n())];
    let mut c = zeros.clone();
    let buffers = [a, b, &zeros];
    let mut job = Job::new(gemmsmith_peers::Problem::Product(*geometry), &buffers);
    job.accuracy = accuracy;
    let mut run = cublas.prepare(&job).unwrap();
    run.time(1).unwrap();
    run.read_output(0, &mut c).unwrap();
    c
}

fn signed(random: &mut ChaCha8Rng) -> f32 {
    random.random_range(-1.0..1.0f64) as f32
}

/// The norm-wise error; infinite if an element is Inf or NaN and should not be, or the other way round.
fn error_where_finite(found: &[f32], reference: &[f64]) -> f64 {
    let pairs = found.iter().map(|&value| f64::from(value)).zip(reference.iter().copied());
    let (finite, others): (Vec<_>, Vec<_>) = pairs.partition(|(_, expected)| expected.is_finite());
    let (found, expected): (Vec<_>, Vec<_>) = finite.into_iter().unzip();
    let agree = others.iter().all(|(found, expected)| found == expected || found.is_nan() && expected.is_nan());
    let error = relative_error(found, &expected);
    // A NaN would pass every comparison of the form `error > bound`, and `f64::max` would drop it.
    if agree && !error.is_nan() { error } else { f64::INFINITY }
}

type Draw = Box<dyn Fn([usize; 3]) -> Factors>;

/// The command line's kinds of data, and some more.
fn kinds_of_data() -> Vec<(&'static str, Draw)> {
    let of_values =
        |value: fn(&mut ChaCha8Rng, bool, usize) -> f32| -> Draw { Box::new(move |shape| Factors::draw(shape, value)) };
    let mut kinds = vec![
        ("positive", of_values(|random, _, _| signed(random).abs())),
        ("wide-range", of_values(|random, _, _| signed(random) * random.random_range(-30.0..30.0f32).exp2())),
        // Large products of alternating sign, whose sum is a thousandth of their size.
        (
            "cancelling",
            of_values(|random, is_a, p| (1.0 + signed(random) / 1e3) * if is_a && p % 2 == 1 { -1.3 } else { 1.3 }),
        ),
        // Every sum is subnormal, or nearly.
        ("underflowing", of_values(|random, _, _| signed(random) * 1e-20)),
        // Some of the units' sums overflow and others do not.
        ("large", of_values(|random, _, _| signed(random) * 2e12)),
    ];
    kinds.extend(
        Data::ALL.iter().map(|&data| (data.name(), Box::new(move |shape| Factors::of_kind(shape, data)) as Draw)),
    );
    kinds
}
