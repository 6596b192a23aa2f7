//! Uniform sums: an element's bits depend only on its own row of op(A), column of op(B), old value and bias.

use gemmsmith_geometry::{Complex, Element, Geometry, Operand, Scales, Slot, Value};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Case, Data, Mismatch, Pattern, Settings, TestCase};

/// The first three classes of rows each hold one value that makes a kernel repair its sums.
const NAN_CLASS: usize = 0;
const INF_CLASS: usize = 1;
const HUGE_CLASS: usize = 2;
const ORDINARY_CLASSES: std::ops::Range<usize> = 3..8;
const CLASSES: usize = ORDINARY_CLASSES.end;
const LABELS: usize = 2 * CLASSES;

impl Case {
    /// Operands with many equal rows and columns, for [`check_uniform`](Self::check_uniform). Where A and B have one real
    /// type, they are made of the same rows, as in X·Xᵀ.
    pub fn with_equal_rows(geometry: &Geometry, settings: &Settings) -> Self {
        Self::arranged(geometry, Data::Random, settings, |geometry, patterns| {
            for operand in [Operand::A, Operand::B] {
                let values_of = if has_mirror_images(geometry) { Operand::A } else { operand };
                let seeds = [values_of, operand].map(|side| settings.seed.wrapping_mul(2).wrapping_add(side as u64));
                draw_equal_rows(&mut patterns[operand as usize], geometry, operand, seeds);
                if geometry.scale_count(operand) > 0 {
                    give_scales_by_class(patterns, geometry, operand);
                }
            }
            for slot in [Slot::C, Slot::Bias] {
                make_constant(&mut patterns[slot as usize]);
            }
        })
    }

    /// Checks that equal rows and columns gave equal bits, in the result of a case [with equal rows](Self::with_equal_rows).
    /// Any two NaNs count as equal.
    ///
    /// # Errors
    /// The first element that differs from an earlier one of its kind.
    pub fn check_uniform<T: Value>(&self, buffer: &[T]) -> Result<(), Mismatch> {
        let a = self.pattern(Operand::A);
        let b = self.pattern(Operand::B);
        if a.labels.is_empty() {
            return Ok(());
        }
        let is_mirrored = has_mirror_images(&self.geometry);
        let triangle = self.geometry.signature().triangle;
        let mut first_of_kind = [[None; LABELS]; LABELS];
        let [length, lines] = self.lines();
        for line in 0..lines {
            let (matrix, line_in_matrix) = self.place_of(line);
            for (along, &value) in buffer[self.start_of(line)..][..length].iter().enumerate() {
                let (row, column) =
                    if self.geometry.is_reflected() { (line_in_matrix, along) } else { (along, line_in_matrix) };
                if triangle.is_some_and(|triangle| !triangle.contains(row, column)) {
                    continue;
                }
                let mut kind = [a.raw_label(matrix, row), b.raw_label(matrix, column)];
                if is_mirrored && kind[0] > kind[1] {
                    kind.reverse();
                }
                let place = [matrix, row, column];
                let (first_place, first) = *first_of_kind[kind[0]][kind[1]].get_or_insert((place, value));
                if !have_same_bits(first, value) {
                    return Err(Mismatch::Uneven { places: [first_place, place] });
                }
            }
        }
        Ok(())
    }
}

/// Whether a row of A can change places with a column of B.
fn has_mirror_images(geometry: &Geometry) -> bool {
    let [a, b, _] = geometry.signature().elements();
    a == b && !a.is_complex()
}

fn have_same_bits<T: Value>(one: T, other: T) -> bool {
    let parts = |value: T| {
        let Complex { re, im } = value.to_complex();
        [re, im].map(|part| if part.is_nan() { None } else { Some(part.to_bits()) })
    };
    bytemuck::bytes_of(&one) == bytemuck::bytes_of(&other) || parts(one) == parts(other)
}

