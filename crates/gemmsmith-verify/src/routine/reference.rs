//! Each routine's definition, one element at a time.

use gemmsmith_geometry::{Complex, Operand, Side, routine::Form};

use super::RoutineCase;
use crate::expected::Expected;

/// The real and the imaginary part.
type Parts = [Expected; 2];
/// The value at each index of a buffer.
pub(super) type Values<'a> = &'a dyn Fn(usize) -> Complex<f64>;

fn add(sum: &mut Parts, factor: Complex<f64>, term: Parts) {
    sum.iter_mut().enumerate().for_each(|(part, sum)| sum.add(part, factor, term));
}

impl RoutineCase {
    /// What an element of the output should be; for TRSM, that of the residual `A·X − α·B`, which should be zero.
    pub(super) fn expected(&self, output: Values<'_>, row: usize, column: usize) -> Parts {
        let [alpha, beta] = self.settings.factors();
        let routine = self.variant.routine;
        let before = |operand: Operand| self.input(operand, row, column);
        let mut sum = Parts::default();
        match routine.form() {
            _ if alpha == Complex::ZERO => {}
            Form::Triangular if self.solves() => {
                sum = self.beside_square(output, row, column);
                add(&mut sum, -alpha, Expected::exactly(before(Operand::B)));
            }
            Form::Triangular | Form::Symmetric => {
                add(&mut sum, alpha, self.beside_square(&|index| self.before(Operand::B, index), row, column))
            }
            Form::Vector => {
                let term = |p| Some([self.input(Operand::A, row, p), self.input(Operand::B, p, 0)]);
                add(&mut sum, alpha, self.sum_of(term));
            }
            Form::RankK => add(&mut sum, alpha, self.of_rows([Operand::A, Operand::A], row, column)),
            Form::Rank2K => {
                add(&mut sum, alpha, self.of_rows([Operand::A, Operand::B], row, column));
                add(&mut sum, self.mirrored(alpha), self.of_rows([Operand::B, Operand::A], row, column));
            }
        }
        if routine.output() == Operand::C {
            add(&mut sum, beta, Expected::exactly(before(Operand::C)));
        }
        if routine.is_update() && routine.is_hermitian() && row == column {
            sum[1] = Expected::default();
        }
        sum
    }

    /// Whether BLAS returns at once, and so leaves even NaN and the imaginary parts of a diagonal as they are.
    pub(super) fn changes_nothing(&self) -> bool {
        let [alpha, beta] = self.settings.factors();
        let has_terms = self.problem.product_sizes()[2] > 0;
        match self.variant.routine.form() {
            Form::Triangular => false,
            Form::Vector if !has_terms => true,
            _ => (alpha == Complex::ZERO || !has_terms) && beta == Complex::ONE,
        }
    }

    fn sum_of(&self, factors: impl Fn(usize) -> Option<[Complex<f64>; 2]>) -> Parts {
        let mut sum = Parts::default();
        for [left, right] in (0..self.problem.product_sizes()[2]).filter_map(factors) {
            add(&mut sum, left, Expected::exactly(right));
        }
        sum
    }

    /// An element of the product of the square A and a matrix that lies as B does.
    fn beside_square(&self, other: Values<'_>, row: usize, column: usize) -> Parts {
        self.sum_of(|p| match self.variant.side {
            Side::Left => Some([self.square(row, p)?, self.value(other, Operand::B, p, column)]),
            Side::Right => Some([self.square(p, column)?, self.value(other, Operand::B, row, p)]),
        })
    }

    /// The product of a row of one operand with the mirror image of a row of another.
    fn of_rows(&self, [left, right]: [Operand; 2], left_row: usize, right_row: usize) -> Parts {
        self.sum_of(|p| Some([self.input(left, left_row, p), self.mirrored(self.input(right, right_row, p))]))
    }

    /// An element of the square A; `None` for the zeros beside a triangle.
    fn square(&self, row: usize, column: usize) -> Option<Complex<f64>> {
        let routine = self.variant.routine;
        match (self.is_stored(Operand::A, row, column), row == column) {
            (true, true) if routine.is_hermitian() => Some(self.input(Operand::A, row, row).re.into()),
            (true, _) => Some(self.input(Operand::A, row, column)),
            (false, true) => Some(Complex::ONE),
            (false, false) if routine.form() == Form::Triangular => None,
            (false, false) => Some(self.mirrored(self.input(Operand::A, column, row))),
        }
    }

    fn mirrored(&self, value: Complex<f64>) -> Complex<f64> {
        if self.variant.routine.is_hermitian() { value.conj() } else { value }
    }

    fn input(&self, operand: Operand, row: usize, column: usize) -> Complex<f64> {
        self.value(&|index| self.before(operand, index), operand, row, column)
    }

    fn value(&self, buffer: Values<'_>, operand: Operand, row: usize, column: usize) -> Complex<f64> {
        let layout = self.layouts[operand as usize].expect("a routine's definition names only its own operands");
        let value = buffer(self.settings.offsets[operand as usize] + layout.offset_of(row, column));
        if layout.is_conjugated { value.conj() } else { value }
    }
}
