//! A product of shaped matrices on the device.

use gemmsmith_geometry::{Activation, Bias, Geometry, Scales, Stored, Triangle, Value, ViewLayout};
use gemmsmith_runtime::{OpenCl, Operands, View, driver::Driver};

use crate::{DeviceView, Engine, Error};

/// `f(α·A·B + β·C + bias)` in the making. `A`, `B` and `C` are the types of the matrices, and the result has C's.
///
/// ```
/// use gemmsmith::{Activation, DeviceMatrix, Engine, Matrix, f16};
///
/// let engine = Engine::open_default()?;
/// let weights = DeviceMatrix::upload(&engine, Matrix::row_major(&[1.0, 2.0, -3.0, -4.0].map(f16::from_f32), 2, 2)?)?;
/// let bias = DeviceMatrix::upload(&engine, Matrix::row_major(&[0.5f32, 0.5], 1, 2)?)?;
/// let tokens = DeviceMatrix::upload(&engine, Matrix::row_major(&[1.0f32, 1.0], 1, 2)?)?;
/// let result = DeviceMatrix::zeros(&engine, 1, 2)?;
///
/// engine.product(&tokens, weights.view().transposed()).bias(&bias).activation(Activation::Relu).write_to(&result)?;
/// assert_eq!(result.to_vec(&engine)?, [3.5, 0.0]);
/// # Ok::<(), gemmsmith::Error>(())
/// ```
///
/// Types that cannot be mixed do not compile:
///
/// ```compile_fail,E0271
/// # use gemmsmith::{DeviceMatrix, Engine};
/// fn multiply(engine: &Engine, single: &DeviceMatrix<f32>, double: &DeviceMatrix<f64>) {
///     engine.product(single, double).write_to(single);
/// }
/// ```
#[derive(Debug)]
#[must_use = "nothing is computed until it is written to a matrix"]
pub struct Product<'a, A, B, C: Value, D: Driver = OpenCl> {
    engine: &'a Engine<D>,
    a: DeviceView<'a, A, D>,
    b: DeviceView<'a, B, D>,
    alpha: C::Sum,
    addend: Option<(C::Sum, DeviceView<'a, C, D>)>,
    bias: Option<DeviceView<'a, C, D>>,
    scales: Option<Scales>,
    /// Those of A and of B.
    scale_buffers: [Option<View<'a, f32, D>>; 2],
    activation: Option<Activation>,
    triangle: Option<Triangle>,
}

impl<D: Driver> Engine<D> {
    /// Starts the product of two matrices, or of two batches. A single matrix beside a batch is shared by all of it.
    pub fn product<'a, A: Stored<Sum = C::Sum>, B: Stored<Sum = C::Sum>, C: Value>(
        &'a self,
        a: impl Into<DeviceView<'a, A, D>>,
        b: impl Into<DeviceView<'a, B, D>>,
    ) -> Product<'a, A, B, C, D> {
        let a = a.into();
        let b = b.into();
        let alpha = Value::from_complex(1.0.into());
        Product {
            engine: self,
            a,
            b,
            alpha,
            addend: None,
            bias: None,
            scales: None,
            scale_buffers: [None; 2],
            activation: None,
            triangle: None,
        }
    }
}

impl<'a, A: Stored<Sum = C::Sum>, B: Stored<Sum = C::Sum>, C: Value, D: Driver> Product<'a, A, B, C, D> {
    /// Multiplies it by `alpha`.
    pub fn times(self, alpha: C::Sum) -> Self {
        Self { alpha, ..self }
    }

    /// Adds `beta·c`. The result may then be written to `c` itself, or to a matrix that does not overlap it.
    pub fn plus(self, beta: C::Sum, c: impl Into<DeviceView<'a, C, D>>) -> Self {
        Self { addend: Some((beta, c.into())), ..self }
    }

    /// Adds a 1 × n matrix to every row, or an m × 1 matrix to every column. Its elements must be contiguous.
    pub fn bias(self, bias: impl Into<DeviceView<'a, C, D>>) -> Self {
        Self { bias: Some(bias.into()), ..self }
    }

    /// Multiplies each of A and B that is fp8 by its scales. The other, if there is one, takes `None`.
    pub fn scales(self, kind: Scales, of_a: Option<View<'a, f32, D>>, of_b: Option<View<'a, f32, D>>) -> Self {
        Self { scales: Some(kind), scale_buffers: [of_a, of_b], ..self }
    }

