//! The calls on which a calibration times its kernels.

use gemmsmith::{Element, Geometry, Operand, geometry::DeviceProfile, select::CublasMath};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::problems;

/// These come first, because they show the rates: of arithmetic, of memory and of launches.
const LANDMARKS: [&str; 5] = ["1024x1024x1024", "4096x4096x4096", "8192x1x8192:TN", "8192x1x8192", "32x32x32"];
/// Beside cuBLAS, no other problem shows the rate of the matrix units.
const LANDMARK_OF_MATRIX_UNITS: &str = "4096x4096x4096:TN:f16";
/// The types of the random problems, in turn. Most calls are in f32.
const TYPES: [Element; 8] =
    [Element::F32, Element::F32, Element::F16, Element::F32, Element::F32, Element::F64, Element::F32, Element::Bf16];
/// What the stand-in serves, in turn. There is an odd number of them, so that each is timed both inside and outside graphs.
const SERVED: [(Element, CublasMath); 7] = {
    const SINGLE: (Element, CublasMath) = (Element::F32, CublasMath::Plain);
    [SINGLE, SINGLE, (Element::F32, CublasMath::Tf32), SINGLE, SINGLE, (Element::C32, CublasMath::Plain), SINGLE]
};

/// A problem, and how it is called.
#[derive(Clone, Copy)]
pub struct Trial {
    pub problem: Geometry,
    pub math: CublasMath,
    /// Whether β is other than 0, even if `--beta` is 0.
    pub reads_c: bool,
    pub in_graph: bool,
}

impl From<Geometry> for Trial {
    fn from(problem: Geometry) -> Self {
        Self { problem, math: CublasMath::Plain, reads_c: false, in_graph: false }
    }
}

fn landmarks(texts: impl IntoIterator<Item = &'static str>) -> impl Iterator<Item = Trial> {
    texts.into_iter().map(|text| text.parse::<Geometry>().expect("a landmark is a valid problem").into())
}

/// Those for the choice among our own kernels, with no end.
pub fn of_all_types(seed: u64, profile: &DeviceProfile) -> impl Iterator<Item = Trial> + use<> {
    let has_f64 = profile.has_f64;
    let types = TYPES.into_iter().cycle().filter(move |&element| element != Element::F64 || has_f64);
    let typed = |(shape, element): (Geometry, Element)| shape.to_builder().element(element).build().ok();
    landmarks(LANDMARKS).chain(problems::random(seed, Default::default()).zip(types).filter_map(typed).map(Trial::from))
}

/// Those for the choice between cuBLAS and us, with no end. Small calls are many here, since those are easiest to lose.
pub fn beside_cublas(seed: u64) -> impl Iterator<Item = Trial> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let drawn = SERVED.into_iter().cycle().enumerate().map(move |(index, (element, math))| Trial {
        problem: draw_call(&mut random, element, math),
        math,
        reads_c: random.random_ratio(1, 3),
        in_graph: index % 2 == 1,
    });
    landmarks(LANDMARKS.into_iter().chain([LANDMARK_OF_MATRIX_UNITS])).chain(drawn)
}

/// A shape such as programs give to cuBLAS: often aligned, and now and then narrow or a batch.
fn draw_call(random: &mut ChaCha8Rng, element: Element, math: CublasMath) -> Geometry {
    let is_plain = math == CublasMath::Plain;
    let batch =
        if is_plain && random.random_ratio(1, 8) { random.random_range(1.0..7.0f64).exp2() as usize } else { 1 };
    let exponents = match (is_plain, batch) {
        // TF32 is served only from a k of about 2^10.3.
        (false, _) => 10.3..13.0,
        (true, 1) => 4.0..13.0,
        (true, _) => 4.0..10.0,
    };
    let multiples: &[usize] = if is_plain { &[1, 1, 8, 64] } else { &[1, 8, 64] };
    let multiple = multiples[random.random_range(0..multiples.len())];
    let mut sizes: [usize; 3] = std::array::from_fn(|_| {
        (random.random_range::<f64, _>(exponents.clone()).exp2() as usize).next_multiple_of(multiple)
    });
    if is_plain && random.random_ratio(1, 6) {
        sizes[random.random_range(0..2)] = random.random_range(0.0..4.0f64).exp2() as usize;
    }
    let [m, n, k] = sizes;
    let builder = Geometry::builder(m, n, k).element(element).batch(batch);
    let builder = builder.transposed(Operand::A, random.random()).transposed(Operand::B, random.random());
    builder.build().expect("these sizes are valid")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn beside_cublas_each_served_type_is_timed_inside_and_outside_graphs_with_and_without_beta() {
        let kind = |trial: Trial| (trial.problem.element(), trial.math, trial.in_graph, trial.reads_c);
        let drawn = beside_cublas(1).skip(LANDMARKS.len() + 1).take(200);
        assert_eq!(drawn.map(kind).collect::<HashSet<_>>().len(), 3 * 2 * 2);
    }
}
