//! Compares a result with the reference.

use std::ops::Range;

use gemmsmith_geometry::{Bias, Complex, Element, Operand, Slot, Value};
use rayon::prelude::*;

use crate::{
    Case, Data, Mismatch, Pattern, Settings, TestCase,
    bounds::{Bounds, Target},
    expected::Expected,
    poison,
};

const SAMPLE_LINES: usize = 8;
const SAMPLE_LENGTH: usize = 4096;

/// Sums of squares: of the errors, of the reference, and of the errors that are allowed.
pub(crate) type Squares = [f64; 3];

pub(crate) fn add(one: Squares, other: Squares) -> Result<Squares, Mismatch> {
    Ok([0, 1, 2].map(|index| one[index] + other[index]))
}

pub(crate) fn conclude([error, size, allowed]: Squares) -> Result<f64, Mismatch> {
    let relative = |squares: f64| if squares == 0.0 { 0.0 } else { (squares / size).sqrt() };
    if error <= allowed {
        Ok(relative(error))
    } else {
        Err(Mismatch::Norm { error: relative(error), bound: relative(allowed) })
    }
}

fn is_poison<T: Value>(value: &T) -> bool {
    bytemuck::bytes_of(value) == bytemuck::bytes_of(&poison::<T>())
}

impl TestCase for Case {
    fn element_of(&self, slot: Slot) -> Option<Element> {
        self.geometry.element_of(slot)
    }

    fn pattern(&self, slot: impl Into<Slot>) -> &Pattern {
        &self.patterns[slot.into() as usize]
    }

    fn output_slot(&self) -> Slot {
        self.geometry.output_slot()
    }

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn list(&self) -> Option<Vec<[usize; 3]>> {
        let offsets_of = |matrix: usize| Operand::ALL.map(|operand| matrix * self.pattern(operand).steps[2]);
        self.geometry.is_listed().then(|| (0..self.geometry.batch()).rev().map(offsets_of).collect())
    }

    fn check<T: Value>(&self, buffer: &[T]) -> Result<f64, Mismatch> {
        if buffer.len() != self.result().buffer_length {
            return Err(Mismatch::Length);
        }
        let [length, lines] = self.lines();
        let judge = |line| self.judge(line, &buffer[self.start_of(line)..][..length]);
        let squares = (0..lines).into_par_iter().map(judge).try_reduce(Squares::default, add)?;
        let changed = |values: &[T]| values.iter().filter(|value| !is_poison(*value)).count();
        let inside = (0..lines).into_par_iter().map(|line| changed(&buffer[self.start_of(line)..][..length]));
        match buffer.par_chunks(1 << 16).map(changed).sum::<usize>() - inside.sum::<usize>() {
            0 => conclude(squares),
            changed => Err(Mismatch::Guard(changed)),
        }
    }

    fn samples(&self) -> Vec<Range<usize>> {
        let length = self.lines()[0].min(SAMPLE_LENGTH);
        self.sample_lines().map(|line| self.start_of(line)..self.start_of(line) + length).collect()
    }

    fn check_samples<T: Value>(&self, samples: &[Vec<T>]) -> Result<f64, Mismatch> {
        if !self.samples().iter().map(|range| range.len()).eq(samples.iter().map(Vec::len)) {
            return Err(Mismatch::Length);
        }
        conclude(
            self.sample_lines()
                .zip(samples)
                .try_fold(Squares::default(), |sum, (line, values)| add(sum, self.judge(line, values)?))?,
        )
    }
}

impl Case {
    fn sample_lines(&self) -> impl Iterator<Item = usize> + use<> {
        let lines = self.lines()[1];
        let count = lines.min(SAMPLE_LINES);
        (0..count).map(move |index| index * (lines - 1) / (count - 1).max(1))
    }

    /// The length of C's contiguous lines, and their number in the whole batch.
    pub(crate) fn lines(&self) -> [usize; 2] {
        let m = self.geometry.m();
        let n = self.geometry.n();
        let batch = if self.geometry.is_empty() { 0 } else { self.geometry.batch() };
        if self.geometry.is_reflected() { [n, m * batch] } else { [m, n * batch] }
    }

    /// The matrix that a line is in, and its number there.
    pub(crate) fn place_of(&self, line: usize) -> (usize, usize) {
        let per_matrix = self.lines()[1] / self.geometry.batch();
        (line / per_matrix, line % per_matrix)
    }

    pub(crate) fn start_of(&self, line: usize) -> usize {
        let c = self.result();
        let (matrix, line) = self.place_of(line);
        c.offset + matrix * c.steps[2] + line * self.geometry.output_leading_dimension()
    }

    fn result(&self) -> &Pattern {
        self.pattern(self.geometry.output_slot())
    }

