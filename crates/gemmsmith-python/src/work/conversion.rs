//! A copy between any strides and any types, for the arrays that a product cannot use where they lie.

use gemmsmith::{
    Element, Triangle,
    codegen::Program,
    derived::{EntryPoint, real_bits},
    geometry::DeviceProfile,
    runtime::{
        Error, Runtime,
        arguments::Bound,
        driver::{Argument, Driver},
        usable_place,
    },
};
use pyo3::prelude::*;

use super::Call;
use crate::error::Result;

const MOST_DIMENSIONS: usize = 16;
/// The elements of a line that a group takes at a time.
const CHUNK: usize = 2048;
const GROUPS_PER_UNIT: usize = 32;
const NAMES: [&str; 2] = ["an array that is read", "an array that is written"];

/// `target ← α·source + β·target`. Its operands are those two, which must not overlap.
#[pyclass(frozen)]
pub(crate) struct Conversion {
    elements: [Element; 2],
    /// Each size, with the strides of both operands. There is at least one, and none is 0.
    dimensions: Vec<(usize, [isize; 2])>,
    /// The only part that is written of the matrices, whose rows and columns are then the last two dimensions.
    triangle: Option<Triangle>,
}

#[pymethods]
impl Conversion {
    #[new]
    #[pyo3(signature = (source, target, dimensions, triangle = None))]
    fn new(source: &str, target: &str, dimensions: Vec<(usize, [isize; 2])>, triangle: Option<&str>) -> Result<Self> {
        if !(1..=MOST_DIMENSIONS).contains(&dimensions.len()) {
            let reason = format!("an array with more than {MOST_DIMENSIONS} separate dimensions cannot be copied");
            return Err(Error::Argument(reason).into());
        }
        let elements = match [source.parse::<Element>()?, target.parse()?] {
            // Kernels cannot round to fp8, but they can copy its bytes.
            [source, target] if source == target && source.is_fp8() => [Element::I8; 2],
            elements => elements,
        };
        Ok(Self { elements, dimensions, triangle: triangle.map(str::parse).transpose()? })
    }
}

impl Conversion {
    /// # Safety
    /// As for [`Work::enqueue`](super::Work::enqueue).
    pub unsafe fn enqueue<D: Driver>(
        &self,
        runtime: &Runtime<D>,
        queue: D::QueueRef<'_>,
        call: &Call<'_>,
    ) -> Result<Option<D::Event>> {
        let (driver, profile) = (runtime.driver(), runtime.profile());
        let state = driver.state(queue)?;
        // SAFETY: the caller vouches for the buffers.
        (0..2).try_for_each(|operand| unsafe { self.check(driver, operand, call) })?;

        let group_size = if profile.wants_cpu_kernels() { 1 } else { profile.largest_group.min(128) };
        let program = runtime.build(&self.program(profile, group_size))?;
        let kernel = driver.kernel(&program, EntryPoint::plain("convert", group_size))?;
        if state.is_captured {
            D::keep_for_capture(&kernel);
        }
        let (groups, job) = (self.chunks().min(GROUPS_PER_UNIT * profile.compute_units), self.job(call));
        let [source, target] = [0, 1].map(|operand| Argument::Memory(call.starts[operand].0.token));
        let arguments = [source, target, Argument::Bytes(bytemuck::cast_slice(&job))];
        // SAFETY: these are the kernel's arguments, and both buffers hold every element that it touches.
        Ok(unsafe { driver.launch(queue, &kernel, groups, &arguments, call.waits, call.wants_event) }?)
    }

    /// # Safety
    /// The operand's buffer must be null or alive.
    unsafe fn check<D: Driver>(&self, driver: &D, operand: usize, call: &Call<'_>) -> Result<()> {
        let ((memory, offset), element, name) = (call.starts[operand], self.elements[operand], NAMES[operand]);
        let (is_written, is_read) = (operand == 1, operand == 0 || call.beta != 0.0.into());
        // SAFETY: the caller vouches for the buffer.
        let place = unsafe { usable_place(driver, Bound { memory, offset, element }, name, is_read, is_written) }?;

        let reaches = self.dimensions.iter().map(|&(size, strides)| (size as i128 - 1) * strides[operand] as i128);
        let lowest = offset as i128 + reaches.clone().filter(|&reach| reach < 0).sum::<i128>();
        let highest = offset as i128 + reaches.filter(|&reach| reach > 0).sum::<i128>();
        // An address may point into the middle of an allocation, and a handle cannot.
        if highest >= (place.bytes / element.bytes()) as i128 || lowest < 0 && !D::HAS_ONE_ADDRESS_SPACE {
            return Err(Error::Argument(format!("{name} does not fit its buffer")).into());
        }
        Ok(())
    }

    fn chunks(&self) -> usize {
        let mut sizes = self.dimensions.iter().rev().map(|&(size, _)| size);
        sizes.next().unwrap_or(1).div_ceil(CHUNK) * sizes.product::<usize>()
    }

    /// Values pass through f32, unless they are integers or either type needs f64.
    fn carrier(&self) -> Element {
        match self.elements.map(Element::component) {
            [source, _] if source.is_integer() => Element::I32,
            [Element::F64, _] | [_, Element::F64] => Element::F64,
            _ => Element::F32,
        }
    }

    fn program(&self, profile: &DeviceProfile, group_size: usize) -> Program {
        let [source, target] = self.elements;
        let constants = [
            ("GROUP", group_size),
            ("CHUNK", CHUNK),
            ("MOST_DIMENSIONS", MOST_DIMENSIONS),
            ("SOURCE_IS_COMPLEX", source.is_complex().into()),
            ("TARGET_IS_COMPLEX", target.is_complex().into()),
            ("TARGET_IS_SHORT", (target.bytes() == 2).into()),
            ("LOWER_ONLY", (self.triangle == Some(Triangle::Lower)).into()),
            ("UPPER_ONLY", (self.triangle == Some(Triangle::Upper)).into()),
        ];
        let code = Program::part_storage([("source", source), ("target", target)]) + include_str!("conversion.cl");
        Program::for_element(profile, self.carrier(), &constants, &code)
    }

    /// The words of the kernel's `Job`. A negative stride wraps round.
    fn job(&self, call: &Call<'_>) -> Vec<u64> {
        let counts = [self.dimensions.len(), self.chunks(), call.starts[0].1, call.starts[1].1];
        let mut words: Vec<_> = counts.into_iter().map(|count| count as u64).collect();
        words.extend(
            [call.alpha.re, call.alpha.im, call.beta.re, call.beta.im].map(|part| real_bits(self.carrier(), part)),
        );
        let length = words.len() + 3 * MOST_DIMENSIONS;
        for &(size, [source, target]) in self.dimensions.iter().rev() {
            words.extend([size as u64, source as u64, target as u64]);
        }
        words.resize(length, 0);
        words
    }
}
