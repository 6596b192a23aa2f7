//! Products by residues on any device, held to their bounds element by element.

mod data;
mod exact;

pub use data::{Factors, Kind, Place, Random, Verdict, kinds};
use exact::ExactSum;
use gemmsmith::{
    Complex, Element, Engine, EngineOptions, Geometry, Value,
    engine::Problem,
    geometry::with_value,
    runtime::{Arguments, driver::Driver},
};

/// The types that residues are for.
pub const ELEMENTS: [Element; 3] = [Element::F64, Element::C64, Element::C32];

/// An engine that multiplies by residues, and the counters in which its device says what became of each call.
pub struct ByResidues<D: Driver> {
    /// The engine.
    pub engine: Engine<D>,
    counters: D::Buffer,
}

impl<D: Driver> ByResidues<D> {
    /// Opens the preferred device.
    pub fn open(options: EngineOptions) -> Self {
        Self::counting(
            Engine::with_driver(D::open(None).unwrap(), options.constraints("residues".parse().unwrap())).unwrap(),
        )
    }

    /// Counts the products of an engine that makes its own choices.
    pub fn counting(engine: Engine<D>) -> Self {
        let counters = engine.runtime().driver().upload(&[0; 8], D::borrow(engine.queue())).unwrap();
        // SAFETY: every call is waited for while the counters are alive.
        unsafe { engine.runtime().count_proofs_in(D::memory(&counters).raw) };
        Self { engine, counters }
    }

    /// The products so far that have fallen back, and those that have not.
    pub fn counts(&self) -> [u32; 2] {
        let mut counts = [0u32; 2];
        let driver = self.engine.runtime().driver();
        driver.read(&self.counters, self.engine.queue(), 0, bytemuck::cast_slice_mut(&mut counts)).unwrap();
        counts
    }

    /// The product, column by column, and what became of it. `transposes` says how the factors are to lie, such as `TN`.
    pub fn multiply(&self, factors: &Factors, transposes: &str) -> (Vec<Complex<f64>>, Verdict) {
        let driver = self.engine.runtime().driver();
        let queue = D::borrow(self.engine.queue());
        let geometry = factors.geometry(transposes);
        let mut result = vec![0; factors.element.bytes_of(geometry.m() * geometry.n())];
        let [a, b] = factors.bytes(transposes);
        let buffers = [&a, &b, &result].map(|bytes| driver.upload(bytes, queue).unwrap());
        let slots = geometry.bind(|slot| (D::memory(&buffers[slot as usize]), 0));
        let before = self.counts();
        // SAFETY: the buffers are alive until the result has been read.
        unsafe {
            geometry.launch(&self.engine, queue, &Arguments { alpha: Complex::ONE, slots, ..Arguments::default() })
        }
        .unwrap();
        driver.read(&buffers[2], self.engine.queue(), 0, &mut result).unwrap();
        let verdict = match [0, 1].map(|outcome| self.counts()[outcome] - before[outcome]) {
            [1, 0] => Verdict::FallsBack,
            [0, 1] => Verdict::Proved,
            other => panic!("one call has the verdicts {other:?}"),
        };
        (factors.values_of(&result), verdict)
    }

