//! The memory that a call of a problem needs.

use std::fmt;

use crate::{Bias, Element, Footprint, Geometry, Operand, Signature};

/// A place in a call for one buffer.
#[doc(hidden)]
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
}

impl Slot {
    /// Every slot, in the order of the arrays that they index.
    pub const ALL: [Self; 5] = [Self::A, Self::B, Self::C, Self::D, Self::Bias];

    /// What an error calls it.
    pub fn name(self) -> &'static str {
        ["A", "B", "C", "D", "the bias"][self as usize]
    }

    /// The operand whose offsets in a listed batch it takes.
    pub fn follows(self) -> Option<Operand> {
        [Some(Operand::A), Some(Operand::B), Some(Operand::C), Some(Operand::C), None][self as usize]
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
#[doc(hidden)]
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
    /// The elements that it covers from an offset of 0. For a listed batch, those of one matrix.
    pub footprint: Footprint,
}

impl Geometry {
    /// The type of a slot's elements; `None` if the problem has no use for the slot.
    #[doc(hidden)]
    #[inline]
    pub fn element_of(&self, slot: Slot) -> Option<Element> {
        let Signature { storage, epilogue, .. } = self.signature();
        match slot {
            Slot::A | Slot::B | Slot::C => Some(storage[slot as usize].element),
            Slot::D => epilogue.separate_output.then(|| self.element()),
            Slot::Bias => epilogue.bias.map(|_| self.element()),
        }
    }

    /// What the problem does with a slot; `None` if it has no use for it.
    #[doc(hidden)]
    #[inline]
    pub fn binding(&self, slot: Slot) -> Option<Binding> {
        let element = self.element_of(slot)?;
        let footprint = match slot {
            Slot::A | Slot::B | Slot::C => self.footprint(Operand::ALL[slot as usize], 0),
            Slot::D => self.output_footprint(),
            Slot::Bias if self.signature().epilogue.bias == Some(Bias::Rows) => Footprint::contiguous(0, self.m()),
            Slot::Bias => Footprint::contiguous(0, self.n()),
        };
        Some(Binding { slot, name: slot.name(), element, is_written: slot == self.output_slot(), footprint })
    }

    /// All of its bindings.
    #[doc(hidden)]
    #[inline]
    pub fn bindings(&self) -> impl Iterator<Item = Binding> {
        Slot::ALL.into_iter().filter_map(|slot| self.binding(slot))
    }

    /// Where the result goes.
    #[doc(hidden)]
    #[inline]
    pub fn output_slot(&self) -> Slot {
        if self.signature().epilogue.separate_output { Slot::D } else { Slot::C }
    }
}
