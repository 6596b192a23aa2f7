//! Turns a routine into steps. It knows no device.
//!
//! A square A is halved again and again. What lies off the diagonal is then an ordinary matrix within the stored
//! triangle, and goes to a product. Only small blocks on the diagonal are left, so no input is ever copied.

use std::ops::Range;

use gemmsmith::{
    Complex, Triangle,
    geometry::{
        Diagonal, Side,
        routine::{Form, Routine, Variant},
    },
    runtime::arguments::BoundBuffer,
};

use crate::{
    kernels::Tiling,
    matrix::Matrix,
    operation::{Helper, Kind, Operation},
};

const ZERO: Complex<f64> = Complex::ZERO;
const ONE: Complex<f64> = Complex::ONE;

/// The steps of a routine that has passed its checks and has something to do, in order. The operands are the two factors
/// and the output.
pub(crate) fn compose(
    variant: Variant,
    factors: [Complex<f64>; 2],
    operands: [Matrix; 3],
    tiling: Tiling,
) -> Vec<Operation> {
    let Variant { routine, side, triangle, diagonal } = variant;
    let [alpha, beta] = factors;
    // On the right side, the transposes make a problem on the left.
    let (triangle_on_left, on_left @ [a, _, c]) = match side {
        Side::Left => (triangle, operands),
        Side::Right => (triangle.transposed(), operands.map(Matrix::transposed)),
    };
    let mut halving = Halving { tiling, triangle: triangle_on_left, diagonal, operands: on_left, steps: Vec::new() };
    match routine.form() {
        Form::Vector => return vec![Operation { kind: Kind::Product(None), alpha, beta, operands }],
        Form::RankK | Form::Rank2K => return update(variant, factors, operands),
        Form::Symmetric if alpha == ZERO => return vec![scaling(beta, c)],
        Form::Triangular if alpha == ZERO => return vec![scaling(ZERO, c)],
        Form::Symmetric => halving.multiply_symmetric(alpha, beta, routine.is_hermitian()),
        Form::Triangular if routine == Routine::Trsm => halving.solve(0..a.rows(), alpha),
        Form::Triangular => halving.multiply(0..a.rows(), alpha),
    }
    halving.steps
}

/// The same steps, but with all of their results in `sums`, a buffer of the output's size. The last step rounds those, once.
pub(crate) fn compose_through(
    sums: BoundBuffer,
    variant: Variant,
    [alpha, beta]: [Complex<f64>; 2],
    [a, b, output]: [Matrix; 3],
    tiling: Tiling,
) -> Vec<Operation> {
    let Variant { routine, triangle, .. } = variant;
    let sums = output.dense_like(sums);
    let conversion = |from, to, beta, is_lower_only| {
        let kind = Kind::Helper(Helper::Convert { is_lower_only });
        Operation { kind, alpha: ONE, beta, operands: [a, from, to] }
    };
    // A solve reads what it has solved, so it works in place.
    let is_solve = routine == Routine::Trsm;
    let operands = [a, if is_solve { sums } else { b }, sums];
    let mut steps = Vec::from_iter(is_solve.then(|| conversion(b, sums, ZERO, false)));
    steps.extend(compose(variant, [alpha, ZERO], operands, tiling));
    steps.push(match (routine.form(), triangle) {
        (Form::Rank2K, Triangle::Upper) => conversion(sums.transposed(), output.transposed(), beta, true),
        (Form::Rank2K, _) => conversion(sums, output, beta, true),
        (Form::Triangular, _) => conversion(sums, output, ZERO, false),
        _ => conversion(sums, output, beta, false),
    });
    steps
}

/// `C ← β·C`, as a product with no terms.
fn scaling(beta: Complex<f64>, c: Matrix) -> Operation {
    let no_columns = c.block(&(0..c.rows()), &(0..0));
    let no_rows = c.block_of_rows(&(0..0));
    Operation { kind: Kind::Product(None), alpha: ZERO, beta, operands: [no_columns, no_rows, c] }
}

fn update(variant: Variant, [alpha, beta]: [Complex<f64>; 2], [a, b, c]: [Matrix; 3]) -> Vec<Operation> {
    let Variant { routine, triangle, .. } = variant;
    let is_hermitian = routine.is_hermitian();
    let gains = alpha != ZERO && a.columns() > 0;
    let product = |alpha, left, right: Matrix, beta| Operation {
        kind: Kind::Product(Some(triangle)),
        alpha,
        beta,
        operands: [left, right.mirrored(is_hermitian), c],
    };
    let mut steps = vec![product(alpha, a, b, beta)];
    if routine.form() == Form::Rank2K && gains {
        steps.push(product(if is_hermitian { alpha.conj() } else { alpha }, b, a, ONE));
    }
    if is_hermitian && c.start.element.is_complex() && (gains || beta != ONE) {
        steps.push(Operation { kind: Kind::Helper(Helper::MakeDiagonalReal), alpha, beta, operands: [c; 3] });
    }
    steps
}