    /// Applies an activation, last of all.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation: Some(activation), ..self }
    }

    /// Computes only a triangle.
    pub fn triangle(self, triangle: Triangle) -> Self {
        Self { triangle: Some(triangle), ..self }
    }

    /// Enqueues it on the engine's own queue.
    ///
    /// # Errors
    /// If the shapes do not agree, or as for [`Engine::gemm`]. The result is then untouched.
    pub fn write_to(self, result: impl Into<DeviceView<'a, C, D>>) -> Result<(), Error> {
        let engine = self.engine;
        let (geometry, operands) = self.prepare(result)?;
        engine.submit(D::borrow(engine.queue()), &geometry, operands)
    }

    /// The call that would write it to `result`, for another queue, a wait list, a [`Plan`](crate::Plan) or tuning.
    ///
    /// # Errors
    /// If the shapes do not agree.
    pub fn prepare(self, result: impl Into<DeviceView<'a, C, D>>) -> Result<(Geometry, Operands<'a, C, D>), Error> {
        let result = result.into();
        let (beta, c) = self.addend.unwrap_or((Value::from_complex(0.0.into()), result));
        let is_separate = (c.start.bound(), c.layout) != (result.start.bound(), result.layout);
        let bias = self.bias.map(|bias| side_of_bias(bias.layout, result.shape())).transpose()?;
        let layouts = [self.a.layout, self.b.layout, c.layout];
        check_shapes(layouts, result.layout)?;
        let geometry = ViewLayout::product(layouts, [A::TYPE, B::TYPE, C::TYPE], result.batch())
            .output_leading_dimension(result.layout.leading)
            .output_batch_stride(result.layout.stride)
            .scales(self.scales)
            .bias(bias)
            .activation(self.activation)
            .separate_output(is_separate)
            .triangle(self.triangle)
            .build()?;

        let operands = Operands::mixed::<A, B>(self.alpha, self.a.start, self.b.start, beta, c.start);
        let operands = if is_separate { operands.output(result.start) } else { operands };
        let [of_a, of_b] = self.scale_buffers;
        let operands = of_a.map_or(operands, |scales| operands.a_scales(scales));
        let operands = of_b.map_or(operands, |scales| operands.b_scales(scales));
        let bias: Option<View<'a, C, D>> = self.bias.map(|bias| bias.start);
        Ok((geometry, bias.map_or(operands, |bias| operands.bias(bias))))
    }
}

fn describe(layout: ViewLayout) -> String {
    let [rows, columns] = layout.shape;
    if layout.batch == 1 {
        format!("{rows} × {columns}")
    } else {
        format!("{} matrices of {rows} × {columns}", layout.batch)
    }
}

fn check_shapes(operands @ [a, b, c]: [ViewLayout; 3], result: ViewLayout) -> Result<(), Error> {
    let [m, k] = a.shape;
    let [_, n] = b.shape;
    let batches_agree = operands.iter().all(|operand| operand.batch == 1 || operand.batch == result.batch);
    if b.shape[0] != k || result.shape != [m, n] || c.shape != [m, n] || !batches_agree {
        let [a, b, c, result] = [a, b, c, result].map(describe);
        let addend = if c == result { String::new() } else { format!(", and C is {c}") };
        return Err(Error::Shape(format!("A is {a} and B is {b}{addend}, which cannot give a result of {result}")));
    }
    if c.is_by_rows != result.is_by_rows || result.is_conjugated {
        return Err(Error::Shape("the result must not be conjugated, and must be transposed just if C is".into()));
    }
    Ok(())
}

fn side_of_bias(bias: ViewLayout, [m, n]: [usize; 2]) -> Result<Bias, Error> {
    let lines = bias.shape[usize::from(!bias.is_by_rows)];
    let is_plain = bias.batch == 1 && !bias.is_conjugated && (lines <= 1 || bias.leading == 1);
    match bias.shape {
        shape if is_plain && shape == [1, n] => Ok(Bias::Columns),
        shape if is_plain && shape == [m, 1] => Ok(Bias::Rows),
        _ => Err(Error::Shape(format!(
            "the bias is {}, but must be a contiguous 1 × {n} or {m} × 1 matrix",
            describe(bias)
        ))),
    }
}
