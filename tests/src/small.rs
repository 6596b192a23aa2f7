use gemmsmith::{Buffer, Engine, Geometry, Operand, Operands, Value, verify::poison};

/// A problem on small integers, with NaN in all padding, whose result is worked out here with three plain loops.
pub struct Small<T> {
    /// The problem.
    pub geometry: Geometry,
    /// A, B and C on the device.
    pub buffers: [Buffer<T>; 3],
}

/// The elements of op(A), op(B) and C.
const FORMULAS: [fn(usize, usize) -> f64; 3] = [
    |i, p| ((i + 2 * p) % 5) as f64 - 1.0,
    |p, j| ((3 * p + j) % 7) as f64 - 2.0,
    |i, j| ((i + 2 * j) % 3) as f64 + 1.0,
];

impl<T: Value> Small<T> {
    /// Puts the operands on an engine's device.
    pub fn new(engine: &Engine, problem: &str) -> Self {
        let geometry = problem.parse().unwrap();
        Self {
            geometry,
            buffers: Operand::ALL
                .map(|operand| Buffer::from_slice(engine.context(), &Self::values(&geometry, operand)).unwrap()),
        }
    }

    /// An operand's buffer before the call.
    pub fn values(geometry: &Geometry, operand: Operand) -> Vec<T> {
        Self::lay_out(geometry, operand, FORMULAS[operand as usize])
    }

    /// C's buffer after it.
    pub fn result(geometry: &Geometry, alpha: f64, beta: f64) -> Vec<T> {
        // The formulas repeat every 5 rows and 7 columns.
        let sum = |i, j| (0..geometry.k()).map(|p| FORMULAS[0](i, p) * FORMULAS[1](p, j)).sum();
        let sums: [[f64; 7]; 5] = std::array::from_fn(|i| std::array::from_fn(|j| sum(i, j)));
        Self::lay_out(geometry, Operand::C, |i, j| alpha * sums[i % 5][j % 7] + beta * FORMULAS[2](i, j))
    }

    fn lay_out(geometry: &Geometry, operand: Operand, value: impl Fn(usize, usize) -> f64) -> Vec<T> {
        let [rows, columns] = geometry.shape(operand);
        let [down, across] = geometry.steps(operand);
        let mut values = vec![poison(); geometry.footprint(operand, 0).end()];
        for start in (0..geometry.batch()).map(|matrix| matrix * geometry.batch_stride(operand)) {
            for at in 0..rows * columns {
                values[start + at % rows * down + at / rows * across] =
                    T::from_complex(value(at % rows, at / rows).into());
            }
        }
        values
    }

    /// The operands of a call.
    pub fn operands(&self, alpha: f64, beta: f64) -> Operands<'_, T> {
        let [a, b, c] = &self.buffers;
        Operands::new(Value::from_complex(alpha.into()), a, b, Value::from_complex(beta.into()), c)
    }

    /// Fills an operand with NaN.
    pub fn poison(&self, engine: &Engine, operand: Operand) {
        self.buffers[operand as usize].fill(engine.queue(), &[poison()]).unwrap();
    }

    /// Asserts that C is `alpha·A·B + beta·C`; with 0 and 1, that it is untouched.
    #[track_caller]
    pub fn assert_result(&self, engine: &Engine, alpha: f64, beta: f64) {
        let found = self.buffers[2].to_vec(engine.queue()).unwrap();
        let expected = Self::result(&self.geometry, alpha, beta);
        let wrong = found.iter().zip(&expected).position(|(found, expected)| {
            found != expected && !(found.to_complex().is_nan() && expected.to_complex().is_nan())
        });
        assert_eq!(wrong.map(|at| (at, found[at], expected[at])), None, "{}", self.geometry);
    }
}
