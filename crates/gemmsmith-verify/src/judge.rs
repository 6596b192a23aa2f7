//! Compares a result with the reference.

use std::ops::Range;

use gemmsmith_geometry::{Accuracy, Element, Operand, Scalar};
use rayon::prelude::*;

use crate::{Case, Data, poison, precise::Precise};

const TF32_EPSILON: f64 = 1.0 / 1024.0;
const SAMPLE_LINES: usize = 8;
const SAMPLE_LENGTH: usize = 4096;

/// How a result is wrong.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Mismatch {
    /// One element is not exact, or is outside its bound.
    #[error("C[{row}, {column}] of matrix {matrix} is {found}, but should be {expected}")]
    #[non_exhaustive]
    Element {
        /// Which of the batch.
        matrix: usize,
        /// Its row.
        row: usize,
        /// Its column.
        column: usize,
        /// Its value.
        found: f64,
        /// The reference.
        expected: f64,
    },
    /// The elements are each within their bound, but together too far off.
    #[error("the relative error of C is {error:.2e}, above the bound of {bound:.2e}")]
    #[non_exhaustive]
    Norm {
        /// The relative error.
        error: f64,
        /// Its bound.
        bound: f64,
    },
    /// Memory outside C was written.
    #[error("{0} elements outside C were changed")]
    Guard(usize),
    /// What was handed in is not the buffer, or the samples, of this case.
    #[error("the result does not have the expected length")]
    Length,
}

/// Sums of squares: of the errors, of the reference, and of the errors that are allowed.
type Squares = [f64; 3];

fn add(one: Squares, other: Squares) -> Result<Squares, Mismatch> {
    Ok([0, 1, 2].map(|index| one[index] + other[index]))
}

fn conclude([error, size, allowed]: Squares) -> Result<f64, Mismatch> {
    let relative = |squares: f64| if squares == 0.0 { 0.0 } else { (squares / size).sqrt() };
    if error <= allowed {
        Ok(relative(error))
    } else {
        Err(Mismatch::Norm { error: relative(error), bound: relative(allowed) })
    }
}

impl Case {
    /// Checks C's whole buffer after the call, guard zones included, and returns its relative error.
    ///
    /// # Errors
    /// The first thing that is wrong.
    pub fn check<T: Scalar>(&self, buffer: &[T]) -> Result<f64, Mismatch> {
        if buffer.len() != self.pattern(Operand::C).buffer_length {
            return Err(Mismatch::Length);
        }
        let ([length, lines], poison) = (self.lines(), poison::<T>());
        let judge = |line| self.judge(line, &buffer[self.start_of(line)..][..length]);
        let squares = (0..lines).into_par_iter().map(judge).try_reduce(Squares::default, add)?;
        let changed = |values: &[T]| {
            values.iter().filter(|value| bytemuck::bytes_of(*value) != bytemuck::bytes_of(&poison)).count()
        };
        let inside = (0..lines).into_par_iter().map(|line| changed(&buffer[self.start_of(line)..][..length]));
        match buffer.par_chunks(1 << 16).map(changed).sum::<usize>() - inside.sum::<usize>() {
            0 => conclude(squares),
            changed => Err(Mismatch::Guard(changed)),
        }
    }

    /// A few ranges of C's buffer, from its first line to its last, for a quick look at a result.
    pub fn samples(&self) -> impl Iterator<Item = Range<usize>> {
        self.sample_lines().map(|line| self.start_of(line)..self.start_of(line) + self.lines()[0].min(SAMPLE_LENGTH))
    }

    /// Checks the values of the [`samples`](Self::samples), and returns their relative error.
    ///
    /// # Errors
    /// The first thing that is wrong.
    pub fn check_samples<T: Scalar>(&self, samples: &[Vec<T>]) -> Result<f64, Mismatch> {
        if !self.samples().map(|range| range.len()).eq(samples.iter().map(Vec::len)) {
            return Err(Mismatch::Length);
        }
        conclude(
            self.sample_lines()
                .zip(samples)
                .try_fold(Squares::default(), |sum, (line, values)| add(sum, self.judge(line, values)?))?,
        )
    }