/// The steps so far for a square A on the left.
struct Halving {
    tiling: Tiling,
    triangle: Triangle,
    diagonal: Diagonal,
    operands: [Matrix; 3],
    steps: Vec<Operation>,
}

impl Halving {
    /// Two halves of `rows`. One is a power of two of panels, so that few distinct products arise.
    fn halves(&self, rows: &Range<usize>) -> Option<[Range<usize>; 2]> {
        let panel = self.tiling.panel;
        let middle = rows.start + rows.len().div_ceil(panel).next_power_of_two() / 2 * panel;
        (middle > rows.start).then(|| self.in_order(rows.start..middle, middle..rows.end))
    }

    /// Such that A's stored triangle has the block with the second's rows and the first's columns.
    fn in_order(&self, top: Range<usize>, bottom: Range<usize>) -> [Range<usize>; 2] {
        if self.triangle == Triangle::Lower { [top, bottom] } else { [bottom, top] }
    }

    /// `C[to] ← α·factor·B[from] + β·C[to]`.
    fn product(
        &self,
        [alpha, beta]: [Complex<f64>; 2],
        factor: Matrix,
        from: &Range<usize>,
        to: &Range<usize>,
    ) -> Operation {
        let [_, b, c] = self.operands;
        Operation {
            kind: Kind::Product(None),
            alpha,
            beta,
            operands: [factor, b.block_of_rows(from), c.block_of_rows(to)],
        }
    }

    fn add_triangular_block(&mut self, helper: Helper, alpha: Complex<f64>, rows: &Range<usize>) {
        let [a, b, c] = self.operands;
        let operands = [a.block(rows, rows), b.block_of_rows(rows), c.block_of_rows(rows)];
        self.steps.push(Operation { kind: Kind::Helper(helper), alpha, beta: ZERO, operands });
    }

    fn solve(&mut self, rows: Range<usize>, alpha: Complex<f64>) {
        let Some([first, second]) = self.halves(&rows) else {
            return self.add_triangular_block(Helper::Solve(self.triangle, self.diagonal), alpha, &rows);
        };
        self.solve(first.clone(), alpha);
        self.steps.push(self.product([-ONE, alpha], self.operands[0].block(&second, &first), &first, &second));
        self.solve(second, ONE);
    }

    /// The first half is overwritten last, because the second needs it as it was.
    fn multiply(&mut self, rows: Range<usize>, alpha: Complex<f64>) {
        let Some([first, second]) = self.halves(&rows) else {
            return self.add_triangular_block(Helper::Multiply(self.triangle, self.diagonal), alpha, &rows);
        };
        self.multiply(second.clone(), alpha);
        self.steps.push(self.product([alpha, ONE], self.operands[0].block(&second, &first), &first, &second));
        self.multiply(first, alpha);
    }

    fn multiply_symmetric(&mut self, alpha: Complex<f64>, beta: Complex<f64>, is_hermitian: bool) {
        let [a, b, c] = self.operands;
        let lower = if self.triangle == Triangle::Lower { a } else { a.mirrored(is_hermitian) };
        let kind = Kind::Helper(Helper::MultiplySymmetric { is_hermitian });
        self.steps.push(Operation { kind, alpha, beta, operands: [lower, b, c] });
        // The small parts go first, which keeps the rounding small.
        let sizes = std::iter::successors(Some(self.tiling.block), |half| Some(2 * half));
        for half in sizes.take_while(|&half| half < a.rows()) {
            let pairs = a.rows() / (2 * half);
            let rest = a.rows() % (2 * half);
            if pairs > 0 {
                self.add_mirrored_blocks(0..2 * half, half, pairs, alpha, is_hermitian);
            }
            if rest > half {
                self.add_mirrored_blocks(a.rows() - rest..a.rows(), half, 1, alpha, is_hermitian);
            }
        }
    }

    /// Adds the two blocks that lie between the first `half` of `rows` and the others. A batch does that for `count`
    /// such ranges, one after another.
    fn add_mirrored_blocks(
        &mut self,
        rows: Range<usize>,
        half: usize,
        count: usize,
        alpha: Complex<f64>,
        is_hermitian: bool,
    ) {
        let [first, second] = self.in_order(rows.start..rows.start + half, rows.start + half..rows.end);
        let stored = self.operands[0].block(&second, &first);
        for (factor, from, to) in [(stored, &first, &second), (stored.mirrored(is_hermitian), &second, &first)] {
            let step @ Operation { operands: [a, b, c], .. } = self.product([alpha, ONE], factor, from, to);
            let [b, c] = [b, c].map(|matrix| matrix.repeated(count, [rows.len(), 0]));
            self.steps.push(Operation { operands: [a.repeated(count, [rows.len(); 2]), b, c], ..step });
        }
    }
}
