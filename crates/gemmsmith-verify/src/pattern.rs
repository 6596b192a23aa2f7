use gemmsmith_geometry::{Complex, Triangle, Value};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

/// Elements of [`poison`] after each operand.
pub const GUARD: usize = 256;

/// What fills every element that no kernel may use or change.
pub fn poison<T: Value>() -> T {
    T::from_complex(Complex::new(f64::NAN, f64::NAN))
}

/// The contents of one operand's buffer. Rows run along m for A and C, and along n for B.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pattern {
    /// For each row of each matrix, twice its class, plus 1 if it is negated. Empty if the operand must not be read.
    pub labels: Vec<u32>,
    /// The values of each class, as `[class][length]`, all exact in the element type. A complex one takes two places.
    pub table: Vec<f64>,
    /// The rows and length of one matrix.
    pub shape: [usize; 2],
    /// The distances from one row to the next, along a row, and from one matrix to the next.
    pub steps: [usize; 3],
    /// The first element.
    pub offset: usize,
    /// The length of the buffer.
    pub buffer_length: usize,
    /// The places that a value takes in the table.
    #[doc(hidden)]
    pub components: usize,
    /// The part of each matrix that has values, unless all of it does.
    #[doc(hidden)]
    pub triangle: Option<Triangle>,
}

impl Pattern {
    /// Draws the rows of `matrices` matrices from at most `most_classes` classes. `value` is told which is the first.
    pub(crate) fn draw(
        &mut self,
        matrices: usize,
        most_classes: usize,
        seed: u64,
        value: impl Fn(bool, &mut ChaCha8Rng) -> f64 + Sync,
    ) {
        let [rows, length] = self.shape;
        // Fewer classes keep the table small when rows are very long.
        let classes = ((1 << 22) / length.max(1)).clamp(7, most_classes).min(rows * matrices);
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut label = |row: usize| {
            2 * if row < classes { row } else { random.random_range(0..classes) } as u32
                + u32::from(random.random::<bool>())
        };
        self.labels = (0..rows * matrices).map(&mut label).collect();
        self.table = vec![0.0; classes * length * self.components];
        self.table.par_chunks_mut(1 << 14).enumerate().for_each(|(stream, values)| {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            random.set_stream(stream as u64 + 1);
            for (index, place) in values.iter_mut().enumerate() {
                *place = value(stream + index == 0, &mut random);
            }
        });
    }

    /// The class and sign of a row.
    #[inline]
    pub(crate) fn label(&self, matrix: usize, row: usize) -> (usize, f64) {
        let label = self.labels[if self.steps[2] == 0 { row } else { matrix * self.shape[0] + row }];
        (label as usize / 2, 1.0 - 2.0 * f64::from(label % 2))
    }

    #[inline]
    pub(crate) fn value(&self, matrix: usize, row: usize, along: usize) -> Complex<f64> {
        let (class, sign) = self.label(matrix, row);
        let parts = &self.table[(class * self.shape[1] + along) * self.components..];
        Complex::new(parts[0], if self.components == 2 { parts[1] } else { 0.0 }) * sign
    }

    /// The whole buffer, with [`poison`] before, between and after the operand's elements.
    pub fn to_buffer<T: Value>(&self) -> Vec<T> {
        let mut buffer = vec![poison(); self.buffer_length];
        for index in 0..self.labels.len() {
            let (matrix, row) = (index / self.shape[0], index % self.shape[0]);
            for along in (0..self.shape[1]).filter(|&along| self.triangle.is_none_or(|part| part.contains(row, along)))
            {
                buffer[self.offset + row * self.steps[0] + along * self.steps[1] + matrix * self.steps[2]] =
                    T::from_complex(self.value(matrix, row, along));
            }
        }
        buffer
    }
}
