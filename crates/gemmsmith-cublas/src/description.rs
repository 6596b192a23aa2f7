//! A product in cuBLAS's own terms.
//!
//! Verdicts are kept by these. To build and check a [`Geometry`] takes longer than all the rest of a call that is passed on, so
//! that is done only for a product that is new.

use gemmsmith::{
    Bias, Geometry, Operand,
    geometry::{GeometryBuilder, codes::cublas, routine::Transpose},
    select::CublasMath,
};
use gemmsmith_tally::Outcome;

use crate::{
    basics::require,
    decode::{element, option, size},
};

/// How a matrix lies in memory, as either interface gives it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Storage {
    /// Its `cudaDataType`.
    pub data: i32,
    pub is_row_major: bool,
    pub leading: i64,
    pub stride: i64,
}

/// All that a verdict rests on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Description {
    /// m, n, k and the batch.
    pub sizes: [usize; 4],
    /// The `cublasOperation_t`s of A and B.
    pub operations: [i32; 2],
    /// Those of A, B and C.
    pub storage: [Storage; 3],
    /// That of D, if it is not C.
    pub output: Option<Storage>,
    /// For an update of a triangle, its `cublasFillMode_t`.
    pub fill: Option<i32>,
    /// For a call of cuBLASLt, its `cublasLtEpilogue_t`.
    pub epilogue: Option<i32>,
    pub math: CublasMath,
    /// Whether each matrix is an array of addresses.
    pub has_pointers: bool,
    pub has_device_factors: bool,
    /// Whether A and B start at one address.
    pub has_one_input: bool,
    /// Whether β may be other than 0.
    pub reads_c: bool,
    /// Whether its results must be invariant, so that it is served whatever its speed.
    pub is_invariant: bool,
}

impl Description {
    /// The same product in gemmsmith's terms.
    pub fn geometry(&self) -> Result<Geometry, Outcome> {
        let triangle = self.fill.map(|fill| option(&cublas::FILL_MODES, fill)).transpose()?;
        let mut builder = self.plain_product()?.triangle(triangle).device_factors(self.has_device_factors);
        if self.has_pointers {
            builder = builder.pointer_batch(self.sizes[3]);
        }
        if let Some(d) = self.output {
            builder = builder.separate_output(true).output_leading_dimension(size(d.leading)?);
            builder = builder.output_batch_stride(self.stride_of(d)?);
        }
        if let Some(epilogue) = self.epilogue {
            let (activation, has_bias) = cublas::EPILOGUES.decode(epilogue).ok_or(Outcome::UnknownOption)?;
            builder = builder.activation(activation).bias(has_bias.then_some(Bias::Rows));
        }
        let problem = builder.build().map_err(|_| Outcome::Invalid)?;
        Ok(problem.as_gram().filter(|_| self.has_one_input).unwrap_or(problem))
    }

    fn plain_product(&self) -> Result<GeometryBuilder, Outcome> {
        let [m, n, k, batch] = self.sizes;
        let [a, b, c] = self.storage.map(|storage| element(storage.data));
        let elements @ [a, b, c] = [a?, b?, c?];
        require(a == b && (c == a || c == a.accumulator()), Outcome::OtherType)?;
        let [of_a, of_b] = self.operations.map(|operation| option(&cublas::OPERATIONS, operation));
        let operations = [of_a?, of_b?, Transpose::No];

        let mut builder = Geometry::builder(m, n, k).batch(batch).elements(elements);
        for ((operand, storage), operation) in Operand::ALL.into_iter().zip(self.storage).zip(operations) {
            require(storage.leading > 0, Outcome::Invalid)?;
            builder = builder
                .transposed(operand, (operation != Transpose::No) != storage.is_row_major)
                .conjugated(operand, operation == Transpose::Conjugate)
                .leading_dimension(operand, size(storage.leading)?)
                .batch_stride(operand, self.stride_of(storage)?);
        }
        Ok(builder)
    }

    /// With one matrix, the stride means nothing, and may be anything.
    fn stride_of(&self, storage: Storage) -> Result<usize, Outcome> {
        let [.., batch] = self.sizes;
        if batch > 1 { size(storage.stride) } else { Ok(0) }
    }
}
