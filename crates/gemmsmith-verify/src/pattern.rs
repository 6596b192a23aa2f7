use gemmsmith_geometry::{Complex, Element, Operand, Triangle, Value, with_value};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::{
    Data,
    blocks::{BlockSize, draw_block, negated},
};

/// Elements of [`poison`] after each operand.
pub const GUARD: usize = 256;

/// What fills every element that no kernel may use or change: NaN, or the least integer.
pub fn poison<T: Value>() -> T {
    let least_integer = -2f64.powi(8 * size_of::<T>() as i32 - 1);
    T::from_complex(if T::TYPE.is_integer() { least_integer.into() } else { Complex::new(f64::NAN, f64::NAN) })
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
    pub components: usize,
    /// The part of each matrix that has values, unless all of it does.
    pub triangle: Option<Triangle>,
    /// For weights in blocks, the bytes that give the table.
    pub blocks: Vec<u8>,
}

impl Pattern {
    /// A buffer that is given value by value, as one long row.
    pub(crate) fn whole_buffer(table: Vec<f64>, components: usize) -> Self {
        let length = table.len() / components;
        Self {
            labels: vec![0],
            table,
            shape: [1, length],
            steps: [0, 1, 0],
            offset: 0,
            buffer_length: length,
            components,
            triangle: None,
            blocks: Vec::new(),
        }
    }

    /// Fewer classes keep the table small when rows are very long.
    pub(crate) fn classes(&self, matrices: usize, most_classes: usize) -> usize {
        let [rows, length] = self.shape;
        ((1 << 22) / length.max(1)).clamp(7, most_classes).min(rows.saturating_mul(matrices))
    }

    /// Draws the rows of `matrices` matrices from at most `most_classes` classes, and makes room for the values of those.
    pub(crate) fn draw_labels(&mut self, matrices: usize, most_classes: usize, seed: u64) {
        let [rows, length] = self.shape;
        let classes = self.classes(matrices, most_classes);
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut label = |row: usize| {
            2 * if row < classes { row } else { random.random_range(0..classes) } as u32
                + u32::from(random.random::<bool>())
        };
        self.labels = (0..rows * matrices).map(&mut label).collect();
        self.table = vec![0.0; classes * length * self.components];
    }

    /// Fills the table with a kind of data, for an operand whose sums have `k` real terms.
    pub(crate) fn draw_table(&mut self, element: Element, data: Data, operand: Operand, k: usize, seed: u64) {
        if element.is_blocked() {
            self.draw_blocks(element, seed, |is_first, random| data.draw_block_size(operand, k, is_first, random));
        } else {
            let value =
                |is_first, random: &mut _| element.round(data.draw(operand, element, k, is_first, random).into()).re;
            self.draw_values(seed, value);
        }
    }

    /// `value` is told which is the first.
    pub(crate) fn draw_values(&mut self, seed: u64, value: impl Fn(bool, &mut ChaCha8Rng) -> f64 + Sync) {
        self.table.par_chunks_mut(1 << 14).enumerate().for_each(|(stream, values)| {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            random.set_stream(stream as u64 + 1);
            for (index, place) in values.iter_mut().enumerate() {
                *place = value(stream + index == 0, &mut random);
            }
        });
    }

    fn draw_blocks(&mut self, element: Element, seed: u64, size: impl Fn(bool, &mut ChaCha8Rng) -> BlockSize) {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(1);
        self.blocks = vec![0; element.bytes_of(self.table.len())];
        self.table.clear();
        for (index, block) in self.blocks.chunks_exact_mut(element.bytes()).enumerate() {
            draw_block(block, element, size(index == 0, &mut random), &mut random);
            element.dequantize(block, &mut self.table);
        }
    }

    /// The bytes of the row that each label stands for, in the order of the labels.
    pub fn labelled_rows(&self, element: Element) -> Vec<u8> {
        if element.is_blocked() {
            let rows = self.blocks.chunks(element.bytes_of(self.shape[1]).max(1));
            return rows.flat_map(|row| [row.to_vec(), negated(row, element)].concat()).collect();
        }
        let length = (self.shape[1] * self.components).max(1);
        with_value!(element.component(), T => {
            let mut rows: Vec<T> = bytemuck::zeroed_vec(2 * self.table.len());
            rows.par_chunks_mut(length).enumerate().for_each(|(label, row)| {
                let values = &self.table[label / 2 * length..];
                row.iter_mut().zip(values).for_each(|(place, value)| *place = T::from_complex((sign_of(label) * value).into()));
            });
            bytemuck::cast_slice(&rows).to_vec()
        })
    }

    /// A row's entry in [`labels`](Self::labels).
    #[inline]
    pub(crate) fn raw_label(&self, matrix: usize, row: usize) -> usize {
        self.labels[if self.steps[2] == 0 { row } else { matrix * self.shape[0] + row }] as usize
    }

    /// The class and sign of a row.
    #[inline]
    pub(crate) fn label(&self, matrix: usize, row: usize) -> (usize, f64) {
        let label = self.raw_label(matrix, row);
        (label / 2, sign_of(label))
    }

    #[inline]
    pub(crate) fn value(&self, matrix: usize, row: usize, along: usize) -> Complex<f64> {
        let (class, sign) = self.label(matrix, row);
        let parts = &self.table[(class * self.shape[1] + along) * self.components..];
        Complex::new(parts[0], if self.components == 2 { parts[1] } else { 0.0 }) * sign
    }

    /// The whole buffer, with [`poison`] before, between and after the operand's elements. Weights in blocks come dequantised.
    pub fn to_buffer<T: Value>(&self) -> Vec<T> {
        let mut buffer = vec![poison(); self.buffer_length];
        for index in 0..self.labels.len() {
            let matrix = index / self.shape[0];
            let row = index % self.shape[0];
            for along in (0..self.shape[1]).filter(|&along| self.triangle.is_none_or(|part| part.contains(row, along)))
            {
                buffer[self.offset + row * self.steps[0] + along * self.steps[1] + matrix * self.steps[2]] =
                    T::from_complex(self.value(matrix, row, along));
            }
        }
        buffer
    }
}

#[inline]
fn sign_of(label: usize) -> f64 {
    if label.is_multiple_of(2) { 1.0 } else { -1.0 }
}