    /// One part of `α·A·B + β·C + bias`.
    #[inline]
    fn expected(&self, [matrix, row, column]: [usize; 3], part: usize) -> Expected {
        let [a, b, c, _, bias, ..] = Slot::ALL.map(|slot| self.pattern(slot));
        let [alpha, beta] = self.settings.factors();
        let mut sum = Expected::default();
        if !a.labels.is_empty() {
            let (a_class, a_sign) = a.label(matrix, row);
            let (b_class, b_sign) = b.label(matrix, column);
            let factor = alpha * (a_sign * b_sign * self.scale(matrix, [row, column]));
            sum.add(part, factor, self.sums.of(a_class, b_class));
        }
        if !c.labels.is_empty() {
            sum.add(part, beta, Expected::exactly(c.value(matrix, row, column)));
        }
        if let Some(side) = self.geometry.signature().epilogue.bias {
            let value = bias.value(0, 0, if side == Bias::Rows { row } else { column });
            sum.add(part, 1.0.into(), Expected::exactly(value));
        }
        sum
    }

    fn judge<T: Value>(&self, line: usize, values: &[T]) -> Result<Squares, Mismatch> {
        let (matrix, line) = self.place_of(line);
        let bounds = Bounds::new(&self.geometry, self.settings.accuracy);
        let must_be_exact = (self.data == Data::Integers || T::TYPE.is_integer()) && bounds.can_be_exact();
        let signature = self.geometry.signature();
        // Errors are squared in units of about the largest result, so that they neither overflow nor vanish.
        let [alpha, beta] = self.settings.factors().map(|factor| factor.l1_norm());
        let bounds = bounds.with_largest_term(alpha * self.sums.largest_term);
        let bias = f64::from(u8::from(signature.epilogue.bias.is_some()));
        let unit = (alpha * self.sums.largest).max(beta).max(bias).clamp(f64::MIN_POSITIVE, f64::MAX);

        let mut squares = Squares::default();
        for (along, value) in values.iter().enumerate() {
            let (row, column) = if self.geometry.is_reflected() { (line, along) } else { (along, line) };
            if signature.triangle.is_some_and(|triangle| !triangle.contains(row, column)) {
                is_poison(value).then_some(()).ok_or(Mismatch::Guard(1))?;
                continue;
            }
            let Complex { re, im } = value.to_complex();
            for (part, found) in [re, im].into_iter().enumerate().take(T::TYPE.components()) {
                let Target { expected, error, worst, typical } =
                    bounds.target(self.expected([matrix, row, column], part), found);
                let is_close = !must_be_exact && error.is_finite() && error.abs() <= worst;
                let is_rounded = || found == T::from_complex(expected.into()).to_complex().re;
                if !(is_close || is_rounded() || found.is_nan() && expected.is_nan()) {
                    return Err(Mismatch::Element { matrix, row, column, found, expected });
                }
                if found.is_finite() {
                    squares = add(squares, [error, expected, typical].map(|size| (size / unit).powi(2)))?;
                }
            }
        }
        Ok(squares)
    }
}

#[cfg(test)]
mod tests {
    use gemmsmith_geometry::Accuracy;

    use super::*;

    /// A plain GEMM that stops `missing` values short of k.
    fn multiply(case: &Case, missing: usize) -> Vec<f32> {
        let [a, b, mut c] = Operand::ALL.map(|operand| case.pattern(operand).to_buffer::<f32>());
        let geometry = case.geometry();
        let settings = case.settings();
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
            let [alpha, beta] = settings.factors().map(|factor| factor.re as f32);
            *old = alpha * sum + if beta == 0.0 { 0.0 } else { beta * *old };
        }
        c
    }

    #[test]
    fn a_right_result_passes_and_a_write_outside_c_does_not() {
        let settings = Settings { alpha: 0.3.into(), beta: (-1.7).into(), offsets: [1, 2, 3], ..Settings::default() };
        for problem in
            ["m70_n65_k9_tA1_ldc75", "m5_n66_k4_colMaj0_tB1_batch3_strideA0", "m4_n3_k5_tC1_batch2_strideB1", "3x4x0"]
        {
            for data in [Data::Integers, Data::Random] {
                let case = Case::new(&problem.parse().unwrap(), data, &settings);
                let mut c = multiply(&case, 0);
                assert!(case.check(&c).unwrap() < 2e-7, "{problem}");
                assert!(
                    case.check_samples(&case.samples().into_iter().map(|range| c[range].to_vec()).collect::<Vec<_>>())
                        .is_ok()
                );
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
    fn only_fast_may_lose_a_term_that_is_far_below_the_largest() {
        for (accuracy, passes) in [(Accuracy::Standard, false), (Accuracy::Fast, true)] {
            let case =
                Case::new(&"50x9x1".parse().unwrap(), Data::Softmax, &Settings { accuracy, ..Settings::default() });
            let flushed = |floor: f32| -> Vec<_> {
                multiply(&case, 0).into_iter().map(|value| if value.abs() < floor { 0.0 } else { value }).collect()
            };
            assert_eq!(case.check(&flushed(1e-20)).is_ok(), passes, "{accuracy}");
            assert!(case.check(&flushed(1e-6)).is_err(), "{accuracy}");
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
