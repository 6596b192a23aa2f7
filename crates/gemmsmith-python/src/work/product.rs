//! A product, or a batch of them.

use gemmsmith::{
    Engine, Geometry, Operand,
    geometry::Slot,
    runtime::{
        arguments::{Arguments, Bound, Listed},
        driver::Driver,
    },
};
use pyo3::prelude::*;

use super::{Call, Lines};
use crate::error::Result;

/// Its operands are A, B and C, and then those that it has of the bias and the scales of A and B.
#[pyclass(frozen)]
pub(crate) struct Product {
    pub geometry: Geometry,
    /// For a listed batch, where each product's A, B and C start.
    offsets: Vec<[usize; 3]>,
}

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
        let ([m, n, k], [a, b, c]) = (sizes, elements);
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
        let mut offsets = Vec::new();
        match batch[..] {
            [] => {}
            [(count, strides)] => {
                builder = builder.batch(count);
                for (operand, stride) in Operand::ALL.into_iter().zip(strides) {
                    builder = builder.batch_stride(operand, stride);
                }
            }
            _ => {
                offsets = every_offset(&batch);
                builder = builder.listed_batch(offsets.len());
            }
        }
        Ok(Self { geometry: builder.build()?, offsets })
    }
}

impl Product {
    /// # Safety
    /// As for [`Work::enqueue`](super::Work::enqueue).
    pub unsafe fn enqueue<D: Driver>(
        &self,
        engine: &Engine<D>,
        queue: D::QueueRef<'_>,
        call: &Call<'_>,
    ) -> Result<Option<D::Event>> {
        let (geometry, &Call { alpha, beta, waits, .. }) = (&self.geometry, call);
        let list: Vec<_> = self.offsets.iter().map(|&offsets| Listed { alpha, beta, offsets }).collect();
        let list = geometry.is_listed().then_some(&list[..]);
        let mut arguments = Arguments { alpha, beta, waits, list, ..Arguments::default() };
        let slots = Slot::ALL.into_iter().filter_map(|slot| Some((slot, geometry.element_of(slot)?)));
        for ((slot, element), &(memory, offset)) in slots.zip(call.starts) {
            arguments.slots[slot as usize] = Some(Bound { memory, offset, element });
        }
        // SAFETY: the caller vouches for the buffers and the events.
        Ok(unsafe { engine.launch_arguments(queue, geometry, &arguments, call.wants_event) }?)
    }
}

/// The last dimension varies fastest.
fn every_offset(batch: &[Dimension]) -> Vec<[usize; 3]> {
    batch.iter().fold(vec![[0; 3]], |outer, &(size, strides)| {
        let along = |start: [usize; 3]| (0..size).map(move |index| [0, 1, 2].map(|at| start[at] + index * strides[at]));
        outer.into_iter().flat_map(along).collect()
    })
}
