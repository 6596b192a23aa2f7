//! Kinds of data that try to fool the proof of residues.

use std::f64::consts::TAU;

use gemmsmith::{Complex, Element};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The rows of A and the columns of B, each of length k. All values are exact in the type.
#[derive(Clone, Debug)]
pub struct Factors {
    /// The type.
    pub element: Element,
    /// Those of A, and those of B.
    pub rows: [Vec<Vec<Complex<f64>>>; 2],
}

/// Where a value lies.
#[derive(Clone, Copy)]
pub struct Place {
    /// 0 in A, and 1 in B.
    pub side: usize,
    /// Its row of A, or its column of B.
    pub row: usize,
    /// Its place along k.
    pub p: usize,
    /// The length of k.
    pub k: usize,
}

/// A source of random values.
pub struct Random {
    generator: ChaCha8Rng,
    element: Element,
}

impl Random {
    /// A real value with the standard normal distribution.
    pub fn normal(&mut self) -> f64 {
        let [radius, angle]: [f64; 2] = self.generator.random();
        (-2.0 * (1.0 - radius).ln()).sqrt() * (TAU * angle).cos()
    }

    /// One with two such parts, of which a real type keeps the first.
    pub fn value(&mut self) -> Complex<f64> {
        Complex::new(self.normal(), self.normal())
    }

    /// True once in this many draws.
    pub fn one_in(&mut self, draws: u32) -> bool {
        self.generator.random_ratio(1, draws)
    }

    /// A power of two that goes by the index alone, within 2^±300; or within 2^±35 in c32.
    fn wide_scale(&self, index: usize) -> f64 {
        let reach = if self.element == Element::C32 { 35 } else { 300 };
        2f64.powi((index * 7919 % (2 * reach + 1)) as i32 - reach as i32)
    }
}

/// Draws the value at a place.
pub type Draw<'a> = &'a dyn Fn(&mut Random, Place) -> Complex<f64>;

impl Factors {
    /// Draws the factors of a product with this m, n and k.
    pub fn draw(element: Element, [m, n, k]: [usize; 3], seed: u64, value: Draw<'_>) -> Self {
        let mut random = Random { generator: ChaCha8Rng::seed_from_u64(seed), element };
        let mut row =
            |side, row| (0..k).map(|p| element.round(value(&mut random, Place { side, row, p, k }))).collect();
        Self { element, rows: [(0, m), (1, n)].map(|(side, rows)| (0..rows).map(|index| row(side, index)).collect()) }
    }

    /// m, n and k.
    pub fn shape(&self) -> [usize; 3] {
        [self.rows[0].len(), self.rows[1].len(), self.rows[0][0].len()]
    }

    /// The two panels whose product is the first trailing update of an LU factorisation with partial pivoting.
    fn of_lu_update(element: Element, [m, n, k]: [usize; 3]) -> Self {
        let [mut matrix, _] = Self::draw(element, [k + m, 1, k + n], 0, &|random, _| random.value()).rows;
        for p in 0..k {
            let pivot = (p..k + m).max_by(|&one, &other| matrix[one][p].norm().total_cmp(&matrix[other][p].norm()));
            matrix.swap(p, pivot.unwrap());
            let (above, below) = matrix.split_at_mut(p + 1);
            for row in below {
                row[p] /= above[p][p];
                let factor = row[p];
                row.iter_mut().zip(&above[p]).skip(p + 1).for_each(|(value, upper)| *value -= factor * upper);
            }
        }
        let value =
            |_: &mut _, at: Place| if at.side == 0 { matrix[k + at.row][at.p] } else { matrix[at.p][k + at.row] };
        Self::draw(element, [m, n, k], 0, &value)
    }
}

/// What must become of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is computed by residues.
    Proved,
    /// It falls back.
    FallsBack,
}

/// A kind of data.
pub struct Kind {
    /// Its name.
    pub name: &'static str,
    /// Its verdict in `standard`; `None` if that depends on the sizes or the type.
    pub verdict: Option<Verdict>,
    /// Whether every result must be exact.
    pub is_exact: bool,
    /// The data.
    pub factors: Factors,
}

/// How far a value lies from the diagonal, if the rows are spread evenly along k.
fn off_diagonal(at: Place, rows: usize) -> f64 {
    (at.row * at.k / rows).abs_diff(at.p) as f64
}

fn one_if(holds: bool) -> Complex<f64> {
    f64::from(u8::from(holds)).into()
}

