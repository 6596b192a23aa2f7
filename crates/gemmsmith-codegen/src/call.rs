//! The arguments that every kernel of a bundle takes.

use gemmsmith_derived::{Input, Product};
use gemmsmith_geometry::{Complex, Element, Slot};

use crate::Contents;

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

/// The names and the words of a `Call`.
#[inline]
fn fields(product: &Product, values: &CallValues) -> impl Iterator<Item = (&'static str, u64)> + use<> {
    let offset = |slot| values.offsets[product.callers_slot(slot) as usize] as u64;
    let [a, b] = product.inputs;
    let input_offset = |input: Input, slot| input.element.blocks_in(offset(slot) as usize) as u64;
    let bits = |value| real_bits(product.element, value);
    let (is_complex, epilogue) = (product.element.is_complex(), product.signature.epilogue);
    let all = [
        (true, "a", input_offset(a, Slot::A)),
        (true, "b", input_offset(b, Slot::B)),
        (true, "c", offset(Slot::C)),
        (true, "workspace", values.workspace as u64),
        (true, "alpha", bits(values.alpha.re)),
        (true, "beta", bits(values.beta.re)),
        (is_complex, "alpha_imaginary", bits(values.alpha.im)),
        (is_complex, "beta_imaginary", bits(values.beta.im)),
        (epilogue.separate_output, "d", offset(Slot::D)),
        (epilogue.bias.is_some(), "bias", offset(Slot::Bias)),
        (a.scales.is_some(), "a_scales", offset(Slot::ScalesA)),
        (b.scales.is_some(), "b_scales", offset(Slot::ScalesB)),
    ];
    all.into_iter().filter_map(|(is_there, name, word)| is_there.then_some((name, word)))
}

impl Contents {
    /// The words of the kernels' `Call` argument, which is also one entry of a listed batch.
    #[inline]
    pub fn call_words(&self, values: &CallValues) -> impl Iterator<Item = u64> + use<> {
        fields(&self.derived.product, values).map(|(_, word)| word)
    }

    /// The names of those words.
    pub fn call_fields(&self) -> Vec<&'static str> {
        fields(&self.derived.product, &CallValues::default()).map(|(name, _)| name).collect()
    }

    /// The kernels' arguments, in order.
    pub fn parameters(&self) -> Vec<Parameter> {
        let [a, b, c, optional @ ..] = Slot::ALL.map(|slot| self.derived.product.callers_slot(slot));
        let optional = optional.into_iter().filter(|&slot| self.derived.geometry.binding(slot).is_some());
        let [a, b, c] = [a, b, c].map(Parameter::Buffer);
        let always = [a, b, c, Parameter::Workspace, Parameter::List, Parameter::Call, Parameter::Sizes];
        always.into_iter().chain(optional.map(Parameter::Buffer)).collect()
    }
}
