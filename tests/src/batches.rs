//! Batches of solves, on small integers, whose results are exact.

use gemmsmith::{
    Complex, Element, Engine, Layout, Triangle, Value,
    engine::Problem as _,
    geometry::{
        Diagonal, Side, Slot,
        routine::{Problem, Routine, Transpose, Variant},
    },
    runtime::{Arguments, arguments::BoundBuffer, driver::Driver},
};
use gemmsmith_blas::RoutineProblem;

/// A batch of TRSM on column-major matrices.
#[derive(Clone, Copy, Debug)]
pub struct Solves {
    /// The side of the triangles.
    pub side: Side,
    /// The part of them that is read.
    pub triangle: Triangle,
    /// Their order.
    pub order: usize,
    /// The right-hand sides of each.
    pub sides: usize,
    /// The number of solves.
    pub batch: usize,
    /// Whether they share one triangle.
    pub is_shared: bool,
    /// The elements between one matrix of B and the next, which must stay as they are.
    pub gap: usize,
}

const ALPHA: f64 = -2.0;
const IN_A_GAP: f64 = 77.0;

impl Solves {
    /// Solves them, and asserts that all of B's buffer is right.
    #[track_caller]
    pub fn verify<T: Value, D: Driver>(&self, engine: &Engine<D>) {
        let driver = engine.runtime().driver();
        let queue = driver.queue().unwrap();
        let typed = |values: Vec<f64>| Vec::from_iter(values.into_iter().map(|value| T::from_complex(value.into())));
        let a = typed(self.triangles());
        let b = typed(self.lay_out(|matrix, row, column| self.product(matrix, row, column)));
        let buffers = [&a, &b].map(|values| driver.upload(bytemuck::cast_slice(values), D::borrow(&queue)).unwrap());
        let mut arguments = Arguments { alpha: Complex::from(ALPHA), ..Arguments::default() };
        for (slot, buffer) in [Slot::A, Slot::B].into_iter().zip(&buffers) {
            arguments.slots[slot as usize] =
                Some(BoundBuffer { memory: D::memory(buffer), offset: 0, element: T::TYPE });
        }
        // SAFETY: the buffers outlive the read below, which waits for the call.
        unsafe { self.problem(T::TYPE).launch(engine, D::borrow(&queue), &arguments) }.unwrap();

        let mut found = b;
        driver.read(&buffers[1], &queue, 0, bytemuck::cast_slice_mut(&mut found)).unwrap();
        let expected = typed(self.lay_out(|matrix, row, column| ALPHA * unknown(matrix, row, column)));
        let wrong = found.iter().zip(&expected).position(|(found, expected)| found != expected);
        assert_eq!(wrong.map(|at| (at, found[at], expected[at])), None, "{self:?} in {}", T::TYPE);
    }

    fn problem(&self, element: Element) -> RoutineProblem {
        let Self { side, triangle, order, batch, .. } = *self;
        let variant = Variant { routine: Routine::Trsm, side, triangle, diagonal: Diagonal::NonUnit };
        let sizes = self.shape();
        let layout = Layout::ColumnMajor;
        let problem = Problem { variant, element, layout, transpose: Transpose::No, sizes, leading: [None; 3] };
        let of_a = if self.is_shared { 0 } else { order * order };
        RoutineProblem::from(&problem).batched(batch, [of_a, order * self.sides + self.gap, 0])
    }

    fn shape(&self) -> [usize; 2] {
        if self.side == Side::Left { [self.order, self.sides] } else { [self.sides, self.order] }
    }

    /// Few are not 0, so that sums stay exact in 16 bits. The diagonal is of powers of two.
    fn coefficient(&self, matrix: usize, row: usize, column: usize) -> Option<f64> {
        let matrix = if self.is_shared { 0 } else { matrix };
        let sparse = [1.0, -1.0].get((matrix + 3 * row + 7 * column) % 11).copied().unwrap_or_default();
        let value = if row == column { [1.0, -2.0, 4.0][(matrix + row) % 3] } else { sparse };
        self.triangle.contains(row, column).then_some(value)
    }

    fn triangles(&self) -> Vec<f64> {
        let order = self.order;
        let count = if self.is_shared { 1 } else { self.batch };
        let value = |at| self.coefficient(at / (order * order), at % order, at / order % order).unwrap_or(f64::NAN);
        (0..count * order * order).map(value).collect()
    }

    fn product(&self, matrix: usize, row: usize, column: usize) -> f64 {
        let term = |p| match self.side {
            Side::Left => Some(self.coefficient(matrix, row, p)? * unknown(matrix, p, column)),
            Side::Right => Some(unknown(matrix, row, p) * self.coefficient(matrix, p, column)?),
        };
        (0..self.order).filter_map(term).sum()
    }

    fn lay_out(&self, value: impl Fn(usize, usize, usize) -> f64) -> Vec<f64> {
        let [rows, columns] = self.shape();
        let stride = rows * columns + self.gap;
        let at =
            |matrix, place| if place < rows * columns { value(matrix, place % rows, place / rows) } else { IN_A_GAP };
        (0..self.batch * stride).map(|index| at(index / stride, index % stride)).collect()
    }
}

fn unknown(matrix: usize, row: usize, column: usize) -> f64 {
    ((2 * matrix + row + 3 * column) % 5) as f64 - 2.0
}

/// Orders on either side of one panel, on both sides and in both triangles, shared and not.
pub fn kinds_of_batches() -> impl Iterator<Item = Solves> {
    [(1, 1, 70), (5, 3, 200), (32, 8, 41), (33, 70, 6), (70, 1, 9), (300, 17, 3)].into_iter().enumerate().flat_map(
        |(index, (order, sides, batch))| {
            (0..4).map(move |choice| Solves {
                side: Side::KNOWN[choice % 2],
                triangle: Triangle::KNOWN[(index + choice / 2) % 2],
                order,
                sides,
                batch,
                is_shared: choice / 2 == 1,
                gap: index % 2 * 3,
            })
        },
    )
}
