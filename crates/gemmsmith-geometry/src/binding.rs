//! The memory that a call of a problem needs.

use std::fmt;

use crate::{Bias, Element, Footprint, Geometry, Operand, Scales, Signature};

/// A place in a call for one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// The left factor.
    A,
    /// The right factor.
    B,
    /// What β multiplies; and the result, unless there is a D.
    C,
    /// The result, if it is apart from C.
    D,
    /// The bias.
    Bias,
    /// The scales of A.
    ScalesA,
    /// The scales of B.
    ScalesB,
    /// α, if it lies on the device.
    Alpha,
    /// β, likewise.
    Beta,
}

impl Slot {
    /// Every slot, in the order of the arrays that they index.
    pub const ALL: [Self; 9] =
        [Self::A, Self::B, Self::C, Self::D, Self::Bias, Self::ScalesA, Self::ScalesB, Self::Alpha, Self::Beta];

    /// What an error calls it.
    pub fn name(self) -> &'static str {
        ["A", "B", "C", "D", "the bias", "the scale of A", "the scale of B", "alpha", "beta"][self as usize]
    }

    /// The operand whose offsets in a listed batch it takes.
    pub fn follows(self) -> Option<Operand> {
        [Operand::A, Operand::B, Operand::C, Operand::C].get(self as usize).copied()
    }
}

impl From<Operand> for Slot {
    fn from(operand: Operand) -> Self {
        Self::ALL[operand as usize]
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A slot, and what a problem does with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The slot.
    pub slot: Slot,
    /// What an error calls it.
    pub name: &'static str,
    /// The type of its elements.
    pub element: Element,
    /// Whether it takes the result.
    pub is_written: bool,
    /// The elements that it covers from an offset of 0. Unless the batch is strided, those of one matrix.
    pub footprint: Footprint,
}

impl Geometry {
    /// The type of a slot's elements; `None` if the problem has no use for the slot.
    #[inline]
    pub fn element_of(&self, slot: Slot) -> Option<Element> {
        let Signature { storage, epilogue, .. } = self.signature();
        match slot {
            Slot::A | Slot::B | Slot::C => Some(storage[slot as usize].element),
            Slot::D => epilogue.separate_output.then(|| self.element()),
            Slot::Bias => epilogue.bias.map(|_| self.element()),
            Slot::ScalesA => storage[0].scales.map(|_| Element::F32),
            Slot::ScalesB => storage[1].scales.map(|_| Element::F32),
            Slot::Alpha | Slot::Beta => self.has_device_factors.then(|| self.signature().accumulator()),
        }
    }

    /// The matrices of an operand: 1 if the whole batch shares one.
    pub fn matrices(&self, operand: Operand) -> usize {
        if self.batch_stride(operand) == 0 && self.is_strided() { 1 } else { self.batch() }
    }

    /// The scales that each matrix of A or of B has. With no products to scale, there are none.
    pub fn scale_count(&self, operand: Operand) -> usize {
        match self.signature().storage[operand as usize].scales.filter(|_| self.k() > 0) {
            None => 0,
            Some(Scales::Matrix) => 1,
            Some(Scales::Rows) => [self.m(), self.n()][operand as usize],
        }
    }

    fn scales_footprint(&self, operand: Operand) -> Footprint {
        Footprint::contiguous(0, self.scale_count(operand) * self.matrices(operand))
    }

    /// What the problem does with a slot; `None` if it has no use for it.
    #[inline]
    pub fn binding(&self, slot: Slot) -> Option<Binding> {
        let element = self.element_of(slot)?;
        let footprint = match slot {
            Slot::A | Slot::B | Slot::C => self.footprint(Operand::ALL[slot as usize], 0),
            Slot::D => self.output_footprint(),
            Slot::Bias if self.signature().epilogue.bias == Some(Bias::Rows) => Footprint::contiguous(0, self.m()),
            Slot::Bias => Footprint::contiguous(0, self.n()),
            Slot::ScalesA => self.scales_footprint(Operand::A),
            Slot::ScalesB => self.scales_footprint(Operand::B),
            Slot::Alpha | Slot::Beta => Footprint::contiguous(0, 1),
        };
        Some(Binding { slot, name: slot.name(), element, is_written: slot == self.output_slot(), footprint })
    }

    /// All of its bindings.
    #[inline]
    pub fn bindings(&self) -> impl Iterator<Item = Binding> {
        Slot::ALL.into_iter().filter_map(|slot| self.binding(slot))
    }

    /// Where the result goes.
    #[inline]
    pub fn output_slot(&self) -> Slot {
        if self.signature().epilogue.separate_output { Slot::D } else { Slot::C }
    }
}
