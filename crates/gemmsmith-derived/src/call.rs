//! The arguments that every kernel of a program takes, and the one of them that changes from call to call.

use gemmsmith_geometry::{Complex, Element, Slot};

use smallvec::SmallVec;

use crate::{Derived, Form, ProgramKey};

/// What one argument of the kernels is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The buffer in this slot of the caller's.
    Buffer(Slot),
    /// The workspace.
    Workspace,
    /// The `Call` of each product of a listed batch.
    List,
    /// The `Call`.
    Call,
    /// The `Sizes`.
    Sizes,
}

/// What a `Call` says, in the caller's terms.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallValues {
    /// In elements, by slot.
    pub offsets: [usize; Slot::ALL.len()],
    /// In bytes, and aligned.
    pub workspace: usize,
    /// The distance in bytes from there to the [gate](crate::Product::is_gated); 0 if there is none.
    pub gate: usize,
    /// α.
    pub alpha: Complex<f64>,
    /// β.
    pub beta: Complex<f64>,
}

/// The word that `REAL_FROM_BITS` turns back into `value`, in a program for `element`.
#[inline]
pub fn real_bits(element: Element, value: f64) -> u64 {
    match element.accumulator() {
        Element::F64 | Element::C64 => value.to_bits(),
        Element::I32 => (value as i32).cast_unsigned().into(),
        _ => (value as f32).to_bits().into(),
    }
}

/// The names and the words of a `Call`. The offsets are by the kernels' slots, and not by the caller's.
#[inline]
fn fields(form: &Form, is_general: bool, values: &CallValues) -> impl Iterator<Item = (&'static str, u64)> + use<> {
    let [a, b] = form.inputs;
    let offset = |slot: Slot| values.offsets[slot as usize] as u64;
    let offset_in_blocks = |element: Element, slot: Slot| element.blocks_in(values.offsets[slot as usize]) as u64;
    let bits = |value| real_bits(form.element, value);
    let factor = |slot, value| if form.has_device_factors { offset(slot) } else { bits(value) };
    let is_complex = form.element.is_complex();
    let epilogue = form.epilogue;
    let all = [
        (true, "a", offset_in_blocks(a.element, Slot::A)),
        (true, "b", offset_in_blocks(b.element, Slot::B)),
        (true, "c", offset(Slot::C)),
        (true, "workspace", values.workspace as u64),
        (true, "alpha", factor(Slot::Alpha, values.alpha.re)),
        (true, "beta", factor(Slot::Beta, values.beta.re)),
        (is_complex, "alpha_imaginary", bits(values.alpha.im)),
        (is_complex, "beta_imaginary", bits(values.beta.im)),
        (is_general || epilogue.separate_output, "d", offset(Slot::D)),
        (is_general || epilogue.bias.is_some(), "bias", offset(Slot::Bias)),
        (a.scales.is_some(), "a_scales", offset(Slot::ScalesA)),
        (b.scales.is_some(), "b_scales", offset(Slot::ScalesB)),
        (form.takes_gate || is_general && form.general_takes_gate(), "gate", values.gate as u64),
    ];
    all.into_iter().filter_map(|(is_there, name, word)| is_there.then_some((name, word)))
}

impl ProgramKey {
    /// The names of the fields of the kernels' `Call` argument, in order.
    pub fn call_fields(&self) -> Vec<&'static str> {
        fields(&self.form, self.is_general, &CallValues::default()).map(|(name, _)| name).collect()
    }
}

impl Derived {
    /// The words of the kernels' `Call` argument, which is also one entry of a listed batch.
    #[inline]
    pub fn call_words(&self, values: &CallValues) -> impl Iterator<Item = u64> + use<> {
        let offsets = Slot::ALL.map(|slot| values.offsets[self.callers_slot(slot) as usize]);
        fields(&self.product.form(), self.is_general, &CallValues { offsets, ..*values }).map(|(_, word)| word)
    }

    /// The kernels' arguments, in order.
    pub fn parameters(&self) -> SmallVec<[Parameter; 13]> {
        let buffer = |slot| Parameter::Buffer(self.callers_slot(slot));
        let [a, b, c, optional @ ..] = Slot::ALL;
        let is_taken = |&slot: &Slot| {
            let is_always_taken = self.is_general && [Slot::D, Slot::Bias, Slot::Alpha, Slot::Beta].contains(&slot);
            is_always_taken || self.geometry.element_of(self.product.callers_slot(slot)).is_some()
        };
        let [a, b, c] = [a, b, c].map(buffer);
        let always = [a, b, c, Parameter::Workspace, Parameter::List, Parameter::Call, Parameter::Sizes];
        always.into_iter().chain(optional.into_iter().filter(is_taken).map(buffer)).collect()
    }

    /// The caller's slot whose buffer and offset go to a slot of the kernels.
    #[inline]
    fn callers_slot(&self, slot: Slot) -> Slot {
        if slot == Slot::D { self.geometry.output_slot() } else { self.product.callers_slot(slot) }
    }
}
