//! A product, or a batch of them.

use gemmsmith::{
    Element, Engine, Geometry, Operand,
    engine::Problem,
    geometry::Slot,
    runtime::{Arguments, arguments::ListedProduct, check_host_memory, driver::Driver},
};
use pyo3::prelude::*;

use super::Lines;
use crate::error::Result;

/// Its operands are A, B and C, and then those that it has of the bias and the scales of A and B.
#[pyclass(frozen)]
pub(crate) struct Product {
    pub geometry: Geometry,
    /// Plans are kept, so a listed batch's offsets are worked out from these in each call.
    batch: Vec<Dimension>,
}

/// About what a call holds for each product of a list, while it checks that list and sends it to the device.
const BYTES_PER_LISTED_PRODUCT: usize = 512;

/// The size of one dimension of a batch, and the strides of A, B and C along it.
type Dimension = (usize, [usize; 3]);

#[pymethods]
impl Product {
    /// `words` name the scales, the bias, the activation and the triangle.
    #[new]
    fn new(
        sizes: [usize; 3],
        elements: [String; 3],
        lines: [Lines; 3],
        batch: Vec<Dimension>,
        words: [Option<String>; 4],
    ) -> Result<Self> {
        let [m, n, k] = sizes;
        let [a, b, c] = elements;
        let [scales, bias, activation, triangle] = words.each_ref().map(Option::as_deref);
        let mut builder = Geometry::builder(m, n, k)
            .elements([a.parse()?, b.parse()?, c.parse()?])
            .scales(scales.map(str::parse).transpose()?)
            .bias(bias.map(str::parse).transpose()?)
            .activation(activation.map(str::parse).transpose()?)
            .triangle(triangle.map(str::parse).transpose()?);
        for (operand, (is_by_rows, leading)) in Operand::ALL.into_iter().zip(lines) {
            builder = builder.transposed(operand, is_by_rows).leading_dimension(operand, leading);
        }
        match batch[..] {
            [] => {}
            [(count, strides)] => {
                builder = builder.batch(count);
                for (operand, stride) in Operand::ALL.into_iter().zip(strides) {
                    builder = builder.batch_stride(operand, stride);
                }
            }
            _ => builder = builder.listed_batch(batch.iter().map(|&(size, _)| size).fold(1, usize::saturating_mul)),
        }
        Ok(Self { geometry: builder.build()?, batch })
    }
}

impl Problem for Product {
    fn element_of(&self, slot: Slot) -> Option<Element> {
        self.geometry.element_of(slot)
    }

    unsafe fn launch<D: Driver>(
        &self,
        engine: &Engine<D>,
        queue: D::QueueRef<'_>,
        arguments: &Arguments<'_>,
    ) -> std::result::Result<Option<D::Event>, gemmsmith::Error> {
        let Arguments { alpha, beta, .. } = *arguments;
        let count = if self.geometry.is_listed() { self.geometry.batch() } else { 0 };
        check_host_memory(count.saturating_mul(BYTES_PER_LISTED_PRODUCT))?;
        let list: Vec<_> =
            (0..count).map(|index| ListedProduct { alpha, beta, offsets: self.offsets_of(index) }).collect();
        let arguments = Arguments { list: self.geometry.is_listed().then_some(&list), ..*arguments };
        // SAFETY: the caller vouches for the buffers and the events.
        unsafe { self.geometry.launch(engine, queue, &arguments) }
    }
}

impl Product {
    /// Where a product's A, B and C start. The last dimension varies fastest.
    fn offsets_of(&self, mut index: usize) -> [usize; 3] {
        let mut offsets = [0; 3];
        for &(size, strides) in self.batch.iter().rev() {
            offsets = [0, 1, 2].map(|operand| offsets[operand] + index % size * strides[operand]);
            index /= size;
        }
        offsets
    }
}