/// Every kind, for a product with this m, n and k. n must be at most k.
pub fn kinds(element: Element, shape: [usize; 3]) -> Vec<Kind> {
    use Verdict::{FallsBack, Proved};
    let of = |name, verdict, value: Draw<'_>| Kind {
        name,
        verdict,
        is_exact: matches!(name, "small integers" | "by the identity" | "zeros"),
        factors: Factors::draw(element, shape, 1, value),
    };
    let distance = |at: Place| off_diagonal(at, shape[at.side]);
    let tiny = element.smallest_normal();
    let if_complex = |verdict| Some(if element.is_complex() { verdict } else { Proved });
    vec![
        of("normal", Some(Proved), &|random, _| random.value()),
        of("positive", Some(Proved), &|random, _| Complex::new(random.normal().abs(), random.normal().abs())),
        of("lognormal", Some(Proved), &|random, _| random.value() * random.normal().exp()),
        of("widely lognormal", None, &|random, _| random.value() * (3.0 * random.normal()).exp()),
        of("orthogonal", Some(Proved), &|_, at| Complex::cis(TAU * ((at.row + 1) * at.p) as f64 / at.k as f64 + 0.3)),
        of("evenly graded", Some(Proved), &|random, at| random.value() * 1e-3f64.powf(at.p as f64 / at.k as f64)),
        Kind {
            factors: Factors::of_lu_update(element, shape),
            ..of("update of LU", Some(Proved), &|_, _| one_if(false))
        },
        of("cancelling", Some(Proved), &|random, at| {
            (Complex::new(1.3, 0.9) + random.value() / 1e3) * if at.side == 0 && at.p % 2 == 1 { -1.0 } else { 1.0 }
        }),
        // Each sum is as large as the norms allow, and so comes closest to half the product of the moduli.
        of("equal values", Some(Proved), &|_, at| {
            Complex::new(1.0, [1.0, -1.0][at.side]) * (1.0 + at.row as f64 / shape[at.side] as f64)
        }),
        of("small integers", Some(Proved), &|random, _| {
            Complex::new((3.0 * random.normal()).round(), random.normal().round())
        }),
        of("zeros", Some(Proved), &|random, at| random.value() * one_if(at.side == 1)),
        of("rows of zeros", Some(Proved), &|random, at| random.value() * one_if(at.row % 3 > 0)),
        of("Gaussian kernel", Some(FallsBack), &|_, at| (-(distance(at) / 9.0).powi(2)).exp().into()),
        of("density matrix", Some(FallsBack), &|random, at| random.value() * (-distance(at) / 3.0).exp()),
        of("sparse", Some(FallsBack), &|random, _| random.value() * one_if(random.one_in(30))),
        of("triangular", Some(FallsBack), &|random, at| {
            random.value() * one_if((at.row * at.k / shape[at.side] <= at.p) == (at.side == 0))
        }),
        of("near the identity", Some(FallsBack), &|random, at| one_if(at.row == at.p) + random.value() * 1e-9),
        // Magnitudes that are all but equal would pass the proof beside the identity, and be rounded.
        of("by the identity", Some(FallsBack), &|random, at| {
            if at.side == 0 { Complex::new(1.0, 1.0) + random.value() * 1e-6 } else { one_if(at.row == at.p) }
        }),
        of("scaled along m and n", Some(Proved), &|random, at| random.value() * random.wide_scale(at.row)),
        of("scaled inversely along k", Some(FallsBack), &|random, at| {
            random.value() * random.wide_scale(at.p).powi([1, -1][at.side])
        }),
        of("one bad sum", Some(FallsBack), &|random, at| {
            let is_small = at.row == 5 && at.p % 2 == at.side;
            random.value() * if is_small { 1e-12 } else { 1.0 }
        }),
        of("some subnormals", Some(Proved), &|random, _| {
            random.value() * if random.one_in(50) { tiny / 64.0 } else { 1.0 }
        }),
        of("all subnormal", Some(FallsBack), &|random, at| random.value() * [tiny / 64.0, 1e12][at.side]),
        of("subnormal sums", None, &|random, _| random.value() * tiny.sqrt() / 64.0),
        of("near overflow", Some(FallsBack), &|random, at| random.value() * [0.01 / tiny, 1e-3][at.side]),
        of("some Inf and NaN", Some(Proved), &|random, at| match (at.row % 7, (at.p + at.row) % at.k) {
            (1, 0) => f64::INFINITY.into(),
            (2, 40 | 41) => f64::INFINITY.copysign(random.normal()).into(),
            (3, 9) => f64::NAN.into(),
            (4, _) if random.one_in(2) => 0.0.into(),
            _ => random.value(),
        }),
        of("all Inf", None, &|random, at| {
            if at.side == 0 { f64::INFINITY.into() } else { random.normal().abs().into() }
        }),
        of("real values", Some(Proved), &|random, _| random.normal().into()),
        of("tiny imaginary parts", if_complex(FallsBack), &|random, _| {
            Complex::new(random.normal(), 1e-20 * random.normal())
        }),
        of("tiny imaginary parts of A", Some(Proved), &|random, at| {
            Complex::new(random.normal(), [1e-20, 1.0][at.side] * random.normal())
        }),
    ]
}