    /// Multiplies every kind of data in every type, and checks the verdicts and about `samples` elements of each result.
    pub fn check_every_kind(&self, shape: [usize; 3], samples: usize) {
        let mut failures = Vec::new();
        for element in ELEMENTS {
            for (index, kind) in kinds(element, shape).into_iter().enumerate() {
                let (result, verdict) = self.multiply(&kind.factors, ["TN", "NT"][index % 2]);
                let worst = kind.factors.worst_error(&result, samples);
                let allowed = if kind.is_exact { 0.0 } else { allowed_roundoffs(verdict, shape[2]) };
                if worst > allowed || kind.verdict.is_some_and(|expected| expected != verdict) {
                    failures.push(format!("{element}, {}: {verdict:?}, with an error of {worst:.2}", kind.name));
                }
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}

/// The most that an element's error may be, in units of u·Σ|a||b|.
pub fn allowed_roundoffs(verdict: Verdict, k: usize) -> f64 {
    match verdict {
        Verdict::Proved => (k as f64).sqrt().min(64.0),
        Verdict::FallsBack => 4.0 * (k + 2) as f64,
    }
}

/// One part of one result, beside the exact sum. Both numbers are logarithms to base 2.
#[derive(Clone, Copy, Debug)]
pub struct PartError {
    /// Its error: −∞ if it is exact, and +∞ if it is finite where the sum is not, or the other way round.
    pub error: f64,
    /// The sum of its terms' magnitudes.
    pub magnitudes: f64,
}

impl Factors {
    /// Their product, with the factors lying as `transposes` says.
    pub fn geometry(&self, transposes: &str) -> Geometry {
        let [m, n, k] = self.shape();
        format!("{m}x{n}x{k}:{transposes}:{}", self.element).parse().unwrap()
    }

    /// The bytes of A and of B for that product.
    pub fn bytes(&self, transposes: &str) -> [Vec<u8>; 2] {
        let is_along_k = [transposes.starts_with('T'), transposes.ends_with('N')];
        let [.., k] = self.shape();
        [0, 1].map(|side| {
            let rows = &self.rows[side];
            let value = |at: usize| {
                if is_along_k[side] { rows[at / k][at % k] } else { rows[at % rows.len()][at / rows.len()] }
            };
            with_value!(self.element, T => {
                let values: Vec<T> = (0..rows.len() * k).map(|at| T::from_complex(value(at))).collect();
                bytemuck::cast_slice(&values).to_vec()
            })
        })
    }

    /// The values in a result's bytes.
    pub fn values_of(&self, bytes: &[u8]) -> Vec<Complex<f64>> {
        with_value!(self.element, T => bytemuck::pod_collect_to_vec::<u8, T>(bytes).into_iter().map(T::to_complex).collect())
    }

    /// The error of each part of the element at an index of the result.
    pub fn errors_at(&self, result: &[Complex<f64>], index: usize) -> Vec<PartError> {
        let [m, ..] = self.shape();
        let pairs = self.rows[0][index % m].iter().zip(&self.rows[1][index / m]);
        let of_part = |part: usize| {
            let terms = pairs.clone().flat_map(|(a, b)| {
                let both = if part == 0 { [(a.re, b.re), (-a.im, b.im)] } else { [(a.re, b.im), (a.im, b.re)] };
                both.into_iter().take(self.element.components())
            });
            part_error(terms, [result[index].re, result[index].im][part])
        };
        (0..self.element.components()).map(of_part).collect()
    }

    /// The errors of about `samples` evenly spread elements, in units of u·Σ|a||b|. What underflow may cost is left out.
    pub fn relative_errors(&self, result: &[Complex<f64>], samples: usize) -> Vec<f64> {
        let [.., k] = self.shape();
        let roundoff = self.element.epsilon() / 2.0;
        let underflow =
            (self.element.smallest_normal().log2() + self.element.epsilon().log2()) + (2.0 * k as f64).log2();
        let indices = (0..result.len()).step_by((result.len() / samples) | 1);
        let errors = indices.flat_map(|index| self.errors_at(result, index));
        errors
            .map(|part| if part.error <= underflow { 0.0 } else { (part.error - part.magnitudes).exp2() / roundoff })
            .collect()
    }

    /// The largest of those.
    pub fn worst_error(&self, result: &[Complex<f64>], samples: usize) -> f64 {
        self.relative_errors(result, samples).into_iter().fold(0.0, f64::max)
    }
}

fn part_error(terms: impl Iterator<Item = (f64, f64)>, found: f64) -> PartError {
    let mut error = ExactSum::ZERO;
    let mut magnitudes = ExactSum::ZERO;
    let mut not_finite = 0.0;
    for (left, right) in terms {
        if left.is_finite() && right.is_finite() {
            error.add_product(left, right);
            magnitudes.add_product(left.abs(), right.abs());
        } else {
            not_finite += left * right;
        }
    }
    if !not_finite.is_finite() || !found.is_finite() {
        let agrees = found == not_finite || found.is_nan() && not_finite.is_nan();
        return PartError { error: if agrees { f64::NEG_INFINITY } else { f64::INFINITY }, magnitudes: 0.0 };
    }
    error.add_product(found, -1.0);
    PartError { error: error.log2(), magnitudes: magnitudes.log2() }
}

/// In `fast`, the largest 2-norm of the errors in any of some rows, in units of u times that row's largest Σ|a||b|.
pub fn worst_row_error(factors: &Factors, result: &[Complex<f64>], rows: impl Iterator<Item = usize>) -> f64 {
    let [m, n, _] = factors.shape();
    let of_row = |row: usize| {
        let parts: Vec<_> = (0..n).flat_map(|column| factors.errors_at(result, column * m + row)).collect();
        let largest = parts.iter().map(|part| part.magnitudes).fold(f64::MIN, f64::max);
        let squares: f64 = parts.iter().map(|part| (2.0 * (part.error - largest)).exp2()).sum();
        squares.sqrt() / (factors.element.epsilon() / 2.0)
    };
    rows.map(of_row).fold(0.0, f64::max)
}
