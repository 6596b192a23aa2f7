//! One call of GEMM, in gemmsmith's terms.

use std::ffi::c_void;

use gemmsmith::{
    Geometry, ListEntry, Operand, Operands, Value, View,
    geometry::{GeometryBuilder, routine::Transpose},
    runtime::QueueRef,
};
use gemmsmith_boundary::tally::{self, Outcome};

use crate::{
    engines,
    options::{LAYOUTS, TRANSPOSES},
    status::{INVALID_MATRIX, INVALID_QUEUE, INVALID_VALUE, Status},
};

pub type Handle = *mut c_void;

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
        let ([m, n, k], [a, b]) =
            (self.sizes, [TRANSPOSES.decode(self.transposes[0])?, TRANSPOSES.decode(self.transposes[1])?]);
        let builder = Geometry::builder(m, n, k)
            .element(T::TYPE)
            .layout(LAYOUTS.decode(self.layout)?)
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
        // SAFETY: the caller vouches for them all.
        let (queue, [a, b, c], scratch, event) = unsafe {
            (
                queue_at(queue)?,
                buffers.map(|buffer| View::<T>::from_raw(buffer)),
                View::from_raw(workspace),
                event.as_mut(),
            )
        };
        let (factor, builder, list): (_, _, Vec<_>);
        factor = |value: T| T::Sum::from_complex(value.to_complex());
        let operands = match products {
            Products::Strided([alpha, beta], offsets, strides, count) => {
                builder = Operand::ALL
                    .into_iter()
                    .zip(strides)
                    .fold(self.builder::<T>()?.batch(count), |builder, (operand, stride)| {
                        builder.batch_stride(operand, stride)
                    });
                Operands::new(factor(alpha), a.at(offsets[0]), b.at(offsets[1]), factor(beta), c.at(offsets[2]))
            }
            Products::Listed([alphas, betas], offsets) => {
                // CLBlast lets the lines of A and B overlap here, which its convolutions rely on.
                builder = self.builder::<T>()?.listed_batch(alphas.len()).allow_sliding();
                list = (0..alphas.len())
                    .map(|index| {
                        ListEntry::new(
                            factor(alphas[index]),
                            factor(betas[index]),
                            offsets.map(|offsets| offsets[index]),
                        )
                    })
                    .collect();
                Operands::listed(&list, a, b, c)
            }
        };
        let (geometry, operands) =
            (builder.build()?, if workspace.is_null() { operands } else { operands.workspace(scratch) });
        let is_missing = |&operand: &Operand| {
            buffers[operand as usize].is_null() && !geometry.is_empty() && geometry.footprint(operand, 0).end() > 0
        };
        if let Some(operand) = Operand::ALL.into_iter().find(is_missing) {
            return Err(Status(INVALID_MATRIX + operand as i32));
        }
        let engine = engines::of(queue)?;
        match event {
            Some(event) => *event = engine.gemm(queue, &geometry, operands)?.into_raw(),
            None => engine.submit(queue, &geometry, operands)?,
        }
        tally::count(Outcome::ServedForClblast);
        Ok(())
    }
}

/// # Safety
/// The pointer must be null, or point to null or to a live queue.
pub unsafe fn queue_at<'a>(queue: *const Handle) -> Result<QueueRef<'a>, Status> {
    // SAFETY: the caller vouches for what is not null.
    unsafe { queue.as_ref().filter(|queue| !queue.is_null()).map(|&queue| QueueRef::from_raw(queue)) }
        .ok_or(Status(INVALID_QUEUE))
}

/// # Safety
/// The pointer must be null, or point to `count` values.
pub unsafe fn array<'a, T>(values: *const T, count: usize) -> Result<&'a [T], Status> {
    match count {
        0 => Ok(&[]),
        _ if values.is_null() => Err(Status(INVALID_VALUE)),
        // SAFETY: it is not null, so the caller vouches for it.
        _ => Ok(unsafe { std::slice::from_raw_parts(values, count) }),
    }
}