fn draw_equal_rows(pattern: &mut Pattern, geometry: &Geometry, operand: Operand, [value_seed, label_seed]: [u64; 2]) {
    if pattern.labels.is_empty() {
        return;
    }
    // The rows that need repair lie near the two edges. So most of C is far from them, and some of it is beside one.
    let last_row = pattern.labels.len() - 1;
    let mut random = ChaCha8Rng::seed_from_u64(label_seed);
    for (row, label) in pattern.labels.iter_mut().enumerate() {
        let distance_from_edge = row.min(last_row - row);
        let class = match distance_from_edge {
            3 => NAN_CLASS,
            4 => INF_CLASS,
            5 => HUGE_CLASS,
            _ => random.random_range(ORDINARY_CLASSES),
        };
        *label = 2 * class as u32 + u32::from(random.random::<bool>());
    }

    let element = geometry.signature().elements()[operand as usize];
    let row_length = pattern.shape[1] * pattern.components;
    pattern.table = vec![0.0; CLASSES * row_length];
    pattern.draw_table(element, Data::Random, Operand::A, row_length, value_seed);
    if !element.is_blocked() && element != Element::I8 {
        let huge = 0.25 / element.smallest_normal();
        for (class, value) in [(NAN_CLASS, f64::NAN), (INF_CLASS, f64::INFINITY), (HUGE_CLASS, huge)] {
            pattern.table[class * row_length + row_length / 2] = element.round(value.into()).re;
        }
    }
}

/// Gives equal rows equal scales, in A and in B alike.
fn give_scales_by_class(patterns: &mut [Pattern], geometry: &Geometry, operand: Operand) {
    let slot = if operand == Operand::A { Slot::ScalesA } else { Slot::ScalesB };
    make_constant(&mut patterns[slot as usize]);
    let labels = patterns[operand as usize].labels.clone();
    if geometry.signature().scales() != Some(Scales::Rows) || labels.is_empty() {
        return;
    }
    // A list names the matrices from last to first, and scales go by the place in the list.
    let mut matrices: Vec<_> = labels.chunks(geometry.scale_count(operand)).collect();
    if geometry.is_listed() {
        matrices.reverse();
    }
    for (scale, label) in patterns[slot as usize].table.iter_mut().zip(matrices.concat()) {
        *scale = f64::from(0.3 + 0.17 * (label / 2) as f32);
    }
}

fn make_constant(pattern: &mut Pattern) {
    pattern.labels.fill(0);
    for index in pattern.components..pattern.table.len() {
        pattern.table[index] = pattern.table[index - pattern.components];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// C of a TN product, in which `first_term` says at which value of k each element's sum starts.
    fn multiply(case: &Case, first_term: impl Fn(usize, usize) -> usize) -> Vec<f32> {
        let [a, b, mut c] = Operand::ALL.map(|operand| case.pattern(operand).to_buffer::<f32>());
        let m = case.geometry.m();
        let n = case.geometry.n();
        let k = case.geometry.k();
        for (row, column) in (0..m).flat_map(|row| (0..n).map(move |column| (row, column))) {
            let order = (0..k).map(|p| (p + first_term(row, column)) % k);
            c[column * m + row] = order.map(|p| a[row * k + p] * b[column * k + p]).sum();
        }
        c
    }

    #[test]
    fn a_sum_may_depend_neither_on_its_place_nor_on_which_operand_is_which() {
        let case = Case::with_equal_rows(&"40x30x50:TN".parse().unwrap(), &Settings::default());
        assert_eq!(case.check_uniform(&multiply(&case, |_, _| 7)), Ok(()));
        assert!(case.check_uniform(&multiply(&case, |_, column| column / 28)).is_err());

        let [a, b] = [Operand::A, Operand::B].map(|operand| case.pattern(operand));
        let by_order_of_labels = |row, column| usize::from(a.raw_label(0, row) < b.raw_label(0, column));
        assert!(case.check_uniform(&multiply(&case, by_order_of_labels)).is_err());
    }
}
