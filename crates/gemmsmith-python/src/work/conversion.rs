//! A copy between any strides and any types, for the arrays that a product cannot use where they lie.

use std::borrow::Cow;

use gemmsmith::{
    Element, Engine, Triangle,
    codegen::Program,
    derived::{EntryPoint, real_bits},
    engine::Problem,
    geometry::{Binding, DeviceProfile, Footprint, Slot},
    runtime::{
        Arguments, Error, ProgramSource, Runtime,
        driver::{Argument, Driver, RawHandle},
        step::{Launcher, Step, Work},
    },
};
use pyo3::prelude::*;

use crate::error::Result;

const MOST_DIMENSIONS: usize = 16;
/// The elements of a line that a group takes at a time.
const CHUNK: usize = 2048;
const GROUPS_PER_UNIT: usize = 32;
/// The slots of the source and of the target, and what an error calls them.
const SLOTS: [Slot; 2] = [Slot::A, Slot::C];
const NAMES: [&str; 2] = ["an array that is read", "an array that is written"];

/// `target ← α·source + β·target`. Its operands are those two, which must not overlap.
#[pyclass(frozen)]
pub(crate) struct Conversion {
    key: ConversionKey,
    /// Each size, with the strides of both operands. There is at least one, and none is 0.
    dimensions: Vec<(usize, [isize; 2])>,
}

/// All that the program of a conversion depends on, beside the device.
#[derive(Clone, PartialEq, Eq, Hash)]
struct ConversionKey {
    /// Those of the source and of the target.
    elements: [Element; 2],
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
        let triangle = triangle.map(str::parse).transpose()?;
        Ok(Self { key: ConversionKey { elements, triangle }, dimensions })
    }
}

impl Problem for Conversion {
    fn element_of(&self, slot: Slot) -> Option<Element> {
        SLOTS.iter().position(|&own| own == slot).map(|operand| self.key.elements[operand])
    }

    unsafe fn launch<D: Driver>(
        &self,
        engine: &Engine<D>,
        queue: D::QueueRef<'_>,
        arguments: &Arguments<'_>,
    ) -> std::result::Result<Option<D::Event>, gemmsmith::Error> {
        let runtime = engine.runtime();
        let launcher = Launcher::new(runtime.driver(), queue)?;
        // SAFETY: the caller vouches for the buffers.
        (0..2).try_for_each(|operand| unsafe { self.check(runtime, operand, arguments) })?;

        let kernels = runtime.kernels(&self.key)?;
        let groups = self.chunks().min(GROUPS_PER_UNIT * runtime.profile().compute_units);
        let job = self.job(arguments);
        let [source, target] = SLOTS.map(|slot| Argument::Memory(arguments.buffer(slot)));
        let values = [source, target, Argument::Bytes(bytemuck::cast_slice(&job))];
        let work = Work::Kernel { kernel: &kernels[0], groups, arguments: Cow::Borrowed(&values) };
        let steps = [Step { work, waits_for: 0..0, writes_output: true }];
        // SAFETY: these are the kernel's arguments, and both buffers hold every element that it touches.
        Ok(unsafe { launcher.launch(steps.into_iter(), arguments.waits, arguments.wants_event) }?)
    }
}

impl Conversion {
    /// What it does with the source or the target, counted from that array's lowest element. Also returns how far that
    /// element lies before the first, which it does if any stride is negative.
    fn binding(&self, operand: usize) -> (Binding, usize) {
        let mut span = 1usize;
        let mut before_first = 0usize;
        for &(size, strides) in &self.dimensions {
            let reach = (size - 1).saturating_mul(strides[operand].unsigned_abs());
            span = span.saturating_add(reach);
            if strides[operand] < 0 {
                before_first = before_first.saturating_add(reach);
            }
        }
        let binding = Binding {
            slot: SLOTS[operand],
            name: NAMES[operand],
            element: self.key.elements[operand],
            is_written: operand == 1,
            footprint: Footprint::contiguous(0, span),
        };
        (binding, before_first)
    }

    /// Each operand is checked alone, because a binding also covers the gaps between an array's elements.
    ///
    /// # Safety
    /// The operand's buffer must be null or alive.
    unsafe fn check<D: Driver>(
        &self,
        runtime: &Runtime<D>,
        operand: usize,
        arguments: &Arguments<'_>,
    ) -> std::result::Result<(), Error> {
        let (binding, before_first) = self.binding(operand);
        let mut from_lowest = *arguments;
        if let Some(start) = &mut from_lowest.slots[binding.slot as usize] {
            if let Some(offset) = start.offset.checked_sub(before_first) {
                start.offset = offset;
            } else if D::HAS_ONE_ADDRESS_SPACE {
                // An address may point into the middle of an allocation, and a handle cannot.
                start.memory.raw =
                    RawHandle(start.memory.raw.0.wrapping_byte_sub(start.element.bytes_of(before_first)));
            } else {
                return Err(Error::Argument(format!("{} would start before its buffer", binding.name)));
            }
        }
        // SAFETY: the caller vouches for the buffer.
        unsafe { runtime.check_bindings(&[binding], &from_lowest) }
    }

    fn chunks(&self) -> usize {
        let mut sizes = self.dimensions.iter().rev().map(|&(size, _)| size);
        sizes.next().unwrap_or(1).div_ceil(CHUNK) * sizes.product::<usize>()
    }

    /// The words of the kernel's `Job`. A negative stride wraps round.
    fn job(&self, arguments: &Arguments<'_>) -> Vec<u64> {
        let Arguments { alpha, beta, slots, .. } = arguments;
        let [source_offset, target_offset] = SLOTS.map(|slot| slots[slot as usize].map_or(0, |start| start.offset));
        let counts = [self.dimensions.len(), self.chunks(), source_offset, target_offset];
        let mut words: Vec<_> = counts.into_iter().map(|count| count as u64).collect();
        words.extend([alpha.re, alpha.im, beta.re, beta.im].map(|part| real_bits(self.key.carrier(), part)));
        let length = words.len() + 3 * MOST_DIMENSIONS;
        for &(size, [source, target]) in self.dimensions.iter().rev() {
            words.extend([size as u64, source as u64, target as u64]);
        }
        words.resize(length, 0);
        words
    }
}

impl ConversionKey {
    /// Values pass through f32, unless they are integers or either type needs f64.
    fn carrier(&self) -> Element {
        match self.elements.map(Element::component) {
            [source, _] if source.is_integer() => Element::I32,
            [Element::F64, _] | [_, Element::F64] => Element::F64,
            _ => Element::F32,
        }
    }
}

fn group_size(profile: &DeviceProfile) -> usize {
    if profile.wants_cpu_kernels() { 1 } else { profile.largest_group.min(128) }
}

impl ProgramSource for ConversionKey {
    fn generate(&self, profile: &DeviceProfile) -> Program {
        let [source, target] = self.elements;
        let constants = [
            ("GROUP", group_size(profile)),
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

    fn entry_points(&self, profile: &DeviceProfile) -> Vec<EntryPoint> {
        vec![EntryPoint::plain("convert", group_size(profile))]
    }
}