    fn sample_lines(&self) -> impl Iterator<Item = usize> + use<> {
        let lines = self.lines()[1];
        let count = lines.min(SAMPLE_LINES);
        (0..count).map(move |index| index * (lines - 1) / (count - 1).max(1))
    }

    /// The length of C's contiguous lines, and their number in the whole batch.
    fn lines(&self) -> [usize; 2] {
        let (m, n, batch) =
            (self.geometry.m(), self.geometry.n(), if self.geometry.is_empty() { 0 } else { self.geometry.batch() });
        if self.geometry.is_reflected() { [n, m * batch] } else { [m, n * batch] }
    }

    /// The matrix that a line is in, and its number there.
    fn place_of(&self, line: usize) -> (usize, usize) {
        let per_matrix = self.lines()[1] / self.geometry.batch();
        (line / per_matrix, line % per_matrix)
    }

    fn start_of(&self, line: usize) -> usize {
        let (c, (matrix, line)) = (self.pattern(Operand::C), self.place_of(line));
        c.offset + matrix * c.steps[2] + line * self.geometry.leading_dimension(Operand::C)
    }

    fn judge<T: Scalar>(&self, line: usize, values: &[T]) -> Result<Squares, Mismatch> {
        let Self { patterns: [a, b, c], sums, magnitudes, settings, .. } = self;
        let (element, k, (matrix, line)) = (self.geometry.element(), self.geometry.k() as f64, self.place_of(line));
        let (b_classes, by_rows) = (b.table.len() / b.shape[1].max(1), self.geometry.is_reflected());

        let epsilon = element.accumulator().epsilon();
        let input_epsilon =
            if element == Element::F32 && settings.accuracy == Accuracy::Tf32 { TF32_EPSILON } else { 0.0 };
        let (rounding, worst) = (element.epsilon() / 2.0, 2.0 * (k + 2.0) * epsilon.max(input_epsilon));
        let underflow = element.smallest_normal() + k * element.accumulator().smallest_normal();
        // Errors add like a random walk, √k roundings of partial sums that are themselves Σ|a·b| / √k in size.
        let typical = 4.0 * epsilon * (1.0 + 2.0 / k.max(1.0).sqrt()) + 2.0 * input_epsilon / k.max(1.0).sqrt();

        values.iter().enumerate().try_fold(Squares::default(), |squares, (along, found)| {
            let (row, column) = if by_rows { (line, along) } else { (along, line) };
            let (mut precise, mut magnitude) = (Precise::default(), 0.0);
            if !c.labels.is_empty() {
                precise = Precise::from(c.value(matrix, row, column)) * settings.beta;
                magnitude = precise.rounded().abs();
            }
            if !a.labels.is_empty() {
                let ((a_class, a_sign), (b_class, b_sign)) = (a.label(matrix, row), b.label(matrix, column));
                precise = precise + sums[a_class * b_classes + b_class] * (settings.alpha * a_sign * b_sign);
                magnitude += settings.alpha.abs() * magnitudes[a_class * b_classes + b_class];
            }
            let (found, expected) = (found.to_f64(), precise.rounded());
            let (error, slack) = (precise.error_of(found), rounding * expected.abs() + underflow);
            let is_close = self.data != Data::Integers && error.is_finite() && error.abs() <= worst * magnitude + slack;
            if !(is_close || found == T::from_f64(expected).to_f64() || found.is_nan() && expected.is_nan()) {
                return Err(Mismatch::Element { matrix, row, column, found, expected });
            }
            let sizes = if found.is_finite() { [error, expected, typical * magnitude + slack] } else { [0.0; 3] };
            add(squares, sizes.map(|size| (size / self.unit).powi(2)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Settings;

    /// A plain GEMM that stops `missing` values short of k.
    fn multiply(case: &Case, missing: usize) -> Vec<f32> {
        let [a, b, mut c] = Operand::ALL.map(|operand| case.pattern(operand).to_buffer::<f32>());
        let (geometry, settings) = (case.geometry(), case.settings());
        for (matrix, row, column) in (0..geometry.batch()).flat_map(|matrix| {
            (0..geometry.m() * geometry.n()).map(move |at| (matrix, at % geometry.m(), at / geometry.m()))
        }) {
            let at = |operand, row: usize, column: usize| {
                let [down, across] = geometry.steps(operand);
                settings.offsets[operand as usize]
                    + matrix * geometry.batch_stride(operand)
                    + row * down
                    + column * across
            };
            let sum: f32 =
                (0..geometry.k() - missing).map(|p| a[at(Operand::A, row, p)] * b[at(Operand::B, p, column)]).sum();
            let old = &mut c[at(Operand::C, row, column)];
            *old = settings.alpha as f32 * sum + if settings.beta == 0.0 { 0.0 } else { settings.beta as f32 * *old };
        }
        c
    }

    #[test]
    fn a_right_result_passes_and_a_write_outside_c_does_not() {
        let settings = Settings { alpha: 0.3, beta: -1.7, offsets: [1, 2, 3], ..Settings::default() };
        for problem in
            ["m70_n65_k9_tA1_ldc75", "m5_n66_k4_colMaj0_tB1_batch3_strideA0", "m4_n3_k5_tC1_batch2_strideB1", "3x4x0"]
        {
            for data in [Data::Integers, Data::Random] {
                let case = Case::new(&problem.parse().unwrap(), data, &settings);
                let mut c = multiply(&case, 0);
                assert!(case.check(&c).unwrap() < 2e-7, "{problem}");
                assert!(case.check_samples(&case.samples().map(|range| c[range].to_vec()).collect::<Vec<_>>()).is_ok());
                c[2] = 0.0;
                assert_eq!(case.check(&c), Err(Mismatch::Guard(1)));
            }
        }
    }

    #[test]
    fn every_kind_of_data_passes_a_right_result_and_no_other() {
        for &data in Data::ALL {
            let case = Case::new(&"20x9x300".parse().unwrap(), data, &Settings::default());
            let right = multiply(&case, 0);
            assert!(case.check(&right).unwrap() < 1e-6, "{data}");
            let has = |test: fn(f32) -> bool| right[..180].iter().copied().any(test);
            assert_eq!(has(f32::is_infinite), data == Data::Inf, "{data}");
            assert_eq!(has(|value| value.abs() > 1e36 && value.is_finite()), data == Data::NearOverflow, "{data}");
            // The first element meets the rare value.
            for wrong in
                [if right[0].is_finite() { f32::NAN } else { 1.0 }, if right[0].is_nan() { 0.0 } else { f32::MAX }]
            {
                let result = case.check(&[&[wrong], &right[1..]].concat());
                assert!(matches!(result, Err(Mismatch::Element { row: 0, column: 0, .. })), "{data}: {result:?}");
            }
            assert_eq!(case.check(&multiply(&case, 100)).is_ok(), data == Data::Zeros, "{data}");
        }
    }

    #[test]
    fn one_missing_value_of_a_deep_k_is_caught_by_both_kinds_of_data() {
        let [integers, random] = [Data::Integers, Data::Random]
            .map(|data| Case::new(&"4x4x200000".parse().unwrap(), data, &Settings::default()));
        assert!(integers.check(&multiply(&integers, 0)).is_ok() && random.check(&multiply(&random, 0)).is_ok());
        assert!(matches!(integers.check(&multiply(&integers, 1)), Err(Mismatch::Element { .. })));
        assert!(matches!(random.check(&multiply(&random, 1)), Err(Mismatch::Norm { .. })));
        assert!(matches!(random.check(&multiply(&random, 200_000)), Err(Mismatch::Norm { .. })));
    }

    /// Threads that wait for each other's work can deadlock if both the check and the reference are shared out.
    #[test]
    fn a_deep_k_is_checked_on_many_threads() {
        let (sender, verdicts) = std::sync::mpsc::channel();
        let draw = || Case::new(&"2x16x40000".parse().unwrap(), Data::Integers, &Settings::default());
        let c = multiply(&draw(), 0);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(16).build().unwrap();
        pool.spawn(move || sender.send((0..40).all(|_| draw().check(&c).is_ok())).unwrap());
        // The limit only keeps a failure from hanging.
        assert_eq!(verdicts.recv_timeout(std::time::Duration::from_secs(120)), Ok(true));
    }
}
