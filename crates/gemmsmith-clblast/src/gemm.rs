//! Decodes a call of GEMM.

use gemmsmith::{
    Geometry, Operand, Value,
    engine::Problem,
    geometry::{
        GeometryBuilder,
        codes::cblas::{LAYOUTS, TRANSPOSES},
        routine::Transpose,
    },
    runtime::{
        Arguments,
        arguments::{BoundBuffer, ListedProduct},
        driver::{Memory, RawHandle},
    },
};

use crate::{
    call::{Handle, decode, launch, queue_at},
    engines,
    status::{INVALID_MATRIX, INVALID_VALUE, Status},
};

/// The arguments that every function starts with, and the leading dimensions.
pub struct Shape {
    pub layout: i32,
    pub transposes: [i32; 2],
    pub sizes: [usize; 3],
    pub leading: [usize; 3],
}

/// What a call computes on, beside its buffers.
pub enum Products<'a, T: Value> {
    /// α and β, the offsets, and the strides and the count of a batch.
    Strided([T; 2], [usize; 3], [usize; 3], usize),
    /// Each product's α and β, and its offsets.
    Listed([&'a [T]; 2], [&'a [usize]; 3]),
}

impl Shape {
    fn builder<T: Value>(&self) -> Result<GeometryBuilder, Status> {
        let [m, n, k] = self.sizes;
        let a = decode(&TRANSPOSES, self.transposes[0])?;
        let b = decode(&TRANSPOSES, self.transposes[1])?;
        let builder = Geometry::builder(m, n, k)
            .element(T::TYPE)
            .layout(decode(&LAYOUTS, self.layout)?)
            .transposed(Operand::A, a != Transpose::No)
            .transposed(Operand::B, b != Transpose::No)
            .conjugated(Operand::A, a == Transpose::Conjugate)
            .conjugated(Operand::B, b == Transpose::Conjugate);
        Ok(Operand::ALL
            .into_iter()
            .zip(self.leading)
            .fold(builder, |builder, (operand, leading)| builder.leading_dimension(operand, leading)))
    }

    /// # Safety
    /// The pointers must be null or valid.
    pub unsafe fn workspace_bytes<T: Value>(&self, queue: *const Handle, bytes: *mut usize) -> Result<(), Status> {
        // SAFETY: the caller vouches for both.
        let (queue, bytes) = unsafe { (queue_at(queue)?, bytes.as_mut().ok_or(Status(INVALID_VALUE))?) };
        *bytes = engines::of(queue)?.plan(&self.builder::<T>()?.build()?)?.workspace_bytes();
        Ok(())
    }

    /// # Safety
    /// The pointers and handles must be null or valid.
    pub unsafe fn multiply<T: Value>(
        &self,
        products: Products<'_, T>,
        buffers: [Handle; 3],
        workspace: Handle,
        queue: *const Handle,
        event: *mut Handle,
    ) -> Result<(), Status> {
        // SAFETY: the caller vouches for it.
        let queue = unsafe { queue_at(queue) }?;
        let mut builder = self.builder::<T>()?;
        let mut arguments = Arguments::default();
        let mut offsets = [0; 3];
        let list: Vec<_>;
        match products {
            Products::Strided(factors, starts, strides, count) => {
                builder = builder.batch(count);
                for (operand, stride) in Operand::ALL.into_iter().zip(strides) {
                    builder = builder.batch_stride(operand, stride);
                }
                [arguments.alpha, arguments.beta] = factors.map(T::to_complex);
                offsets = starts;
            }
            Products::Listed([alphas, betas], starts) => {
                // CLBlast lets the lines of A and B overlap here, which its convolutions rely on.
                builder = builder.listed_batch(alphas.len()).allow_sliding();
                let entry = |index: usize| ListedProduct {
                    alpha: alphas[index].to_complex(),
                    beta: betas[index].to_complex(),
                    offsets: starts.map(|starts| starts[index]),
                };
                list = (0..alphas.len()).map(entry).collect();
                arguments.list = Some(&list);
            }
        }
        let geometry = builder.build()?;

        let is_missing = |&operand: &Operand| {
            buffers[operand as usize].is_null() && !geometry.is_empty() && geometry.footprint(operand, 0).end() > 0
        };
        if let Some(operand) = Operand::ALL.into_iter().find(is_missing) {
            return Err(Status(INVALID_MATRIX + operand as i32));
        }
        arguments.slots =
            geometry.bind(|slot| (Memory::of_handle(RawHandle(buffers[slot as usize])), offsets[slot as usize]));
        if !workspace.is_null() {
            arguments.workspace =
                Some(BoundBuffer { memory: Memory::of_handle(RawHandle(workspace)), offset: 0, element: T::TYPE });
        }
        // SAFETY: the caller vouches for the buffers and the event's place.
        unsafe { launch(&geometry, arguments, queue, event) }
    }
}
